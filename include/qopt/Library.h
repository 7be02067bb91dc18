/* The C API of a library that `qopt compile` wrote.
 *
 * Each function is exported twice: with the library's name in front, for
 * linking, and with "qopt" in front, for dlsym. */

#ifndef QOPT_LIBRARY_H
#define QOPT_LIBRARY_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

/* The headers of all libraries share these types. */
#ifndef QOPT_API_VERSION
#define QOPT_API_VERSION 1

typedef enum qopt_status {
  QOPT_OK = 0,
  /* A null pointer, or a number out of range. */
  QOPT_BAD_ARGUMENT = 1,
  /* This CPU runs none of the library's targets. */
  QOPT_UNSUPPORTED_CPU = 2,
  QOPT_OUT_OF_MEMORY = 3,
  /* The inputs' shapes do not fit the model, or were never set. */
  QOPT_BAD_SHAPE = 4,
  /* An input holds an index that is out of range. */
  QOPT_BAD_INDEX = 5,
  /* Another thread is in a call on the same context. */
  QOPT_BUSY = 6
} qopt_status;

typedef enum qopt_type {
  QOPT_FLOAT32 = 0,
  QOPT_INT8 = 1,
  QOPT_UINT8 = 2,
  QOPT_INT32 = 3,
  QOPT_INT64 = 4,
  /* One byte, holding 0 or 1. */
  QOPT_BOOL = 5,
  QOPT_INT16 = 6,
  QOPT_UINT16 = 7,
  QOPT_FLOAT16 = 8,
  QOPT_BFLOAT16 = 9
} qopt_type;

/* An input or an output: a dense, row-major array. */
typedef struct qopt_port {
  const char *name;
  qopt_type type;
  int32_t rank;
  /* A symbolic dimension is -1. */
  const int64_t *shape;
  /* -1 if a dimension is symbolic. */
  int64_t bytes;
} qopt_port;

typedef struct qopt_model {
  /* The library's name, without "lib" and ".so". */
  const char *name;
  /* A context's target; or all of the library's, joined by commas. */
  const char *target;
  const qopt_port *inputs;
  const qopt_port *outputs;
  int32_t input_count;
  int32_t output_count;
  /* A context's threads, the caller's included; or 0. */
  int32_t threads;
  /* 1 if axis 0 of each port is a symbolic batch whose rows never meet. */
  int32_t independent_rows;
  /* The pairs of ports that --carry made state. They are not listed above. */
  int32_t state_count;
} qopt_model;

/* Threads and working memory for one run at a time. */
typedef struct qopt_context qopt_context;

#endif /* QOPT_API_VERSION */

/* The version of a library with a late output: one whose shape depends on the
 * data. Only such a library needs more of its caller than version 1 does. */
#define QOPT_API_VERSION_LATE_OUTPUTS 2

/* The version of this API that a caller of the library must know. */
int32_t qopt_api_version(void);

/* With NULL, the model as it was compiled. With a context, as that runs it:
 * with the shapes that were last set. A late output has sizes of -1 then, and
 * its real ones after a run. Lives as long as the library or the context. */
const qopt_model *qopt_describe(const qopt_context *context);

/* `threads` is 1 to 1024, or 0 for one on each available core. On failure
 * `*context` is NULL. */
qopt_status qopt_create(int32_t threads, qopt_context **context);

/* Takes the shape of each input, and sets memory aside for them. A model
 * without symbolic dimensions does not need this. */
qopt_status qopt_set_shapes(qopt_context *context,
                            const int64_t *const *input_shapes);

/* Takes the address of each input and of each output. Outputs must overlap
 * neither inputs nor each other. The address of a late output is ignored.
 * Allocates nothing, unless sizes in the model depend on the data, or a
 * branch, a loop or the state needs more memory than it did before. A run that
 * fails leaves the state as it was. */
qopt_status qopt_run(qopt_context *context, const void *const *inputs,
                     void *const *outputs);

/* Returns the state of a model that was compiled with --carry to zeros, and an
 * axis that grows to length 0. A new context starts so too. */
qopt_status qopt_reset(qopt_context *context);

/* Where the last run left an output, or NULL if it failed. A late one stays
 * there until the context runs or takes shapes again, or until that run's
 * inputs or outputs change. */
const void *qopt_output(const qopt_context *context, int32_t number);

/* Explains a status, in more detail if it is the last one that `context`
 * returned. `context` may be NULL. Lives as long as the library. */
const char *qopt_message(const qopt_context *context, qopt_status status);

/* Ends the context's threads and frees it. Ignores NULL. */
void qopt_destroy(qopt_context *context);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif /* QOPT_LIBRARY_H */
