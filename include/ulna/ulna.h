/* Ulna's C API. It is valid as C99, and follows the C++ one, whose headers say more about each part.
 *
 * - A function that can fail returns a status, and `ulna_error_message` then says why. A handle that it would have made
 *   is set to NULL.
 * - A function that only reads gives 0 or NULL for a NULL handle or an index that is out of range.
 * - Each handle that a function makes has a `destroy`, which takes NULL too. They may be destroyed in any order.
 * - A `const` pointer that a function returns lives as long as its argument.
 * - Threads may share whatever they pass as `const`.
 */
#ifndef ULNA_ULNA_H
#define ULNA_ULNA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ULNA_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Errors and logging */

typedef int32_t ulna_status;
enum {
  ULNA_OK = 0,
  /* Refused or failed: a file, a model, an input or the hardware. */
  ULNA_ERROR = 1,
  /* The call itself is wrong, as with a NULL where something is needed. */
  ULNA_INVALID_ARGUMENT = 2,
  ULNA_OUT_OF_MEMORY = 3,
  ULNA_CANCELLED = 4
};

/* Of this thread's last failure, and valid until its next one. Never NULL. */
ULNA_API const char* ulna_error_message(void);

ULNA_API const char* ulna_version(void);

typedef int32_t ulna_log_level;
enum { ULNA_LOG_DEBUG = 0, ULNA_LOG_INFO = 1, ULNA_LOG_WARNING = 2, ULNA_LOG_OFF = 3 };

typedef void (*ulna_log_sink)(ulna_log_level level, const char* message, void* context);

/* For the whole process. A NULL sink means standard error, where warnings go at first. Several threads may call it. */
ULNA_API ulna_status ulna_set_log(ulna_log_level lowest, ulna_log_sink sink, void* context);

/* Tensors: dense and row-major */

typedef int32_t ulna_dtype;
enum {
  ULNA_FLOAT32 = 0,
  ULNA_FLOAT64 = 1,
  ULNA_FLOAT16 = 2,
  ULNA_BFLOAT16 = 3,
  ULNA_INT8 = 4,
  ULNA_INT16 = 5,
  ULNA_INT32 = 6,
  ULNA_INT64 = 7,
  ULNA_UINT8 = 8,
  ULNA_UINT16 = 9,
  ULNA_UINT32 = 10,
  ULNA_UINT64 = 11,
  ULNA_BOOL = 12
};

typedef struct ulna_tensor ulna_tensor;

/* Allocates zeros. */
ULNA_API ulna_status ulna_tensor_create(ulna_dtype dtype, const int64_t* shape, size_t rank, ulna_tensor** tensor);
/* Uses the caller's memory where it lies. `byte_size` must be what the shape needs. */
ULNA_API ulna_status ulna_tensor_view(ulna_dtype dtype, const int64_t* shape, size_t rank, void* data, size_t byte_size,
                                      ulna_tensor** tensor);
ULNA_API ulna_status ulna_read_npy(const char* path, ulna_tensor** tensor);
ULNA_API ulna_status ulna_write_npy(const char* path, const ulna_tensor* tensor);
ULNA_API void ulna_tensor_destroy(ulna_tensor* tensor);

ULNA_API ulna_dtype ulna_tensor_dtype(const ulna_tensor* tensor);
ULNA_API size_t ulna_tensor_rank(const ulna_tensor* tensor);
ULNA_API const int64_t* ulna_tensor_shape(const ulna_tensor* tensor);
/* The number of elements. */
ULNA_API size_t ulna_tensor_size(const ulna_tensor* tensor);
ULNA_API size_t ulna_tensor_byte_size(const ulna_tensor* tensor);
ULNA_API const void* ulna_tensor_data(const ulna_tensor* tensor);
ULNA_API void* ulna_tensor_mutable_data(ulna_tensor* tensor);

/* What is known of an input or an output before a run */

typedef struct ulna_tensor_info ulna_tensor_info;

