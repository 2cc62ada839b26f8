# Finds MLIR, and defines how the code that uses it is built.

# MLIR tells its traits apart by their names as the compiler prints them. Its packages are built with
# Clang, so a JIT library from another compiler would not recognize them.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "Opsmith's C++ needs Clang, such as Debian's clang-22, and the compiler is "
                      "${CMAKE_CXX_COMPILER_ID}. Install it, or set CMAKE_CXX_COMPILER.")
endif()
find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:SHELL:-Xclang -fno-pch-timestamp>")
add_link_options($<$<LINK_LANGUAGE:CXX>:-fuse-ld=lld>)
# The JIT's cache tells compilers apart by it.
add_link_options(LINKER:--build-id=sha1)

# The options for compiling code that uses MLIR. A program or a shared library that has such code
# also links opsmith_shared_llvm or opsmith_static_llvm.
add_library(opsmith_mlir INTERFACE)
target_include_directories(opsmith_mlir INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(opsmith_mlir SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR} ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_link_libraries(opsmith_mlir INTERFACE opsmith_abi)
# The compiler spends its time in MLIR and LLVM, so its own code gains nothing from -O3.
target_compile_options(opsmith_mlir INTERFACE -fno-exceptions $<$<CONFIG:Release>:-O1>)

find_library(OPSMITH_LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
find_library(OPSMITH_LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIR} REQUIRED)
add_library(opsmith_shared_llvm INTERFACE)
target_link_libraries(opsmith_shared_llvm INTERFACE
  ${OPSMITH_LLD_ELF} ${OPSMITH_LLD_COMMON} MLIR LLVM z -l:libzstd.a -l:liblzma.a)
include(${CMAKE_CURRENT_LIST_DIR}/StaticLlvm.cmake)

# MLIR's headers and the dialect's are most of each file's compile time, so all targets share them.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
add_library(opsmith_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(opsmith_precompiled PRIVATE opsmith_mlir)
target_precompile_headers(opsmith_precompiled PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

# Adds a static library of code that uses MLIR.
function(opsmith_component name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LINK")
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_LINK} opsmith_mlir)
  target_precompile_headers(${name} REUSE_FROM opsmith_precompiled)
endfunction()

# Sets where `target` finds its libraries, in the build folder and once installed alike. A RUNPATH
# that changes at installation would be padded with an empty entry until then, which has the loader
# search the current folder.
function(opsmith_set_runpath target folder)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH ${folder} BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# Generates `output` from `source` with mlir-tblgen, before `target` is built.
function(opsmith_tablegen target source output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${path}
    COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${source} DEPFILE ${path}.d VERBATIM)
  target_sources(${target} PRIVATE ${path})
endfunction()
