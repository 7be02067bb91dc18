#include "Runtime/ThreadPool.h"

#include "Runtime/FloatEnvironment.h"
#include "Runtime/Stack.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <new>
#include <pthread.h>
#include <sched.h>

namespace qopt::runtime {

/// Keeps a count within a Futex. Longer loops take several rounds.
static constexpr int64_t maxTasksPerRound = 1 << 30;

/// A slice is taken as a half, a quarter and two eighths.
static constexpr uint32_t smallestChunkDivisor = 8;

/// Many threads with the usual stack would not fit a capped address space.
static constexpr size_t allStacksBytes = size_t{1} << 30;

static uint64_t packRange(uint32_t begin, uint32_t end) {
  return uint64_t{end} << 32 | begin;
}

struct ThreadPool::Thread {
  /// What nobody has taken of this thread's slice, from `packRange`.
  alignas(separation) std::atomic<uint64_t> untaken = 0;
  ThreadPool *pool = nullptr;
  pthread_t handle = {};
};

ThreadPool::ThreadPool(int threads) {
  if (threads <= 1)
    return;
  team = static_cast<Thread *>(
      aligned_alloc(alignof(Thread), sizeof(Thread) * threads));
  if (!team)
    return;
  new (team) Thread;
  hasCoreEach = threads <= countAvailableCpus();

  // Workers inherit this mask, so signals go to the program's own threads.
  // Faults stay unblocked, for its crash handler to see.
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  size_t usualStack = 0;
  pthread_attr_getstacksize(&attributes, &usualStack);
  pthread_attr_setstacksize(
      &attributes,
      std::max<size_t>(std::min(usualStack, allStacksBytes / threads),
                       stackBytes));
  for (; threadCount < threads; ++threadCount) {
    auto *thread = new (team + threadCount) Thread{.pool = this};
    if (pthread_create(&thread->handle, &attributes, serve, thread) != 0)
      break;
  }
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

ThreadPool::~ThreadPool() {
  stopping.store(true, std::memory_order_relaxed);
  round.store(round.load() + 1);
  for (int index = 1; index < threadCount; ++index)
    pthread_join(team[index].handle, nullptr);
  free(team);
}

void *ThreadPool::serve(void *thread) {
  auto *self = static_cast<Thread *>(thread);
  ThreadPool &pool = *self->pool;
  DefaultFloatEnvironment environment;
  for (uint32_t seen = 0;;) {
    seen = pool.round.waitForChange(seen);
    if (pool.stopping.load(std::memory_order_relaxed))
      return nullptr;
    // Linux may wake a thread on its waker's core, where the two would only
    // take turns.
    leaveCpu(pool.callerCpu.load(std::memory_order_relaxed));
    pool.work(self - pool.team);
  }
}

// A late worker may get here in any later round. That is harmless: whichever
// round its exchange succeeds in, it takes tasks of that round, and only then
// reads `loop`.
void ThreadPool::drain(Thread &owner, bool steal) {
  uint32_t finished = 0;
  uint32_t smallest = 0;
  uint64_t range = owner.untaken.load(std::memory_order_relaxed);
  while (true) {
    uint32_t begin = range, end = range >> 32, left = end - begin;
    if (left == 0)
      break;
    if (smallest == 0)
      smallest = (left - 1) / smallestChunkDivisor + 1;
    uint32_t count = std::min(left, std::max(smallest, (left + 1) / 2));
    uint64_t rest =
        steal ? packRange(begin, end - count) : packRange(begin + count, end);
    if (!owner.untaken.compare_exchange_weak(
            range, rest, std::memory_order_acquire, std::memory_order_relaxed))
      continue;
    int64_t first = loop.firstTask + (steal ? end - count : begin);
    loop.job(loop.context, first, first + count);
    finished += count;
    range = rest;
  }
  if (finished != 0)
    unfinished.countDown(finished);
}

void ThreadPool::work(int self) {
  drain(team[self], /*steal=*/false);
  for (int step = 1; step < threadCount; ++step)
    drain(team[(self + step) % threadCount], /*steal=*/true);
}

void ThreadPool::runRound(uint32_t tasks) {
  if (hasCoreEach)
    callerCpu.store(sched_getcpu(), std::memory_order_relaxed);
  unfinished.store(tasks);
  // Rounding up gives the first task to the caller, which is surely awake.
  uint32_t begin = 0;
  for (int index = 0; index < threadCount; ++index) {
    uint32_t end = (int64_t{tasks} * (index + 1) - 1) / threadCount + 1;
    team[index].untaken.store(packRange(begin, end), std::memory_order_release);
    begin = end;
  }
  round.store(round.load() + 1);

  work(0);
  for (uint32_t left = unfinished.load(); left != 0;)
    left = unfinished.waitForChange(left);
}

void ThreadPool::run(Job job, const void *context, int64_t tasks) {
  if (tasks <= 0)
    return;
  if (threadCount == 1 || tasks == 1)
    return job(context, 0, tasks);
  for (int64_t first = 0; first < tasks;) {
    int64_t count = std::min(tasks - first, maxTasksPerRound);
    loop = {job, context, first};
    runRound(count);
    first += count;
  }
}

} // namespace qopt::runtime
