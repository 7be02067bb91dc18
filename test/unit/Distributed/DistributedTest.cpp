// These hold on any number of ranks; test/Base/Distributed runs them under
// mpirun.

#include "Base/Distributed/GradientReducer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace qopt {
namespace {

using Floats = std::vector<float>;

class Job : public testing::Test {
public:
  static void SetUpTestSuite() { ranks = llvm::cantFail(Communicator::join()); }
  static void TearDownTestSuite() {
    bool usedMpi = ranks->getSize() > 1;
    ranks.reset();
    EXPECT_EQ(getMessage(Communicator::join().takeError())
                  .starts_with("MPI has ended"),
              usedMpi);
  }

  static std::string getMessage(llvm::Error error) {
    return llvm::toString(std::move(error));
  }

  static GradientReducer makeReducer(size_t count, const std::string &codec) {
    return llvm::cantFail(GradientReducer::create(*ranks, count, {codec}));
  }

  /// Multiples of 2^-16 below 1/8, so that their sums are exact.
  static Floats draw(int rank, size_t count) {
    std::minstd_rand random(rank + 1);
    Floats values(count);
    for (float &value : values)
      value = (static_cast<int>(random() % 16384) - 8192) * 0x1p-16F;
    return values;
  }

  static Floats sumOfDraws(size_t count) {
    Floats sum(count);
    for (int rank = 0; rank < ranks->getSize(); ++rank)
      std::ranges::transform(sum, draw(rank, count), sum.begin(), std::plus());
    return sum;
  }

  static Floats step(GradientReducer &reducer, size_t count) {
    Floats values = draw(ranks->getRank(), count);
    EXPECT_EQ(getMessage(reducer.sum(values)), "");
    return values;
  }

  static float getDistance(const Floats &found, const Floats &expected) {
    float largest = 0;
    for (size_t i = 0; i < found.size(); ++i)
      if (float distance = std::abs(found[i] - expected[i]);
          !(distance <= largest))
        largest = distance;
    return largest;
  }

