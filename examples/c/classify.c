/* Names what a photo shows, with a classifier that takes RGB bytes, such as the quantised MobileNet v2.
 *
 *   cc classify.c $(pkg-config --cflags --libs ulna stb) -o classify
 *   ./classify MODEL PHOTO LABELS
 */

#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stdio.h>
#include <stdlib.h>
#include <ulna/ulna.h>

static void stop(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check(ulna_status status) {
  if (status != ULNA_OK) stop(ulna_error_message());
}

static ulna_tensor* read_photo(const char* path, const ulna_tensor_info* input) {
  const int64_t shape[] = {1, ulna_info_size(input, 1), ulna_info_size(input, 2), 3};
  ulna_tensor* resized = NULL;
  check(ulna_tensor_create(ULNA_UINT8, shape, 4, &resized));

  int columns = 0;
  int rows = 0;
  stbi_uc* pixels = stbi_load(path, &columns, &rows, NULL, 3);
  if (pixels == NULL) stop("the photo cannot be read");
  stbir_resize_uint8(pixels, columns, rows, 0, ulna_tensor_mutable_data(resized), (int)shape[2], (int)shape[1], 0, 3);
  stbi_image_free(pixels);
  return resized;
}

static void print_label(const char* path, size_t line) {
  char label[1024];
  FILE* file = fopen(path, "r");
  for (size_t i = 0; i <= line; ++i) {
    if (file == NULL || fgets(label, sizeof label, file) == NULL) stop("the labels are missing or too few");
  }
  fputs(label, stdout);
  fclose(file);
}

int main(int argc, char** argv) {
  if (argc != 4) stop("usage: classify MODEL PHOTO LABELS");
  ulna_model* model = NULL;
  ulna_program* program = NULL;
  ulna_runner* runner = NULL;
  check(ulna_load(argv[1], NULL, &model));
  check(ulna_compile(model, NULL, &program));
  check(ulna_runner_create(program, &runner));

  ulna_tensor* photo = read_photo(argv[2], ulna_program_input(program, 0));
  ulna_tensor* output = NULL;
  check(ulna_run(runner, &photo, 1, &output, 1));
  if (ulna_tensor_dtype(output) != ULNA_UINT8) stop("the model's scores are not bytes");
  const uint8_t* scores = ulna_tensor_data(output);
  size_t best = 0;
  for (size_t i = 1; i < ulna_tensor_size(output); ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  print_label(argv[3], best);

  ulna_tensor_destroy(output);
  ulna_tensor_destroy(photo);
  ulna_runner_destroy(runner);
  ulna_program_destroy(program);
  ulna_model_destroy(model);
  return 0;
}
