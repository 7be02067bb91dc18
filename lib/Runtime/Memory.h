// Memory from libc and from the kernel. A failure is a value, not an exception.

#ifndef QOPT_RUNTIME_MEMORY_H
#define QOPT_RUNTIME_MEMORY_H

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

namespace qopt::runtime {

inline constexpr int64_t hugePageBytes = int64_t{2} << 20;

inline int64_t roundUp(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

struct FreeDeleter {
  void operator()(void *memory) const { free(memory); }
};
template <typename T>
using Array = std::unique_ptr<T[], FreeDeleter>;

/// Zeros, or null if memory ran out.
template <typename T>
Array<T> allocateArray(int64_t count) {
  static_assert(std::is_trivially_copyable_v<T>);
  return Array<T>(static_cast<T *>(calloc(count + 1, sizeof(T))));
}

/// An array of objects that need their constructors and destructors.
template <typename T>
class Objects {
public:
  Objects() = default;
  Objects(const Objects &) = delete;
  Objects &operator=(const Objects &) = delete;
  ~Objects() { std::destroy_n(objects.get(), count); }

  /// Only the first call that succeeds has an effect. False if memory ran out.
  bool create(int64_t size) {
    if (objects)
      return true;
    objects.reset(static_cast<T *>(calloc(size + 1, sizeof(T))));
    count = objects ? size : 0;
    std::uninitialized_value_construct_n(objects.get(), count);
    return objects != nullptr;
  }
  T *data() const { return objects.get(); }
  T &operator[](int64_t index) const { return objects[index]; }

private:
  Array<T> objects;
  int64_t count = 0;
};

/// Asks the kernel to keep this memory on huge pages, where it can.
void adviseHugePages(const char *begin, int64_t bytes);

/// Whole pages, between two that cannot be touched.
class Pages {
public:
  enum class Kind { Ordinary, HugeIfMany };

  Pages() = default;
  /// `data` is null if memory ran out.
  Pages(int64_t bytes, Kind kind);
  Pages(Pages &&other) noexcept { *this = std::move(other); }
  Pages &operator=(Pages &&other) noexcept;
  ~Pages();

  char *data() const { return usable.begin; }
  int64_t size() const { return usable.bytes; }

  /// Grows to at least `bytes`, on huge pages if they are many, and keeps only
  /// the first `kept` bytes. False if memory ran out.
  bool reserve(int64_t bytes, int64_t kept = 0);
  /// For memory that is asked for a little more each time: it at least doubles.
  /// If it `keeps` its contents, their pages move and are not copied.
  bool grow(int64_t bytes, bool keeps);

private:
  struct Range {
    char *begin = nullptr;
    int64_t bytes = 0;
  };
  Range mapping;
  Range usable;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_MEMORY_H
