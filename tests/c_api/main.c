/* A program in plain C runs a language model through the C interface. Its argument is the model's folder. */
#include <catena/c_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition)

static void check(int holds, const char* condition) {
  if (holds) return;
  fprintf(stderr, "FAILED: %s; the last error is '%s'\n", condition, catena_last_error());
  exit(1);
}

static int says(const char* text) { return strstr(catena_last_error(), text) != NULL; }

int main(int argc, char** argv) {
  CHECK(argc == 2);
  CHECK(catena_open("absent.onnx", NULL) == NULL && says("absent.onnx"));
  CHECK(catena_open(argv[1], "abacus") == NULL && says("abacus"));
  CHECK(catena_open(NULL, NULL) == NULL && says("null"));
  CatenaModel* model = catena_open(argv[1], NULL);
  CHECK(model != NULL && catena_input_count(model) == 2 && catena_output_count(model) == 1);
  CHECK(strcmp(catena_input_name(model, 0), "input_ids") == 0 && strcmp(catena_output_name(model, 0), "logits") == 0);
  CHECK(catena_input_name(model, 2) == NULL);

  int64_t ids[] = {3, 1, 4, 3, 1, 5};
  int64_t shape[] = {2, 3};
  const DLTensor tokens = {.data = ids, .device = {kDLCPU, 0}, .ndim = 2, .dtype = {kDLInt, 64, 1}, .shape = shape};
  const DLTensor* inputs[] = {&tokens, NULL, NULL};
  DLManagedTensor* logits = NULL;
  CHECK(catena_run(model, inputs, 0, &logits, 1) == 1 && says("'input_ids' is missing"));
  CHECK(catena_run(model, inputs, 3, &logits, 1) == 1 && says("3 inputs"));
  CHECK(catena_run(model, inputs, 1, &logits, 0) == 1 && says("'logits'"));
  CHECK(catena_run(NULL, inputs, 1, &logits, 1) == 1 && says("null"));
  ids[5] = 1000000;
  CHECK(catena_run(model, inputs, 1, &logits, 1) == 1 && says("1000000") && logits == NULL);
  ids[5] = 5;
  CHECK(catena_run(model, inputs, 2, &logits, 1) == 0);
  catena_close(model);

  /* The texts differ only in their last token, so only their last logits differ. */
  const DLTensor* y = &logits->dl_tensor;
  CHECK(y->ndim == 3 && y->shape[0] == 2 && y->shape[1] == 3 && y->dtype.code == kDLFloat && y->dtype.bits == 32);
  const float* values = y->data;
  const int64_t vocabulary = y->shape[2];
  float early = 0;
  float late = 0;
  for (int64_t i = 0; i < 3 * vocabulary; ++i) {
    const float difference = values[i] - values[3 * vocabulary + i];
    *(i < 2 * vocabulary ? &early : &late) += difference * difference;
  }
  CHECK(late > 0 && early < 1e-8F * late);
  logits->deleter(logits);
  return 0;
}
