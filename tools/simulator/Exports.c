// The simulator's libcuda.so.1, which only gives the functions of Driver.cpp the driver's names.
// Each name is an indirect function, so the loader binds its callers to Driver.cpp directly.
#include "tools/simulator/Exports.h"

typedef void Function(void);

#define OPSMITH_EXPORT(name, parameters)                                                           \
  Function simulated_##name OPSMITH_PRIVATE_SYMBOL(name);                                          \
  __attribute__((used)) static Function *find_##name(void) { return simulated_##name; }            \
  __attribute__((visibility("default"), ifunc("find_" #name))) Function name;

OPSMITH_SIMULATED_FUNCTIONS(OPSMITH_EXPORT)
OPSMITH_EXPORT(opsmith_simulator_control, (void))
