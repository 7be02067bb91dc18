// docs/reference/calibration.md describes the format.

#include "Base/Numerics/HistogramKey.h"
#include "Base/Support/Error.h"
#include "Base/Support/InputFile.h"
#include "Base/Support/OutputFile.h"
#include "Quantize/Calibrate/Statistics.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/JSON.h"

#include <bit>
#include <cmath>

namespace json = llvm::json;

namespace qopt {

static constexpr llvm::StringLiteral formatName = "qopt-statistics";

/// Far more values than any data has, and files still merge without overflow.
static constexpr uint64_t maxCount = uint64_t{1} << 56;

// These are found by argument-dependent lookup from llvm::json.

/// A channel that saw nothing is null, since JSON has no infinity.
static json::Value toJSON(Range range) {
  if (range.min > range.max)
    return nullptr;
  return json::Array{range.min, range.max};
}

static bool fromJSON(const json::Value &value, Range &range, json::Path path) {
  range = {INFINITY, -INFINITY};
  if (value.getAsNull())
    return true;
  std::vector<double> ends;
  if (!fromJSON(value, ends, path))
    return false;
  if (ends.size() == 2)
    range = {static_cast<float>(ends[0]), static_cast<float>(ends[1])};
  if (std::isfinite(range.min) && std::isfinite(range.max) &&
      range.min <= range.max)
    return true;
  path.report("expected [min, max]");
  return false;
}

static json::Value toJSON(const Histogram &histogram) {
  json::Array bins;
  for (Histogram::Bin bin : histogram.getBins())
    bins.push_back(json::Array{bin.key, bin.count});
  return bins;
}

static bool fromJSON(const json::Value &value, Histogram &histogram,
                     json::Path path) {
  std::vector<std::vector<uint64_t>> bins;
  if (!fromJSON(value, bins, path))
    return false;
  uint64_t total = 0;
  for (auto [number, bin] : llvm::enumerate(bins)) {
    if (bin.size() != 2 || !llvm::isUInt<32>(bin[0]) ||
        !histogram.addBin({static_cast<uint32_t>(bin[0]), bin[1]})) {
      path.index(number).report("expected [key, count]");
      return false;
    }
    total = llvm::SaturatingAdd(total, bin[1]);
  }
  if (total > maxCount)
    path.report("the counts add up to more than 2^56");
  return total <= maxCount;
}

/// JSON's numbers are too short for exact sums, so these are base64 of their
/// little-endian bytes.
static std::string encodeSums(llvm::ArrayRef<ExactSum> sums) {
  static_assert(std::endian::native == std::endian::little);
  return llvm::encodeBase64(
      llvm::StringRef(reinterpret_cast<const char *>(sums.data()),
                      sums.size() * sizeof(ExactSum)));
}

static bool decodeSums(llvm::StringRef text, std::vector<ExactSum> &sums) {
  std::vector<char> bytes;
  if (llvm::errorToBool(llvm::decodeBase64(text, bytes)) ||
      bytes.size() % sizeof(ExactSum) != 0)
    return false;
  sums.resize(bytes.size() / sizeof(ExactSum));
  llvm::copy(bytes, reinterpret_cast<char *>(sums.data()));
  return true;
}

static json::Value toJSON(const ChannelStatistics &channel) {
  return json::Array{channel.extremes, channel.count, encodeSums(channel.sum)};
}

static bool fromJSON(const json::Value &value, ChannelStatistics &channel,
                     json::Path path) {
  const json::Array *fields = value.getAsArray();
  std::vector<ExactSum> sums;
  if (!fields || fields->size() != 3 ||
      !fromJSON((*fields)[0], channel.extremes, path) ||
      !fromJSON((*fields)[1], channel.count, path) ||
      (channel.count == 0) != (channel.extremes.min > channel.extremes.max) ||
      !decodeSums((*fields)[2].getAsString().value_or(""), sums) ||
      sums.size() != 1) {
    path.report("expected [[min, max], count, sum]");
    return false;
  }
  channel.sum = sums[0];
  return true;
}

static bool readProfile(json::ObjectMapper &mapper, Profile &profile,
                        json::Path path) {
  std::map<std::string, std::string> moments;
  if (!mapper.mapOptional("channels", profile.channels) ||
      !mapper.mapOptional("moments", moments))
    return false;
  for (const auto &[reading, text] : moments)
    if (!decodeSums(text, profile.moments[reading])) {
      path.field("moments").report("expected sums in base64");
      return false;
    }
  return true;
}

static json::Value toJSON(const ValueStatistics &value) {
  const Statistics &statistics = value.statistics;
  json::Object moments;
  for (const auto &[reading, sums] : value.profile.moments)
    moments[reading] = encodeSums(sums);
  return json::Object{{"description", json::fixUTF8(value.description)},
                      {"extremes", statistics.extremes},
                      {"moving_average", statistics.movingAverage},
                      {"histogram", statistics.histogram},
                      {"non_finite", statistics.nonFiniteCount},
                      {"channels", value.profile.channels},
                      {"moments", std::move(moments)}};
}

/// The fields all describe the same values, so the extremes bound the others.
static bool checkAgreement(const ValueStatistics &value, json::Path path) {
  const Statistics &statistics = value.statistics;
  Range whole = {INFINITY, -INFINITY};
  for (Range range : statistics.extremes)
    whole = {std::min(whole.min, range.min), std::max(whole.max, range.max)};
  auto isInside = [&](Range range) {
    return range.min >= whole.min && range.max <= whole.max;
  };
  auto binFits = [&](Histogram::Bin bin) {
    Range range = getBinRange(bin.key);
    return range.max >= whole.min && range.min <= whole.max;
  };
  auto channelFits = [&](const ChannelStatistics &channel) {
    // The mean is 0 where it is unknown, and rounded to the unit elsewhere.
    double mean = channel.getMean();
    double slack = ChannelStatistics::unit + 0x1p-40 * std::abs(mean);
    return isInside(channel.extremes) && channel.count <= maxCount &&
           (mean == 0 || (mean >= channel.extremes.min - slack &&
                          mean <= channel.extremes.max + slack));
  };
  auto check = [&](bool fits, llvm::StringLiteral field) {
    if (!fits)
      path.field(field).report("the extremes contradict the values");
    return fits;
  };
  return check(llvm::all_of(statistics.movingAverage, isInside),
               "moving_average") &&
         check(!statistics.histogram ||
                   llvm::all_of(statistics.histogram->getBins(), binFits),
               "histogram") &&
         check(llvm::all_of(value.profile.channels, channelFits), "channels");
}

static bool fromJSON(const json::Value &object, ValueStatistics &value,
                     json::Path path) {
  Statistics &statistics = value.statistics;
  json::ObjectMapper mapper(object, path);
  return mapper && mapper.map("description", value.description) &&
         mapper.map("extremes", statistics.extremes) &&
         mapper.map("moving_average", statistics.movingAverage) &&
         mapper.map("histogram", statistics.histogram) &&
         mapper.map("non_finite", statistics.nonFiniteCount) &&
         readProfile(mapper, value.profile, path) &&
         checkAgreement(value, path);
}

static llvm::Expected<StatisticsTable> parseStatistics(llvm::StringRef text) {
  if (llvm::Error error = checkBrackets(text))
    return error;
  llvm::Expected<json::Value> root = json::parse(text);
  if (!root)
    return makeError("it is cut short, or not a statistics file: {0}",
                     llvm::toString(root.takeError()));
  const json::Object *object = root->getAsObject();
  if (!object || object->getString("format") != formatName)
    return makeError("it is not a statistics file");
  std::optional<int64_t> version = object->getInteger("version");
  if (!version)
    return makeError("its version is not a positive integer");
  if (llvm::Error error = checkVersion("it", *version, statisticsVersion))
    return error;
  StatisticsTable table;
  json::Path::Root path("statistics");
  if (!json::ObjectMapper(*root, path).map("values", table))
    return path.getError();
  return table;
}

llvm::Expected<StatisticsTable> readStatistics(llvm::StringRef path) {
  llvm::Expected<std::string> text = readText(path);
  llvm::Expected<StatisticsTable> table =
      text ? parseStatistics(*text) : text.takeError();
  if (!table)
    return makeError("cannot read '{0}': {1}", path,
                     llvm::toString(table.takeError()));
  return table;
}

llvm::Error writeStatistics(llvm::StringRef path,
                            const StatisticsTable &table) {
  return writeFile(path, [&](llvm::raw_ostream &stream) {
    json::OStream out(stream);
    out.object([&] {
      out.attribute("format", formatName);
      out.attribute("version", statisticsVersion);
      out.attributeObject("values", [&] {
        for (const auto &[key, value] : table)
          out.attribute(key, toJSON(value));
      });
    });
    stream << '\n';
    return llvm::Error::success();
  });
}

} // namespace qopt
