// What the runtime needs to know of the CPU. It is read once, when the library loads.
#include "runtime/core/call.h"
#include "runtime/generated.h"
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

// A last-level cache beyond this size serves many cores, and one call cannot count on it all. The
// same figure stands in when the C library does not know the size.
enum { LARGEST_USABLE_CACHE = 32 << 20 };

static int32_t cpu_level, cpu_dots;
static int64_t streaming_bytes = LARGEST_USABLE_CACHE;

#ifdef __x86_64__
static bool has_all(uint32_t flags, uint32_t wanted) { return (flags & wanted) == wanted; }

// The levels of the x86-64 psABI. GCC 12's `__builtin_cpu_supports` reads the flags of Intel's and
// AMD's CPUs alone, and would give level 0 to Hygon's, Centaur's and Zhaoxin's.
static int32_t read_cpu_level(void) {
  enum { AVX_STATE = 0x6, AVX512_STATE = 0xe6 }; // the registers that the kernel must save
  uint32_t basic = 0, extended = 0, structured = 0, state = 0, unused;
  __get_cpuid(1, &unused, &unused, &basic, &unused);
  __get_cpuid(0x80000001, &unused, &unused, &extended, &unused);
  __get_cpuid_count(7, 0, &unused, &structured, &unused, &unused);
  if (basic & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(state), "=d"(unused) : "c"(0));
  if (!has_all(basic,
               bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B) ||
      !has_all(extended, bit_LAHF_LM))
    return 0;
  if (!has_all(basic, bit_AVX | bit_F16C | bit_FMA | bit_MOVBE) || !has_all(extended, bit_LZCNT) ||
      !has_all(structured, bit_AVX2 | bit_BMI | bit_BMI2) || !has_all(state, AVX_STATE))
    return 1;
  uint32_t avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL;
  return has_all(structured, avx512) && has_all(state, AVX512_STATE) ? 3 : 2;
}

static int32_t read_cpu_dots(void) {
  uint32_t structured = 0, second = 0, unused;
  __get_cpuid_count(7, 0, &unused, &unused, &structured, &unused);
  __get_cpuid_count(7, 1, &second, &unused, &unused, &unused);
  int32_t wide =
      (structured & bit_AVX512VNNI ? DOTS_INT8 : 0) | (second & bit_AVX512BF16 ? DOTS_BF16 : 0);
  return (cpu_level >= 3 ? wide : 0) | (cpu_level >= 2 && second & bit_AVXVNNI ? DOTS_INT8_VEX : 0);
}
#elif defined __aarch64__
static int32_t read_cpu_dots(void) {
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? DOTS_INT8 : 0) |
         (getauxval(AT_HWCAP2) & HWCAP2_BF16 ? DOTS_BF16 : 0);
}
#endif

// The priority puts this before a host's own constructors, which may call ops in a static library.
__attribute__((constructor(102))) static void read_machine(void) {
  long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
  if (bytes > 0 && bytes < streaming_bytes)
    streaming_bytes = bytes;
#ifdef __x86_64__
  cpu_level = read_cpu_level();
  __builtin_cpu_init();
  // On these a core's non-temporal stores reach two thirds of its prefetched ordinary ones.
  if (__builtin_cpu_is("skylake-avx512") || __builtin_cpu_is("cascadelake") ||
      __builtin_cpu_is("cooperlake"))
    streaming_bytes = INT64_MAX;
#endif
  cpu_dots = read_cpu_dots();
}

int32_t opsmith_rt_cpu_level(void) { return cpu_level; }

int32_t opsmith_rt_cpu_dots(void) { return cpu_dots; }

static _Thread_local int64_t task_count = 1;

int64_t opsmith_rt_swap_task_count(int64_t count) {
  int64_t before = task_count;
  task_count = count;
  return before;
}

int32_t opsmith_rt_streams(int64_t *frame, int64_t bytes) {
  double lists = call_of(frame)->list_bytes, own = (double)bytes * (double)task_count;
  double caches = (lists > own ? lists : own) / (double)streaming_bytes;
  return caches >= STREAMS_BUFFERED ? STREAMS_BUFFERED : caches >= 1;
}
