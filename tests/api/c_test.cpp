// The C API. That its header is C99 is shown by the guide's code and the example.
#include "api/files.hpp"
#include "api/support.hpp"
#include "ulna/ulna.h"

namespace ulna::test {
namespace {

template <class T>
std::vector<T> elements_of(const ulna_tensor* tensor) {
  const auto* first = static_cast<const T*>(ulna_tensor_data(tensor));
  return {first, first + ulna_tensor_size(tensor)};
}

ulna_status scale(ulna_call* call, void* /*context*/) {
  EXPECT_THAT(elements_of<std::int64_t>(ulna_call_attribute(call, "sizes")), ElementsAre(4, 5));
  EXPECT_EQ(ulna_tensor_rank(ulna_call_attribute(call, "count")), 0);
  EXPECT_STREQ(static_cast<const char*>(ulna_tensor_data(ulna_call_attribute(call, "mode"))), "fast");
  EXPECT_EQ(ulna_call_attribute(call, "absent"), nullptr);
  EXPECT_EQ(ulna_call_input(call, ulna_call_input_count(call)), nullptr);
  const ulna_tensor* x = ulna_call_input(call, 0);
  const std::vector<float> values = elements_of<float>(x);
  if (values[0] == 13) return ulna_fail("thirteen is refused");
  if (values[0] == 14) return ULNA_ERROR;
  void* y = nullptr;
  const ulna_status status =
      ulna_call_make_output(call, values[0] == 15 ? 1 : 0, ULNA_FLOAT32, ulna_tensor_shape(x), 1, &y);
  const float factor = elements_of<float>(ulna_call_attribute(call, "factor"))[0];
  for (std::size_t i = 0; status == ULNA_OK && i < values.size(); ++i) static_cast<float*>(y)[i] = values[i] * factor;
  return status;
}

ulna_status same_size(ulna_call* call, void* calls) {
  ++*static_cast<int*>(calls);
  const std::int64_t size = ulna_info_size(ulna_call_input_info(call, 0), 0);
  return ulna_call_declare_output(call, 0, ulna_info_dtype(ulna_call_output_info(call, 0)), &size, 1);
}

/// Has a Runner for y = -2.5 x, and a view of `x_values`.
class CApi : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(ulna_options_create(&options), ULNA_OK);
    ASSERT_EQ(ulna_options_add_operator(options, "com.example.Odd", scale, same_size, &infer_calls), ULNA_OK);
    const std::vector<std::byte> file = onnx_with_custom_operator();
    ASSERT_EQ(ulna_load_bytes(file.data(), file.size(), options, &model), ULNA_OK) << ulna_error_message();
    ASSERT_EQ(ulna_compile(model, nullptr, &program), ULNA_OK) << ulna_error_message();
    ASSERT_EQ(ulna_runner_create(program, &runner), ULNA_OK);
    ASSERT_EQ(ulna_tensor_view(ULNA_FLOAT32, &kTwo, 1, x_values.data(), sizeof x_values, &x), ULNA_OK);
  }
  void TearDown() override {
    ulna_options_destroy(options);
    ulna_model_destroy(model);
    ulna_program_destroy(program);
    ulna_runner_destroy(runner);
    ulna_tensor_destroy(x);
    ulna_tensor_destroy(y);
  }

  ulna_status run() { return ulna_run(runner, &x, 1, &y, 1); }
  ulna_status compile_again() {
    ulna_program_destroy(program);
    return ulna_compile(model, options, &program);
  }
  static std::string outcome(ulna_status status) { return fmt::format("{} {}", status, ulna_error_message()); }

  static constexpr std::int64_t kTwo = 2;
  std::array<float, 2> x_values = {1, -2};
  int infer_calls = 0;
  ulna_options* options = nullptr;
  ulna_model* model = nullptr;
  ulna_program* program = nullptr;
  ulna_runner* runner = nullptr;
  ulna_tensor* x = nullptr;
  ulna_tensor* y = nullptr;
};