ULNA_API const char* ulna_info_name(const ulna_tensor_info* info);
ULNA_API ulna_dtype ulna_info_dtype(const ulna_tensor_info* info);
/* -1 if it is unknown. */
ULNA_API int ulna_info_rank(const ulna_tensor_info* info);
/* The size in the file, or -1 where it gives none. A TFLite input's first dimension has a size and is dynamic too. */
ULNA_API int64_t ulna_info_size(const ulna_tensor_info* info, size_t axis);
ULNA_API bool ulna_info_is_dynamic(const ulna_tensor_info* info, size_t axis);
/* Such as "batch". May be empty. */
ULNA_API const char* ulna_info_dimension_name(const ulna_tensor_info* info, size_t axis);
/* real = scale * (stored - zero point). There are none unless it is quantised; several run along the quantised axis. */
ULNA_API size_t ulna_info_scale_count(const ulna_tensor_info* info);
ULNA_API float ulna_info_scale(const ulna_tensor_info* info, size_t index);
ULNA_API int32_t ulna_info_zero_point(const ulna_tensor_info* info, size_t index);
ULNA_API int ulna_info_quantized_axis(const ulna_tensor_info* info);

/* Options, for loading and for compiling. NULL stands for the defaults. The setters copy what they are given. */

typedef struct ulna_options ulna_options;

typedef int32_t ulna_precision;
enum { ULNA_PRECISION_FP32 = 0, ULNA_PRECISION_FP16 = 1, ULNA_PRECISION_BF16 = 2 };

ULNA_API ulna_status ulna_options_create(ulna_options** options);
ULNA_API void ulna_options_destroy(ulna_options* options);

/* In order of preference, as in "opencl,cpu". */
ULNA_API ulna_status ulna_options_set_backends(ulna_options* options, const char* backends);
ULNA_API ulna_status ulna_options_set_fallback(ulna_options* options, bool fallback);
ULNA_API ulna_status ulna_options_set_threads(ulna_options* options, int threads);
ULNA_API ulna_status ulna_options_set_cpus(ulna_options* options, const int* cpus, size_t count);
ULNA_API ulna_status ulna_options_set_precision(ulna_options* options, ulna_precision precision);
ULNA_API ulna_status ulna_options_set_cache(ulna_options* options, const char* folder);
ULNA_API ulna_status ulna_options_set_opencl_device(ulna_options* options, const char* device);
ULNA_API ulna_status ulna_options_set_entry(ulna_options* options, const char* entry);
ULNA_API ulna_status ulna_options_set_shape(ulna_options* options, const char* input, const int64_t* shape,
                                            size_t rank);
/* Names any tensor of the file. Those that are named take the place of the model's outputs. */
ULNA_API ulna_status ulna_options_add_output(ulna_options* options, const char* name);

/* What a model may ask for. They are taken as it is loaded, and limits.hpp has their meanings and defaults. */
typedef int32_t ulna_limit;
enum {
  ULNA_LIMIT_TENSOR_BYTES = 0,
  ULNA_LIMIT_MEMORY_BYTES = 1,
  ULNA_LIMIT_NODES = 2,
  ULNA_LIMIT_RANK = 3,
  ULNA_LIMIT_NESTING = 4,
  ULNA_LIMIT_LOOP_TRIPS = 5,
  ULNA_LIMIT_MILLISECONDS = 6
};

ULNA_API ulna_status ulna_options_set_limit(ulna_options* options, ulna_limit limit, int64_t value);

/* Models: a .tflite, .onnx or .armnn file, read and checked */

typedef struct ulna_model ulna_model;

/* The file is mapped, and must not change while anything made from it lives. */
ULNA_API ulna_status ulna_load(const char* path, const ulna_options* options, ulna_model** model);
/* Copies the bytes. */
ULNA_API ulna_status ulna_load_bytes(const void* bytes, size_t size, const ulna_options* options, ulna_model** model);
ULNA_API void ulna_model_destroy(ulna_model* model);

ULNA_API const char* ulna_model_format(const ulna_model* model);
/* The graphs that can be called, such as TFLite's signatures. The first is the default. */
ULNA_API size_t ulna_model_entry_count(const ulna_model* model);
ULNA_API const char* ulna_model_entry(const ulna_model* model, size_t index);
ULNA_API size_t ulna_model_metadata_count(const ulna_model* model);
ULNA_API const char* ulna_model_metadata_key(const ulna_model* model, size_t index);
/* NULL if there is no such key. The value ends in a zero, but may be binary: `size` gets its length, unless NULL. */
ULNA_API const char* ulna_model_metadata(const ulna_model* model, const char* key, size_t* size);

