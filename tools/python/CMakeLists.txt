find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NOMINSIZE NB_SUPPRESS_WARNINGS
  native/Call.cpp native/Exit.cpp native/Frameworks.cpp native/Module.cpp native/Numbers.cpp
  native/Op.cpp native/Subscript.cpp native/Tensor.cpp)
target_include_directories(_native PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/compiler/include)
target_compile_definitions(_native PRIVATE OPSMITH_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE opsmith_abi ${CMAKE_DL_LIBS})

add_custom_target(opsmith_python DEPENDS _native)
set(tools opsmith opsmith-opt opsmith-lsp-server)
if(NOT OPSMITH_RUNTIME_ONLY)
  add_dependencies(opsmith_python ${tools} opsmith_jit opsmith_simulator opsmith_std_library)
endif()

# A wheel's binaries. scikit-build-core adds the Python files.
if(SKBUILD)
  install(TARGETS _native DESTINATION opsmith)
  if(NOT OPSMITH_RUNTIME_ONLY)
    install(TARGETS opsmith_jit LIBRARY DESTINATION opsmith NAMELINK_SKIP)
    install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libstd.so DESTINATION opsmith)
    install(TARGETS ${tools} DESTINATION opsmith/bin)
    install(TARGETS opsmith_simulator LIBRARY DESTINATION opsmith/lib/opsmith/simulator
      NAMELINK_SKIP)
  endif()
  return()
endif()

# The same package in the build tree, as links, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/opsmith)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS opsmith/*.py opsmith/*.pyi)
foreach(file ${files} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libstd.so
                      ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libopsmith_jit.so.1)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
