// Names the clothing in 28 x 28 PGM pictures, with the demo's compiled library.
// README.md says how to build it.

#include "fashion.h"

#include <stdio.h>

enum { Pixels = 28 * 28, Classes = 10 };

static const char *const names[Classes] = {
    "T-shirt", "trousers", "pullover", "dress", "coat",
    "sandal",  "shirt",    "sneaker",  "bag",   "ankle boot"};

static int readPicture(const char *path, float *image) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return 0;
  unsigned char bytes[Pixels];
  char newline;
  int isWhole = fscanf(file, "P5 28 28 255%c", &newline) == 1 &&
                fread(bytes, 1, Pixels, file) == Pixels;
  fclose(file);
  for (int i = 0; isWhole && i < Pixels; ++i)
    image[i] = bytes[i] / 255.0F;
  return isWhole;
}

static int classify(qopt_context *context, const char *path) {
  float image[Pixels], logits[Classes];
  if (!readPicture(path, image)) {
    fprintf(stderr, "%s is not a binary PGM of 28 x 28 pixels\n", path);
    return 0;
  }
  const void *inputs[] = {image};
  void *outputs[] = {logits};
  qopt_status status = fashion_run(context, inputs, outputs);
  if (status != QOPT_OK) {
    fprintf(stderr, "%s\n", fashion_message(context, status));
    return 0;
  }
  int best = 0;
  for (int i = 1; i < Classes; ++i)
    if (logits[i] > logits[best])
      best = i;
  printf("%s: %s\n", path, names[best]);
  return 1;
}

int main(int argc, char **argv) {
  qopt_context *context;
  qopt_status status = fashion_create(/*threads=*/1, &context);
  if (status != QOPT_OK) {
    fprintf(stderr, "%s\n", fashion_message(NULL, status));
    return 1;
  }
  int succeeded = 1;
  for (int i = 1; i < argc; ++i)
    succeeded &= classify(context, argv[i]);
  fashion_destroy(context);
  return !succeeded;
}
