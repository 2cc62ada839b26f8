add_library(opsmith_abi INTERFACE)
add_library(Opsmith::Runtime ALIAS opsmith_abi)
target_include_directories(opsmith_abi INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(opsmith_abi SYSTEM INTERFACE $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>)
if(OPSMITH_RUNTIME_ONLY)
  return()
endif()

# Calls between these files form no cycle, and each folder calls only into those above it.
add_library(opsmith_runtime STATIC
  core/diophantine.c core/frame.c core/machine.c core/message.c core/packs.c core/print.c
  core/tensor.c
  loops/boxes.c loops/plan.c loops/runs.c loops/tasks.c loops/threads.c loops/walk.c
  cuda/divisor.c cuda/driver.c cuda/grid.c cuda/launch.c cuda/memory.c cuda/mixing.c
  cuda/modules.c cuda/replays.c
  memory/device_flag.c memory/device_table.c memory/index_arrays.c memory/outputs.c memory/overlap.c memory/prepare.c
  memory/scratch.c memory/separate.c memory/snapshot.c
  bind/abi.c bind/accept.c bind/arguments.c bind/arrange.c bind/lists.c bind/overloads.c
  bind/place.c bind/scalar.c bind/shapes.c bind/specialized.c bind/subscript.c
  contraction/rounds.c contraction/tiles.c
  routines/plan.c routines/run.c routines/serial.c routines/symbols.c)
target_include_directories(opsmith_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(opsmith_runtime PRIVATE _GNU_SOURCE)
target_link_libraries(opsmith_runtime PUBLIC opsmith_abi ${OPSMITH_GOMP})
# A small call spends its time here, in loops that run a few times each. Inlining across the files
# helps it. Vectorizing the loops, or calling memset for them, does not.
set_target_properties(opsmith_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(opsmith_runtime PRIVATE -fno-tree-vectorize
  $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
