# What `cmake --install` and the .deb hold. A wheel's files are in tools/python.
#
# Libraries are in plain lib/, since the tools find the simulator from their own place.
include(CMakePackageConfigHelpers)

function(opsmith_pkg_config name description libraries)
  configure_file(cmake/opsmith.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

set_target_properties(opsmith_abi PROPERTIES EXPORT_NAME Runtime)
install(TARGETS opsmith_abi EXPORT Opsmith INCLUDES DESTINATION include)
install(DIRECTORY runtime/include/ TYPE INCLUDE)
opsmith_pkg_config(opsmith "The ABI of Opsmith's op libraries" "-l:libgomp.so.1 -lm")

if(NOT OPSMITH_RUNTIME_ONLY)
  set_target_properties(opsmith_jit PROPERTIES EXPORT_NAME Jit)
  install(TARGETS opsmith opsmith-opt opsmith_jit EXPORT Opsmith LIBRARY DESTINATION lib)
  install(TARGETS opsmith-lsp-server)
  install(TARGETS opsmith_simulator LIBRARY DESTINATION lib/opsmith/simulator NAMELINK_SKIP)
  install(DIRECTORY compiler/include/ TYPE INCLUDE)
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libstd.so DESTINATION lib/opsmith)
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/std.h DESTINATION include/opsmith)
  install(FILES cmake/OpsmithAddLibrary.cmake DESTINATION lib/cmake/Opsmith)
  install(FILES README.md CHANGELOG.md DESTINATION share/doc/opsmith)
  install(DIRECTORY docs examples ops DESTINATION share/doc/opsmith
    PATTERN __pycache__ EXCLUDE)
  opsmith_pkg_config(opsmith-jit "Opsmith's JIT"
    "-L\${prefix}/lib -Wl,-rpath,\${prefix}/lib -lopsmith_jit")
  opsmith_pkg_config(opsmith-std "Opsmith's standard ops"
    "-L\${prefix}/lib/opsmith -Wl,-rpath,\${prefix}/lib/opsmith -lstd")
endif()

install(EXPORT Opsmith NAMESPACE Opsmith:: FILE OpsmithTargets.cmake DESTINATION lib/cmake/Opsmith)
configure_package_config_file(cmake/OpsmithConfig.cmake.in OpsmithConfig.cmake
  INSTALL_DESTINATION lib/cmake/Opsmith)
write_basic_package_version_file(OpsmithConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/OpsmithConfig.cmake ${PROJECT_BINARY_DIR}/OpsmithConfigVersion.cmake
  DESTINATION lib/cmake/Opsmith)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME opsmith)
set(CPACK_PACKAGE_CONTACT "The Opsmith project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A compiler of tensor ops")
set(CPACK_PACKAGE_DESCRIPTION "The opsmith command, its JIT, the standard ops and their headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libdlpack-dev, gcc | c-compiler")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libopenblas0-openmp)
include(CPack)
