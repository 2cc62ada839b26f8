cmake_minimum_required(VERSION 3.25)
project(Lowering LANGUAGES C CXX)

find_package(Opsmith 0.1 REQUIRED COMPONENTS MLIR)
add_library(reciprocals MODULE Reciprocals.cpp)
target_link_libraries(reciprocals PRIVATE Opsmith::MLIR)
