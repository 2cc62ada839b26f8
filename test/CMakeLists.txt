configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_package(GTest REQUIRED)
set(host_tests unit/HostTest.cpp unit/JitHostTest.cpp unit/JitTest.cpp unit/Samples.cpp)
add_executable(opsmith-unit-tests ${host_tests}
  unit/CallTest.cpp unit/GridTest.cpp unit/ListTest.cpp unit/PlanTest.cpp unit/StreamTest.cpp
  unit/TensorTest.cpp)
target_link_libraries(opsmith-unit-tests PRIVATE
  opsmith_std opsmith_jit opsmith_runtime opsmith_simulator GTest::gmock GTest::gtest_main)
target_compile_options(opsmith-unit-tests PRIVATE -O0)

# The rest is built only when it is asked for.

# All that the lit tests run. None of them needs the standard library.
add_custom_target(opsmith_lit_tools)
add_dependencies(opsmith_lit_tools
  opsmith opsmith-opt opsmith-lsp-server opsmith_jit opsmith_simulator example-windows example-jit)

# ThreadSanitizer's tests have their own copies of the runtime and the JIT, in place of the archives'.
get_target_property(runtime opsmith_runtime SOURCES)
list(TRANSFORM runtime PREPEND ../runtime/)
add_executable(opsmith-tsan-tests EXCLUDE_FROM_ALL tsan/Support.cpp ${host_tests} ${runtime}
  ../compiler/jit/Api.cpp ../compiler/jit/Cache.cpp ../compiler/jit/Engine.cpp
  ../compiler/jit/ForkGate.cpp)
target_link_libraries(opsmith-tsan-tests PRIVATE
  opsmith_compiler opsmith_shared_llvm GTest::gmock GTest::gtest_main)
set_target_properties(opsmith-tsan-tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(opsmith-tsan-tests PRIVATE
  _GNU_SOURCE OPSMITH_STANDARD_OPS="${PROJECT_BINARY_DIR}/codegen/standard.mlir")
target_compile_options(opsmith-tsan-tests PRIVATE -fsanitize=thread -g1)
# A source's options come last, so this outweighs the compiler library's -fno-exceptions.
set_source_files_properties(${host_tests} PROPERTIES COMPILE_OPTIONS -fexceptions)
target_link_options(opsmith-tsan-tests PRIVATE -fsanitize=thread LINKER:--wrap=GOMP_parallel)

add_executable(opsmith-fuzz-source EXCLUDE_FROM_ALL fuzz/Source.cpp)
target_link_libraries(opsmith-fuzz-source PRIVATE opsmith_compiler opsmith_shared_llvm -fsanitize=fuzzer)
add_executable(opsmith-fuzz-binding EXCLUDE_FROM_ALL fuzz/Binding.cpp)
target_link_libraries(opsmith-fuzz-binding PRIVATE opsmith_std -fsanitize=fuzzer)

# Tells clang-tidy how to read the files that have no other entry in compile_commands.json.
add_library(opsmith_tidied OBJECT EXCLUDE_FROM_ALL aarch64/ReferenceTest.cpp tsan/Support.cpp)
target_link_libraries(opsmith_tidied PRIVATE opsmith_runtime opsmith_jit)
target_compile_definitions(opsmith_tidied PRIVATE OPSMITH_STANDARD_OPS="")
