# A toolchain file for AddressSanitizer and UBSan, with the coverage that libFuzzer follows.
set(CMAKE_C_COMPILER clang-22)
set(CMAKE_CXX_COMPILER clang++-22)
# One shared runtime serves the programs, the libraries and Python, which preloads it.
set(sanitize "-fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all")
execute_process(COMMAND clang-22 -print-file-name=libclang_rt.asan-x86_64.so
  OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
cmake_path(GET runtime PARENT_PATH folder)
set(link "${sanitize} -shared-libsan -Wl,-rpath,${folder}")
set(CMAKE_C_FLAGS_INIT "${sanitize} -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp -O1 -g1")
set(CMAKE_CXX_FLAGS_INIT "${sanitize} -fsanitize-coverage=inline-8bit-counters,pc-table -DNDEBUG")
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT ${link})
endforeach()

# Tests link C programs with compiled libraries, whose runtime is instrumented.
file(WRITE ${CMAKE_BINARY_DIR}/bin/cc
  "#!/bin/sh\nexec clang-22 -w \"$@\" ${link}\n")
file(CHMOD ${CMAKE_BINARY_DIR}/bin/cc PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