  static inline std::unique_ptr<Communicator> ranks;
  const int rank = ranks->getRank();
  const int size = ranks->getSize();
};

TEST_F(Job, Broadcasts) {
  std::vector<int> values = {rank + 5, rank};
  ASSERT_EQ(getMessage(ranks->broadcast(std::span(values))), "");
  EXPECT_EQ(values, std::vector({5, 0}));
}

TEST_F(Job, JoinsAndLeavesAProgramThatStartedMpi) {
  for (int round = 0; round < 2; ++round) {
    std::unique_ptr<Communicator> guest = llvm::cantFail(Communicator::join());
    int count = 1;
    llvm::cantFail(guest->reduce(std::span(&count, 1), Reduction::Sum));
    EXPECT_EQ(count, size);
  }
  EXPECT_EQ(getMessage(ranks->agree(llvm::Error::success())), "");
}

TEST_F(Job, GathersUnevenAndEmptyParts) {
  auto all = llvm::cantFail(ranks->gather<int>(std::vector(rank, rank)));
  ASSERT_EQ(std::ssize(all), size);
  for (int other = 0; other < size; ++other)
    EXPECT_EQ(all[other], std::vector(other, other));
}

TEST_F(Job, Reduces) {
  auto reduce = [&](Reduction reduction) {
    int64_t value = (int64_t{1} << 60) + rank;
    llvm::cantFail(ranks->reduce(std::span(&value, 1), reduction));
    return value % 1024;
  };
  EXPECT_EQ(reduce(Reduction::Sum), size * (size - 1) / 2);
  EXPECT_EQ(reduce(Reduction::Min), 0);
  EXPECT_EQ(reduce(Reduction::Max), size - 1);
}

TEST_F(Job, EveryRankGetsTheSameSum) {
  // Half the spacing of each format, for sums below 1/2.
  const std::map<std::string, float> roundings = {
      {"fp32", 0},       {"fp16", 0x1p-13}, {"bf16", 0x1p-10},
      {"hfp8", 0x1p-6},  {"int8", 0x1p-9},  {"int4", 1.0 / 30},
      {"int2", 1.0 / 6}, {"fp8", 1.0 / 30}, {"fp8_backward", 1.0 / 14},
      {"mx4", 1.0 / 8}};
  for (const std::string &codec : GradientReducer::getCodecNames())
    // Some ranks have no share of the first three; the last is several blocks.
    for (size_t count : {0, 1, 33, 1000, 200'003}) {
      SCOPED_TRACE(codec + ", " + std::to_string(count));
      GradientReducer reducer = makeReducer(count, codec);
      Floats sum = step(reducer, count);
      EXPECT_LE(getDistance(sum, sumOfDraws(count)),
                (size - 1) * 2 * roundings.at(codec));
      for (const Floats &other : llvm::cantFail(ranks->gather<float>(sum)))
        EXPECT_TRUE(other == sum);
    }
}

TEST_F(Job, ErrorFeedbackCancelsRounding) {
  constexpr size_t count = 500;
  constexpr int steps = 64;
  for (const char *codec : {"hfp8", "int8", "int4", "int2", "fp8", "mx4"}) {
    GradientReducer reducer = makeReducer(count, codec);
    Floats mean = step(reducer, count);
    float once = getDistance(mean, sumOfDraws(count));
    for (int done = 1; done < steps; ++done)
      std::ranges::transform(mean, step(reducer, count), mean.begin(),
                             std::plus());
    for (float &value : mean)
      value /= steps;
    EXPECT_LE(getDistance(mean, sumOfDraws(count)), once / 16) << codec;
  }
}

TEST_F(Job, ResumesFromSavedResiduals) {
  constexpr size_t count = 500;
  GradientReducer running = makeReducer(count, "int4");
  Floats first = step(running, count);
  GradientReducer resumed = makeReducer(count, "int4");
  ASSERT_EQ(getMessage(resumed.restoreResiduals(
                llvm::cantFail(running.saveResiduals()))),
            "");
  Floats second = step(running, count);
  EXPECT_EQ(step(resumed, count), second);
  EXPECT_EQ(first == second, size == 1);
}

TEST_F(Job, Int8SendsUnderAThirdOfTheBytes) {
  size_t count = size_t{3200} * size;
  GradientReducer exact = makeReducer(count, "fp32");
  GradientReducer narrow = makeReducer(count, "int8");
  step(exact, count);
  step(narrow, count);
  EXPECT_EQ(exact.getBytesSent(), 2U * (size - 1) * 3200 * 4);
  EXPECT_EQ(narrow.getBytesSent(), exact.getBytesSent() * 40 / 128);
}

TEST_F(Job, NanReachesEveryRankAndThenIsGone) {
  GradientReducer reducer = makeReducer(100, "int8");
  Floats values(100, rank == size - 1 ? NAN : 0);
  ASSERT_EQ(getMessage(reducer.sum(values)), "");
  EXPECT_TRUE(std::isnan(values.front()) && std::isnan(values.back()));
  EXPECT_LT(getDistance(step(reducer, 100), sumOfDraws(100)), 0.01);
}

TEST_F(Job, RefusesBadGradientOptions) {
  EXPECT_TRUE(
      getMessage(GradientReducer::create(*ranks, 1, {"int3"}).takeError())
          .starts_with("'int3' is no gradient codec; expected fp32, fp16"));
  EXPECT_EQ(
      getMessage(GradientReducer::create(*ranks, 1, {"mx4", 8}).takeError()),
      "a loss scale applies to fp16 and bf16, not to mx4");
  Floats values(3);
  EXPECT_EQ(getMessage(makeReducer(2, "fp32").sum(values)),
            "expected 2 gradients, got 3");
}

// A failure ends the job, so this is the last test.
TEST_F(Job, AFailureReachesRanksThatAreSumming) {
  GradientReducer reducer = makeReducer(10, "int8");
  Floats values(10);
  if (rank == size - 1) {
    EXPECT_EQ(getMessage(ranks->agree(llvm::createStringError("no disk"))),
              "no disk");
    return;
  }
  std::string expected = "rank " + std::to_string(size - 1) + ": no disk";
  EXPECT_EQ(getMessage(reducer.sum(values)), expected);
  EXPECT_EQ(getMessage(ranks->broadcast(std::span(values))), expected);
}

} // namespace
} // namespace qopt
