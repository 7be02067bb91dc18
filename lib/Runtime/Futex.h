// A counter that threads wait on: spinning at first, then asleep.

#ifndef QOPT_RUNTIME_FUTEX_H
#define QOPT_RUNTIME_FUTEX_H

#include <atomic>
#include <cstdint>

namespace qopt::runtime {

/// Holds 31 bits. Writes release and reads acquire. Changing the value makes
/// a system call only if a thread is asleep.
class Futex {
public:
  uint32_t load() const { return word.load(std::memory_order_acquire) >> 1; }

  /// Sets the value and wakes all sleepers.
  void store(uint32_t value);

  /// Subtracts from the value, and wakes sleepers only when it reaches 0.
  void countDown(uint32_t amount);

  /// Returns the value once it differs from `seen`.
  uint32_t waitForChange(uint32_t seen);

private:
  void wakeAll();

  /// The flag shares the value's word, so no wake-up can be lost between a
  /// sleeper's setting it and the kernel's last look at the value.
  static constexpr uint32_t asleep = 1;
  std::atomic<uint32_t> word = 0;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_FUTEX_H
