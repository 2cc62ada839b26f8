// Finds the C routines that ops call, each when it is first needed. So ops that call none run
// without their libraries, and pay nothing to load them.
#include "runtime/routines/symbols.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/loops/threads.h"
#include "runtime/room.h"
#include "runtime/routine.h"
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// A host may hold another LAPACK, whose routines have the same names and may take other integers.
// Deep binding keeps the library's calls to itself from going there. Sanitizers forbid it.
// Any other library is left to share the host's allocator and globals.
static void *open_library(const char *file, bool is_lapack) {
  bool binds_deeply = is_lapack && !dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path");
  return dlopen(file, RTLD_NOW | RTLD_LOCAL | (binds_deeply ? RTLD_DEEPBIND : 0));
}

// In the OpenBLAS of SciPy's wheel, `dgesv_` is named `scipy_dgesv_`.
static void *find_symbol(void *handle, const char *symbol, bool is_lapack) {
  void *found = dlsym(handle, symbol);
  if (found || !is_lapack)
    return found;
  Text prefixed;
  (void)snprintf(prefixed.chars, sizeof prefixed.chars, "scipy_%s", symbol);
  return dlsym(handle, prefixed.chars);
}

// Builds of LAPACK with 32-bit and with 64-bit integers have the same symbols, and the wrong one
// would write past its arrays. `ilaver` stores the version as three integers, which shows their
// width. Returns 0 for a library that lacks it.
static int64_t find_integer_bits(void *lapack) {
  void (*get_version)(int64_t *, int64_t *, int64_t *);
  *(void **)&get_version = find_symbol(lapack, "ilaver_", true);
  int64_t major = -1, minor = -1, patch = -1;
  if (!get_version)
    return 0;
  get_version(&major, &minor, &patch);
  return major < 0 ? 32 : 64;
}

static const char *library_of(const Routine *routine) {
  const char *chosen = routine->is_lapack ? secure_getenv("OPSMITH_LAPACK") : NULL;
  return chosen && *chosen ? chosen : routine->library;
}

// The Python package names SciPy's OpenBLAS in this variable. It stands in only for the default.
static const char *fallback_of(const Routine *routine) {
  bool is_default = routine->is_lapack && library_of(routine) == routine->library &&
                    strcmp(routine->library, OPSMITH_DEFAULT_LAPACK) == 0;
  return is_default ? secure_getenv("OPSMITH_FALLBACK_LAPACK") : NULL;
}

// These are set if the LAPACK is an OpenBLAS with a pool of its own, which ignores OpenMP's limits.
static void *get_pool_threads, *set_pool_threads;

static void note_own_pool(void *lapack) {
  enum { OPENBLAS_THREAD = 1 };
  int (*get_parallel)(void);
  *(void **)&get_parallel = find_symbol(lapack, "openblas_get_parallel", true);
  if (!get_parallel || get_parallel() != OPENBLAS_THREAD)
    return;
  __atomic_store_n(&set_pool_threads, find_symbol(lapack, "openblas_set_num_threads", true),
                   __ATOMIC_RELAXED);
  __atomic_store_n(&get_pool_threads, find_symbol(lapack, "openblas_get_num_threads", true),
                   __ATOMIC_RELEASE);
}

// OpenBLAS has one thread count for the whole process. If two calls overlap, the later finds 1 and
// changes nothing, so the count ends as it began.
int opsmith_rt_pause_lapack_pool(void) {
  int (*get_threads)(void) = (int (*)(void))__atomic_load_n(&get_pool_threads, __ATOMIC_ACQUIRE);
  int threads = get_threads ? get_threads() : 1;
  if (threads > 1)
    ((void (*)(int))__atomic_load_n(&set_pool_threads, __ATOMIC_RELAXED))(1);
  return threads;
}

void opsmith_rt_resume_lapack_pool(int threads) {
  if (threads > 1)
    ((void (*)(int))__atomic_load_n(&set_pool_threads, __ATOMIC_RELAXED))(threads);
}

// OpenBLAS maps a buffer for each OpenMP thread when it loads, and one for each thread that calls
// it. It keeps them all, and if it cannot get one, it tries again for ever.
OpsmithStatus opsmith_rt_check_lapack_room(const Call *call, const Routine *routine) {
  enum { BUFFER_MEGABYTES = 136, CODE_MEGABYTES = 96 };
  static int64_t most_callers;
  int64_t before = __atomic_load_n(&most_callers, __ATOMIC_RELAXED);
  if (!routine->is_lapack || routine->threads <= before)
    return OPSMITH_OK;
  int64_t megabytes = (routine->threads - before) * BUFFER_MEGABYTES;
  if (!before)
    megabytes += CODE_MEGABYTES + (int64_t)opsmith_rt_team().threads * BUFFER_MEGABYTES;
  if (strstr(library_of(routine), "openblas") && !has_room(megabytes))
    return opsmith_rt_fail(call, OPSMITH_ERROR_MEMORY,
                           "OpenBLAS needs %" PRId64 " MB of address space, and less is left; it "
                           "needs less with a lower OMP_NUM_THREADS",
                           megabytes);
  __atomic_store_n(&most_callers, routine->threads, __ATOMIC_RELAXED);
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_find_routine(const Call *call, const Routine *routine) {
  if (__atomic_load_n(routine->address, __ATOMIC_ACQUIRE))
    return OPSMITH_OK;
  const char *library = library_of(routine);
  bool is_lapack = routine->is_lapack;
  void *handle = library ? open_library(library, is_lapack) : RTLD_DEFAULT;
  if (!handle && fallback_of(routine)) {
    library = fallback_of(routine);
    handle = open_library(library, is_lapack);
  }
  if (library && !handle)
    return opsmith_rt_fail(call, OPSMITH_ERROR_LIBRARY, "cannot load %s%s%s",
                           is_lapack ? "LAPACK: " : "", dlerror(),
                           is_lapack ? ". Install OpenBLAS (Debian's libopenblas0-openmp), or "
                                       "for Python `pip install scipy`, or set "
                                       "OPSMITH_LAPACK to the file of another"
                                     : "");
  int64_t bits = is_lapack ? find_integer_bits(handle) : 0;
  if (bits && bits != routine->integer_bits)
    return opsmith_rt_fail(
        call, OPSMITH_ERROR_LIBRARY,
        "the LAPACK in %s has %" PRId64 "-bit integers (%s), and '%s' is declared "
        "with %" PRId64 "-bit ones. Set OPSMITH_LAPACK to the file of another",
        library, bits, bits == 64 ? "ILP64" : "LP64", routine->symbol, routine->integer_bits);
  void *found = find_symbol(handle, routine->symbol, is_lapack);
  if (!found)
    return opsmith_rt_fail(call, OPSMITH_ERROR_LIBRARY, "there is no routine '%s' in %s",
                           routine->symbol, library ? library : "this process");
  if (is_lapack)
    note_own_pool(handle);
  __atomic_store_n(routine->address, found, __ATOMIC_RELEASE);
  return OPSMITH_OK;
}
