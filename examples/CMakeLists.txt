set(source ${PROJECT_SOURCE_DIR}/ops/windows.mlir)
set(library ${CMAKE_CURRENT_BINARY_DIR}/libwindows.so)
add_custom_command(OUTPUT ${library} windows.h
  COMMAND opsmith compile ${source} --dtypes f32 -o ${library}
  DEPENDS opsmith ${source} VERBATIM)

add_executable(example-windows windows.c ${CMAKE_CURRENT_BINARY_DIR}/windows.h)
set_target_properties(example-windows PROPERTIES C_STANDARD 99)
target_include_directories(example-windows SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(example-windows PRIVATE ${library} opsmith_abi)

add_executable(example-jit jit.cpp)
set_target_properties(example-jit PROPERTIES CXX_STANDARD 17)
target_link_libraries(example-jit PRIVATE opsmith_jit)
