#include "Base/Target/Target.h"

#include "Base/Support/Error.h"
#include "Runtime/Features.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Host.h"

using llvm::Triple;

namespace qopt {

static constexpr Target targets[] = {
    {.name = "generic",
     .architecture = Triple::UnknownArch,
     .features = "",
     .lanes = 4,
     .registers = 16,
     .dot = DotKind::Widening,
     .dotIntrinsic = "",
     .pairIntrinsic = ""},
    {.name = "x86-avx2",
     .architecture = Triple::x86_64,
     .features = "avx2,fma",
     .lanes = 8,
     .registers = 16,
     .dot = DotKind::SaturatingPairs,
     .dotIntrinsic = "llvm.x86.avx2.pmadd.ub.sw",
     .pairIntrinsic = "llvm.x86.avx2.pmadd.wd",
     .hasPacks = true},
    {.name = "x86-avx-vnni",
     .architecture = Triple::x86_64,
     .features = "avx2,fma,avxvnni",
     .lanes = 8,
     .registers = 16,
     .dot = DotKind::Native,
     .dotIntrinsic = "llvm.x86.avx512.vpdpbusd.256",
     .pairIntrinsic = "llvm.x86.avx2.pmadd.wd",
     .pairDotIntrinsic = "llvm.x86.avx512.vpdpwssd.256",
     .hasPacks = true},
    {.name = "x86-avx512-vnni",
     .architecture = Triple::x86_64,
     .features = "avx2,fma,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni",
     .lanes = 16,
     .registers = 32,
     .dot = DotKind::Native,
     .dotIntrinsic = "llvm.x86.avx512.vpdpbusd.512",
     .pairIntrinsic = "llvm.x86.avx512.pmaddw.d.512",
     .pairDotIntrinsic = "llvm.x86.avx512.vpdpwssd.512",
     .hasPacks = true,
     .pinsSums = true},
    {.name = "arm-dotprod",
     .architecture = Triple::aarch64,
     .features = "dotprod",
     .lanes = 4,
     .registers = 32,
     .dot = DotKind::Native,
     .dotIntrinsic = "llvm.aarch64.neon.sdot",
     .pairIntrinsic = "",
     .hasSignedInputs = true},
    {.name = "arm-i8mm",
     .architecture = Triple::aarch64,
     .features = "dotprod,i8mm",
     .lanes = 4,
     .registers = 32,
     .dot = DotKind::Native,
     .dotIntrinsic = "llvm.aarch64.neon.usdot",
     .pairIntrinsic = "",
     .matrixIntrinsic = "llvm.aarch64.neon.usmmla"},
};

llvm::ArrayRef<Target> getTargets() { return targets; }

llvm::Error checkRunsHere(const Target &target) {
  if (target.architecture == Triple::UnknownArch)
    return llvm::Error::success();
  Triple host(llvm::sys::getProcessTriple());
  if (target.architecture != host.getArch())
    return makeError("this CPU cannot run the target '{0}': it is {1}, not {2}",
                     target.name, host.getArchName(),
                     Triple::getArchTypeName(target.architecture));
  llvm::SmallVector<llvm::StringRef> missing;
  for (llvm::StringRef feature : llvm::split(target.features, ','))
    if (!runtime::hasFeatures(feature))
      missing.push_back(feature);
  if (missing.empty())
    return llvm::Error::success();
  return makeError("this CPU cannot run the target '{0}': it lacks {1}",
                   target.name, llvm::join(missing, ", "));
}

llvm::Expected<const Target &> findTarget(llvm::StringRef name) {
  for (const Target &target : llvm::reverse(targets))
    if (name == "host" ? !llvm::errorToBool(checkRunsHere(target))
                       : name == target.name)
      return target;
  auto getName = [](const Target &target) { return target.name; };
  return makeError("this qopt has no target '{0}'; it has host, {1}", name,
                   llvm::join(llvm::map_range(targets, getName), ", "));
}

} // namespace qopt
