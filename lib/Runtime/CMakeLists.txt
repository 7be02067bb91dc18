qopt_add_library(Runtime
  SOURCES
    Api.cpp
    Body.cpp
    Cpus.cpp
    Executor.cpp
    Features.cpp
    Frame.cpp
    Futex.cpp
    Guards.cpp
    Layout.cpp
    Memory.cpp
    Ports.cpp
    SharedTrips.cpp
    Stack.cpp
    State.cpp
    ThreadPool.cpp
  LINKS Threads::Threads)
# Generated libraries link this code and may need nothing but libc.
target_compile_options(QoptRuntime PRIVATE -fno-exceptions -fno-rtti)
