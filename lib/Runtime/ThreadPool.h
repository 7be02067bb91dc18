// A thread pool for many short parallel loops that run back to back.

#ifndef QOPT_RUNTIME_THREADPOOL_H
#define QOPT_RUNTIME_THREADPOOL_H

#include "Runtime/Cpus.h"
#include "Runtime/Futex.h"

#include <atomic>
#include <cstdint>

namespace qopt::runtime {

/// Each thread owns the same slice of a loop from call to call, so its data
/// stays in its cache, and steals from the others once that is done. A call
/// waits for tasks, not for workers: one that holds no task delays nothing.
class ThreadPool {
public:
  using Job = void (*)(const void *context, int64_t begin, int64_t end);

  /// The caller is thread 0. If a thread cannot start, the pool is smaller.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool &) = delete;
  ThreadPool &operator=(const ThreadPool &) = delete;

  int size() const { return threadCount; }

  /// Calls `job` on ranges that cover [0, tasks) exactly once, and returns when
  /// all are done. Calls on one pool must not overlap or nest.
  void run(Job job, const void *context, int64_t tasks);

private:
  struct Thread;
  struct Loop {
    Job job = nullptr;
    const void *context = nullptr;
    int64_t firstTask = 0;
  };

  /// Two cache lines, since CPUs prefetch them in pairs.
  static constexpr int separation = 128;

  static void *serve(void *thread);
  void runRound(uint32_t tasks);
  void work(int self);
  void drain(Thread &owner, bool steal);

  Thread *team = nullptr;
  int threadCount = 1;
  bool hasCoreEach = false;
  std::atomic<bool> stopping = false;

  /// Shares a line with `loop`, so one miss brings a worker both.
  alignas(separation) Futex round;
  /// Read only by a thread that holds tasks, which keeps the round open.
  Loop loop;
  /// Where workers should not run, or -1.
  std::atomic<int> callerCpu = -1;

  alignas(separation) Futex unfinished;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_THREADPOOL_H
