// A scratch folder and helpers for the tests of data files.

#ifndef QOPT_TEST_UNIT_DATA_DATATEST_H
#define QOPT_TEST_UNIT_DATA_DATATEST_H

#include "Base/Data/SampleReader.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <numeric>

namespace qopt {

using Runs = std::vector<std::vector<Tensor>>;

/// Floats that count up from `first`.
inline Tensor iota(const Shape &shape, float first = 0) {
  Tensor tensor(ElementType::F32, shape);
  llvm::MutableArrayRef<float> values = tensor.getValues<float>();
  std::iota(values.begin(), values.end(), first);
  return tensor;
}

inline Port port(const Shape &shape, const char *name = "x") {
  return {name, ElementType::F32, shape};
}

inline std::string fixture(const std::string &name) {
  return QOPT_TEST_DIR "/unit/Data/Inputs/" + name;
}

inline std::string slurp(const std::string &path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

struct Outcome {
  Runs runs;
  bool isSingleRun = false;
  std::string error;
};

inline Outcome readAll(const std::string &path, const std::vector<Port> &inputs,
                       const SampleOptions &options = {}) {
  auto reader = SampleReader::open(path, inputs, options);
  if (!reader)
    return {.error = llvm::toString(reader.takeError())};
  Outcome outcome{.isSingleRun = (*reader)->isSingleRun()};
  for (int64_t run = 0; run < (*reader)->getRunCount(); ++run)
    if (auto error = (*reader)->next().moveInto(outcome.runs.emplace_back()))
      return {.error = llvm::toString(std::move(error))};
  return outcome;
}

class DataTest : public testing::Test {
protected:
  void SetUp() override { ASSERT_TRUE(mkdtemp(folder.data())); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string at(const std::string &name) const { return folder + "/" + name; }

  std::string write(const std::string &name, const std::string &bytes) const {
    std::ofstream(at(name)) << bytes;
    return at(name);
  }

  std::string folder = testing::TempDir() + "qopt-XXXXXX";
};

} // namespace qopt

#endif // QOPT_TEST_UNIT_DATA_DATATEST_H
