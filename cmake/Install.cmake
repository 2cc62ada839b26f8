# What an installed prefix holds. A wheel's package folder is a prefix too.
#
# Libraries are in plain lib/, since the programs find them from their own place.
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
  if(SKBUILD)
    install(TARGETS opsmith_wheel_jit EXPORT Opsmith LIBRARY DESTINATION lib NAMELINK_SKIP)
  else()
    install(TARGETS opsmith_jit EXPORT Opsmith LIBRARY DESTINATION lib)
    install(FILES compiler/include/opsmith/mlir.hpp DESTINATION include/opsmith)
  endif()
  install(TARGETS opsmith opsmith-opt EXPORT Opsmith)
  install(TARGETS opsmith-lsp-server)
  install(TARGETS opsmith_simulator LIBRARY DESTINATION lib/opsmith/simulator NAMELINK_SKIP)
  install(DIRECTORY compiler/include/ TYPE INCLUDE PATTERN mlir.hpp EXCLUDE)
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libstd.so DESTINATION lib/opsmith)
  install(DIRECTORY ops/gallery DESTINATION lib/opsmith)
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
