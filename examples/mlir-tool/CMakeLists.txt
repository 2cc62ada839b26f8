cmake_minimum_required(VERSION 3.25)
project(MyTool LANGUAGES C CXX)

find_package(Opsmith 0.1 REQUIRED COMPONENTS MLIR)
add_executable(my-opt my-opt.cpp)
target_link_libraries(my-opt PRIVATE Opsmith::MLIR)
