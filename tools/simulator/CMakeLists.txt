# A process that has loaded it by its path gets it for the driver. It has a folder to itself, so that
# no search path finds it.
add_library(opsmith_simulator SHARED Driver.cpp Launch.cpp Memory.cpp Module.cpp)
target_link_libraries(opsmith_simulator PRIVATE opsmith_mlir)
target_link_options(opsmith_simulator PRIVATE LINKER:-z,defs LINKER:--as-needed
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(opsmith_simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/opsmith/simulator)
opsmith_find_llvm_at_run_time(opsmith_simulator)
