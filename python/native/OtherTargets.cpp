// lld and MLIR initialize each back end that LLVM was built with. These stand
// in for all but x86 and AArch64, so that the linker leaves those out.

#include "llvm/Plugins/PassPlugin.h"

// lld refers to Polly for link-time optimization, which qopt never asks for.
llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Polly", "", [](llvm::PassBuilder &) {}};
}

#define QOPT_LEAVE_OUT(Name)                                                   \
  extern "C" void LLVMInitialize##Name##TargetInfo() {}                        \
  extern "C" void LLVMInitialize##Name##Target() {}                            \
  extern "C" void LLVMInitialize##Name##TargetMC() {}                          \
  extern "C" void LLVMInitialize##Name##AsmParser() {}                         \
  extern "C" void LLVMInitialize##Name##AsmPrinter() {}

QOPT_LEAVE_OUT(AMDGPU)
QOPT_LEAVE_OUT(ARM)
QOPT_LEAVE_OUT(AVR)
QOPT_LEAVE_OUT(BPF)
QOPT_LEAVE_OUT(Hexagon)
QOPT_LEAVE_OUT(Lanai)
QOPT_LEAVE_OUT(LoongArch)
QOPT_LEAVE_OUT(M68k)
QOPT_LEAVE_OUT(MSP430)
QOPT_LEAVE_OUT(Mips)
QOPT_LEAVE_OUT(NVPTX)
QOPT_LEAVE_OUT(PowerPC)
QOPT_LEAVE_OUT(RISCV)
QOPT_LEAVE_OUT(SPIRV)
QOPT_LEAVE_OUT(Sparc)
QOPT_LEAVE_OUT(SystemZ)
QOPT_LEAVE_OUT(VE)
QOPT_LEAVE_OUT(WebAssembly)
QOPT_LEAVE_OUT(XCore)
QOPT_LEAVE_OUT(Xtensa)