TEST_F(CApi, DescribesAModel) {
  EXPECT_EQ(ulna_version(), version());
  EXPECT_STREQ(ulna_model_format(model), "onnx");
  EXPECT_EQ(ulna_model_entry_count(model), 1);
  EXPECT_EQ(ulna_model_entry(model, 1), nullptr);
  ASSERT_EQ(ulna_model_metadata_count(model), 1);
  std::size_t size = 0;
  const char* value = ulna_model_metadata(model, ulna_model_metadata_key(model, 0), &size);
  EXPECT_EQ(std::string(value, size), std::string("a\0b", 3));
  EXPECT_EQ(ulna_model_metadata(model, "absent", &size), nullptr);

  ASSERT_EQ(ulna_program_output_count(program), 1);
  const ulna_tensor_info* output = ulna_program_output(program, 0);
  EXPECT_STREQ(ulna_info_name(output), "y");
  EXPECT_EQ(ulna_info_rank(output), 1);
  EXPECT_GT(infer_calls, 0);
  EXPECT_EQ(ulna_info_size(output, 0), 2);
  EXPECT_FALSE(ulna_info_is_dynamic(output, 0));
  EXPECT_EQ(ulna_info_scale_count(output), 0);
  EXPECT_EQ(ulna_program_input(program, ulna_program_input_count(program)), nullptr);
}

TEST_F(CApi, RunsIntoNewTensorsAndTheCallersMemory) {
  ulna_model_destroy(std::exchange(model, nullptr));
  ulna_program_destroy(std::exchange(program, nullptr));
  ASSERT_EQ(run(), ULNA_OK) << ulna_error_message();
  EXPECT_THAT(elements_of<float>(y), ElementsAre(-2.5, 5));

  std::array<float, 3> memory = {};
  for (const std::int64_t size : {2, 3}) {
    ulna_tensor_destroy(y);
    ASSERT_EQ(ulna_tensor_view(ULNA_FLOAT32, &size, 1, memory.data(), size * sizeof(float), &y), ULNA_OK);
    x_values[0] = static_cast<float>(size);
    EXPECT_EQ(run(), size == 2 ? ULNA_OK : ULNA_INVALID_ARGUMENT);
    EXPECT_THAT(memory, ElementsAre(-5, 5, 0));
  }
  EXPECT_THAT(ulna_error_message(), HasSubstr("\"y\" is float32 [2], but the tensor given for it is float32 [3]"));
}

TEST_F(CApi, PassesOnItsOptions) {
  const std::int64_t three = 3;
  ASSERT_FALSE(ulna_options_set_shape(options, "x", &three, 1) || ulna_options_add_output(options, "middle") ||
               ulna_options_set_backends(options, "ref,cpu") || compile_again());
  EXPECT_STREQ(ulna_info_name(ulna_program_output(program, 0)), "middle");
  EXPECT_EQ(ulna_info_size(ulna_program_output(program, 0), 0), 3);

  // Compiling meets these in the opposite order, so each hides the one before.
  const int cpu = -1;
  const auto refusal_after = [&](ulna_status set) { return set == ULNA_OK ? outcome(compile_again()) : "not set"; };
  EXPECT_THAT(refusal_after(ulna_options_set_cpus(options, &cpu, 1)), HasSubstr("1 CPU -1 is missing"));
  ASSERT_EQ(ulna_options_set_precision(options, ULNA_PRECISION_BF16), ULNA_OK);
  EXPECT_THAT(refusal_after(ulna_options_set_fallback(options, false)), HasSubstr("ref cannot multiply in bf16"));
  EXPECT_THAT(refusal_after(ulna_options_set_backends(options, "cpu,npu")), HasSubstr("no backend \"npu\""));
  EXPECT_THAT(refusal_after(ulna_options_set_threads(options, -1)), HasSubstr("the number of threads is -1"));
  EXPECT_THAT(refusal_after(ulna_options_set_entry(options, "other")), HasSubstr("no entry \"other\""));
  EXPECT_EQ(program, nullptr);
}

