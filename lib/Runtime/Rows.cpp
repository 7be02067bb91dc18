// Runs a plan of static shape over any number of rows, a chunk at a time.

#include "Runtime/Frame.h"

#include <algorithm>
#include <alloca.h>

namespace qopt::runtime {
namespace {

class RowLoop {
public:
  RowLoop(const Layout *outer, const Instruction &instruction)
      : layout(outer[1 + instruction.callee]), instruction(instruction),
        slots(&outer->getPlan().slots[instruction.firstSlot]),
        rows(outer->get(instruction.rows)),
        chunkRows(layout.getPlan().chunkRows),
        chunks((rows + chunkRows - 1) / chunkRows) {
    for (int64_t slot = 0; slot < instruction.slots && rows % chunkRows; ++slot)
      stagingBytes += getStagingBytes(slot);
  }

  /// The staging area for a last chunk that is not full, then an arena for each
  /// thread that runs chunks of its own.
  int64_t countScratch(int threads) const {
    return stagingBytes +
           layout.getArenaBytes() * (chunks < threads ? 1 : threads);
  }

  /// Each thread takes whole chunks, with no barrier between their kernels.
  /// The threads then share each of the chunks that are left over.
  Outcome run(const Frame &frame) {
    outer = &frame;
    int threads = frame.pool->size();
    undivided = chunks - chunks % threads;
    if (undivided > 0)
      frame.pool->run(takeChunks, this, threads);
    for (int64_t chunk = undivided; chunk < chunks; ++chunk)
      runChunk(chunk, 0, frame.pool);
    return failure;
  }

private:
  int64_t getStagingBytes(int64_t slot) const {
    return roundUp(chunkRows * slots[slot].rowBytes, bufferAlignment);
  }

  static void takeChunks(const void *self, int64_t lane, int64_t) {
    auto &loop = *const_cast<RowLoop *>(static_cast<const RowLoop *>(self));
    for (int64_t chunk = loop.next++; chunk < loop.undivided;
         chunk = loop.next++)
      loop.runChunk(chunk, lane, nullptr);
  }

  /// Repeats the last row up to a whole chunk: unlike zeros, it is sure to be
  /// valid.
  void stageInput(const char *source, int64_t count, int64_t rowBytes,
                  char *staged) const {
    for (int64_t row = 0; row < chunkRows; ++row)
      std::copy_n(source + std::min(row, count - 1) * rowBytes, rowBytes,
                  staged + row * rowBytes);
  }

  void runChunk(int64_t chunk, int64_t lane, ThreadPool *pool) {
    int64_t first = chunk * chunkRows;
    int64_t count = std::min(chunkRows, rows - first);
    int64_t results = layout.getPlan().outputs.size;
    auto locate = [&](int64_t slot) {
      return outer->locate(slots[slot].buffer) + first * slots[slot].rowBytes;
    };
    char *scratch = outer->arena + outer->layout->getArenaBytes();
    char *staged = scratch;
    auto *ports =
        static_cast<void **>(alloca(instruction.slots * sizeof(void *)));
    for (int64_t slot = 0; slot < instruction.slots; ++slot) {
      ports[slot] = locate(slot);
      if (count == chunkRows || slots[slot].rowBytes == 0)
        continue;
      if (slot >= results)
        stageInput(locate(slot), count, slots[slot].rowBytes, staged);
      ports[slot] = staged;
      staged += getStagingBytes(slot);
    }

    Frame frame{.layout = &layout,
                .arena = scratch + stagingBytes + lane * layout.getArenaBytes(),
                .inputs = ports + results,
                .outputs = ports,
                .pool = pool,
                .guardsBuffers = outer->guardsBuffers};
    if (Outcome outcome = frame.run();
        outcome.failed() && !hasFailed.exchange(true))
      failure = outcome;
    for (int64_t slot = 0; slot < results && count < chunkRows; ++slot)
      std::copy_n(static_cast<char *>(ports[slot]),
                  count * slots[slot].rowBytes, locate(slot));
  }

  const Layout &layout;
  const Instruction &instruction;
  const Slot *slots;
  int64_t rows;
  int64_t chunkRows;
  int64_t chunks;
  int64_t stagingBytes = 0;

  const Frame *outer = nullptr;
  int64_t undivided = 0;
  std::atomic<int64_t> next = 0;
  std::atomic<bool> hasFailed = false;
  Outcome failure;
};

} // namespace

Outcome runRows(const Frame &frame, const Instruction &instruction) {
  return RowLoop(frame.layout, instruction).run(frame);
}

int64_t countRowScratch(const Layout *layout, const Instruction &instruction,
                        int threads) {
  return RowLoop(layout, instruction).countScratch(threads);
}

} // namespace qopt::runtime
