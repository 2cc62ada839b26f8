add_executable(opsmith
  opsmith/Compile.cpp opsmith/Explain.cpp opsmith/Gpu.cpp opsmith/List.cpp opsmith/Literals.cpp
  opsmith/Main.cpp opsmith/Run.cpp opsmith/Upgrade.cpp)
add_executable(Opsmith::opsmith ALIAS opsmith)
target_link_libraries(opsmith PRIVATE opsmith_compiler)
set_source_files_properties(opsmith/Main.cpp PROPERTIES
  COMPILE_DEFINITIONS OPSMITH_VERSION="${PROJECT_VERSION}")

add_executable(opsmith-opt opsmith-opt/Main.cpp)
target_link_libraries(opsmith-opt PRIVATE opsmith_compiler)

add_executable(opsmith-lsp-server opsmith-lsp-server/Main.cpp)
target_link_libraries(opsmith-lsp-server PRIVATE opsmith_compiler)

foreach(tool opsmith opsmith-opt opsmith-lsp-server)
  opsmith_find_llvm_at_run_time(${tool})
  # Compiled as a library is, so that it can share the precompiled header.
  set_target_properties(${tool} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${tool} PRIVATE -fPIC)
  target_precompile_headers(${tool} REUSE_FROM opsmith_precompiled)
endforeach()

add_subdirectory(simulator)

if(OPSMITH_BUILD_TESTS)
  find_package(benchmark REQUIRED)
  add_executable(opsmith-call-overhead benchmark/CallOverhead.cpp)
  target_include_directories(opsmith-call-overhead PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(opsmith-call-overhead PRIVATE opsmith_std benchmark::benchmark_main)
endif()
