#include "Base/Data/ResultWriter.h"
#include "Base/Data/ArrayFile.h"
#include "Data/DataTest.h"

#include <csignal>
#include <sys/resource.h>

using namespace qopt;
using testing::HasSubstr;

namespace {

class Results : public DataTest {
protected:
  /// Returns the error, or nothing.
  std::string save(const std::string &file,
                   const std::vector<std::string> &names, const Runs &runs,
                   bool keepShapes = false) {
    auto writer = ResultWriter::create(at(file), names);
    if (!writer)
      return llvm::toString(writer.takeError());
    for (const std::vector<Tensor> &run : runs)
      if (llvm::Error error = (*writer)->append(run))
        return llvm::toString(std::move(error));
    return llvm::toString((*writer)->finish(keepShapes));
  }

  void expectOnlyTheOldFile() {
    EXPECT_EQ(slurp(at("out.npz")), "old");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}),
              1);
  }
};

TEST_F(Results, WritesTheNpyThatNumPyWrites) {
  ASSERT_EQ(save("out.npy", {"y"}, {{iota({1, 2, 3})}, {iota({3, 2, 3}, 6)}}),
            "");
  EXPECT_EQ(slurp(at("out.npy")), slurp(fixture("version1.npy")));
}

TEST_F(Results, KeepsTheShapesAndTypesOfASingleRun) {
  using enum ElementType;
  std::vector<Tensor> run = {iota({}, 7), iota({0, 3})};
  for (ElementType type : {I8, U8, I32, I64, Bool})
    run.emplace_back(type, Shape{2});
  std::vector<std::string> names = {"a", "b/c", "é", "d", "e", "f", "g"};
  std::vector<Port> ports;
  for (auto [name, tensor] : llvm::zip_equal(names, run))
    ports.push_back({name, tensor.getType(), Shape(tensor.getShape())});
  ASSERT_EQ(save("out.npz", names, {run}, /*keepShapes=*/true), "");
  Outcome outcome = readAll(at("out.npz"), ports);
  EXPECT_EQ(outcome.runs, Runs{run});
  EXPECT_TRUE(outcome.isSingleRun);
}

TEST_F(Results, ConcatenatesRunsAndScalars) {
  ASSERT_EQ(save("out.npz", {"a", "b"},
                 {{iota({}), iota({1, 20000})},
                  {iota({}, 1), iota({2, 20000}, 20000)}}),
            "");
  EXPECT_EQ(
      readAll(at("out.npz"), {port({2}, "a"), port({3, 20000}, "b")}).runs,
      (Runs{{iota({2}), iota({3, 20000})}}));
}

TEST_F(Results, KeepsTheOrderAndMakesNamesUnique) {
  ASSERT_EQ(save("out.npz", {"y", "y", "", "y_1"}, {std::vector(4, iota({1}))}),
            "");
  std::vector<std::string> names;
  for (const StoredArray &array : llvm::cantFail(listArrays(at("out.npz"))))
    names.push_back(array.name);
  EXPECT_THAT(names, testing::ElementsAre("y", "y_2", "arr_2", "y_1"));
}

TEST_F(Results, StampsAFixedTime) {
  ASSERT_EQ(save("out.npz", {"y"}, {{iota({1})}}), "");
  EXPECT_EQ(slurp(at("out.npz")).substr(10, 4), std::string({0, 0, 0x21, 0}));
}

TEST_F(Results, RefusesBadPathsBeforeAnyRun) {
  EXPECT_THAT(save("gone/out.npz", {"y"}, {}), HasSubstr("No such file"));
  EXPECT_THAT(save(".", {"y"}, {}), HasSubstr("it is a folder"));
  EXPECT_THAT(save("out.npy", {"a", "b"}, {}), HasSubstr("write a .npz"));
}

TEST_F(Results, RefusesRunsThatCannotBeJoined) {
  write("out.npz", "old");
  EXPECT_THAT(save("out.npz", {"y"}, {{iota({1, 2})}, {iota({1, 3})}}),
              HasSubstr("1x2 in one run and 1x3 in another"));
  EXPECT_THAT(save("out.npz", {"y"}, {{iota({})}, {iota({1})}}),
              HasSubstr("pad the samples"));
  EXPECT_THAT(save("out.npz", {"y"}, {{iota({1})}, {iota({1})}}, true),
              HasSubstr("only a single run"));
  EXPECT_THAT(save("out.npz", {"y"}, {}), HasSubstr("no results"));
  expectOnlyTheOldFile();
}

TEST_F(Results, LeavesNoTraceBeforeItFinishes) {
  auto writer =
      llvm::cantFail(ResultWriter::create(write("out.npz", "old"), {"y"}));
  llvm::cantFail(writer->append(iota({9})));
  expectOnlyTheOldFile();
}

TEST_F(Results, KeepsTheOldFileWhenSpaceRunsOut) {
  write("out.npz", "old");
  // The first limit stops the spool, and the second only the archive.
  for (rlim_t bytes : {100, 450}) {
    EXPECT_EXIT(
        {
          auto writer =
              llvm::cantFail(ResultWriter::create(at("out.npz"), {"y"}));
          rlimit limit({bytes, bytes});
          setrlimit(RLIMIT_FSIZE, &limit);
          signal(SIGXFSZ, SIG_IGN);
          llvm::Error error = writer->append(iota({100}));
          if (!error)
            error = writer->finish(/*keepShapes=*/true);
          llvm::errs() << llvm::toString(std::move(error));
          _exit(0);
        },
        testing::ExitedWithCode(0), "cannot write");
    expectOnlyTheOldFile();
  }
}

} // namespace