/* Programs: a model made ready to run, which any number of threads may share */

typedef struct ulna_program ulna_program;

ULNA_API ulna_status ulna_compile(const ulna_model* model, const ulna_options* options, ulna_program** program);
ULNA_API void ulna_program_destroy(ulna_program* program);

ULNA_API size_t ulna_program_input_count(const ulna_program* program);
ULNA_API const ulna_tensor_info* ulna_program_input(const ulna_program* program, size_t index);
ULNA_API size_t ulna_program_output_count(const ulna_program* program);
ULNA_API const ulna_tensor_info* ulna_program_output(const ulna_program* program, size_t index);

/* Runners: the memory of a run, and a stateful model's state. One caller at a time. */

typedef struct ulna_runner ulna_runner;

ULNA_API ulna_status ulna_runner_create(const ulna_program* program, ulna_runner** runner);
ULNA_API void ulna_runner_destroy(ulna_runner* runner);

/* Inputs, which it only reads, and outputs are in the model's order. An output that is NULL becomes a new tensor, if
 * the run succeeds. Any other is written in place. If one of those overlaps another, or has not the type and shape of
 * its result, the status is ULNA_INVALID_ARGUMENT, though the model has run. */
ULNA_API ulna_status ulna_run(ulna_runner* runner, ulna_tensor* const* inputs, size_t input_count,
                              ulna_tensor** outputs, size_t output_count);

/* Puts a stateful model back in its initial state. */
ULNA_API ulna_status ulna_runner_reset(ulna_runner* runner);

/* Later runs ask the function between their steps, and end with ULNA_CANCELLED once it says yes. NULL takes it away. */
ULNA_API ulna_status ulna_runner_cancel_when(ulna_runner* runner, bool (*is_cancelled)(void* context), void* context);

/* Custom operators */

/* One call of an operator's function, and valid only until that returns. */
typedef struct ulna_call ulna_call;

/* To fail, it returns what `ulna_fail` or another function that failed has returned. */
typedef ulna_status (*ulna_operator_function)(ulna_call* call, void* context);

/* For loading. `name` is TFLite's custom code, or ONNX's name with its domain, as in "com.example.Swish". `run` makes
 * every output, on the thread that called `ulna_run`. `infer` may be NULL. It declares the outputs that are not as the
 * file declares them or, where the file does not, are not of input 0's type and rank. */
ULNA_API ulna_status ulna_options_add_operator(ulna_options* options, const char* name, ulna_operator_function run,
                                               ulna_operator_function infer, void* context);

/* Sets this thread's error message, and returns ULNA_ERROR. */
ULNA_API ulna_status ulna_fail(const char* message);

ULNA_API size_t ulna_call_input_count(const ulna_call* call);
ULNA_API size_t ulna_call_output_count(const ulna_call* call);
ULNA_API const ulna_tensor_info* ulna_call_input_info(const ulna_call* call, size_t index);
ULNA_API const ulna_tensor_info* ulna_call_output_info(const ulna_call* call, size_t index);
/* NULL if the node has none of that name. A number is an int64 or a float32 of rank 0, and a list has rank 1. Strings
 * are uint8, each followed by a zero. A TFLite node has its options' bytes as the string "custom_options". */
ULNA_API const ulna_tensor* ulna_call_attribute(const ulna_call* call, const char* name);

/* For `infer`. A size of -1 is dynamic. */
ULNA_API ulna_status ulna_call_declare_output(ulna_call* call, size_t index, ulna_dtype dtype, const int64_t* shape,
                                              size_t rank);

/* For `run`. An input that is left out is NULL. `data` gets the address of the new output's elements. */
ULNA_API const ulna_tensor* ulna_call_input(const ulna_call* call, size_t index);
ULNA_API ulna_status ulna_call_make_output(ulna_call* call, size_t index, ulna_dtype dtype, const int64_t* shape,
                                           size_t rank, void** data);

#ifdef __cplusplus
}
#endif

#endif
