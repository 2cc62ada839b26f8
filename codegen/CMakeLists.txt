opsmith_component(opsmith_cpu LINK opsmith_dialects opsmith_runtime SOURCES
  cpu/ChooseVariants.cpp
  cpu/ExpandHalves.cpp
  cpu/LaneAnalysis.cpp
  cpu/LowerAccesses.cpp
  cpu/LowerEntry.cpp
  cpu/LowerNests.cpp
  cpu/MachineCode.cpp
  cpu/Memory.cpp
  cpu/NestEditing.cpp
  cpu/OrderAxes.cpp
  cpu/OutlineNests.cpp
  cpu/Parallelize.cpp
  cpu/PeelSmallCalls.cpp
  cpu/SplitGuards.cpp
  cpu/StreamStores.cpp
  cpu/Target.cpp
  cpu/Tile.cpp
  cpu/VectorBody.cpp
  cpu/Vectorize.cpp)
opsmith_tablegen(opsmith_cpu cpu/Passes.td cpu/Passes.h.inc -gen-pass-decls -name Cpu)

# ccache cannot see the files that Embedded.cpp includes as binary.
set(abi_header ${PROJECT_SOURCE_DIR}/runtime/include/opsmith/abi.h)
add_library(opsmith_embedded STATIC library/Embedded.cpp)
target_link_libraries(opsmith_embedded PRIVATE opsmith_mlir)
target_compile_definitions(opsmith_embedded PRIVATE
  OPSMITH_ABI_HEADER="${abi_header}" OPSMITH_RUNTIME_ARCHIVE="$<TARGET_FILE:opsmith_runtime>")
set_target_properties(opsmith_embedded PROPERTIES CXX_COMPILER_LAUNCHER "")
set_source_files_properties(library/Embedded.cpp PROPERTIES
  OBJECT_DEPENDS "${abi_header};${PROJECT_BINARY_DIR}/runtime/libopsmith_runtime.a")
add_dependencies(opsmith_embedded opsmith_runtime)

opsmith_component(opsmith_library LINK opsmith_cpu opsmith_embedded SOURCES
  library/Header.cpp library/Link.cpp library/Tables.cpp)
