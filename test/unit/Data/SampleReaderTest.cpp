#include "Base/Data/NpyHeader.h"
#include "Base/Data/ZipWriter.h"
#include "Data/DataTest.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace qopt;
using testing::HasSubstr;

namespace {

std::string npy(const Shape &shape, float first = 0) {
  return formatNpyHeader(ElementType::F32, shape) +
         llvm::toStringRef(iota(shape, first).getBytes()).str();
}

std::string withHeader(const std::string &type, const std::string &shape,
                       const char *isFortran = "False") {
  std::string text = "{\"shape\": (" + shape + "), 'descr': " + type +
                     ", 'fortran_order': " + isFortran + "}\n";
  return npyMagic.str() + std::string{1, 0, char(text.size()), 0} + text;
}

template <typename T>
std::string npyOf(const std::string &type, std::vector<T> values) {
  return withHeader("'" + type + "'", std::to_string(values.size()) + ",")
      .append(reinterpret_cast<char *>(values.data()),
              values.size() * sizeof(T));
}

std::string
npz(const std::vector<std::pair<std::string, std::string>> &arrays) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  ZipWriter archive(stream);
  for (const auto &array : arrays)
    llvm::cantFail(archive.add(array.first + ".npy", [&](auto consume) {
      consume(array.second);
      return llvm::Error::success();
    }));
  archive.finish();
  return bytes;
}

class Samples : public DataTest {
protected:
  Outcome read(const std::string &bytes, const std::vector<Port> &inputs,
               const SampleOptions &options = {}) {
    return readAll(write("data", bytes), inputs, options);
  }

  Outcome readAs(ElementType type, const std::string &bytes) {
    return read(bytes, {{"x", type, {anySize}}});
  }

  template <typename T>
  std::vector<T> valuesAs(ElementType type, const std::string &bytes) {
    Outcome outcome = readAs(type, bytes);
    EXPECT_EQ(outcome.error, "");
    return outcome.runs.empty() ? std::vector<T>()
                                : outcome.runs[0][0].getValues<T>().vec();
  }

  std::vector<Port> twoInputs = {port({1}, "a"), port({1}, "é b")};
  Runs twoValues = {{iota({1}, 1), iota({1}, 2)}};
};

TEST_F(Samples, ReadsWhatNumPyWrites) {
  for (const char *name :
       {"version1.npy", "version2.npy", "version3.npy", "float16.npy",
        "big-endian.npy", "fortran-float64.npy", "deflated.npz", "zip64.npz"})
    EXPECT_EQ(readAll(fixture(name), {port({2, 2, 3})}).runs,
              (Runs{{iota({2, 2, 3})}, {iota({2, 2, 3}, 12)}}))
        << name;
}

TEST_F(Samples, DividesArraysIntoRuns) {
  struct Case {
    Shape array, input, run;
    int count;
    bool split = false;
  };
  for (const Case &test : std::vector<Case>{
           {{2, 3}, {2, 3}, {2, 3}, 1},
           {{}, {}, {}, 1},
           {{3}, {}, {}, 3},
           {{6, 3}, {2, 3}, {2, 3}, 3},
           {{4, 2, 3}, {2, 3}, {2, 3}, 4},
           {{1, 2, 3}, {2, 3}, {2, 3}, 1},
           {{3}, {1, 3}, {1, 3}, 1},
           {{3}, {anySize, 3}, {1, 3}, 1},
           {{2, 40000}, {1, anySize}, {1, 40000}, 2},
           {{5, 3}, {anySize, 3}, {5, 3}, 1},
           {{5, 3}, {anySize, 3}, {1, 3}, 5, true},
           {{1, 3}, {anySize, 3}, {1, 3}, 1, true},
           {{0, 3}, {anySize, 3}, {0, 3}, 1, true},
       }) {
    SCOPED_TRACE(formatShape(test.array) + " for " + formatShape(test.input));
    Runs expected(test.count);
    for (int run = 0; run < test.count; ++run)
      expected[run] = {iota(test.run, run * countElements(test.run))};
    Outcome outcome = read(npy(test.array), {port(test.input)}, {test.split});
    EXPECT_EQ(outcome.runs, expected);
    EXPECT_EQ(outcome.isSingleRun, test.array == test.run);
  }
}

