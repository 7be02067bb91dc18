#include "Base/Distributed/Mpi.h"

#include "Base/Support/Error.h"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <dlfcn.h>
#include <thread>

using namespace std::chrono_literals;

namespace qopt {

/// Open MPI has kept this name and interface since version 3.
static constexpr const char *libraryName = "libmpi.so.40";

struct Mpi::Library {
  /// Converts to the type of the member that it initializes.
  struct Symbol {
    void *address;
    template <typename T>
    operator T *() const {
      return reinterpret_cast<T *>(address);
    }
  };

  Symbol find(const char *name) {
    void *address = dlsym(handle, name);
    if (!address)
      missing = name;
    return {address};
  }

  void *handle;
  const char *missing = nullptr;

  decltype(&MPI_Initialized) wasStarted = find("MPI_Initialized");
  decltype(&MPI_Finalized) wasEnded = find("MPI_Finalized");
  decltype(&MPI_Init_thread) init = find("MPI_Init_thread");
  decltype(&MPI_Finalize) finalize = find("MPI_Finalize");
  decltype(&MPI_Comm_dup) duplicate = find("MPI_Comm_dup");
  decltype(&MPI_Comm_free) release = find("MPI_Comm_free");
  decltype(&MPI_Comm_set_errhandler) onError = find("MPI_Comm_set_errhandler");
  decltype(&MPI_Error_string) describe = find("MPI_Error_string");
  decltype(&MPI_Iallgather) startAllGather = find("MPI_Iallgather");
  decltype(&MPI_Test) test = find("MPI_Test");
  decltype(&MPI_Bcast) broadcast = find("MPI_Bcast");
  decltype(&MPI_Allgatherv) allGather = find("MPI_Allgatherv");
  decltype(&MPI_Alltoallv) allToAll = find("MPI_Alltoallv");

  // What MPI_COMM_WORLD, MPI_BYTE and MPI_ERRORS_RETURN expand to.
  MPI_Comm world = find("ompi_mpi_comm_world");
  MPI_Datatype byte = find("ompi_mpi_byte");
  MPI_Errhandler returnErrors = find("ompi_mpi_errors_return");

  /// A copy of the world, which keeps qopt's messages and its way with errors
  /// apart from those of a program that uses MPI itself.
  MPI_Comm job = nullptr;
  bool isOurs = false;
};

llvm::Expected<std::unique_ptr<Mpi>> Mpi::start() {
  // Open MPI's plugins look for its symbols in the global scope.
  void *handle = dlopen(libraryName, RTLD_LAZY | RTLD_GLOBAL);
  if (!handle)
    return makeError("cannot load Open MPI: {0}", dlerror());
  auto library = std::make_unique<Library>(Library{handle});
  if (library->missing)
    return makeError("cannot load Open MPI: {0} has no {1}", libraryName,
                     library->missing);
  // Starting MPI a second time would abort the process.
  int wasStarted = 0, wasEnded = 0, provided = 0;
  library->wasStarted(&wasStarted);
  library->wasEnded(&wasEnded);
  if (wasEnded)
    return makeError("MPI has ended, and cannot start again; to use the ranks "
                     "more than once, call MPI_Init and MPI_Finalize yourself");
  library->isOurs = !wasStarted;
  if ((library->isOurs && library->init(nullptr, nullptr, MPI_THREAD_FUNNELED,
                                        &provided) != MPI_SUCCESS) ||
      library->duplicate(library->world, &library->job) != MPI_SUCCESS)
    return makeError("cannot start Open MPI");
  library->onError(library->job, library->returnErrors);
  return std::unique_ptr<Mpi>(new Mpi(std::move(library)));
}

Mpi::Mpi(std::unique_ptr<Library> library) : library(std::move(library)) {}

Mpi::~Mpi() {
  if (isBroken)
    return;
  library->release(&library->job);
  if (library->isOurs)
    library->finalize();
}

llvm::Error Mpi::check(int code) {
  if (code == MPI_SUCCESS)
    return llvm::Error::success();
  isBroken = true;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  library->describe(code, text, &length);
  return makeError("cannot reach the other ranks: {0}", text);
}

llvm::Expected<std::vector<uint64_t>> Mpi::meet(uint64_t word, int ranks,
                                                Patience patience) {
  if (isBroken)
    return makeError("cannot reach the other ranks");
  words.assign(ranks, word);
  MPI_Request request = nullptr;
  int code = library->startAllGather(MPI_IN_PLACE, 0, library->byte,
                                     words.data(), sizeof(word), library->byte,
                                     library->job, &request);
  auto start = std::chrono::steady_clock::now();
  for (int isDone = 0; code == MPI_SUCCESS;) {
    code = library->test(&request, &isDone, MPI_STATUS_IGNORE);
    if (isDone)
      break;
    auto waited = std::chrono::steady_clock::now() - start;
    if (patience && waited > *patience) {
      isBroken = true;
      return makeError("the other ranks do not answer");
    }
    // Naps in proportion to the wait add little to it.
    if (waited < 1ms)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(
          std::min<std::chrono::nanoseconds>(waited / 64, 5ms));
  }
  if (llvm::Error error = check(code))
    return error;
  return words;
}

llvm::Error Mpi::broadcast(std::span<std::byte> bytes, int sender) {
  // MPI counts in an int.
  constexpr size_t mostAtOnce = 1 << 30;
  for (size_t done = 0; done < bytes.size(); done += mostAtOnce)
    if (llvm::Error error = check(library->broadcast(
            &bytes[done], std::min(mostAtOnce, bytes.size() - done),
            library->byte, sender, library->job)))
      return error;
  return llvm::Error::success();
}

llvm::Error Mpi::allGather(void *buffer, const Parts &parts) {
  return check(library->allGather(MPI_IN_PLACE, 0, library->byte, buffer,
                                  parts.sizes.data(), parts.offsets.data(),
                                  library->byte, library->job));
}

llvm::Error Mpi::allToAll(const void *source, const Parts &sent, void *target,
                          const Parts &received) {
  return check(library->allToAll(source, sent.sizes.data(), sent.offsets.data(),
                                 library->byte, target, received.sizes.data(),
                                 received.offsets.data(), library->byte,
                                 library->job));
}

} // namespace qopt
