#include "Base/Distributed/GradientReducer.h"

#include "Base/Distributed/Mpi.h"
#include "Base/Support/Error.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace qopt {

using codec::Format;

/// A rank's share of one exchange, small enough to stay in its cache.
static constexpr size_t valuesPerShare = 1 << 16;

/// With it, fp16 holds gradients from 2e-10 to 255.
static constexpr float defaultLossScale = 256;

/// The part of a block that one rank sums.
struct GradientReducer::Share {
  std::span<float> values;
  std::span<float> residuals;
  /// In `outbox`.
  std::span<uint8_t> bytes;
};

static void add(std::span<float> sums, const float *terms) {
  for (float &sum : sums)
    sum += *terms++;
}

static void expectOk([[maybe_unused]] const codec::Status &status) {
  assert(status.isOk() && "the codec was checked, and sized the buffers");
}

std::vector<std::string> GradientReducer::getCodecNames() {
  std::vector<std::string> names;
  for (Format format :
       llvm::enum_seq_inclusive(Format::Fp32, Format::Mx4,
                                llvm::force_iteration_on_noniterable_enum))
    names.emplace_back(codec::getName(format));
  return names;
}

llvm::Expected<GradientReducer>
GradientReducer::create(Communicator &ranks, size_t count,
                        const GradientOptions &options) {
  std::optional<Format> format = codec::findFormat(options.codec);
  if (!format)
    return makeError("'{0}' is no gradient codec; expected {1}", options.codec,
                     llvm::join(getCodecNames(), ", "));
  codec::MessageCodec codec{*format,
                            options.lossScale.value_or(
                                format == Format::Fp16 ? defaultLossScale : 1)};
  if (codec::Status status = codec.encode({}, {}); !status.isOk())
    return llvm::createStringError(status.message);
  if (llvm::Error error = ranks.expectSame(
          "the gradient codec",
          llvm::formatv("{0} {1:e9}", options.codec, codec.lossScale).str()))
    return error;
  return GradientReducer(ranks, count, codec);
}

GradientReducer::GradientReducer(Communicator &ranks, size_t count,
                                 codec::MessageCodec codec)
    : ranks(&ranks), count(count), codec(codec) {
  if (ranks.getSize() == 1)
    return;
  inbox.resize(ranks.getSize() * valuesPerShare);
  outbox.resize(codec.getEncodedSize(inbox.size()));
  if (codec.format >= Format::Hfp8)
    residuals.resize(count);
}

llvm::Error GradientReducer::sum(std::span<float> gradients) {
  if (gradients.size() != count)
    return makeError("expected {0} gradients, got {1}", count,
                     gradients.size());
  if (ranks->getSize() == 1)
    return llvm::Error::success();
  if (llvm::Error error = ranks->begin(Communicator::Call::Gradients, count))
    return error;
  for (size_t start = 0; start < count; start += inbox.size())
    if (llvm::Error error = sumBlock(
            gradients.subspan(start, std::min(inbox.size(), count - start)),
            start))
      return error;
  return llvm::Error::success();
}

llvm::Error GradientReducer::sumBlock(std::span<float> block, size_t start) {
  // Shares are whole rows of the codec, so that only the last is padded.
  size_t length =
      llvm::alignTo(llvm::divideCeil(block.size(), ranks->getSize()),
                    codec::MessageCodec::columns);
  llvm::SmallVector<Share> shares;
  for (size_t rank : llvm::seq<size_t>(ranks->getSize())) {
    size_t first = std::min(rank * length, block.size());
    size_t size = std::min(length, block.size() - first);
    shares.push_back({block.subspan(first, size),
                      residuals.empty()
                          ? std::span<float>()
                          : std::span(residuals).subspan(start + first, size),
                      std::span(outbox).subspan(codec.getEncodedSize(first),
                                                codec.getEncodedSize(size))});
  }
  Parts parts;
  for (const Share &share : shares) {
    parts.offsets.push_back(share.bytes.data() - outbox.data());
    parts.sizes.push_back(share.bytes.size());
  }
  // The other shares go out once, and this rank's sum to each of the others.
  bytesSent += codec.getEncodedSize(block.size()) +
               (shares.size() - 2) * parts.sizes[ranks->getRank()];
  return codec.format == Format::Fp32 ? sumExactly(block, shares, parts)
                                      : sumEncoded(shares, parts);
}

