#include "Runtime/Stack.h"

#include <ucontext.h>

namespace qopt::runtime {

void callOnStack(const Pages &stack, void (*function)(void *), void *argument) {
  ucontext_t caller, callee;
  getcontext(&callee);
  callee.uc_stack.ss_sp = stack.data();
  callee.uc_stack.ss_size = stack.size();
  callee.uc_link = &caller;
  // glibc passes a whole pointer on 64-bit machines.
  makecontext(&callee, reinterpret_cast<void (*)()>(function), 1, argument);
  swapcontext(&caller, &callee);
}

} // namespace qopt::runtime
