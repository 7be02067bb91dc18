#include "Base/Codec/Kernels.h"

// Each target costs build time, and few CPUs stop at SSSE3 or SSE4.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#else
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#define HWY_COMPILE_ONLY_STATIC
#endif
// Its assertions, which sanitizers turn on, would need its library.
#define HWY_IS_DEBUG_BUILD 0
// The portable target is to have vectors with any compiler.
#define HWY_BROKEN_EMU128 0

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "Base/Codec/Kernels.cpp"
#include <hwy/foreach_target.h>

#include "Base/Codec/FloatRows-inl.h"
#include "Base/Codec/IntegerRows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qopt::codec::HWY_NAMESPACE {
namespace {

struct Fp32 {};

/// Calls `function` with the type that implements `format`.
template <typename Function>
void withType(Format format, Function function) {
  switch (format) {
  case Format::Fp32:
    return function(Fp32());
  case Format::Fp16:
    return function(Fp16());
  case Format::Bf16:
    return function(Bf16());
  case Format::Hfp8:
    return function(Hfp8());
  case Format::Int8:
    return function(IntegerRows<8>());
  case Format::Int4:
    return function(IntegerRows<4>());
  case Format::Int2:
    return function(IntegerRows<2>());
  case Format::Fp8:
    return function(Fp8Row<Hfp8>());
  case Format::Fp8Backward:
    return function(Fp8Row<Hfp8Backward>());
  case Format::Mx4:
    return function(Mx4Row());
  }
}

template <typename Type>
concept IsCast = requires { Type::bits; };

template <typename Type>
HWY_NOINLINE void encodeAs(Job job, const float *values, uint8_t *bytes) {
  size_t columns = job.columns;
  size_t rowBytes = getRowBytes(job.format, columns);
  if constexpr (std::is_same_v<Type, Fp32>)
    std::copy_n(reinterpret_cast<const uint8_t *>(values), job.rows * rowBytes,
                bytes);
  else if constexpr (IsCast<Type>)
    castDown<Type>(values, job.rows * columns, job.lossScale, bytes);
  else if constexpr (requires { Type::topCode; })
    Type::encode(values, job.rows, columns, bytes);
  else
    for (size_t row = 0; row < job.rows; ++row)
      Type::encode(values + row * columns, columns, bytes + row * rowBytes);
}

template <typename Type>
HWY_NOINLINE void decodeAs(Job job, const uint8_t *bytes, float *values) {
  size_t rowBytes = getRowBytes(job.format, job.columns);
  if constexpr (std::is_same_v<Type, Fp32>)
    std::copy_n(bytes, job.rows * rowBytes,
                reinterpret_cast<uint8_t *>(values));
  else if constexpr (IsCast<Type>)
    castUp<Type>(bytes, job.rows * job.columns, job.lossScale, values);
  else
    for (size_t row = 0; row < job.rows; ++row)
      Type::decode(bytes + row * rowBytes, job.columns,
                   values + row * job.columns);
}

void encodeAll(Job job, const float *values, uint8_t *bytes) {
  withType(job.format,
           [&]<typename Type>(Type) { encodeAs<Type>(job, values, bytes); });
}

void decodeAll(Job job, const uint8_t *bytes, float *values) {
  withType(job.format,
           [&]<typename Type>(Type) { decodeAs<Type>(job, bytes, values); });
}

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
