#include "Distributed/GradientReducer.h"

#include "Distributed/Mpi.h"
#include "Support/Error.h"

namespace qopt {

/// A rank's share of one exchange, small enough to stay in its cache.
static constexpr size_t valuesPerShare = 1 << 16;

std::vector<std::string> GradientReducer::getCodecNames() { return {"fp32"}; }

llvm::Expected<GradientReducer>
GradientReducer::create(Communicator &ranks, size_t count,
                        const GradientOptions &options) {
  if (options.codec != "fp32")
    return makeError("unknown codec '{0}'", options.codec);
  return GradientReducer(ranks, count);
}

llvm::Error GradientReducer::sum(std::span<float> gradients) {
  if (gradients.size() != count)
    return makeError("expected {0} gradients, got {1}", count,
                     gradients.size());
  if (llvm::Error error = ranks->begin(Communicator::Call::Gradients, count))
    return error;
  size_t step = valuesPerShare * ranks->getSize();
  for (size_t done = 0; ranks->getSize() > 1 && done < count; done += step)
    if (llvm::Error error =
            sumBlock(gradients.subspan(done, std::min(step, count - done))))
      return error;
  return llvm::Error::success();
}

llvm::Error GradientReducer::sumBlock(std::span<float> block) {
  size_t size = ranks->getSize();
  size_t self = ranks->getRank();
  auto start = [&](size_t rank) { return block.size() * rank / size; };
  std::span<float> own =
      block.subspan(start(self), start(self + 1) - start(self));
  Parts shares;
  Parts received;
  for (size_t rank = 0; rank < size; ++rank) {
    shares.offsets.push_back(start(rank) * sizeof(float));
    shares.sizes.push_back((start(rank + 1) - start(rank)) * sizeof(float));
    received.offsets.push_back(rank * own.size_bytes());
    received.sizes.push_back(rank == self ? 0 : own.size_bytes());
  }
  Parts sent = shares;
  sent.sizes[self] = 0;
  inbox.resize(size * valuesPerShare);
  if (llvm::Error error =
          ranks->mpi->allToAll(block.data(), sent, inbox.data(), received))
    return error;
  for (size_t rank = 0; rank < size; ++rank)
    for (size_t i = 0; rank != self && i < own.size(); ++i)
      own[i] += inbox[rank * own.size() + i];
  bytesSent += block.size_bytes() + (size - 2) * own.size_bytes();
  return ranks->mpi->allGather(block.data(), shares);
}

llvm::Expected<std::vector<float>> GradientReducer::saveResiduals() {
  return std::vector<float>();
}

llvm::Error GradientReducer::restoreResiduals(std::span<const float>) {
  return llvm::Error::success();
}

} // namespace qopt
