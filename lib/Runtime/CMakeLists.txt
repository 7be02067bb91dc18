qopt_add_library(Runtime
  SOURCES Cpus.cpp Futex.cpp ThreadPool.cpp
  LINKS Threads::Threads)
# Generated libraries link this code and may need nothing but libc.
target_compile_options(QoptRuntime PRIVATE -fno-exceptions -fno-rtti)
