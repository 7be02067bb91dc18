// Uses three libraries in one process, as api.py compiled them. `fashion` is
// the demo; `lookup` takes indices of any shape ?x?, and gathers {10, 20, 30};
// `attend` is an attention over 1x2x?x4.

#define _GNU_SOURCE
#include "attend.h"
#include "fashion.h"
#include "lookup.h"

#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#define CHECK(condition)                                                       \
  ((condition)                                                                 \
       ? (void)0                                                               \
       : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

enum { Pixels = 28 * 28, Classes = 10 };

static float image[Pixels], expected[Classes];

static atomic_int allocations;

#define COUNT_CALLS(name, parameters, call)                                    \
  void *name parameters {                                                      \
    ++allocations;                                                             \
    return (void *)call;                                                       \
  }
void *__libc_malloc(size_t);
void *__libc_calloc(size_t, size_t);
void *__libc_memalign(size_t, size_t);
COUNT_CALLS(malloc, (size_t size), __libc_malloc(size))
COUNT_CALLS(calloc, (size_t count, size_t size), __libc_calloc(count, size))
COUNT_CALLS(aligned_alloc, (size_t unit, size_t size),
            __libc_memalign(unit, size))
COUNT_CALLS(mmap,
            (void *at, size_t size, int access, int flags, int file,
             off_t offset),
            syscall(SYS_mmap, at, size, access, flags, file, offset))

static qopt_context *create(int threads) {
  qopt_context *context;
  CHECK(fashion_create(threads, &context) == QOPT_OK);
  return context;
}

static qopt_status classify(qopt_context *context) {
  float logits[Classes];
  qopt_status status =
      fashion_run(context, (const void *[]){image}, (void *[]){logits});
  CHECK(status != QOPT_OK || memcmp(logits, expected, sizeof(logits)) == 0);
  return status;
}

static void describes(void) {
  CHECK(fashion_api_version() == QOPT_API_VERSION);
  const qopt_model *model = fashion_describe(NULL);
  CHECK(strcmp(model->name, "fashion") == 0);
  CHECK(model->input_count == 1 && model->output_count == 1);
  CHECK(model->threads == 0 && !model->independent_rows);
  const qopt_port *input = model->inputs;
  CHECK(strcmp(input->name, "image") == 0 && input->type == QOPT_FLOAT32);
  CHECK(input->rank == 4 && input->shape[1] == 28);
  CHECK(input->bytes == sizeof(image));

  qopt_context *context = create(3);
  model = fashion_describe(context);
  CHECK(model->threads == 3 && model->outputs->bytes == sizeof(expected));
  fashion_destroy(context);

  model = lookup_describe(NULL);
  CHECK(strcmp(model->name, "lookup") == 0 && model->independent_rows);
  CHECK(model->inputs->type == QOPT_INT64);
  CHECK(model->outputs->shape[1] == -1 && model->outputs->bytes == -1);
}

static void refusesBadArguments(void) {
  qopt_context *context = create(1), *other = context;
  CHECK(fashion_create(-1, &other) == QOPT_BAD_ARGUMENT && !other);
  CHECK(fashion_create(1025, &other) == QOPT_BAD_ARGUMENT);
  CHECK(fashion_create(1, NULL) == QOPT_BAD_ARGUMENT);
  CHECK(strstr(fashion_message(NULL, QOPT_BAD_ARGUMENT), "threads"));
  CHECK(classify(NULL) == QOPT_BAD_ARGUMENT);
  CHECK(fashion_run(context, (const void *[]){image}, (void *[]){NULL}) ==
        QOPT_BAD_ARGUMENT);
  CHECK(strstr(fashion_message(context, QOPT_BAD_ARGUMENT), "output is null"));
  CHECK(fashion_set_shapes(context, NULL) == QOPT_BAD_ARGUMENT);
  CHECK(fashion_set_shapes(context, (const int64_t *[]){(int64_t[]){
                                        2, 28, 28, 1}}) == QOPT_BAD_SHAPE);
  CHECK(classify(context) == QOPT_OK);
  fashion_destroy(context);
  fashion_destroy(NULL);
}

static qopt_status setShape(qopt_context *context, int64_t rows,
                            int64_t columns) {
  return lookup_set_shapes(context,
                           (const int64_t *[]){(int64_t[]){rows, columns}});
}

static void changesShapes(void) {
  qopt_context *context;
  CHECK(lookup_create(2, &context) == QOPT_OK);
  int64_t indices[] = {2, -3, 1, 3};
  float found[4];
  const void *inputs[] = {indices};
  void *outputs[] = {found};
  CHECK(lookup_run(context, inputs, outputs) == QOPT_BAD_SHAPE);

  CHECK(setShape(context, 1, 3) == QOPT_OK);
  const qopt_port *output = lookup_describe(context)->outputs;
  CHECK(output->shape[0] == 1 && output->shape[1] == 3 && output->bytes == 12);
  CHECK(lookup_run(context, inputs, outputs) == QOPT_OK);
  CHECK(found[0] == 30 && found[1] == 10 && found[2] == 20);

  CHECK(setShape(context, 2, 2) == QOPT_OK);
  CHECK(lookup_run(context, inputs, outputs) == QOPT_BAD_INDEX);
  CHECK(strstr(lookup_message(context, QOPT_BAD_INDEX), "gather 'table'"));

  CHECK(setShape(context, 0, 5) == QOPT_OK);
  CHECK(lookup_run(context, (const void *[]){NULL}, (void *[]){NULL}) ==
        QOPT_OK);

  CHECK(setShape(context, -1, 2) == QOPT_BAD_SHAPE);
  CHECK(setShape(context, 1 << 30, 1 << 30) == QOPT_BAD_SHAPE);
  CHECK(setShape(context, INT64_MAX, 3) == QOPT_BAD_SHAPE);
  CHECK(strstr(lookup_message(context, QOPT_BAD_SHAPE), "too large"));
  CHECK(lookup_run(context, inputs, outputs) == QOPT_BAD_SHAPE);
  lookup_destroy(context);
}

static void allocatesNothingInARun(void) {
  allocations = 0;
  qopt_context *context = create(2);
  CHECK(allocations > 0);
  allocations = 0;
  CHECK(classify(context) == QOPT_OK && allocations == 0);
  fashion_destroy(context);
}

static void allocatesNothingForTheCompilersLoops(void) {
  enum { MostTokens = 600 };
  static float tokens[2 * MostTokens * 4], attended[2 * MostTokens * 4];
  for (int threads = 1; threads <= 3; ++threads) {
    qopt_context *context;
    CHECK(attend_create(threads, &context) == QOPT_OK);
    for (int64_t length = 6; length <= MostTokens; length *= 10) {
      const int64_t shape[] = {1, 2, length, 4};
      CHECK(attend_set_shapes(context, (const int64_t *[]){shape}) == QOPT_OK);
      allocations = 0;
      CHECK(attend_run(context, (const void *[]){tokens},
                       (void *[]){attended}) == QOPT_OK);
      CHECK(allocations == 0);
    }
    attend_destroy(context);
  }
}

static void ignoresTheFloatEnvironment(void) {
  fesetround(FE_UPWARD);
#ifdef __x86_64__
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  feenableexcept(FE_INEXACT);
#endif
  qopt_context *context = create(2);
  for (int left = 20; left > 0; --left)
    CHECK(classify(context) == QOPT_OK);
  CHECK(fegetround() == FE_UPWARD);
  fesetenv(FE_DFL_ENV);
  fashion_destroy(context);
}

static void *classifyOften(void *context) {
  for (int left = 20; left > 0; --left)
    CHECK(classify(context) == QOPT_OK);
  return NULL;
}

static void runsAtOnceOnSmallStacks(void) {
  enum { Callers = 4 };
  pthread_attr_t small;
  pthread_attr_init(&small);
  CHECK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
  pthread_t callers[Callers];
  qopt_context *contexts[Callers];
  for (int i = 0; i < Callers; ++i)
    CHECK(pthread_create(&callers[i], &small, classifyOften,
                         contexts[i] = create(1 + i)) == 0);
  for (int i = 0; i < Callers; ++i) {
    pthread_join(callers[i], NULL);
    fashion_destroy(contexts[i]);
  }
}

static atomic_int wasBusy;

static void *classifyUntilBusy(void *context) {
  while (!wasBusy)
    if (classify(context) == QOPT_BUSY)
      wasBusy = 1;
  return NULL;
}

static void turnsAwayASecondThread(void) {
  qopt_context *context = create(1);
  pthread_t other;
  CHECK(pthread_create(&other, NULL, classifyUntilBusy, context) == 0);
  classifyUntilBusy(context);
  pthread_join(other, NULL);
  CHECK(classify(context) == QOPT_OK);
  fashion_destroy(context);
}

/// How often the other threads have been given a CPU, or -1 if one is awake.
static long countWakeUps(void) {
  long total = 0;
  DIR *threads = opendir("/proc/self/task");
  for (struct dirent *thread; (thread = readdir(threads));) {
    int number = atoi(thread->d_name);
    char line[256];
    snprintf(line, sizeof(line), "/proc/self/task/%d/status", number);
    FILE *status = number && number != getpid() ? fopen(line, "r") : NULL;
    while (status && total >= 0 && fgets(line, sizeof(line), status)) {
      if (strstr(line, "State:") && !strstr(line, "sleeping"))
        total = -1;
      else if (strstr(line, "ctxt_switches:"))
        total += atol(strchr(line, ':') + 1);
    }
    if (status)
      fclose(status);
  }
  closedir(threads);
  return total;
}

static void sleepsWhenIdle(void) {
  qopt_context *context = create(16);
  classifyOften(context);
  int isStill = 0;
  for (int attempt = 0; attempt < 500 && !isStill; ++attempt) {
    long before = countWakeUps();
    usleep(50000);
    isStill = before > 0 && countWakeUps() == before;
  }
  CHECK(isStill);
  fashion_destroy(context);
}

int main(void) {
  CHECK(fread(image, sizeof(image), 1, stdin) == 1);
  CHECK(fread(expected, sizeof(expected), 1, stdin) == 1);
  describes();
  refusesBadArguments();
  changesShapes();
  allocatesNothingInARun();
  allocatesNothingForTheCompilersLoops();
  ignoresTheFloatEnvironment();
  runsAtOnceOnSmallStacks();
  turnsAwayASecondThread();
  sleepsWhenIdle();
  return 0;
}
