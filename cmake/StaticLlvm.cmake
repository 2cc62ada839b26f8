# opsmith_static_llvm: MLIR, LLVM and lld as archives, for a wheel. What links it needs only glibc
# 2.34, libgcc_s and zlib of the machine that runs it.

# CMake's imported targets would name the shared libLLVM, so these are the files themselves.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)

# lld registers every back end and Polly, for link-time optimization, which Opsmith never asks of it.
# They would double the library's size, so their entry points are given a function that does nothing.
set(unused_back_ends ${LLVM_TARGETS_TO_BUILD})
list(REMOVE_ITEM unused_back_ends X86 AArch64 NVPTX)
set(absent _Z18getPollyPluginInfov)
foreach(back_end IN LISTS unused_back_ends)
  list(FILTER archives EXCLUDE REGEX
    "libLLVM${back_end}(AsmParser|CodeGen|Desc|Disassembler|Info|TargetMCA|Utils)")
  foreach(part TargetInfo Target TargetMC AsmPrinter AsmParser)
    list(APPEND absent LLVMInitialize${back_end}${part})
  endforeach()
endforeach()
# Nor is any assembly read as text.
foreach(back_end X86 AArch64)
  list(FILTER archives EXCLUDE REGEX "libLLVM${back_end}AsmParser")
  list(APPEND absent LLVMInitialize${back_end}AsmParser)
endforeach()
list(TRANSFORM absent REPLACE ".+" "LINKER:--defsym=\\0=opsmith_do_nothing")

add_library(opsmith_static_llvm INTERFACE)
target_sources(opsmith_static_llvm INTERFACE ${CMAKE_CURRENT_LIST_DIR}/StaticLlvm.c)
target_link_libraries(opsmith_static_llvm INTERFACE
  ${OPSMITH_LLD_ELF} ${OPSMITH_LLD_COMMON} ${archives} z -l:libzstd.a -l:liblzma.a)
# Folding identical functions takes 2.4 MB off the wheel. LLVM allows it: MSVC's linker does it by default.
# Putting similar sections side by side, where the zip format's small window sees both, takes off 1.9 MB.
# The linker's -O2 shares the tails of strings, which takes off 0.2 MB.
target_link_options(opsmith_static_llvm INTERFACE ${absent} LINKER:--bp-compression-sort=both
  -static-libstdc++ LINKER:-O2,--gc-sections,--icf=all,--strip-all,--as-needed)
