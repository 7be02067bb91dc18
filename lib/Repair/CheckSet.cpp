#include "Repair/CheckSet.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/xxhash.h"

#include <set>

using llvm::ArrayRef;

namespace qopt {

/// A few runs can score several decibels above the rest, so large ones get more
/// memory.
static bool hasRoom(size_t runs, size_t bytes) {
  return runs <= 4 || (runs <= 32 && bytes <= 128 << 20) ||
         (runs <= 1024 && bytes <= 16 << 20);
}

/// Each set of shapes is compiled apart, for each model that is tried.
static constexpr size_t maxShapes = 6;

template <typename T>
static uint64_t hashValues(ArrayRef<T> values) {
  return llvm::xxh3_64bits(
      ArrayRef(reinterpret_cast<const uint8_t *>(values.data()),
               values.size() * sizeof(T)));
}

static Tensor withoutNegativeZeros(Tensor tensor) {
  if (tensor.getType() == ElementType::F32)
    for (float &value : tensor.getValues<float>())
      value += 0.0F;
  return tensor;
}

void CheckSet::Span::add(Span other) {
  lowest = std::min(lowest, other.lowest);
  highest = std::max(highest, other.highest);
}

void CheckSet::add(ArrayRef<Tensor> inputs, ArrayRef<Tensor> outputs) {
  hashes.resize(inputs.size());
  std::vector<uint64_t> words;
  for (auto [input, seen] : llvm::zip_equal(inputs, hashes)) {
    Tensor values = withoutNegativeZeros(input);
    ArrayRef<char> contents = values.getBytes();
    uint64_t hash = hashValues(contents) ^ hashValues(input.getShape());
    words.push_back(hash);
    seen.tensors.add({hash, hash});
    seen.values += input.size();
    if (contents.empty())
      continue;
    size_t width = getByteWidth(input.getType());
    uint64_t first = hashValues(contents.take_front(width));
    seen.elements.add(contents.drop_front(width) == contents.drop_back(width)
                          ? Span{first, first}
                          : Span{0, UINT64_MAX});
  }
  if (uint64_t hash = hashValues(ArrayRef(words)); hash < limit)
    keep(hash, {inputs.vec(), outputs.vec()});
}

void CheckSet::keep(uint64_t hash, Sample &&sample) {
  size_t size = sample.countBytes();
  if (hash < limit && kept.try_emplace(hash, std::move(sample)).second)
    bytes += size;
  while (!kept.empty() &&
         (kept.rbegin()->first >= limit || !hasRoom(kept.size(), bytes))) {
    auto last = kept.extract(std::prev(kept.end()));
    bytes -= last.mapped().countBytes();
    limit = std::min(limit, last.key());
  }
}

namespace {

/// Tensors as 64-bit words, for another rank of the same program to read.
struct Message {
  void write(ArrayRef<Tensor> tensors) {
    words.push_back(tensors.size());
    for (const Tensor &tensor : tensors) {
      words.push_back(llvm::to_underlying(tensor.getType()));
      words.push_back(tensor.getShape().size());
      llvm::append_range(words, tensor.getShape());
      size_t start = words.size();
      words.resize(start + countWords(tensor));
      llvm::copy(tensor.getBytes(),
                 reinterpret_cast<char *>(words.data() + start));
    }
  }

  uint64_t readWord() { return words[next++]; }

  std::vector<Tensor> readTensors() {
    std::vector<Tensor> tensors(readWord());
    for (Tensor &tensor : tensors) {
      auto type = static_cast<ElementType>(readWord());
      Shape shape(readWord());
      for (int64_t &size : shape)
        size = readWord();
      tensor = Tensor(type, shape);
      std::copy_n(reinterpret_cast<const char *>(words.data() + next),
                  tensor.getBytes().size(), tensor.getBytes().begin());
      next += countWords(tensor);
    }
    return tensors;
  }

  static size_t countWords(const Tensor &tensor) {
    return llvm::divideCeil(tensor.getBytes().size(), sizeof(uint64_t));
  }

  std::vector<uint64_t> words;
  size_t next = 0;
};

} // namespace

llvm::Error CheckSet::merge(Communicator &ranks) {
  if (ranks.getSize() == 1)
    return llvm::Error::success();
  auto allHashes = ranks.gather<InputHashes>(hashes);
  if (!allHashes)
    return allHashes.takeError();
  hashes.clear();
  for (const std::vector<InputHashes> &others : *allHashes) {
    hashes.resize(std::max(hashes.size(), others.size()));
    for (auto [seen, other] : llvm::zip(hashes, others)) {
      seen.tensors.add(other.tensors);
      seen.elements.add(other.elements);
      seen.values += other.values;
    }
  }

  Message own{{limit}};
  for (const auto &[hash, sample] : kept) {
    own.words.push_back(hash);
    own.write(sample.inputs);
    own.write(sample.expected);
  }
  auto all = ranks.gather<uint64_t>(own.words);
  if (!all)
    return all.takeError();
  for (std::vector<uint64_t> &words : *all) {
    Message message{std::move(words)};
    limit = std::min(limit, message.readWord());
    while (message.next < message.words.size()) {
      uint64_t hash = message.readWord();
      keep(hash, {message.readTensors(), message.readTensors()});
    }
  }
  return llvm::Error::success();
}

llvm::SmallVector<unsigned> CheckSet::findConstantInputs() const {
  bool runsDiffer = kept.size() > 1;
  llvm::SmallVector<unsigned> constant;
  for (auto [number, seen] : llvm::enumerate(hashes))
    if (seen.values > 1 &&
        (seen.elements.isOne() || (runsDiffer && seen.tensors.isOne())))
      constant.push_back(number);
  return constant;
}

std::vector<Sample> CheckSet::takeSamples() {
  std::vector<Sample> samples;
  std::set<std::vector<Shape>> known;
  for (auto &[hash, sample] : std::exchange(kept, {})) {
    std::vector<Shape> shapes;
    shapes.reserve(sample.inputs.size());
    for (const Tensor &input : sample.inputs)
      shapes.emplace_back(input.getShape());
    if (known.size() < maxShapes)
      known.insert(shapes);
    if (known.contains(shapes))
      samples.push_back(std::move(sample));
  }
  return samples;
}

} // namespace qopt
