#include "Exits.h"

#include "Commands.h"

#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/WithColor.h"

#include <csignal>
#include <string_view>
#include <unistd.h>

namespace qopt::driver {

/// Safe in a signal handler, and with no memory left.
static void say(std::string_view message) {
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
}

/// LLVM's handler comes first, removes unfinished files, and passes it on.
static void onInterrupt(int number) {
  say(isatty(STDERR_FILENO) ? "\r\033[K" : "");
  say("error: interrupted\n");
  // Dying of the signal is what makes a calling shell stop too.
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void explainSuddenExits() {
  if (std::signal(SIGINT, onInterrupt) == SIG_IGN)
    std::signal(SIGINT, SIG_IGN);
  // A write past the limit on file size then fails, and is reported. Ignoring
  // the signal would not last, since LLVM installs a handler for it.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  // LLVM gives up in this way when there is no room for a thread's stack.
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    llvm::sys::RunInterruptHandlers();
    bool lacksStack = std::string_view(reason).starts_with("pthread_create");
    say("error: ");
    say(lacksStack ? "out of memory, or of threads" : reason);
    say("\n");
    if (lacksStack)
      _exit(Failure);
  });
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    llvm::sys::RunInterruptHandlers();
    say("error: out of memory\n");
    _exit(Failure);
  });
  // An exception could not leave a worker thread, or pass through MLIR.
  llvm::install_out_of_memory_new_handler();
}

bool flushResults() {
  llvm::outs().flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  if (error)
    llvm::WithColor::error()
        << "cannot write to standard output: " << error.message() << '\n';
  return !error;
}

} // namespace qopt::driver
