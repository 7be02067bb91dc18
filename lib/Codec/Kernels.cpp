#include "Codec/Kernels.h"

// Each target costs build time, and few CPUs stop at SSSE3 or SSE4.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#else
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_COMPILE_ONLY_STATIC
#endif
// The portable target is to have vectors with any compiler.
#define HWY_BROKEN_EMU128 0

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Codec/Kernels.cpp"
#include <hwy/foreach_target.h>

#include "Codec/Rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qopt::codec::HWY_NAMESPACE {
namespace {

struct Encoder {
  template <typename Type>
  void cast() const {
    castDown<Type>(values, job.rows * job.columns, job.lossScale, bytes);
  }

  template <typename Row>
  void convertRows() const {
    size_t stride = getRowBytes(job.format, job.columns);
    for (size_t row = 0; row < job.rows; ++row)
      Row::encode(values + row * job.columns, job.columns,
                  bytes + row * stride);
  }

  void copy() const {
    std::memcpy(bytes, values, job.rows * job.columns * sizeof(float));
  }

  Job job;
  const float *values;
  uint8_t *bytes;
};

struct Decoder {
  template <typename Type>
  void cast() const {
    castUp<Type>(bytes, job.rows * job.columns, job.lossScale, values);
  }

  template <typename Row>
  void convertRows() const {
    size_t stride = getRowBytes(job.format, job.columns);
    for (size_t row = 0; row < job.rows; ++row)
      Row::decode(bytes + row * stride, job.columns,
                  values + row * job.columns);
  }

  void copy() const {
    std::memcpy(values, bytes, job.rows * job.columns * sizeof(float));
  }

  Job job;
  const uint8_t *bytes;
  float *values;
};

template <typename Converter, typename From, typename To>
void convert(Job job, const From *from, To *to) {
  if (job.rows == 0 || job.columns == 0)
    return;
  Converter converter{job, from, to};
  switch (job.format) {
  case Format::Fp32:
    return converter.copy();
  case Format::Fp16:
    return converter.template cast<Fp16>();
  case Format::Bf16:
    return converter.template cast<Bf16>();
  case Format::Hfp8:
    return converter.template cast<Hfp8>();
  case Format::Int8:
    return converter.template convertRows<Int8Row>();
  case Format::Int4:
    return converter.template convertRows<PackedRow<4>>();
  case Format::Int2:
    return converter.template convertRows<PackedRow<2>>();
  case Format::Fp8:
    return converter.template convertRows<Fp8Row<Hfp8>>();
  case Format::Fp8Backward:
    return converter.template convertRows<Fp8Row<Hfp8Backward>>();
  case Format::Mx4:
    return converter.template convertRows<Mx4Row>();
  }
}

constexpr auto encodeAll = convert<Encoder, float, uint8_t>;
constexpr auto decodeAll = convert<Decoder, uint8_t, float>;

} // namespace
} // namespace qopt::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace qopt::codec {

std::vector<Kernels> getAllKernels() {
  std::vector<Kernels> all;
#if HWY_ARCH_X86
  [[maybe_unused]] bool hasAvx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("f16c") && __builtin_cpu_supports("bmi2");
#endif
#if HWY_TARGETS & ~HWY_STATIC_TARGET & HWY_AVX3
  all.push_back({hwy::TargetName(HWY_AVX3),
                 hasAvx2 && __builtin_cpu_supports("avx512bw") &&
                     __builtin_cpu_supports("avx512dq") &&
                     __builtin_cpu_supports("avx512vl"),
                 N_AVX3::encodeAll, N_AVX3::decodeAll});
#endif
#if HWY_TARGETS & ~HWY_STATIC_TARGET & HWY_AVX2
  all.push_back({hwy::TargetName(HWY_AVX2), hasAvx2, N_AVX2::encodeAll,
                 N_AVX2::decodeAll});
#endif
  all.push_back({hwy::TargetName(HWY_STATIC_TARGET), true,
                 HWY_STATIC_DISPATCH(encodeAll),
                 HWY_STATIC_DISPATCH(decodeAll)});
  return all;
}

} // namespace qopt::codec
#endif
