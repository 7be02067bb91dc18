// usage: run-library LIBRARY INPUTS OUTPUTS
//
// Runs a compiled library on 1 to 4 threads, checks that all give the same
// bytes, and prints the target that it chose. Unlike qopt, it can be built for
// another architecture. A file holds the tensors' shapes, then their elements.

#include "qopt/Library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define API(name) ((__typeof__(&qopt_##name))dlsym(library, "qopt_" #name))

static void *library;

static void require(int condition, const char *problem) {
  if (condition)
    return;
  fprintf(stderr, "%s\n", problem);
  exit(1);
}

static void check(const qopt_context *context, qopt_status status) {
  require(status == QOPT_OK, API(message)(context, status));
}

static void *readBytes(FILE *file, size_t count) {
  void *bytes = malloc(count);
  require(fread(bytes, 1, count, file) == count, "the inputs are cut short");
  return bytes;
}

/// Gives the contents of the file of outputs.
static char *run(int threads, const char *path, size_t *size) {
  qopt_context *context;
  check(NULL, API(create)(threads, &context));
  const qopt_model *model = API(describe)(context);
  if (threads == 1)
    puts(model->target);

  FILE *file = fopen(path, "rb");
  require(file != NULL, "cannot open the inputs");
  const int64_t *shapes[model->input_count + 1];
  const void *inputs[model->input_count + 1];
  for (int i = 0; i < model->input_count; ++i)
    shapes[i] = readBytes(file, model->inputs[i].rank * sizeof(int64_t));
  check(context, API(set_shapes)(context, shapes));
  for (int i = 0; i < model->input_count; ++i)
    inputs[i] = readBytes(file, model->inputs[i].bytes);
  fclose(file);

  void *outputs[model->output_count + 1];
  for (int i = 0; i < model->output_count; ++i)
    outputs[i] = malloc(model->outputs[i].bytes);
  check(context, API(run)(context, inputs, outputs));

  char *contents;
  FILE *stream = open_memstream(&contents, size);
  for (int i = 0; i < model->output_count; ++i)
    fwrite(model->outputs[i].shape, sizeof(int64_t), model->outputs[i].rank,
           stream);
  for (int i = 0; i < model->output_count; ++i)
    fwrite(outputs[i], 1, model->outputs[i].bytes, stream);
  fclose(stream);
  API(destroy)(context);
  return contents;
}

int main(int argc, char **argv) {
  require(argc == 4, "usage: run-library LIBRARY INPUTS OUTPUTS");
  library = dlopen(argv[1], RTLD_NOW);
  require(library != NULL, dlerror());
  size_t size, otherSize;
  char *first = run(1, argv[2], &size);
  for (int threads = 2; threads <= 4; ++threads) {
    char *other = run(threads, argv[2], &otherSize);
    require(otherSize == size && memcmp(first, other, size) == 0,
            "the outputs depend on the number of threads");
  }
  FILE *file = fopen(argv[3], "wb");
  require(file && fwrite(first, 1, size, file) == size && fclose(file) == 0,
          "cannot write the outputs");
  return 0;
}