TEST_F(Samples, ExplainsWrongShapes) {
  for (const auto &[array, input, message] :
       std::vector<std::tuple<Shape, Shape, const char *>>{
           {{2, 4}, {anySize, 3}, "found shape 2x4, but input 'x' expects ?x3"},
           {{5, 3}, {2, 3}, "not a multiple of the batch of 2"},
           {{1, 3}, {0, 3}, "not a multiple of the batch of 0"},
           {{2, 4, 5, 3}, {1, 3, 4, 5}, "np.moveaxis(x, -1, -3)"},
           {{3, 4, 5}, {1, 4, 5, 3}, "np.moveaxis(x, -3, -1)"},
           {{0, 3}, {1, 3}, "no samples"},
           {{1 << 30, 0}, {1, anySize}, "every sample is empty"},
       })
    EXPECT_THAT(read(npy(array), {port(input)}).error, HasSubstr(message));
}

TEST_F(Samples, MatchesByNameOrPosition) {
  std::string one = npy({1}, 1), two = npy({1}, 2);
  EXPECT_EQ(
      read(npz({{"é b", two}, {"labels", "?"}, {"a", one}}), twoInputs).runs,
      twoValues);
  EXPECT_EQ(read(npz({{"arr_1", two}, {"arr_0", one}}), twoInputs).runs,
            twoValues);
  EXPECT_EQ(read(npz({{"any", one}}), {port({1})}).runs, Runs{{iota({1}, 1)}});
}

TEST_F(Samples, RefusesAmbiguousArrays) {
  std::string one = npy({1});
  EXPECT_THAT(read(npz({{"a", one}, {"c", one}}), twoInputs).error,
              HasSubstr("arrays 'a', 'c', but the model expects 'a', 'é b'"));
  EXPECT_THAT(read(npz({{"arr_0", one}, {"arr_1", one}}), {port({1})}).error,
              HasSubstr("exactly 1 unnamed"));
  EXPECT_THAT(read(npz({{"x", one}}), {port({1}), port({1})}).error,
              HasSubstr("exactly 2 unnamed"));
  EXPECT_THAT(read(npz({{"a", one}, {"a", one}}), twoInputs).error,
              HasSubstr("two arrays named 'a'"));
  EXPECT_THAT(read(npz({{"a", one}, {"é b", npy({3})}}), twoInputs).error,
              HasSubstr("1 for 'a', but 3 for 'é b'"));
}

TEST_F(Samples, ReadsAFolderInOrderAndSkipsStrays) {
  write("notes.txt", "?");
  write("._a.npy", "?");
  std::filesystem::create_directory(at("old.npy"));
  EXPECT_THAT(readAll(folder, {port({1})}).error, HasSubstr("no .npy or .npz"));
  write("c.npz", npz({{"x", npy({1}, 2)}}));
  write("a.npy", npy({2}));
  write("b.npy", npy({0}));
  EXPECT_EQ(readAll(folder, {port({1})}).runs,
            (Runs{{iota({1})}, {iota({1}, 1)}, {iota({1}, 2)}}));
  write("d.npy", "");
  EXPECT_THAT(llvm::toString(SampleReader::open(folder, port({1})).takeError()),
              HasSubstr("d.npy': it is empty"));
}

TEST_F(Samples, ReadsAFolderWithAFileForEachInput) {
  write("a.npy", npy({1}, 1));
  write("other.npy", npy({7}));
  EXPECT_THAT(readAll(folder, twoInputs).error, HasSubstr("'a', 'other'"));
  write("é b.npy", npy({1}, 2));
  EXPECT_EQ(readAll(folder, twoInputs).runs, twoValues);
}

TEST_F(Samples, NoticesAFileThatChanges) {
  auto reader =
      llvm::cantFail(SampleReader::open(write("x", npy({3})), port({1})));
  write("x", npy({2}));
  EXPECT_THAT(llvm::toString(reader->next().takeError()), HasSubstr("changed"));
}

TEST_F(Samples, AModelWithoutInputsIsOneRun) {
  Outcome outcome = readAll("", {});
  EXPECT_EQ(outcome.runs, Runs(1));
  EXPECT_TRUE(outcome.isSingleRun);
}

TEST_F(Samples, ConvertsValuesThatFit) {
  using enum ElementType;
  EXPECT_EQ(valuesAs<int64_t>(I64, npyOf<int32_t>("<i4", {INT32_MIN, 7})),
            (std::vector<int64_t>{INT32_MIN, 7}));
  EXPECT_EQ(valuesAs<int8_t>(I8, npyOf<uint8_t>("|u1", {127})),
            std::vector<int8_t>{127});
  EXPECT_EQ(valuesAs<int32_t>(I32, npyOf<uint16_t>(">i2", {0xfeff})),
            std::vector<int32_t>{-2});
  EXPECT_EQ(valuesAs<uint8_t>(Bool, npyOf<uint8_t>("|b1", {0, 255})),
            (std::vector<uint8_t>{0, 1}));
  EXPECT_EQ(valuesAs<float>(F32, npyOf<uint16_t>("<f2", {1, 0x7bff, 0xfc00})),
            (std::vector<float>{0x1p-24, 65504, -INFINITY}));
}

