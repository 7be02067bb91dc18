#include "Compile/Emit/Kernels/AttentionCache.h"

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Builder/Real.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {

static constexpr int64_t lineWords = 16;

AttentionCache::AttentionCache(Kernel &kernel, Pointer start,
                               const Extents &shape, bool isPaged, bool isCoded)
    : width(shape[3].getStatic()), kernel(kernel), start(std::move(start)),
      length(shape[2]), isPaged(isPaged), isCoded(isCoded) {
  int64_t part = pageLength * (getRowWords() + isCoded);
  headStride = isPaged ? part : length * width;
  pageStride = isPaged ? shape[0] * shape[1] * part : part;
}

Pointer AttentionCache::locatePage(const Index &head, const Index &page) const {
  return kernel.materialize(start + head * headStride + page * pageStride);
}

/// Transposes each block of four lanes of four vectors.
static Values transposeQuads(Emitter &emitter, Values rows) {
  int64_t lanes = getWidth(rows[0]);
  auto interleave = [&](Value lhs, Value rhs, int64_t unit, int64_t half) {
    Shape mask;
    for (int64_t lane : llvm::seq(lanes)) {
      int64_t place = lane % 4 / unit;
      mask.push_back(lane / 4 * 4 + half * 2 + place / 2 * unit + lane % unit +
                     place % 2 * lanes);
    }
    return emitter.emit<vector::ShuffleOp>(lhs, rhs, mask);
  };
  Values columns;
  for (int64_t outer : {0, 1}) {
    Value top = interleave(rows[0], rows[1], 1, outer);
    Value bottom = interleave(rows[2], rows[3], 1, outer);
    for (int64_t inner : {0, 1})
      columns.push_back(interleave(top, bottom, 2, inner));
  }
  return columns;
}

/// The signed byte numbered `byte` of each word, as a float.
static Real extractCode(Emitter &emitter, Value words, int64_t byte) {
  Value bits = emitter.bitcast(words, emitter.getI32Type());
  bits = emitter.emit<arith::ShLIOp>(
      bits, emitter.splatInteger(bits.getType(), 24 - 8 * byte));
  bits = emitter.emit<arith::ShRSIOp>(bits,
                                      emitter.splatInteger(bits.getType(), 24));
  return {emitter, emitter.emit<arith::SIToFPOp>(words.getType(), bits)};
}

/// Loads put every fourth row side by side, which leaves only shuffles within
/// 128 bits.
void AttentionCache::transposeLanes(const Pointer &rows, const Pointer &scales,
                                    const Pointer &ahead, int64_t count,
                                    float factor, const Pointer &target) const {
  int64_t lanes = kernel.getTarget().lanes, perWord = isCoded ? 4 : 1;
  Value scale = isCoded ? kernel.load(scales, lanes) : Value();
  kernel.loop(0, getRowWords() / 4, [&](const Index &quad) {
    Pointer from = kernel.materialize(rows + quad * 4);
    Pointer to = kernel.materialize(target + quad * (4 * perWord * count));
    for (int64_t word = 0; prefetches && word < 4 * lanes; word += lineWords)
      kernel.prefetch(ahead + quad * (4 * lanes) + word, /*isNeededSoon=*/true);
    Values quads;
    for (int64_t first : llvm::seq(4)) {
      Values parts;
      for (int64_t row = first; row < lanes; row += 4)
        parts.push_back(kernel.load(from + row * getRowWords(), 4));
      quads.push_back(kernel.concat(parts));
    }
    for (auto [word, column] : llvm::enumerate(transposeQuads(kernel, quads)))
      for (int64_t byte : llvm::seq(perWord)) {
        Real keys =
            isCoded ? extractCode(kernel, column, byte) * Real(kernel, scale)
                    : Real(kernel, column);
        kernel.store(factor == 1 ? keys : keys * factor,
                     to + static_cast<int64_t>(word * perWord + byte) * count);
      }
  });
}

/// A page is always whole, but a plain tensor may end inside the rows.
Pointer AttentionCache::copyIfPastEnd(const Pointer &rows, const Index &first,
                                      int64_t count) const {
  if (isPaged || length % count == 0)
    return rows;
  Pointer copy = kernel.addScratch(ElementType::F32, count * width);
  Index left = first * -1 + length;
  Value isShort = kernel.isLess(left, count);
  kernel.branch(isShort, [&] {
    kernel.loop(0, count, [&](const Index &row) {
      kernel.store(kernel.load(rows + row.min(left + -1) * width, width),
                   copy + row * width);
    });
  });
  return kernel.select(isShort, copy, rows);
}

void AttentionCache::transpose(const Index &head, const Index &first,
                               int64_t count, float factor,
                               const Pointer &target) const {
  int64_t lanes = kernel.getTarget().lanes;
  Pointer page = locatePage(head, first / pageLength);
  Index row = first % pageLength;
  Pointer own = kernel.materialize(page + row * getRowWords());
  Pointer rows = copyIfPastEnd(own, first, count);
  kernel.loop(0, count / lanes, [&](const Index &vector) {
    Index offset = vector * (lanes * getRowWords());
    transposeLanes(kernel.materialize(rows + offset),
                   locateScale(page, row + vector * lanes),
                   kernel.materialize(own + offset + pageStride), count, factor,
                   kernel.materialize(target + vector * lanes));
  });
}

Values AttentionCache::forEachRow(
    const Index &head, const Index &begin, const Index &end, int64_t column,
    int64_t columns, const Values &sums,
    function_ref<Values(const Index &, ArrayRef<Value>, Values)> body) const {
  int64_t lanes = kernel.getTarget().lanes, perWord = isCoded ? 4 : 1;
  auto loadRow = [&](const Pointer &page, const Pointer &next,
                     const Index &row) {
    Index offset = row * getRowWords() + column / perWord;
    Pointer words = kernel.materialize(page + offset);
    for (int64_t word = 0; prefetches && word < columns / perWord;
         word += lineWords)
      kernel.prefetch(next + offset + word, /*isNeededSoon=*/true);
    Values vectors;
    for (int64_t first = 0; first < columns; first += lanes) {
      int64_t count = std::min(lanes, columns - first);
      Value vector = kernel.load(words + first / perWord, count / perWord);
      if (isCoded) {
        Value codes =
            emitWiden(kernel, kernel.bitcast(vector, kernel.getI8Type()),
                      ElementType::I8);
        Real scale(kernel, kernel.loadBroadcast(locateScale(page, row), count));
        vector = scale * Real(kernel, kernel.emit<arith::SIToFPOp>(
                                          Value(scale).getType(), codes));
      }
      vectors.push_back(vector);
    }
    return vectors;
  };
  return kernel.loop(begin / pageLength, (end + (pageLength - 1)) / pageLength,
                     sums, [&](const Index &number, const Values &sums) {
                       Pointer page = locatePage(head, number);
                       Pointer next = kernel.materialize(page + pageStride);
                       Index first = number * pageLength;
                       return kernel.loop(
                           (begin + first * -1).max(0),
                           (end + first * -1).min(pageLength), sums,
                           [&](const Index &row, Values sums) {
                             return body(first + row, loadRow(page, next, row),
                                         std::move(sums));
                           });
                     });
}

} // namespace qopt::codegen
