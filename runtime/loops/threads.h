// How many threads a call gets, and how to run them.
#ifndef OPSMITH_RUNTIME_LOOPS_THREADS_H
#define OPSMITH_RUNTIME_LOOPS_THREADS_H

#include "runtime/core/call.h"

// The most threads that the call may use.
int64_t opsmith_rt_thread_limit(Call *call);
// That limit, or 1 if there is no room for the threads' stacks. It may make system calls.
int64_t opsmith_rt_threads_with_room(Call *call);
// How many threads pay for work that is worth moving so many bytes, if the workers are awake.
int64_t opsmith_rt_most_threads_for(Call *call, double bytes);
// The same, but 1 if the calling thread has had too little work recently to repay waking them.
int64_t opsmith_rt_threads_for(Call *call, double bytes);
// Calls `task` on each of that many threads.
void opsmith_rt_fork(int32_t threads, ParallelRegion task, void *captures);

// What OpenMP gives the calling thread's regions: that many threads, or if it is dynamic, fewer.
typedef struct Team {
  int32_t threads;
  bool is_dynamic;
} Team;
Team opsmith_rt_team(void);
// Sets that, and returns what it was.
Team opsmith_rt_swap_team(Team team);

#endif // OPSMITH_RUNTIME_LOOPS_THREADS_H
