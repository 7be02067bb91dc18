// Lets a plain loop use wider vectors than the build's baseline has.

#ifndef QOPT_BASE_NUMERICS_WIDEVECTORS_H
#define QOPT_BASE_NUMERICS_WIDEVECTORS_H

namespace qopt {

#if defined(__x86_64__)
template <auto function, typename... Arguments>
[[gnu::target("avx2")]] auto callWithAvx2(Arguments &&...arguments) {
  return function(arguments...);
}
#endif

/// Calls `function`, which must be `always_inline`, as compiled for AVX2 if the
/// CPU has that. The result is the same, since FMA stays off.
template <auto function, typename... Arguments>
auto callWithWideVectors(Arguments &&...arguments) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2"))
    return callWithAvx2<function>(arguments...);
#endif
  return function(arguments...);
}

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_WIDEVECTORS_H
