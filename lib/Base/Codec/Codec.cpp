#include "qopt/Codec.h"

#include "Base/Codec/Kernels.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace qopt::codec {
namespace {

/// In the order of `Format`.
constexpr std::array<std::string_view, 10> names = {
    "fp32", "fp16", "bf16", "hfp8",         "int8",
    "int4", "int2", "fp8",  "fp8_backward", "mx4"};

const Kernels &getKernels() {
  static const Kernels fastest = [] {
    std::vector<Kernels> all = getAllKernels();
    return *std::ranges::find_if(all, &Kernels::runsHere);
  }();
  return fastest;
}

size_t divideUp(size_t count, size_t group) {
  return count / group + (count % group != 0);
}

bool hasRows(Format format) { return format >= Format::Int8; }

Status checkSize(Format format, size_t count, size_t expected, size_t actual) {
  if (expected == actual)
    return {};
  return {std::to_string(count) + " values take " + std::to_string(expected) +
          " bytes in " + std::string(getName(format)) +
          ", and the buffer has " + std::to_string(actual)};
}

Status checkRows(Format format, size_t columns, size_t count) {
  if (columns == 0)
    return {"a row needs at least one column"};
  size_t perByte = format == Format::Int4 ? 2 : format == Format::Int2 ? 4 : 1;
  if (columns % perByte != 0)
    return {"a row in " + std::string(getName(format)) +
            " needs a multiple of " + std::to_string(perByte) +
            " columns, and this has " + std::to_string(columns)};
  if (count % columns != 0)
    return {std::to_string(count) + " values are not whole rows of " +
            std::to_string(columns)};
  return {};
}

Status checkTable(Format format, size_t columns, size_t count, size_t bytes) {
  if (Status status = checkRows(format, columns, count); !status.isOk())
    return status;
  return checkSize(format, count,
                   count / columns * getRowBytes(format, columns), bytes);
}

Status checkMessage(const MessageCodec &codec, size_t count, size_t bytes) {
  if (!std::isfinite(codec.lossScale) || codec.lossScale <= 0)
    return {"a loss scale must be positive and finite"};
  if (codec.lossScale != 1 && codec.format != Format::Fp16 &&
      codec.format != Format::Bf16)
    return {"a loss scale applies to fp16 and bf16, not to " +
            std::string(getName(codec.format))};
  return checkSize(codec.format, count, codec.getEncodedSize(count), bytes);
}

/// All of a message but its unfinished last row.
Job getWholeRows(const MessageCodec &codec, size_t count) {
  size_t columns = hasRows(codec.format) ? MessageCodec::columns : 1;
  return {codec.format, count / columns, columns, codec.lossScale};
}

} // namespace

std::string_view getName(Format format) {
  return names[static_cast<size_t>(format)];
}

std::optional<Format> findFormat(std::string_view name) {
  const auto *found = std::ranges::find(names, name);
  if (found == names.end())
    return std::nullopt;
  return static_cast<Format>(found - names.begin());
}

size_t getRowBytes(Format format, size_t columns) {
  switch (format) {
  case Format::Fp32:
    return 4 * columns;
  case Format::Fp16:
  case Format::Bf16:
    return 2 * columns;
  case Format::Hfp8:
    return columns;
  case Format::Int8:
    return columns + 8;
  case Format::Int4:
    return divideUp(columns, 2) + 4;
  case Format::Int2:
    return divideUp(columns, 4) + 4;
  case Format::Fp8:
  case Format::Fp8Backward:
    return 4 * divideUp(columns, 4) + 8;
  case Format::Mx4:
    return mx4GroupBytes * divideUp(columns, mx4GroupSize);
  }
  return 0;
}

Status encode(Format format, size_t columns, std::span<const float> values,
              std::span<uint8_t> bytes) {
  Status status = checkTable(format, columns, values.size(), bytes.size());
  if (status.isOk())
    getKernels().encode({format, values.size() / columns, columns},
                        values.data(), bytes.data());
  return status;
}

Status decode(Format format, size_t columns, std::span<const uint8_t> bytes,
              std::span<float> values) {
  Status status = checkTable(format, columns, values.size(), bytes.size());
  if (status.isOk())
    getKernels().decode({format, values.size() / columns, columns},
                        bytes.data(), values.data());
  return status;
}

Status measureError(Format format, size_t columns,
                    std::span<const float> values, RoundTripError &error) {
  if (Status status = checkRows(format, columns, values.size()); !status.isOk())
    return status;
  error = {};
  if (values.empty())
    return {};
  std::vector<uint8_t> bytes(getRowBytes(format, columns));
  std::vector<float> decoded(columns);
  double errorSquares = 0;
  double valueSquares = 0;
  for (size_t start = 0; start < values.size(); start += columns) {
    getKernels().encode({format, 1, columns}, &values[start], bytes.data());
    getKernels().decode({format, 1, columns}, bytes.data(), decoded.data());
    for (size_t i = 0; i < columns; ++i) {
      double value = values[start + i];
      double distance = decoded[i] == value ? 0 : std::abs(decoded[i] - value);
      error.largest = std::max(error.largest, distance);
      errorSquares += distance * distance;
      valueSquares += std::isfinite(value) ? value * value : 0;
    }
  }
  if (std::isnan(errorSquares))
    error.largest = errorSquares;
  error.rootMeanSquare = std::sqrt(errorSquares / values.size());
  if (errorSquares != 0)
    error.relative = std::sqrt(errorSquares / valueSquares);
  return {};
}

size_t MessageCodec::getEncodedSize(size_t count) const {
  return hasRows(format)
             ? divideUp(count, columns) * getRowBytes(format, columns)
             : getRowBytes(format, count);
}

Status MessageCodec::encode(std::span<const float> values,
                            std::span<uint8_t> bytes) const {
  Status status = checkMessage(*this, values.size(), bytes.size());
  if (!status.isOk())
    return status;
  Job job = getWholeRows(*this, values.size());
  getKernels().encode(job, values.data(), bytes.data());
  if (size_t done = job.rows * job.columns; done < values.size()) {
    std::array<float, columns> row;
    row.fill(values.back());
    std::ranges::copy(values.subspan(done), row.begin());
    getKernels().encode({format, 1, columns}, row.data(),
                        &bytes[getEncodedSize(done)]);
  }
  return status;
}

Status MessageCodec::decode(std::span<const uint8_t> bytes,
                            std::span<float> values) const {
  Status status = checkMessage(*this, values.size(), bytes.size());
  if (!status.isOk())
    return status;
  Job job = getWholeRows(*this, values.size());
  getKernels().decode(job, bytes.data(), values.data());
  if (size_t done = job.rows * job.columns; done < values.size()) {
    std::array<float, columns> row;
    getKernels().decode({format, 1, columns}, &bytes[getEncodedSize(done)],
                        row.data());
    std::copy_n(row.begin(), values.size() - done, &values[done]);
  }
  return status;
}

} // namespace qopt::codec
