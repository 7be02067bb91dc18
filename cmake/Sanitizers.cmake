# QOPT_SANITIZE instruments every target. The runtime that qopt links into the
# libraries it writes is no target, and stays as it is.

set(QOPT_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")

if(QOPT_SANITIZE)
  # The first finding ends the program, so that it fails a test.
  add_compile_options(-fsanitize=${QOPT_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${QOPT_SANITIZE})
endif()
