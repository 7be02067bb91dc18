// Runs a plan. The JIT and the standalone library both go through this.

#ifndef QOPT_RUNTIME_EXECUTOR_H
#define QOPT_RUNTIME_EXECUTOR_H

#include "Runtime/Body.h"
#include "Runtime/State.h"
#include "Runtime/ThreadPool.h"

namespace qopt::runtime {

/// Is told of each instruction in turn, but for branches and loops themselves.
class Watcher {
public:
  virtual void before(int64_t instruction) = 0;
  /// `buffers` are those of the instruction's slots. False stops the run.
  virtual bool after(int64_t instruction, const Layout &layout,
                     char *const *buffers) = 0;

protected:
  ~Watcher() = default;
};

/// What runs need besides their plan. Executors that take turns can share one.
struct Workspace {
  explicit Workspace(int threads) : pool(threads) {}

  ThreadPool pool;
  Pages arena;
  /// For tests: see `callGuarded`.
  bool guardsBuffers = false;
};

class Executor {
public:
  Executor(const Plan &plan, Workspace &workspace)
      : plan(plan), workspace(workspace), states(plan) {}

  /// Computes sizes and grows the arena. It must succeed before a run. Only
  /// symbolic dimensions are read from `inputShapes`.
  Outcome prepare(const int64_t *const *inputShapes);

  /// `Layout::unknown` if it depends on data that no run has read.
  int64_t get(Size size) const { return layout.get(size); }

  /// Allocates nothing, unless sizes depend on data or a branch or loop needs
  /// more than it did before. It replaces the address of each late output with
  /// the place where that lies. The caller gives no ports of states, and those
  /// stay as they were if the run fails.
  Outcome run(const void *const *inputs, void **outputs,
              Watcher *watcher = nullptr);

  void resetStates() { states.reset(); }

private:
  Outcome layOut(const int64_t *const *inputShapes);
  Outcome followStates();
  Outcome runPlan(const void *const *inputs, void **outputs, Watcher *watcher);

  const Plan &plan;
  Workspace &workspace;
  Array<int64_t> words;
  Layout layout;
  /// All of the plan's, for each thread in turn.
  Objects<Body> bodies;
  States states;
  /// The sizes of the caller's outputs, as `prepare` found them.
  Array<int64_t> promisedSizes;
  int64_t promisedCount = 0;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_EXECUTOR_H
