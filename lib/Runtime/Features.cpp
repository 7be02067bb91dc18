#include "Runtime/Features.h"

#include <algorithm>
#include <cstdint>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace qopt::runtime {
namespace {

#if defined(__x86_64__)

enum Register { Eax, Ebx, Ecx, Edx };
/// The registers that the kernel must save, as bits of XCR0.
constexpr uint32_t ymm = 0x06;
constexpr uint32_t zmm = 0xE6;

struct Feature {
  std::string_view name;
  unsigned leaf;
  unsigned subleaf;
  Register word;
  uint32_t bit;
  uint32_t state;

  bool isReported() const {
    unsigned words[4];
    return __get_cpuid_count(leaf, subleaf, &words[Eax], &words[Ebx],
                             &words[Ecx], &words[Edx]) &&
           (words[word] & bit);
  }

  bool isPresent() const {
    if (!isReported() || !Feature{"", 1, 0, Ecx, bit_OSXSAVE}.isReported())
      return false;
    uint32_t saved = 0, high = 0;
    asm volatile("xgetbv" : "=a"(saved), "=d"(high) : "c"(0));
    return (saved & state) == state;
  }
};

constexpr Feature knownFeatures[] = {
    {"fma", 1, 0, Ecx, bit_FMA, ymm},
    {"avx2", 7, 0, Ebx, bit_AVX2, ymm},
    {"avxvnni", 7, 1, Eax, bit_AVXVNNI, ymm},
    {"avx512f", 7, 0, Ebx, bit_AVX512F, zmm},
    {"avx512bw", 7, 0, Ebx, bit_AVX512BW, zmm},
    {"avx512dq", 7, 0, Ebx, bit_AVX512DQ, zmm},
    {"avx512vl", 7, 0, Ebx, bit_AVX512VL, zmm},
    {"avx512vnni", 7, 0, Ecx, bit_AVX512VNNI, zmm},
};

#elif defined(__aarch64__)

struct Feature {
  std::string_view name;
  unsigned long word;
  unsigned long bit;

  bool isPresent() const { return getauxval(word) & bit; }
};

constexpr Feature knownFeatures[] = {
    {"dotprod", AT_HWCAP, HWCAP_ASIMDDP},
    {"i8mm", AT_HWCAP2, HWCAP2_I8MM},
};

#else

struct Feature {
  std::string_view name;

  bool isPresent() const { return false; }
};

constexpr Feature knownFeatures[] = {{}};

#endif

} // namespace

bool hasFeatures(std::string_view features) {
  while (!features.empty()) {
    std::string_view name = features;
    name.remove_suffix(name.size() - std::min(name.find(','), name.size()));
    if (std::ranges::none_of(knownFeatures, [&](const Feature &feature) {
          return feature.name == name && feature.isPresent();
        }))
      return false;
    features.remove_prefix(std::min(name.size() + 1, features.size()));
  }
  return true;
}

} // namespace qopt::runtime
