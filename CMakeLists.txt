cmake_minimum_required(VERSION 3.25)

# Clang builds MLIR code in about half the time that GCC takes. Either works.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(OPSMITH_CLANG clang++-22)
  if(OPSMITH_CLANG)
    set(CMAKE_CXX_COMPILER ${OPSMITH_CLANG})
  endif()
endif()

project(Opsmith VERSION 0.1.0 LANGUAGES C CXX)

option(OPSMITH_BUILD_PYTHON "Build the Python package" OFF)
option(OPSMITH_BUILD_TESTS "Build the tests, the examples and the C benchmark" OFF)
set(OPSMITH_TARGETS cpu,cuda CACHE STRING "The --target of the standard op library")

include(cmake/Toolchain.cmake)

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