TEST_F(Samples, RefusesOtherValuesAndTypes) {
  using enum ElementType;
  for (const auto &[type, bytes, message] :
       std::vector<std::tuple<ElementType, std::string, const char *>>{
           {I32, npyOf<int64_t>("<i8", {1LL << 31}), "2147483648 does not fit"},
           {I64, npyOf<uint64_t>("<u8", {1ULL << 63}), "does not fit"},
           {U8, npyOf<int8_t>("|i1", {-1}), "-1 does not fit"},
           {Bool, npyOf<int32_t>("<i4", {2}), "2 does not fit"},
           {F32, npyOf<double>("<f8", {1e300}), "does not fit"},
           {F32, npyOf<uint8_t>("|u1", {1}), "0-255 bytes: scale"},
           {F32, npyOf<int32_t>("<i4", {1}), "found int32, but input 'x'"},
           {I64, npy({1}), "found float32, but input 'x' expects int64"},
       })
    EXPECT_THAT(readAs(type, bytes).error, HasSubstr(message));
}

TEST_F(Samples, NamesBrokenFiles) {
  std::string manyAxes;
  for (int axis = 0; axis < 33; ++axis)
    manyAxes += "1,";
  std::string flipped = npz({{"x", npy({64})}});
  flipped[300] ^= 1;
  for (const auto &[bytes, message] :
       std::vector<std::pair<std::string, const char *>>{
           {"1,2,3\n", "neither a .npy nor a .npz"},
           {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
           {"\x80\x04", "pickled"},
           {withHeader("'|O'", "1,"), "pickled"},
           {withHeader("[('a', '<f4')]", "1,"), "structured"},
           {withHeader("'<c8'", "1,"), "'<c8' is not supported"},
           {withHeader("'<f4'", "-1,"), "malformed"},
           {withHeader("'<f4'", "1 2"), "malformed"},
           {withHeader("'<f4'", "0, 4294967296, 4294967296"), "elements"},
           {withHeader("'<f4'", "99999999999999999999,"), "elements"},
           {withHeader("'<f4'", manyAxes), "32 axes"},
           {withHeader("'<f4'", "1000000000L,"), "cut short"},
           {"\x93NUMPY\x04\x01", "version 4.1"},
           {std::string("\x93NUMPY\x02\0\0\0\0\x7f", 12), "65535 bytes"},
           {npy({1}) + npy({1}), "something follows"},
           {npz({}), "no arrays"},
           {flipped, "CRC"},
       })
    EXPECT_THAT(read(bytes, {port({1})}).error,
                testing::AllOf(HasSubstr(message), HasSubstr(at("data"))));
  EXPECT_THAT(readAll(at("gone"), {port({1})}).error,
              HasSubstr("gone': No such file"));
}

TEST_F(Samples, RefusesEveryCut) {
  for (const char *name : {"version2.npy", "deflated.npz"}) {
    std::string bytes = slurp(fixture(name));
    ASSERT_GT(bytes.size(), 2U);
    for (size_t size = 2; size < bytes.size(); ++size)
      ASSERT_THAT(read(bytes.substr(0, size), {port({2, 3})}).error,
                  HasSubstr("cut short"))
          << name << " at " << size;
  }
}

TEST_F(Samples, StreamsWhatIsTooLargeToLoad) {
  constexpr int64_t rows = 1 << 20;
  auto writeSparse = [&](const char *isFortran) {
    std::string header = withHeader("'<f4'", "1048576, 1024", isFortran);
    std::filesystem::resize_file(write("x", header),
                                 header.size() + rows * 4096);
    return at("x");
  };
  Port input = port({anySize, 1024});
  EXPECT_THAT(readAll(writeSparse("True"), {input}, {true}).error,
              HasSubstr("Fortran order is limited to 2 GiB"));
  EXPECT_THAT(readAll(writeSparse("False"), {input}).error,
              HasSubstr("over the limit of 2 GiB"));
  auto reader = llvm::cantFail(SampleReader::open(at("x"), input, {true}));
  EXPECT_EQ(reader->getRunCount(), rows);
  EXPECT_EQ(llvm::cantFail(reader->next())[0],
            Tensor(ElementType::F32, {1, 1024}));
}

} // namespace
