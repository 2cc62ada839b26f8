// Threads: how many a call gets, and running them on the host's libgomp pool.
#include "runtime/loops/threads.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/generated.h"
#include "runtime/room.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// libgomp's ABI. Its header belongs to GCC, and Clang's belongs to another runtime.
void GOMP_parallel(void (*function)(void *), void *data, unsigned threads, unsigned flags);
int omp_get_dynamic(void);
int omp_get_max_active_levels(void);
int omp_get_max_threads(void);
int omp_get_num_threads(void);
int omp_get_thread_limit(void);
int omp_get_thread_num(void);
int omp_in_parallel(void);
void omp_set_dynamic(int is_dynamic);
void omp_set_num_threads(int threads);

static const double grain_bytes = GRAIN_BYTES;
// What starting a row costs, in bytes moved.
static const double row_bytes = 64;

// In the child of a fork, libgomp still lists the parent's workers, and would wait for them for
// ever. So the child runs on one thread.
static bool forked;

static void note_fork(void) { forked = true; }

// A library that is loaded in the child has seen no fork, but the kernel remembers it.
static bool was_forked_without_exec(void) {
  enum { PF_FORKNOEXEC = 0x40, FIELDS_AFTER_NAME = 7 };
  char line[256] = "";
  FILE *file = fopen("/proc/self/stat", "re");
  if (!file)
    return false;
  const char *field = fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
  (void)fclose(file);
  for (int i = 0; field && i < FIELDS_AFTER_NAME; ++i)
    field = strchr(field + 1, ' ');
  return field && strtoul(field, NULL, 10) & PF_FORKNOEXEC;
}

