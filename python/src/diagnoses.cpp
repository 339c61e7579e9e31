#include "arrays.hpp"
#include "bindings.hpp"
#include "reports/html.hpp"
#include "reports/json.hpp"
#include "runtime/api.hpp"
#include "values.hpp"

namespace ulna::python {
namespace {

/// Of arrays that the package has made dense and native. None gives no tensor.
std::vector<Tensor> copies_of(nb::handle arrays) {
  std::vector<Tensor> tensors;
  for (const nb::handle array : arrays) {
    Tensor& tensor = tensors.emplace_back();
    if (array.is_none()) continue;
    tensor = borrow_array(array, dtype_from(array.attr("dtype").attr("name")), Access::Read);
    if (!tensor) throw Error("an array is not dense and native. Pass numpy.ascontiguousarray of it");
    tensor = tensor.clone();
  }
  return tensors;
}

nb::tuple profile_program(const Program& program, const nb::list& arrays, double seconds, bool with_html) {
  const std::vector<Tensor> inputs = copies_of(arrays);
  const auto texts = without_gil([&] {
    const Profile result = profile(program, inputs, seconds);
    const reports::Page page = with_html ? reports::to_html(program, result) : reports::Page();
    return std::array{reports::to_json(program, result), reports::to_trace(result), page.html, page.problem};
  });
  return to_tuple(texts, to_text);
}

nb::object compare_program(const Model& model, const Program& program, const nb::list& arrays, const nb::dict& given) {
  const std::vector<Tensor> inputs = copies_of(arrays);
  CompareOptions how{.against = texts_from(given["against"]),
                     .tolerance = nb::cast<double>(given["tolerance"]),
                     .expected = copies_of(given["expected"])};
  if (!given["original"].is_none()) how.original = nb::cast<Model>(given["original"]);
  return to_text(without_gil([&] { return reports::to_json(compare(model, inputs, program.impl().options, how)); }));
}

}  // namespace

void bind_diagnoses(nb::module_& module) {
  module.def("profile", profile_program);
  module.def("compare", compare_program);
}

}  // namespace ulna::python
