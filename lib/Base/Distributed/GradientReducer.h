// Sums gradients over all ranks, perhaps sending them in a narrower format.

#ifndef QOPT_BASE_DISTRIBUTED_GRADIENTREDUCER_H
#define QOPT_BASE_DISTRIBUTED_GRADIENTREDUCER_H

#include "Base/Distributed/Communicator.h"
#include "qopt/Codec.h"

namespace qopt {

struct Parts;

struct GradientOptions {
  /// One of `GradientReducer::getCodecNames()`.
  std::string codec = "fp32";
  /// For fp16 and bf16 only. If unset, it is 256 for fp16.
  std::optional<float> lossScale;
};

/// Each rank sums a share of the values and sends the sum to the others, so
/// all end with the same bytes, and a run can be repeated exactly. With a codec
/// of 8 bits or fewer, what rounding loses is added to the next step's values.
/// On one rank nothing is sent, and so nothing is rounded.
class GradientReducer {
public:
  static std::vector<std::string> getCodecNames();

  /// For `count` values at each step.
  static llvm::Expected<GradientReducer>
  create(Communicator &ranks, size_t count, const GradientOptions &options);

  /// Replaces `gradients` with their sum over all ranks.
  llvm::Error sum(std::span<float> gradients);

  /// What this rank has sent in `sum`.
  uint64_t getBytesSent() const { return bytesSent; }

  /// What rounding has left over on each rank, for a checkpoint. All ranks call
  /// it. It is empty if the codec keeps nothing.
  llvm::Expected<std::vector<float>> saveResiduals();

  /// Takes what `saveResiduals` gave, on every rank, even for another number of
  /// ranks.
  llvm::Error restoreResiduals(std::span<const float> saved);

private:
  struct Share;

  GradientReducer(Communicator &ranks, size_t count, codec::MessageCodec codec);

  llvm::Error sumBlock(std::span<float> block, size_t start);
  llvm::Error sumExactly(std::span<float> block, llvm::ArrayRef<Share> shares,
                         const Parts &parts);
  llvm::Error sumEncoded(llvm::ArrayRef<Share> shares, const Parts &parts);
  /// Sends each rank its part of `source`, and fills `inbox`.
  llvm::Error scatter(const void *source, Parts parts);
  /// Rounds a share's values, and keeps what that loses.
  void round(const Share &share);

  Communicator *ranks;
  size_t count;
  codec::MessageCodec codec;
  uint64_t bytesSent = 0;
  /// One for each gradient, or none.
  std::vector<float> residuals;
  /// What each rank sent for this rank's share. It holds floats or codes.
  std::vector<float> inbox;
  std::vector<uint8_t> outbox;
};

} // namespace qopt

#endif // QOPT_BASE_DISTRIBUTED_GRADIENTREDUCER_H
