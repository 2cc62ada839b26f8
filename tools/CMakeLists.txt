# libopsmith_jit.so.1 holds the compiler, and all that needs it: the JIT's API, the programs' main
# functions and the simulator. So an install has one copy of LLVM.
add_library(opsmith_entries OBJECT
  ../compiler/jit/Api.cpp
  opsmith/Bench.cpp opsmith/CallCommand.cpp opsmith/Compile.cpp opsmith/Explain.cpp opsmith/Gpu.cpp
  opsmith/Gradient.cpp opsmith/Invocation.cpp opsmith/List.cpp opsmith/Literals.cpp opsmith/Main.cpp
  opsmith/Npy.cpp opsmith/Plugins.cpp opsmith/Progress.cpp opsmith/RandomArrays.cpp opsmith/Run.cpp
  opsmith/Sources.cpp opsmith/Upgrade.cpp
  opsmith-lsp-server/Completion.cpp opsmith-lsp-server/Document.cpp opsmith-lsp-server/Errors.cpp
  opsmith-lsp-server/Main.cpp opsmith-lsp-server/Navigation.cpp opsmith-lsp-server/Parse.cpp
  opsmith-lsp-server/Server.cpp opsmith-lsp-server/Symbols.cpp opsmith-lsp-server/Values.cpp
  opsmith-opt/Main.cpp
  simulator/Driver.cpp simulator/Launch.cpp simulator/Memory.cpp simulator/Module.cpp
  simulator/Warp.cpp)
target_link_libraries(opsmith_entries PUBLIC opsmith_compiler)
target_precompile_headers(opsmith_entries REUSE_FROM opsmith_precompiled)
set_source_files_properties(opsmith/Main.cpp PROPERTIES
  COMPILE_DEFINITIONS OPSMITH_VERSION="${PROJECT_VERSION}")

# Links that library against one form of LLVM. It exports no symbol of LLVM's, so it loads beside
# another, and its users need no LLVM headers.
function(opsmith_add_jit name llvm runpath)
  add_library(${name} SHARED)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/compiler/include>)
  target_link_libraries(${name} PUBLIC opsmith_abi PRIVATE opsmith_entries ${llvm})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/common/exports.map)
  target_link_options(${name} PRIVATE LINKER:-z,defs LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME opsmith_jit SOVERSION 1 EXPORT_NAME Jit LINK_DEPENDS ${exports})
  opsmith_set_runpath(${name} ${runpath})
endfunction()

# A checkout and a prefix use the shared libMLIR, so that Opsmith's passes can join another MLIR tool.
opsmith_add_jit(opsmith_jit opsmith_shared_llvm ${LLVM_LIBRARY_DIR})
add_library(Opsmith::Jit ALIAS opsmith_jit)
opsmith_add_jit(opsmith_wheel_jit opsmith_static_llvm $ORIGIN/opsmith/openmp)
set_target_properties(opsmith_wheel_jit PROPERTIES
  EXCLUDE_FROM_ALL ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/wheel-lib)

function(opsmith_add_program name entry)
  add_executable(${name} common/Launcher.c)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE OPSMITH_ENTRY=${entry})
  target_link_libraries(${name} PRIVATE opsmith_jit)
  opsmith_set_runpath(${name} $ORIGIN/../lib)
endfunction()

opsmith_add_program(opsmith opsmith_private_main)
add_executable(Opsmith::opsmith ALIAS opsmith)
opsmith_add_program(opsmith-opt opsmith_private_opt_main)
opsmith_add_program(opsmith-lsp-server opsmith_private_lsp_main)

# A process that has loaded the simulator by its path gets it for the driver. It has a folder to
# itself, so that no search path finds it.
add_library(opsmith_simulator SHARED simulator/Exports.c)
target_include_directories(opsmith_simulator PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(opsmith_simulator PRIVATE opsmith_jit)
target_link_options(opsmith_simulator PRIVATE LINKER:-z,defs)
set_target_properties(opsmith_simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/opsmith/simulator)
opsmith_set_runpath(opsmith_simulator $ORIGIN/../..)

if(OPSMITH_BUILD_TESTS)
  find_package(benchmark REQUIRED)
  add_executable(opsmith-call-overhead benchmark/CallOverhead.cpp)
  target_include_directories(opsmith-call-overhead PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(opsmith-call-overhead PRIVATE opsmith_std benchmark::benchmark_main)
endif()
