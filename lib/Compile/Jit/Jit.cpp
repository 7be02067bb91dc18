#include "Compile/Jit/Jit.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace qopt {

Jit::Jit() = default;
Jit::~Jit() = default;

llvm::Expected<std::vector<runtime::Kernel>>
Jit::load(std::vector<codegen::ObjectFile> objects,
          llvm::ArrayRef<std::string> symbols) {
  if (llvm::Error error =
          llvm::orc::LLJITBuilder()
              .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
              .create()
              .moveInto(jit))
    return error;
  for (codegen::ObjectFile &object : objects)
    if (llvm::Error error = jit->addObjectFile(std::move(object)))
      return error;
  std::vector<runtime::Kernel> kernels;
  for (const std::string &symbol : symbols) {
    auto address = jit->lookup(symbol);
    if (!address)
      return address.takeError();
    kernels.push_back(address->toPtr<runtime::Kernel>());
  }
  return kernels;
}

} // namespace qopt
