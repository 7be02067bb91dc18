# The installed tree, which may be moved, and its CMake package.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# MLIR may lie where the loader does not look, as it does on Debian.
set_target_properties(qopt QoptCompiler PROPERTIES INSTALL_RPATH ${LLVM_LIBRARY_DIR})
set_target_properties(QoptPlugin PROPERTIES INSTALL_RPATH "$ORIGIN;${LLVM_LIBRARY_DIR}")

# Two sets, so that a project can have the first without finding MLIR.
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/qopt)
install(TARGETS qopt QoptNumerics QoptCodec EXPORT qoptTargets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS QoptCompiler QoptPlugin EXPORT qoptCompilerTargets
  LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT qoptTargets NAMESPACE qopt:: DESTINATION ${package})
install(EXPORT qoptCompilerTargets NAMESPACE qopt:: DESTINATION ${package})

set(staged ${PROJECT_BINARY_DIR}/package)
configure_package_config_file(cmake/qoptConfig.cmake.in ${staged}/qoptConfig.cmake
  INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(${staged}/qoptConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${staged}/qoptConfig.cmake ${staged}/qoptConfigVersion.cmake
  DESTINATION ${package})

install(DIRECTORY include/qopt TYPE INCLUDE)
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/qopt TYPE INCLUDE
  FILES_MATCHING PATTERN *.h.inc)

set(template ${PROJECT_SOURCE_DIR}/tools/qopt/qopt.1.in)
set(script ${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake)
add_custom_command(OUTPUT ${staged}/qopt.1.gz
  COMMAND ${CMAKE_COMMAND} -DQOPT=$<TARGET_FILE:qopt> -DVERSION=${PROJECT_VERSION}
    -DTEMPLATE=${template} -DOUTPUT=${staged}/qopt.1 -P ${script}
  DEPENDS qopt ${template} ${script}
  VERBATIM)
add_custom_target(qopt-man ALL DEPENDS ${staged}/qopt.1.gz)
install(FILES ${staged}/qopt.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES tools/qopt/completion.bash RENAME qopt
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)
