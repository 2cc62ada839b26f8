// Finds the C routines that ops call, each when it is first needed. So ops that call none run
// without their libraries, and pay nothing to load them.
#include "runtime/call.h"
#include <dlfcn.h>
#include <stdlib.h>

// A host may hold another LAPACK, whose routines have the same names and may take other integers.
// Deep binding keeps the library's calls to itself from going there. Sanitizers forbid it.
// Any other library is left to share the host's allocator and globals.
static void *open_library(const char *file, bool is_lapack) {
  bool binds_deeply = is_lapack && !dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path");
  return dlopen(file, RTLD_NOW | RTLD_LOCAL | (binds_deeply ? RTLD_DEEPBIND : 0));
}

OpsmithStatus opsmith_rt_find_symbol(const Call *call, const char *library, bool is_lapack,
                                     const char *symbol, void **address) {
  if (__atomic_load_n(address, __ATOMIC_ACQUIRE))
    return OPSMITH_OK;
  const char *chosen = is_lapack ? secure_getenv("OPSMITH_LAPACK") : NULL;
  if (chosen && *chosen)
    library = chosen;
  void *handle = library ? open_library(library, is_lapack) : RTLD_DEFAULT;
  if (library && !handle)
    return opsmith_rt_fail(call, OPSMITH_ERROR_LIBRARY, "cannot load %s%s%s",
                           is_lapack ? "LAPACK: " : "", dlerror(),
                           is_lapack ? ". Install OpenBLAS (Debian's libopenblas0-openmp), or set "
                                       "OPSMITH_LAPACK to the file of another"
                                     : "");
  void *found = dlsym(handle, symbol);
  if (!found)
    return opsmith_rt_fail(call, OPSMITH_ERROR_LIBRARY, "there is no routine '%s' in %s", symbol,
                           library ? library : "this process");
  __atomic_store_n(address, found, __ATOMIC_RELEASE);
  return OPSMITH_OK;
}
