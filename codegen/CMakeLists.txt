opsmith_component(opsmith_common LINK opsmith_dialects opsmith_runtime SOURCES
  common/AddLineTables.cpp
  common/Contraction.cpp
  common/CursorGaps.cpp
  common/Fingerprint.cpp
  common/Folds.cpp
  common/Linkage.cpp
  common/LlvmPasses.cpp
  common/LowerEntry.cpp
  common/LowerNests.cpp
  common/Memory.cpp
  common/NestEditing.cpp
  common/Partials.cpp
  common/Programs.cpp
  common/ReductionSplitter.cpp
  common/Remarks.cpp
  common/Slicer.cpp
  common/SumBlocks.cpp)
opsmith_tablegen(opsmith_common common/Passes.td common/Passes.h.inc -gen-pass-decls -name Common)

opsmith_component(opsmith_cpu LINK opsmith_common SOURCES
  cpu/MachineCode.cpp
  cpu/Target.cpp
  cpu/contraction/DotInstructions.cpp
  cpu/contraction/DotKernel.cpp
  cpu/contraction/Microkernel.cpp
  cpu/contraction/TileContractions.cpp
  cpu/contraction/Tilings.cpp
  cpu/lockstep/ChooseLockstep.cpp
  cpu/lockstep/LaneAccesses.cpp
  cpu/lockstep/Lanes.cpp
  cpu/lockstep/Lockstep.cpp
  cpu/lockstep/LockstepBody.cpp
  cpu/lockstep/LockstepCost.cpp
  cpu/lockstep/LockstepPrefetch.cpp
  cpu/lockstep/Packing.cpp
  cpu/lockstep/VectorizeLockstep.cpp
  cpu/schedule/ChooseVariants.cpp
  cpu/schedule/CopyTiles.cpp
  cpu/schedule/MergeCursors.cpp
  cpu/schedule/OrderAxes.cpp
  cpu/schedule/OuterLoopChunks.cpp
  cpu/schedule/OutlineNests.cpp
  cpu/schedule/Parallelize.cpp
  cpu/schedule/PeelSmallCalls.cpp
  cpu/schedule/Prefetch.cpp
  cpu/schedule/Specialize.cpp
  cpu/schedule/SplitLongBodies.cpp
  cpu/schedule/SplitReductions.cpp
  cpu/schedule/StreamStores.cpp
  cpu/schedule/Tile.cpp
  cpu/schedule/TileCopy.cpp
  cpu/schedule/TransposeRows.cpp
  cpu/schedule/Variants.cpp
  cpu/schedule/VectorizeOuterLoops.cpp
  cpu/vector/BlockSums.cpp
  cpu/vector/Dependences.cpp
  cpu/vector/ExpandHalves.cpp
  cpu/vector/Interleaving.cpp
  cpu/vector/LaneAnalysis.cpp
  cpu/vector/LowerAccesses.cpp
  cpu/vector/RowEnds.cpp
  cpu/vector/SplitGuards.cpp
  cpu/vector/VectorBody.cpp
  cpu/vector/VectorFold.cpp
  cpu/vector/Vectorize.cpp)
opsmith_tablegen(opsmith_cpu cpu/Passes.td cpu/Passes.h.inc -gen-pass-decls -name Cpu)

opsmith_component(opsmith_gpu LINK opsmith_common SOURCES
  gpu/DeviceCode.cpp
  gpu/DeviceImages.cpp
  gpu/EmbedKernels.cpp
  gpu/FixWidths.cpp
  gpu/GpuBlockSums.cpp
  gpu/GpuSplitReductions.cpp
  gpu/HoistUniforms.cpp
  gpu/LowerDeviceAccesses.cpp
  gpu/MapThreads.cpp
  gpu/MixRuns.cpp
  gpu/OutlineKernels.cpp
  gpu/PassWordsByValue.cpp
  gpu/Pieces.cpp
  gpu/PlanKernels.cpp
  gpu/ReduceInWarps.cpp
  gpu/ShareTiles.cpp
  gpu/SortBuckets.cpp
  gpu/TabulateIndices.cpp
  gpu/Target.cpp
  gpu/Toolkit.cpp
  gpu/UnrollLanes.cpp
  gpu/Warps.cpp
  gpu/tiles/GpuTileContractions.cpp
  gpu/tiles/GpuTileSweeps.cpp
  gpu/tiles/MultiplyAdds.cpp
  gpu/tiles/SharedSums.cpp
  gpu/tiles/SharedTiles.cpp
  gpu/tiles/SweepTerms.cpp
  gpu/tiles/TensorCores.cpp
  gpu/tiles/TensorProducts.cpp
  gpu/tiles/TileSpace.cpp
  gpu/tiles/WarpProducts.cpp)
