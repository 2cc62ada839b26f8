#include "opsmith/abi.h"
#include <dlfcn.h>
#include <unistd.h>

static float values[1024 * 1024];

int main(int argc, char **argv) {
  void *handle = dlopen(argv[argc - 1], RTLD_NOW);
  const OpsmithLibrary *(*library)(void) = dlsym(handle, "opsmith_library");
  int64_t shape[2] = {1024, 1024};
  DLTensor matrix = {values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, 0};
  OpsmithValue n = opsmith_int(1024), out = opsmith_tensor(&matrix);
  OpsmithStatus status = opsmith_call(opsmith_find(library(), "eye"), &n, 1, &out, 1, NULL);
  dlclose(handle);
  usleep(100000);
  return status || values[1025] != 1;
}