TEST_F(CApi, TurnsEachFailureIntoAStatusAndGoesOn) {
  const auto run_on = [&](float first) { return x_values[0] = first, outcome(run()); };
  EXPECT_EQ(run_on(13), R"(1 node 0 "middle" (com.example.Odd): thirteen is refused)");
  EXPECT_THAT(run_on(14), HasSubstr("gave no message"));
  EXPECT_THAT(run_on(15), HasSubstr("there is no output 1"));
  ASSERT_EQ(ulna_runner_cancel_when(runner, [](void*) { return true; }, nullptr), ULNA_OK);
  EXPECT_EQ(run_on(1), "4 the run was cancelled");
  ASSERT_EQ(ulna_runner_cancel_when(runner, [](void*) -> bool { throw std::bad_alloc(); }, nullptr), ULNA_OK);
  EXPECT_EQ(run_on(1), "3 out of memory");
  EXPECT_EQ(outcome(ulna_run(runner, nullptr, 0, &y, 1)), R"(1 the model takes 1 input(s) ("x"), but got 0)");
  EXPECT_EQ(y, nullptr);
  ASSERT_FALSE(ulna_runner_cancel_when(runner, nullptr, nullptr) || ulna_runner_reset(runner));
  EXPECT_EQ(run_on(1), R"(0 the model takes 1 input(s) ("x"), but got 0)") << "a success keeps the last message";
}

TEST_F(CApi, RefusesWrongArguments) {
  ulna_model* none = model;
  EXPECT_EQ(outcome(ulna_load(nullptr, nullptr, &none)), "2 the argument path is NULL");
  EXPECT_EQ(none, nullptr);
  EXPECT_THAT(outcome(ulna_load("no such file", nullptr, &none)), testing::StartsWith("1 no such file: "));
  const std::int64_t negative = -1;
  EXPECT_EQ(ulna_tensor_create(ULNA_FLOAT32, &negative, 1, &y), ULNA_ERROR);
  for (const ulna_status status : {
           ulna_load_bytes(nullptr, 8, nullptr, &none),
           ulna_compile(model, nullptr, nullptr),
           ulna_options_set_threads(nullptr, 1),
           ulna_options_set_precision(options, 3),
           ulna_options_add_operator(options, "x", nullptr, nullptr, nullptr),
           ulna_set_log(-1, nullptr, nullptr),
           ulna_tensor_create(ULNA_BOOL + 1, &kTwo, 1, &y),
           ulna_tensor_create(ULNA_FLOAT32, nullptr, 1, &y),
           ulna_tensor_create(ULNA_FLOAT32, &kTwo, SIZE_MAX, &y),
           ulna_tensor_view(ULNA_FLOAT32, &kTwo, 1, x_values.data(), 7, &y),
           ulna_run(nullptr, &x, 1, &y, 1),
           ulna_run(runner, nullptr, 1, &y, 1),
           ulna_write_npy("y.npy", nullptr),
       }) {
    EXPECT_EQ(status, ULNA_INVALID_ARGUMENT);
  }
  EXPECT_EQ(ulna_tensor_data(nullptr), nullptr);
  EXPECT_EQ(ulna_info_name(nullptr), nullptr);
  EXPECT_EQ(ulna_info_size(ulna_program_input(program, 0), 1), 0);
}

TEST_F(CApi, LogsToItsSink) {
  std::string log;
  const auto append = [](ulna_log_level level, const char* message, void* text) {
    *static_cast<std::string*>(text) += fmt::format("{} {}", level, message);
  };
  ASSERT_FALSE(ulna_set_log(ULNA_LOG_INFO, append, &log) || compile_again() ||
               ulna_set_log(ULNA_LOG_WARNING, nullptr, nullptr));
  EXPECT_THAT(log, testing::StartsWith("1 compiled to 1 node"));
}

}  // namespace
}  // namespace ulna::test
