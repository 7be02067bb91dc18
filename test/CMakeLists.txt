find_package(GTest REQUIRED)
add_custom_target(qopt_unit_tests)
add_subdirectory(unit EXCLUDE_FROM_ALL)
