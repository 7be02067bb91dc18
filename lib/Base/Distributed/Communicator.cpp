#include "Base/Distributed/Communicator.h"

#include "Base/Distributed/Mpi.h"
#include "Base/Support/Error.h"
#include "Runtime/Cpus.h"

#include "llvm/ADT/STLExtras.h"

#include <sched.h>
#include <unistd.h>

namespace qopt {

/// A meeting's word holds the call in its low bits, and a size above them.
static constexpr int callBits = 8;

/// How long a rank that failed waits to tell the others before it exits.
static constexpr std::chrono::seconds patienceAfterFailure(5);

Placement Placement::find() {
  Placement found;
  auto read = [](const char *name, int &value) {
    return !llvm::StringRef(std::getenv(name)).getAsInteger(10, value);
  };
  bool isValid = read("OMPI_COMM_WORLD_RANK", found.rank) &&
                 read("OMPI_COMM_WORLD_SIZE", found.size) && found.rank >= 0 &&
                 found.rank < found.size;
  return isValid ? found : Placement();
}

Communicator::Communicator() = default;

llvm::Expected<std::unique_ptr<Communicator>> Communicator::join() {
  auto ranks = std::make_unique<Communicator>();
  ranks->placement = Placement::find();
  if (ranks->getSize() == 1)
    return ranks;
  if (llvm::Error error = Mpi::start().moveInto(ranks->mpi))
    return error;
  if (llvm::Error error = ranks->countSharers())
    return error;
  return ranks;
}

Communicator::~Communicator() { llvm::consumeError(begin(Call::Leave, 0)); }

llvm::Error Communicator::countSharers() {
  char host[256] = "";
  gethostname(host, sizeof(host) - 1);
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  sched_getaffinity(0, sizeof(cpus), &cpus);
  std::string place =
      std::string(reinterpret_cast<const char *>(&cpus), sizeof(cpus)) + host;
  auto places = gather<char>(place);
  if (places)
    sharers = llvm::count(*places, (*places)[getRank()]);
  return places.takeError();
}

unsigned Communicator::getDefaultThreads() const {
  return std::max(runtime::countAvailableCpus() / sharers, 1);
}

bool Communicator::isCutOff() const { return mpi && mpi->hasFailed(); }

llvm::Error Communicator::fail(std::string message) {
  failure = std::move(message);
  return llvm::createStringError(*failure);
}

llvm::Expected<std::vector<uint64_t>>
Communicator::meet(Call call, uint64_t bytes, llvm::StringRef problem) {
  if (failure)
    return llvm::createStringError(*failure);
  if (!mpi)
    return std::vector{bytes};
  bool hasFailed = call == Call::Fail;
  llvm::Expected<std::vector<uint64_t>> words =
      mpi->meet(bytes << callBits | static_cast<uint64_t>(call), getSize(),
                hasFailed ? Mpi::Patience(patienceAfterFailure) : std::nullopt);
  if (!words) {
    std::string reason = llvm::toString(words.takeError());
    return fail(hasFailed ? problem.str() : reason);
  }
  auto calls = llvm::map_range(*words, [](uint64_t word) {
    return static_cast<Call>(static_cast<uint8_t>(word));
  });
  if (int rank = llvm::find(calls, Call::Fail) - calls.begin();
      rank < getSize()) {
    std::string message = problem.str();
    message.resize((*words)[rank] >> callBits);
    llvm::consumeError(
        mpi->broadcast(std::as_writable_bytes(std::span(message)), rank));
    return fail(rank == getRank()
                    ? message
                    : llvm::formatv("rank {0}: {1}", rank, message).str());
  }
  if (int rank = llvm::find(calls, Call::Leave) - calls.begin();
      rank < getSize())
    return fail(llvm::formatv("rank {0} left before the others", rank));
  if (!llvm::all_equal(calls))
    return fail("the ranks are out of step; do all have the same arguments?");
  for (uint64_t &word : *words)
    word >>= callBits;
  return words;
}

llvm::Error Communicator::begin(Call call, uint64_t bytes) {
  llvm::Expected<std::vector<uint64_t>> sizes = meet(call, bytes);
  if (sizes && !llvm::all_equal(*sizes))
    return fail("the ranks hold buffers of different sizes; do all have the "
                "same model and arguments?");
  return sizes.takeError();
}

llvm::Error Communicator::agree(llvm::Error error) {
  if (!error)
    return begin(Call::Agree, 0);
  if (!mpi)
    return error;
  std::string problem = llvm::toString(std::move(error));
  return meet(Call::Fail, problem.size(), problem).takeError();
}

llvm::Error Communicator::expectSame(llvm::StringRef what,
                                     llvm::StringRef bytes) {
  auto all = gather<char>(bytes);
  if (!all)
    return all.takeError();
  for (auto [rank, other] : llvm::enumerate(*all))
    if (other != all->front())
      return fail(
          llvm::formatv("{0} differs between rank 0 and rank {1}", what, rank));
  return llvm::Error::success();
}

llvm::Error Communicator::broadcastBytes(std::span<std::byte> bytes) {
  if (llvm::Error error = begin(Call::Broadcast, bytes.size()))
    return error;
  return mpi ? mpi->broadcast(bytes, 0) : llvm::Error::success();
}

llvm::Error Communicator::gatherBytes(size_t bytes, Receiver receiver) {
  llvm::Expected<std::vector<uint64_t>> sizes = meet(Call::Gather, bytes);
  if (!sizes || !mpi)
    return sizes.takeError();
  for (auto [rank, size] : llvm::enumerate(*sizes))
    if (llvm::Error error = mpi->broadcast(receiver(rank, size), rank))
      return error;
  return llvm::Error::success();
}

} // namespace qopt
