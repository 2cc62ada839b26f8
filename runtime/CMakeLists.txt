add_library(opsmith_abi INTERFACE)
add_library(Opsmith::Runtime ALIAS opsmith_abi)
target_include_directories(opsmith_abi INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_include_directories(opsmith_abi SYSTEM INTERFACE $<BUILD_INTERFACE:${DLPACK_INCLUDE_DIR}>)
if(OPSMITH_RUNTIME_ONLY)
  return()
endif()

add_library(opsmith_runtime STATIC
  bind.c call.c diophantine.c entries.c lists.c machine.c message.c outputs.c overlap.c overloads.c
  packs.c place.c plan.c prepare.c routine_plan.c routine_run.c runs.c scalar.c scratch.c
  separate.c shapes.c snapshot.c steps.c subscript.c symbols.c threads.c tiles.c walk.c
  cuda/divisor.c cuda/driver.c cuda/grid.c cuda/launch.c cuda/memory.c cuda/modules.c)
target_include_directories(opsmith_runtime PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(opsmith_runtime PRIVATE _GNU_SOURCE)
target_link_libraries(opsmith_runtime PUBLIC opsmith_abi ${OPSMITH_GOMP})
# A small call spends its time here, in loops that run a few times each. Inlining across the files
# helps it. Vectorizing the loops, or calling memset for them, does not.
set_target_properties(opsmith_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(opsmith_runtime PRIVATE -fno-tree-vectorize
  $<$<C_COMPILER_ID:GNU>:-fno-tree-loop-distribute-patterns>)
