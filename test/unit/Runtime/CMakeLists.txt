qopt_add_unit_test(Runtime
  SOURCES CpusTest.cpp ThreadPoolTest.cpp
  LINKS QoptRuntime)
