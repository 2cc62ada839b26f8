// The functions of the simulator's libcuda.so.1.
//
// Their code needs LLVM, so it is in the JIT's library. There `cuInit` has the symbol
// `opsmith_private_cuInit`, or it would replace the real driver's in a program that links both.
#ifndef OPSMITH_TOOLS_SIMULATOR_EXPORTS_H
#define OPSMITH_TOOLS_SIMULATOR_EXPORTS_H

#include "runtime/cuda/driver.h"

#define OPSMITH_SIMULATED_FUNCTIONS(X)                                                             \
  OPSMITH_DRIVER_FUNCTIONS(X)                                                                      \
  X(cuMemHostRegister_v2, (void *memory, size_t bytes, unsigned flags))                            \
  X(cuMemHostUnregister, (void *memory))

#define OPSMITH_PRIVATE_SYMBOL(name) __asm__("opsmith_private_" #name)

#endif // OPSMITH_TOOLS_SIMULATOR_EXPORTS_H
