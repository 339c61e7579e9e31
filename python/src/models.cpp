#include "bindings.hpp"
#include "operators.hpp"
#include "reports/json.hpp"
#include "runtime/api.hpp"
#include "values.hpp"

namespace ulna::python {
namespace {

std::filesystem::path path_from(const nb::bytes& encoded) { return std::string(encoded.c_str(), encoded.size()); }

Limits limits_from(nb::handle given) {
  const auto whole = [&](const char* name) { return nb::cast<std::int64_t>(given.attr(name)); };
  return {.tensor_bytes = whole("tensor_bytes"),
          .memory_bytes = whole("memory_bytes"),
          .nodes = whole("nodes"),
          .rank = whole("rank"),
          .nesting = whole("nesting"),
          .loop_trips = whole("loop_trips"),
          .seconds = nb::cast<double>(given.attr("seconds"))};
}

Model load_file(const nb::bytes& encoded_path, const nb::dict& operators, nb::handle limits, bool copies) {
  const std::filesystem::path path = path_from(encoded_path);
  const LoadOptions options{.operators = operators_from(operators), .limits = limits_from(limits)};
  return without_gil([&] { return load(path, options, copies ? FileUse::Copy : FileUse::Map); });
}

Model load_bytes(const nb::bytes& content, const nb::dict& operators, nb::handle limits) {
  const std::span bytes(static_cast<const std::byte*>(content.data()), content.size());
  // The last copy goes with a Python object, and so under the GIL.
  const auto owner = std::make_shared<nb::bytes>(content);
  const LoadOptions options{.operators = operators_from(operators), .limits = limits_from(limits)};
  return without_gil([&] { return load(bytes, owner, options); });
}

Options options_from(const nb::dict& given) {
  Options options{
      .backends = texts_from(given["backends"]),
      .fallback = nb::cast<bool>(given["fallback"]),
      .threads = nb::cast<int>(given["threads"]),
      .entry = text_from(given["entry"]),
      .outputs = texts_from(given["outputs"]),
      .optimize = nb::cast<bool>(given["optimize"]),
      .seed = nb::cast<std::uint64_t>(given["seed"]),
      .cache = path_from(nb::cast<nb::bytes>(given["cache"])),
      .cpus = numbers_from<int>(given["cpus"]),
      .precision = static_cast<Precision>(nb::cast<int>(given["precision"])),
      .winograd = nb::cast<bool>(given["winograd"]),
      .opencl = {.device = text_from(given["device"]), .tune = nb::cast<bool>(given["tune"])},
  };
  for (const auto [name, sizes] : nb::cast<nb::dict>(given["shapes"])) {
    options.shapes[text_from(name)] = numbers_from<std::int64_t>(sizes);
  }
  return options;
}

Program compile_model(const Model& model, const nb::dict& given) {
  const Options options = options_from(given);
  return without_gil([&] { return compile(model, options); });
}

nb::object inspect_model(const Model& model, const nb::dict& given) {
  const Options options = options_from(given);
  return to_text(without_gil([&] { return reports::to_json(model, inspect(model, options)); }));
}

nb::dict metadata_of(const Model& model) {
  nb::dict metadata;
  for (const auto& [key, value] : model.metadata()) metadata[to_text(key)] = to_text(value);
  return metadata;
}

nb::tuple nodes_of(const Program& program) {
  return to_tuple(program.nodes(), [](const NodeInfo& node) {
    return nb::make_tuple(to_text(node.name), to_text(node.op), to_text(node.backend),
                          to_message(node.fallback_reason));
  });
}

nb::tuple list_devices() {
  return to_tuple(without_gil([] { return devices(); }), [](const Device& device) {
    return nb::make_tuple(to_text(device.backend), device.available, to_message(device.description),
                          to_text(device.isa), to_text(device.id));
  });
}

}  // namespace

void bind_models(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("format", [](const Model& model) { return to_text(model.format()); })
      .def("entries", [](const Model& model) { return to_tuple(model.entries(), to_text); })
      .def("metadata", metadata_of)
      .def("inputs", [](const Model& model, nb::handle entry) { return to_fields(model.inputs(text_from(entry))); })
      .def("outputs", [](const Model& model, nb::handle entry) { return to_fields(model.outputs(text_from(entry))); });
  nb::class_<Program>(module, "Program")
      .def("inputs", [](const Program& program) { return to_fields(program.inputs()); })
      .def("outputs", [](const Program& program) { return to_fields(program.outputs()); })
      .def("nodes", nodes_of)
      .def("threads", &Program::threads)
      .def("precision", [](const Program& program) { return static_cast<int>(program.precision()); })
      .def("device", [](const Program& program) { return to_message(program.device()); });
  module.def("load_file", load_file);
  module.def("load_bytes", load_bytes);
  module.def("compile", compile_model);
  module.def("inspect", inspect_model);
  module.def("devices", list_devices);
}

}  // namespace ulna::python
