// Models, Programs and Runners.
#include "c_api/calls.hpp"
#include "core/tensor_type.hpp"

using namespace ulna::c;
using ulna::Tensor;

struct ulna_model {
  explicit ulna_model(const ulna::Model& loaded) : model(loaded), format(loaded.format()), entries(loaded.entries()) {
    for (const auto& [key, value] : model.metadata()) metadata_keys.push_back(key);
  }

  ulna::Model model;
  std::string format;
  std::vector<std::string> entries;
  std::vector<std::string> metadata_keys;
};

struct ulna_program {
  ulna::Program program;
};

struct ulna_runner {
  ulna::Program program;
  ulna::Runner runner{program};
  // Members only so that their memory is kept from run to run.
  std::vector<Tensor> inputs = {};
  std::vector<Tensor> outputs = {};
};

namespace {

const ulna_options& or_defaults(const ulna_options* options) {
  static const ulna_options defaults;
  return options != nullptr ? *options : defaults;
}

const char* text_at(const std::vector<std::string>& texts, std::size_t index) {
  return index < texts.size() ? texts[index].c_str() : nullptr;
}

/// Copying, unlike moving, leaves a tensor the memory of its shape.
void assign(Tensor& tensor, const ulna_tensor* handle) {
  static const Tensor none;
  tensor = handle != nullptr ? *tensor_of(handle) : none;
}

void assign(std::vector<Tensor>& tensors, std::span<ulna_tensor* const> handles) {
  tensors.resize(handles.size());
  for (std::size_t i = 0; i < handles.size(); ++i) assign(tensors[i], handles[i]);
}

void require_written_in_place(const Tensor& given, const Tensor& result, const std::string& name) {
  if (given.dtype() != result.dtype() || given.shape() != result.shape()) {
    throw InvalidArgument(fmt::format("output {} is {}, but the tensor given for it is {}. Give NULL to get a new one",
                                      ulna::quote(name), ulna::TensorType(result.dtype(), result.shape()),
                                      ulna::TensorType(given.dtype(), given.shape())));
  }
  if (given.data() != result.data())
    throw InvalidArgument(fmt::format("the tensor given for output {} overlaps another", ulna::quote(name)));
}

void run(ulna_runner& runner, std::span<ulna_tensor* const> inputs, std::span<ulna_tensor*> outputs) {
  assign(runner.inputs, inputs);
  assign(runner.outputs, outputs);
  runner.runner.run(runner.inputs, runner.outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] != nullptr)
      require_written_in_place(*tensor_of(outputs[i]), runner.outputs[i], runner.program.outputs()[i].name);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] == nullptr) outputs[i] = new_handle(runner.outputs[i]);
  }
}

}  // namespace

ulna_status ulna_load(const char* path, const ulna_options* options, ulna_model** model) {
  return create(model, [&] { return new ulna_model(ulna::load(needed(path, "path"), or_defaults(options).load)); });
}

ulna_status ulna_load_bytes(const void* bytes, size_t size, const ulna_options* options, ulna_model** model) {
  return create(model, [&] {
    const std::span file = list_of(static_cast<const std::byte*>(bytes), size, "bytes");
    return new ulna_model(ulna::load(file, nullptr, or_defaults(options).load));
  });
}

void ulna_model_destroy(ulna_model* model) { delete model; }

const char* ulna_model_format(const ulna_model* model) { return model != nullptr ? model->format.c_str() : nullptr; }

size_t ulna_model_entry_count(const ulna_model* model) { return model != nullptr ? model->entries.size() : 0; }

const char* ulna_model_entry(const ulna_model* model, size_t index) {
  return model != nullptr ? text_at(model->entries, index) : nullptr;
}

size_t ulna_model_metadata_count(const ulna_model* model) { return model != nullptr ? model->metadata_keys.size() : 0; }

const char* ulna_model_metadata_key(const ulna_model* model, size_t index) {
  return model != nullptr ? text_at(model->metadata_keys, index) : nullptr;
}

const char* ulna_model_metadata(const ulna_model* model, const char* key, size_t* size) {
  if (size != nullptr) *size = 0;
  if (model == nullptr || key == nullptr) return nullptr;
  // The map's own search would make a string, which can throw.
  for (const auto& [name, value] : model->model.metadata()) {
    if (name != key) continue;
    if (size != nullptr) *size = value.size();
    return value.c_str();
  }
  return nullptr;
}

ulna_status ulna_compile(const ulna_model* model, const ulna_options* options, ulna_program** program) {
  return create(program, [&] {
    return new ulna_program{ulna::compile(needed(model, "model")->model, or_defaults(options).compile)};
  });
}

void ulna_program_destroy(ulna_program* program) { delete program; }

size_t ulna_program_input_count(const ulna_program* program) {
  return program != nullptr ? program->program.inputs().size() : 0;
}

const ulna_tensor_info* ulna_program_input(const ulna_program* program, size_t index) {
  return program != nullptr ? handle_of(find_at(program->program.inputs(), index)) : nullptr;
}

size_t ulna_program_output_count(const ulna_program* program) {
  return program != nullptr ? program->program.outputs().size() : 0;
}

const ulna_tensor_info* ulna_program_output(const ulna_program* program, size_t index) {
  return program != nullptr ? handle_of(find_at(program->program.outputs(), index)) : nullptr;
}

ulna_status ulna_runner_create(const ulna_program* program, ulna_runner** runner) {
  return create(runner, [&] { return new ulna_runner{needed(program, "program")->program}; });
}

void ulna_runner_destroy(ulna_runner* runner) { delete runner; }

ulna_status ulna_run(ulna_runner* runner, ulna_tensor* const* inputs, size_t input_count, ulna_tensor** outputs,
                     size_t output_count) {
  const ulna_status status = guarded([&] {
    run(*needed(runner, "runner"), list_of(inputs, input_count, "inputs"), list_of(outputs, output_count, "outputs"));
  });
  if (runner == nullptr) return status;
  // However the call ends, the Runner holds none of the caller's memory afterwards.
  for (auto* tensors : {&runner->inputs, &runner->outputs}) {
    for (Tensor& tensor : *tensors) assign(tensor, nullptr);
  }
  return status;
}

ulna_status ulna_runner_reset(ulna_runner* runner) {
  return guarded([&] { needed(runner, "runner")->runner.reset(); });
}

ulna_status ulna_runner_cancel_when(ulna_runner* runner, bool (*is_cancelled)(void*), void* context) {
  return guarded([&] {
    const auto ask = [is_cancelled, context] { return is_cancelled(context); };
    needed(runner, "runner")->runner.cancel_when(is_cancelled != nullptr ? std::function<bool()>(ask) : nullptr);
  });
}
