# The Debian package, which `cpack` builds from the installed tree.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The qopt project" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION
  "qopt calibrates a float neural network, fuses it into integer ops and generates
vector kernels that give the same bytes on every CPU. This package has the
command, the libraries with their headers, and a plugin for mlir-opt.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps finds this one through a link in llvm-22-dev, and leaves it out.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libllvm22, libgraphicsmagick-q16-3")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# The command needs none of these: they are for embedding, and for mpirun.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libmlir-22-dev, llvm-22-dev, mlir-22-tools, openmpi-bin")

install(FILES LICENSE RENAME copyright TYPE DOC)
include(CPack)
