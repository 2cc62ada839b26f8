find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# A wheel for Python 3.12 or later has the stable ABI, so that it serves every later version.
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  native/Call.cpp native/Exit.cpp native/Frameworks.cpp native/Inspection.cpp native/Module.cpp native/Numbers.cpp
  native/Op.cpp native/Scratch.cpp native/Subscript.cpp native/Tensor.cpp)
target_include_directories(_native PRIVATE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/compiler/include)
target_compile_definitions(_native PRIVATE OPSMITH_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE opsmith_abi ${CMAKE_DL_LIBS})

add_custom_target(opsmith_python DEPENDS _native)
if(NOT OPSMITH_RUNTIME_ONLY)
  add_dependencies(opsmith_python
    opsmith opsmith-opt opsmith-lsp-server opsmith_simulator opsmith_std_library)
endif()
if(SKBUILD AND NOT OPSMITH_RUNTIME_ONLY)
  add_dependencies(opsmith_python opsmith_wheel_jit)
endif()
if(SKBUILD)
  return()
endif()

# The package in the build tree, as links, for PYTHONPATH=build/python. As in a wheel, its folder is
# also a prefix, with bin/ and lib/.
set(package ${PROJECT_BINARY_DIR}/python/opsmith)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS opsmith/*.py opsmith/*.pyi opsmith/_python)
foreach(file ${files} ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
