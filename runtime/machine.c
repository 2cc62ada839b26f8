// What the runtime needs to know of the CPU. It is read once, when the library loads.
#include "runtime/call.h"
#include <unistd.h>

// A last-level cache beyond this size serves many cores, and one call cannot count on it all. The
// same figure stands in when the C library does not know the size.
enum { LARGEST_USABLE_CACHE = 32 << 20 };

static int32_t cpu_level;
static int64_t streaming_bytes = LARGEST_USABLE_CACHE;

// The priority puts this before a host's own constructors, which may call ops in a static library.
__attribute__((constructor(102))) static void read_machine(void) {
  long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
  if (bytes > 0 && bytes < streaming_bytes)
    streaming_bytes = bytes;
#ifdef __x86_64__
  __builtin_cpu_init();
  cpu_level = !!__builtin_cpu_supports("x86-64-v2") + !!__builtin_cpu_supports("x86-64-v3") +
              !!__builtin_cpu_supports("x86-64-v4");
  // On these a core's non-temporal stores reach two thirds of its prefetched ordinary ones.
  if (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") ||
      __builtin_cpu_is("cooperlake"))
    streaming_bytes = INT64_MAX;
#endif
}

int32_t opsmith_rt_cpu_level(void) { return cpu_level; }

int32_t opsmith_rt_streams(int64_t *frame, int64_t bytes) {
  double lists = call_of(frame)->list_bytes;
  double caches = (lists > (double)bytes ? lists : (double)bytes) / (double)streaming_bytes;
  return caches >= STREAMS_BUFFERED ? STREAMS_BUFFERED : caches >= 1;
}
