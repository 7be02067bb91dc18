add_library(QoptPlugin MODULE Plugin.cpp)
qopt_set_options(QoptPlugin)
target_compile_definitions(QoptPlugin PRIVATE QOPT_VERSION="${PROJECT_VERSION}")
target_link_libraries(QoptPlugin PRIVATE QoptCompiler)
set_target_properties(QoptPlugin PROPERTIES
  PREFIX ""
  EXPORT_NAME Plugin
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_library(qopt::Plugin ALIAS QoptPlugin)