__attribute__((constructor)) static void join_host(void) {
  forked = was_forked_without_exec();
  pthread_atfork(NULL, NULL, note_fork);
  // Unloading this library must not take libgomp away from under its workers.
  dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

// The size of the stack that libgomp gives a worker. OMP_STACKSIZE counts kilobytes, unless a
// letter follows.
static size_t stack_megabytes(void) {
  size_t bytes = 0;
  pthread_attr_t defaults;
  if (pthread_getattr_default_np(&defaults) == 0) {
    pthread_attr_getstacksize(&defaults, &bytes);
    pthread_attr_destroy(&defaults);
  }
  char *unit = getenv("OMP_STACKSIZE");
  size_t count = unit ? strtoul(unit, &unit, 10) : 0;
  if (count)
    bytes = count << (strpbrk(unit, "gG")   ? 30
                      : strpbrk(unit, "mM") ? 20
                      : strpbrk(unit, "bB") ? 0
                                            : 10);
  return (bytes >> 20) + 1;
}

static int64_t team_size(void) { return least_of(omp_get_max_threads(), omp_get_thread_limit()); }

// A call sizes its scratch by the first answer, so no later one may be greater.
int64_t opsmith_rt_thread_limit(Call *call) {
  if (forked || omp_in_parallel() || omp_get_max_active_levels() < 1)
    return 1;
  if (!call->thread_limit) {
    int64_t asked = call->context ? call->context->threads : 0;
    call->thread_limit = asked > 0 ? least_of(asked, team_size()) : team_size();
  }
  return call->thread_limit;
}

// The size of the last team that the calling thread ran. libgomp keeps its workers.
static _Thread_local int64_t started = 1;

// libgomp exits if it cannot map the stack of a new worker.
int64_t opsmith_rt_threads_with_room(Call *call) {
  int64_t limit = opsmith_rt_thread_limit(call), missing = team_size() - started;
  return limit > 1 && missing > 0 && !has_room(missing * stack_megabytes()) ? 1 : limit;
}

Team opsmith_rt_team(void) { return (Team){omp_get_max_threads(), omp_get_dynamic()}; }

Team opsmith_rt_swap_team(Team team) {
  Team before = opsmith_rt_team();
  if (team.threads != before.threads)
    omp_set_num_threads(team.threads);
  if (team.is_dynamic != before.is_dynamic)
    omp_set_dynamic(team.is_dynamic);
  return before;
}

int64_t opsmith_rt_most_threads_for(Call *call, double bytes) {
  if (bytes < 2 * grain_bytes)
    return 1;
  int64_t limit = opsmith_rt_threads_with_room(call);
  return bytes / grain_bytes < (double)limit ? (int64_t)(bytes / grain_bytes) : limit;
}

// After a parallel region, libgomp's workers spin for milliseconds. A small call that comes seldom
// would keep a core busy to save a microsecond. So each thread that makes calls has a *backlog*:
// the bytes that its calls have moved, less `idle_rate` bytes for each nanosecond in between.
static _Thread_local double backlog, backlog_time;
// The backlog from which workers are woken. One call of this size takes some 50 microseconds.
static const double waking_bytes = 2 << 20;
// About a tenth of what one core moves.
static const double idle_rate = 4;

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int64_t opsmith_rt_threads_for(Call *call, double bytes) {
  int64_t threads = opsmith_rt_most_threads_for(call, bytes);
  if (threads < 2 || (call->context && call->context->threads > 0))
    return threads;
  double now = nanoseconds(), left = backlog - (now - backlog_time) * idle_rate;
  double total = (left > 0 ? left : 0) + bytes;
  backlog = total < 2 * waking_bytes ? total : 2 * waking_bytes;
  backlog_time = now;
  return total < waking_bytes ? 1 : threads;
}

int64_t opsmith_rt_grain(int64_t *frame, const int64_t *plan, int64_t cost) {
  int64_t elements = plan[PLAN_ELEMENTS], columns = plan[PLAN_ORIGIN + plan[PLAN_CURSORS]];
  if ((double)elements * ((double)cost + row_bytes) < 2 * grain_bytes)
    return 1;
  double work = (double)elements * ((double)cost + row_bytes / (double)columns);
  int64_t threads = opsmith_rt_threads_for(call_of(frame), work);
  return least_of(threads, plan[PLAN_SHARES]);
}

// A region of one thread runs inline. OpenMP's thread number is then that of the host's own team,
// if there is one, and must not be used.
int64_t opsmith_rt_share(int64_t threads) { return threads > 1 ? omp_get_thread_num() : 0; }

int64_t opsmith_rt_shares(int64_t threads) {
  int64_t team = threads > 1 ? omp_get_num_threads() : 1;
  return least_of(team, threads);
}

typedef struct Region {
  ParallelRegion function;
  void *captures;
  int32_t threads;
} Region;

static _Thread_local int32_t next_team_size;

static void run_region(void *data) {
  const Region *region = data;
  int32_t unused_id = 0;
  if (opsmith_rt_share(region->threads) < region->threads)
    region->function(&unused_id, &unused_id, region->captures);
}

// libgomp ends the workers that a smaller team leaves out, and the host would have to start them
// again. So the team is always the host's whole one, and its surplus members have nothing to do.
void opsmith_rt_fork(int32_t threads, ParallelRegion task, void *captures) {
  Region region = {task, captures, threads};
  if (threads > 1) {
    GOMP_parallel(run_region, &region, 0, 0);
    started = team_size();
    backlog_time = nanoseconds();
  } else {
    run_region(&region);
  }
}

int32_t opsmith_rt_kmpc_global_thread_num(void *location) {
  (void)location;
  return 0;
}

void opsmith_rt_kmpc_push_num_threads(void *location, int32_t global_id, int32_t threads) {
  (void)location;
  (void)global_id;
  next_team_size = threads;
}

// MLIR passes all of a region's captures in one struct.
void opsmith_rt_kmpc_fork_call(void *location, int32_t capture_count, ParallelRegion region, ...) {
  (void)location;
  va_list captures;
  va_start(captures, region);
  opsmith_rt_fork(next_team_size, region, capture_count ? va_arg(captures, void *) : NULL);
  va_end(captures);
}
