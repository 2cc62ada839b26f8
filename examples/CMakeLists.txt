cmake_minimum_required(VERSION 3.25)
project(OpsmithExamples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Opsmith 0.1 REQUIRED)
endif()

opsmith_add_library(windows SOURCES ../ops/windows.mlir DTYPES f32)
add_executable(example-windows windows.c)
target_link_libraries(example-windows PRIVATE windows)

add_executable(example-jit jit.cpp)
target_link_libraries(example-jit PRIVATE Opsmith::Jit)

add_executable(example-jit-c jit.c)
target_link_libraries(example-jit-c PRIVATE Opsmith::Jit)

add_executable(example-standard standard.c)
target_link_libraries(example-standard PRIVATE Opsmith::Std)

add_executable(example-tensors tensors.cpp)
target_link_libraries(example-tensors PRIVATE Opsmith::Std)

set_target_properties(example-windows example-jit-c example-standard PROPERTIES C_STANDARD 99)
set_target_properties(example-jit example-tensors PROPERTIES CXX_STANDARD 17)
