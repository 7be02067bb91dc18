#include "Train/Trainer/Dataset.h"

#include "Base/Support/Error.h"

#include "llvm/Support/xxhash.h"

#include <map>
#include <random>

using llvm::ArrayRef;

namespace qopt {

uint64_t extendHash(uint64_t hash, ArrayRef<char> bytes) {
  constexpr uint64_t oddMultiplier = 0x9E3779B97F4A7C15;
  return hash * oddMultiplier +
         llvm::xxh3_64bits(llvm::StringRef(bytes.data(), bytes.size()));
}

static llvm::Error cannotSpool(llvm::Error cause) {
  return makeError("cannot keep the samples in a temporary file: {0}",
                   llvm::toString(std::move(cause)));
}

llvm::Expected<Dataset> Dataset::load(SampleReader &reader,
                                      std::vector<int64_t> labels,
                                      llvm::StringRef neighbour) {
  int64_t count = reader.getRunCount();
  if (std::ssize(labels) % count != 0)
    return makeError("found {0} labels for {1} samples", labels.size(), count);
  llvm::Expected<Spool> spool = Spool::create(neighbour);
  if (!spool)
    return cannotSpool(spool.takeError());
  Dataset data(std::move(*spool));
  data.labels = std::move(labels);
  data.hash = extendHash(0, {reinterpret_cast<char *>(data.labels.data()),
                             data.labels.size() * sizeof(int64_t)});

  std::map<std::vector<Shape>, std::vector<int64_t>> byShapes;
  uint64_t offset = 0;
  for (int64_t sample = 0; sample < count; ++sample) {
    llvm::Expected<std::vector<Tensor>> inputs = reader.next();
    if (!inputs)
      return inputs.takeError();
    data.offsets.push_back(offset);
    std::vector<Shape> shapes;
    for (const Tensor &input : *inputs) {
      ArrayRef<char> bytes = input.getBytes();
      if (llvm::Error error = data.spool.append({bytes.data(), bytes.size()}))
        return cannotSpool(std::move(error));
      offset += bytes.size();
      data.hash = extendHash(data.hash, bytes);
      shapes.emplace_back(input.getShape());
    }
    byShapes[shapes].push_back(sample);
  }
  for (auto &[shapes, samples] : byShapes)
    data.groups.push_back({shapes, std::move(samples)});
  return data;
}

std::vector<Dataset::Batch> Dataset::shuffle(int64_t size, uint64_t seed,
                                             int64_t pass) const {
  // Unlike std::shuffle, these give the same order with any standard library.
  std::seed_seq words{seed, seed >> 32, static_cast<uint64_t>(pass)};
  std::mt19937_64 random(words);
  auto order = llvm::to_vector(llvm::make_pointer_range(groups));
  llvm::shuffle(order.begin(), order.end(), random);

  // A group's batches stay together, since each group has its own program.
  std::vector<Batch> batches;
  for (const Group *group : order) {
    std::vector<int64_t> samples = group->samples;
    llvm::shuffle(samples.begin(), samples.end(), random);
    for (ArrayRef rest = samples; !rest.empty();
         rest = rest.drop_front(batches.back().samples.size()))
      batches.push_back({group, rest.take_front(size).vec()});
  }
  return batches;
}

llvm::Error Dataset::read(ArrayRef<int64_t> samples,
                          llvm::MutableArrayRef<Tensor> tensors) const {
  int64_t count = getLabelsPerSample();
  for (auto [row, sample] : llvm::enumerate(samples)) {
    uint64_t offset = offsets[sample];
    for (Tensor &input : tensors.drop_back(count > 0)) {
      size_t bytes = input.getBytes().size() / samples.size();
      if (llvm::Error error =
              spool.read(offset, input.getBytes().slice(row * bytes, bytes)))
        return cannotSpool(std::move(error));
      offset += bytes;
    }
    if (count > 0)
      std::copy_n(&labels[sample * count], count,
                  &tensors.back().getValues<int64_t>()[row * count]);
  }
  return llvm::Error::success();
}

} // namespace qopt
