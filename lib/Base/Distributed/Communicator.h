// The ranks of a job that mpirun started, or the one rank of any other process.

#ifndef QOPT_BASE_DISTRIBUTED_COMMUNICATOR_H
#define QOPT_BASE_DISTRIBUTED_COMMUNICATOR_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace qopt {

class Mpi;

/// This process's place in its job.
struct Placement {
  int rank = 0;
  int size = 1;

  /// Reads what mpirun left in the environment, and does not start MPI.
  static Placement find();
};

enum class Reduction { Sum, Min, Max };

/// All ranks make the same calls in the same order, from the thread that
/// joined. A rank that cannot go on calls `agree` with its error instead, and
/// whatever call the others make next returns that error. So does every later
/// call. Ranks that make different calls fail in the same way, and do not hang.
class Communicator {
public:
  /// One rank, with no MPI.
  Communicator();
  /// Starts MPI if mpirun started several ranks. A process can do this once.
  static llvm::Expected<std::unique_ptr<Communicator>> join();
  ~Communicator();

  int getRank() const { return placement.rank; }
  int getSize() const { return placement.size; }
  bool isRoot() const { return placement.rank == 0; }

  /// This rank's CPUs, divided among the ranks that share them. At least 1.
  unsigned getDefaultThreads() const;

  /// Succeeds on all ranks or on none. The error is that of the lowest rank
  /// that has one, which it names unless it is this rank.
  llvm::Error agree(llvm::Error error);

  /// Whether the others could not be told of a failure, so that only this rank
  /// can report it.
  bool isCutOff() const;

  /// Fails unless all ranks pass the same bytes. `what` names them, as in "the
  /// model".
  llvm::Error expectSame(llvm::StringRef what, llvm::StringRef bytes);

  /// Overwrites `values` with those of rank 0.
  template <typename T>
  llvm::Error broadcast(std::span<T> values) {
    return broadcastBytes(std::as_writable_bytes(values));
  }

  /// The values of every rank, on every rank. Their counts may differ.
  template <typename T>
  llvm::Expected<std::vector<std::vector<T>>>
  gather(std::span<const T> values) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<std::vector<T>> all(getSize());
    all[getRank()].assign(values.begin(), values.end());
    if (llvm::Error error =
            gatherBytes(values.size_bytes(), [&](int rank, size_t bytes) {
              all[rank].resize(bytes / sizeof(T));
              return std::as_writable_bytes(std::span(all[rank]));
            }))
      return error;
    return all;
  }

  /// Combines the ranks' values element by element and in order of rank, so
  /// that all end with the same bytes. Gradients have a `GradientReducer`.
  template <typename T>
  llvm::Error reduce(std::span<T> values, Reduction reduction) {
    if (llvm::Error error = begin(Call::Reduce, values.size_bytes()))
      return error;
    llvm::Expected<std::vector<std::vector<T>>> all = gather<T>(values);
    if (!all)
      return all.takeError();
    std::ranges::copy(all->front(), values.begin());
    for (const std::vector<T> &other : std::span(*all).subspan(1))
      std::ranges::transform(values, other, values.begin(), [&](T a, T b) {
        return reduction == Reduction::Sum   ? static_cast<T>(a + b)
               : reduction == Reduction::Min ? std::min(a, b)
                                             : std::max(a, b);
      });
    return llvm::Error::success();
  }

private:
  friend class GradientReducer;

  enum class Call : uint8_t {
    Fail,
    Agree,
    Broadcast,
    Gather,
    Reduce,
    Gradients,
    Leave
  };
  /// Makes room for that many bytes from a rank.
  using Receiver =
      llvm::function_ref<std::span<std::byte>(int rank, size_t bytes)>;

  /// Starts every call. Returns each rank's `bytes`, if all make this call.
  llvm::Expected<std::vector<uint64_t>> meet(Call call, uint64_t bytes,
                                             llvm::StringRef problem = "");
  /// As `meet`, for a call whose ranks must all pass the same size.
  llvm::Error begin(Call call, uint64_t bytes);
  llvm::Error fail(std::string message);
  llvm::Error broadcastBytes(std::span<std::byte> bytes);
  llvm::Error gatherBytes(size_t bytes, Receiver receiver);
  llvm::Error countSharers();

  Placement placement;
  std::unique_ptr<Mpi> mpi;
  /// The ranks that run on exactly this rank's CPUs, itself included.
  int sharers = 1;
  std::optional<std::string> failure;
};

} // namespace qopt

#endif // QOPT_BASE_DISTRIBUTED_COMMUNICATOR_H