llvm::Error GradientReducer::scatter(const void *source, Parts parts) {
  int size = std::exchange(parts.sizes[ranks->getRank()], 0);
  Parts received;
  for (int rank : llvm::seq(ranks->getSize())) {
    received.offsets.push_back(rank * valuesPerShare * sizeof(float));
    received.sizes.push_back(rank == ranks->getRank() ? 0 : size);
  }
  return ranks->mpi->allToAll(source, parts, inbox.data(), received);
}

llvm::Error GradientReducer::sumExactly(std::span<float> block,
                                        llvm::ArrayRef<Share> shares,
                                        const Parts &parts) {
  if (llvm::Error error = scatter(block.data(), parts))
    return error;
  for (int rank : llvm::seq(ranks->getSize()))
    if (rank != ranks->getRank())
      add(shares[ranks->getRank()].values, &inbox[rank * valuesPerShare]);
  return ranks->mpi->allGather(block.data(), parts);
}

void GradientReducer::round(const Share &share) {
  if (share.residuals.empty()) {
    expectOk(codec.encode(share.values, share.bytes));
    return expectOk(codec.decode(share.bytes, share.values));
  }
  add(share.residuals, share.values.data());
  expectOk(codec.encode(share.residuals, share.bytes));
  expectOk(codec.decode(share.bytes, share.values));
  const float *sent = share.values.data();
  for (float &residual : share.residuals) {
    // What is not finite must not haunt the later steps.
    float lost = residual - *sent++;
    residual = std::isfinite(lost) ? lost : 0;
  }
}

llvm::Error GradientReducer::sumEncoded(llvm::ArrayRef<Share> shares,
                                        const Parts &parts) {
  const Share &own = shares[ranks->getRank()];
  for (const Share &share : shares)
    if (&share != &own)
      round(share);
  if (llvm::Error error = scatter(outbox.data(), parts))
    return error;

  // No rank sends to itself, so that place in the inbox is free.
  auto getSlot = [&](int rank) { return &inbox[rank * valuesPerShare]; };
  std::span<float> terms(getSlot(ranks->getRank()), own.values.size());
  for (int rank : llvm::seq(ranks->getSize())) {
    if (rank == ranks->getRank())
      continue;
    expectOk(codec.decode(
        {reinterpret_cast<uint8_t *>(getSlot(rank)), own.bytes.size()}, terms));
    add(own.values, terms.data());
  }
  round(own);

  if (llvm::Error error = ranks->mpi->allGather(outbox.data(), parts))
    return error;
  for (const Share &share : shares)
    if (&share != &own)
      expectOk(codec.decode(share.bytes, share.values));
  return llvm::Error::success();
}

llvm::Expected<std::vector<float>> GradientReducer::saveResiduals() {
  auto all = ranks->gather<float>(residuals);
  if (!all)
    return all.takeError();
  std::vector<float> saved;
  saved.reserve(all->size() * residuals.size());
  for (std::vector<float> &ofRank : *all)
    llvm::append_range(saved, std::exchange(ofRank, {}));
  return saved;
}

llvm::Error GradientReducer::restoreResiduals(std::span<const float> saved) {
  if (residuals.empty())
    return llvm::Error::success();
  if (saved.size() % count != 0)
    return makeError("{0} residuals do not fit {1} gradients", saved.size(),
                     count);
  // Only their sum matters, so a rank may take over those of several.
  std::ranges::fill(residuals, 0);
  for (size_t start = ranks->getRank() * count; start < saved.size();
       start += ranks->getSize() * count)
    add(residuals, &saved[start]);
  return llvm::Error::success();
}

} // namespace qopt