opsmith_tablegen(opsmith_gpu gpu/Passes.td gpu/Passes.h.inc -gen-pass-decls -name Gpu)

# ccache cannot see the files that Embedded.cpp includes as binary.
set(abi_header ${PROJECT_SOURCE_DIR}/runtime/include/opsmith/abi.h)
set(standard_ops ${CMAKE_CURRENT_BINARY_DIR}/standard.mlir)
add_custom_command(OUTPUT ${standard_ops}
  COMMAND ${CMAKE_COMMAND} -E cat ${OPSMITH_STANDARD_OPS} > ${standard_ops}
  DEPENDS ${OPSMITH_STANDARD_OPS} VERBATIM)
set(runtime_source ${CMAKE_CURRENT_BINARY_DIR}/runtime.txt)
get_target_property(runtime_files opsmith_runtime SOURCES)
list(TRANSFORM runtime_files PREPEND runtime/)
add_custom_command(OUTPUT ${runtime_source}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DSOURCES=${runtime_files}"
          -DOUTPUT=${runtime_source} -P ${PROJECT_SOURCE_DIR}/cmake/Amalgamate.cmake
  DEPENDS opsmith_runtime ${PROJECT_SOURCE_DIR}/cmake/Amalgamate.cmake VERBATIM)

# What linking adds to a shared library. With these inside the compiler, none has to be installed.
set(link_files "")
foreach(name crtbeginS.o crtendS.o libgcc.a libc_nonshared.a liblzma.a)
  opsmith_find_compiler_file(path ${name})
  list(APPEND link_files ${path})
endforeach()
# Of libgomp, linking needs only the soname and the symbols.
list(APPEND link_files ${CMAKE_CURRENT_BINARY_DIR}/gomp.stub)
add_custom_command(OUTPUT gomp.stub
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-ifs --strip-undefined --strip-needed
          --output-elf=gomp.stub ${OPSMITH_GOMP_FILE} VERBATIM)
set(link_definitions OPSMITH_CRT_BEGIN OPSMITH_CRT_END OPSMITH_LIBGCC OPSMITH_LIBC_NONSHARED
  OPSMITH_LZMA OPSMITH_GOMP_STUB)

add_library(opsmith_embedded STATIC library/Embedded.cpp ${standard_ops} ${runtime_source} gomp.stub)
target_link_libraries(opsmith_embedded PRIVATE opsmith_mlir)
target_compile_definitions(opsmith_embedded PRIVATE
  OPSMITH_ABI_HEADER="${abi_header}" OPSMITH_RUNTIME_ARCHIVE="$<TARGET_FILE:opsmith_runtime>"
  OPSMITH_RUNTIME_SOURCE="${runtime_source}" OPSMITH_STANDARD_OPS="${standard_ops}")
foreach(definition path IN ZIP_LISTS link_definitions link_files)
  target_compile_definitions(opsmith_embedded PRIVATE ${definition}="${path}")
endforeach()
set_target_properties(opsmith_embedded PROPERTIES CXX_COMPILER_LAUNCHER "")
set_property(SOURCE library/Embedded.cpp PROPERTY OBJECT_DEPENDS
  ${runtime_source} ${standard_ops} ${PROJECT_BINARY_DIR}/runtime/libopsmith_runtime.a ${link_files})
add_dependencies(opsmith_embedded opsmith_runtime)

opsmith_component(opsmith_library LINK opsmith_cpu opsmith_embedded SOURCES
  library/Bindings.cpp library/Description.cpp
  library/Header.cpp library/Link.cpp library/Tables.cpp)
