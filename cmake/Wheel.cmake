# What a wheel holds beyond the prefix that Install.cmake describes, so that it needs no Debian
# package where it is installed. scikit-build-core adds the Python files.
install(TARGETS _native DESTINATION .)
install(FILES ${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h DESTINATION include/dlpack)

set(licences ${SKBUILD_METADATA_DIR}/licenses)
install(FILES cmake/wheel-contents.md DESTINATION ${licences} RENAME README.md)

# Installs the copyright file of a Debian package. A build on another system has no such files.
function(opsmith_install_licence name package)
  file(REAL_PATH /usr/share/doc/${package}/copyright path)
  install(FILES ${path} DESTINATION ${licences} RENAME ${name}.txt OPTIONAL)
endfunction()

opsmith_install_licence(dlpack libdlpack-dev)
install(DIRECTORY /usr/share/common-licenses DESTINATION ${licences} OPTIONAL
  FILES_MATCHING REGEX "/(Apache-2.0|GPL-3|LGPL-2.1)$")

file(GLOB path ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${path} DESTINATION ${licences} RENAME nanobind.txt)
# nanobind's hash table has its licence only as the comment that opens its header.
file(READ ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" " */" end)
string(SUBSTRING "${header}" 0 ${end} comment)
file(WRITE ${PROJECT_BINARY_DIR}/robin-map.txt "${comment}")
install(FILES ${PROJECT_BINARY_DIR}/robin-map.txt DESTINATION ${licences})

if(OPSMITH_RUNTIME_ONLY)
  return()
endif()

opsmith_install_licence(llvm libllvm22)
opsmith_install_licence(gcc libgomp1)
opsmith_install_licence(glibc libc6-dev)
opsmith_install_licence(zstd libzstd-dev)
opsmith_install_licence(lzma liblzma-dev)

# For a machine that has none. It keeps its soname, so that a process has one pool of threads.
file(REAL_PATH ${OPSMITH_GOMP_FILE} path)
install(FILES ${path} DESTINATION lib/opsmith/openmp RENAME libgomp.so.1)

# A wheel cannot hold a symbolic link, so -lopsmith_jit finds a linker script.
file(WRITE ${PROJECT_BINARY_DIR}/jit.ld "INPUT(libopsmith_jit.so.1)\n")
install(FILES ${PROJECT_BINARY_DIR}/jit.ld DESTINATION lib RENAME libopsmith_jit.so)
