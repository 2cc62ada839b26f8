cmake_minimum_required(VERSION 3.25)

# Under pip, CXX names the compiler that built Python.
if(NOT DEFINED CMAKE_CXX_COMPILER AND (SKBUILD OR NOT DEFINED ENV{CXX}))
  find_program(OPSMITH_CLANG clang++-22)
  if(OPSMITH_CLANG)
    set(CMAKE_CXX_COMPILER ${OPSMITH_CLANG})
  endif()
endif()

project(Opsmith VERSION 0.1.0 LANGUAGES C CXX)

# MLIR tells its traits apart by their names as the compiler prints them. Its packages are built with
# Clang, so a JIT library from another compiler would not recognize them.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "Opsmith's C++ needs Clang, such as Debian's clang-22, and the compiler is "
                      "${CMAKE_CXX_COMPILER_ID}. Install it, or set CMAKE_CXX_COMPILER.")
endif()

option(OPSMITH_BUILD_PYTHON "Build the Python package" OFF)
option(OPSMITH_BUILD_TESTS "Build the tests, the examples and the C benchmark" OFF)
set(OPSMITH_TARGETS cpu,cuda CACHE STRING "The --target of the standard op library")
set(OPSMITH_LAPACK "" CACHE STRING "Its --lapack, if that is not to be OpenBLAS")

include(cmake/Toolchain.cmake)

set(OPSMITH_STANDARD_OPS basic decompositions indexing linear_systems lists products reductions
  windows)
list(TRANSFORM OPSMITH_STANDARD_OPS REPLACE ".+" "${PROJECT_SOURCE_DIR}/ops/\\0.mlir")

add_subdirectory(runtime)
add_subdirectory(dialects)
add_subdirectory(codegen)
add_subdirectory(compiler)
add_subdirectory(tools)
add_subdirectory(ops)

if(OPSMITH_BUILD_TESTS)
  add_subdirectory(examples)
  add_subdirectory(test)
endif()
