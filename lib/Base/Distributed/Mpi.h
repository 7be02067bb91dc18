// The few calls of Open MPI that qopt makes. The library is loaded on demand,
// so that a process without mpirun neither needs it nor pays for it.

#ifndef QOPT_BASE_DISTRIBUTED_MPI_H
#define QOPT_BASE_DISTRIBUTED_MPI_H

#include "llvm/Support/Error.h"

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace qopt {

/// For each rank, the place of its bytes in a buffer.
struct Parts {
  std::vector<int> offsets;
  std::vector<int> sizes;
};

class Mpi {
public:
  /// Starts MPI, and ends it later, unless the program has started it already.
  static llvm::Expected<std::unique_ptr<Mpi>> start();
  /// Waits for all ranks. After a failed call it does not, and mpirun ends the
  /// job when this process exits.
  ~Mpi();

  bool hasFailed() const { return isBroken; }

  using Patience = std::optional<std::chrono::seconds>;

  /// Gives each rank the word of every rank. Unlike the other calls, it leaves
  /// the CPU to others while it waits. It fails if `patience` runs out.
  llvm::Expected<std::vector<uint64_t>> meet(uint64_t word, int ranks,
                                             Patience patience = {});

  llvm::Error broadcast(std::span<std::byte> bytes, int sender);

  /// Fills in the other ranks' parts of `buffer`.
  llvm::Error allGather(void *buffer, const Parts &parts);

  /// Sends part `r` of `source` to rank `r`, and puts what that rank sends in
  /// part `r` of `target`.
  llvm::Error allToAll(const void *source, const Parts &sent, void *target,
                       const Parts &received);

private:
  struct Library;

  explicit Mpi(std::unique_ptr<Library> library);
  llvm::Error check(int code);

  std::unique_ptr<Library> library;
  /// A meeting that was given up still writes here.
  std::vector<uint64_t> words;
  bool isBroken = false;
};

} // namespace qopt

#endif // QOPT_BASE_DISTRIBUTED_MPI_H
