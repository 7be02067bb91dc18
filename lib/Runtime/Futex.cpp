#include "Runtime/Futex.h"

#include <climits>
#include <ctime>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace qopt::runtime {

/// Longer than the gap between two kernels, and a few times a wake-up's cost.
static constexpr int64_t spinNanoseconds = 500'000;
/// After this long, the awaited thread may well be waiting for this CPU.
static constexpr int64_t yieldNanoseconds = 10'000;
static constexpr int spinsPerClockRead = 64;

static int64_t readClock() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return int64_t{time.tv_sec} * 1'000'000'000 + time.tv_nsec;
}

static void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

void Futex::wakeAll() {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

void Futex::store(uint32_t value) {
  if (word.exchange(value << 1, std::memory_order_release) & asleep)
    wakeAll();
}

void Futex::countDown(uint32_t amount) {
  uint32_t decrement = amount << 1;
  if (word.fetch_sub(decrement, std::memory_order_release) ==
      (decrement | asleep))
    wakeAll();
}

uint32_t Futex::waitForChange(uint32_t seen) {
  // Most waits end before the clock is first read.
  for (int64_t start = 0;;) {
    for (int spin = 0; spin < spinsPerClockRead; ++spin) {
      if (uint32_t value = load(); value != seen)
        return value;
      relax();
    }
    int64_t now = readClock();
    if (start == 0)
      start = now;
    if (now - start > spinNanoseconds)
      break;
    if (now - start > yieldNanoseconds)
      sched_yield();
  }

  uint32_t flagged = seen << 1 | asleep;
  while (true) {
    uint32_t found = seen << 1;
    if (!word.compare_exchange_strong(found, flagged,
                                      std::memory_order_acquire) &&
        found != flagged)
      return found >> 1;
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, flagged, nullptr, nullptr, 0);
  }
}

} // namespace qopt::runtime
