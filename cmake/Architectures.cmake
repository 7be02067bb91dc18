# QOPT_ARCHITECTURES lists those that `qopt compile` can write a library for:
# this machine's, and others whose headers Clang finds. QOPT_FLAGS_<name> and
# QOPT_LINKER_<name> have the flags to compile and to link for each.

set(QOPT_ARCHITECTURES ${CMAKE_SYSTEM_PROCESSOR})
foreach(architecture x86_64 aarch64)
  if(architecture STREQUAL CMAKE_SYSTEM_PROCESSOR OR
     NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    continue()
  endif()
  set(QOPT_FLAGS_${architecture} --target=${architecture}-linux-gnu)
  set(QOPT_LINKER_${architecture} --ld-path=${LLVM_TOOLS_BINARY_DIR}/ld.lld)
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} ${QOPT_FLAGS_${architecture}}
      -E -include cfenv -x c++ /dev/null
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
  if(status EQUAL 0)
    list(APPEND QOPT_ARCHITECTURES ${architecture})
  else()
    message(STATUS "No headers for ${architecture}: qopt will not compile for it")
  endif()
endforeach()

# These would be calls into libgcc.
list(APPEND QOPT_FLAGS_aarch64 -mno-outline-atomics)
