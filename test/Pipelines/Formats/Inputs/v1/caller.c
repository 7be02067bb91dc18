// Reads an input and the output to expect, and uses all of version 1's API.

#include "frozen.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  qopt_context *context;
  assert(frozen_api_version() == 1);
  assert(frozen_create(-1, &context) == QOPT_BAD_ARGUMENT);
  assert(frozen_create(2, &context) == QOPT_OK);
  const qopt_model *model = frozen_describe(context);
  assert(strcmp(model->name, "frozen") == 0 && *model->target);
  assert(model->input_count == 1 && model->output_count == 1);
  assert(model->threads == 2 && model->independent_rows == 0);
  const qopt_port *port = model->inputs;
  assert(*port->name && port->type == QOPT_FLOAT32 && port->rank == 4);
  assert(frozen_set_shapes(context, &port->shape) == QOPT_OK);

  char input[port->bytes], expected[model->outputs->bytes];
  char found[sizeof(expected)];
  assert(fread(input, sizeof(input), 1, stdin) == 1);
  assert(fread(expected, sizeof(expected), 1, stdin) == 1 && getchar() == EOF);
  assert(frozen_run(context, (const void *[]){input}, (void *[]){found}) ==
         QOPT_OK);
  assert(memcmp(found, expected, sizeof(found)) == 0);
  assert(strstr(frozen_message(context, QOPT_BAD_INDEX), "index"));
  frozen_destroy(context);
  return 0;
}
