// Runs the tasks of a blocked loop, such as the blocks of rows of an attention.
//
// Either threads share the tasks, and each loop in a task runs on one thread. Or one thread runs
// the tasks in turn, and the loops in each have the threads. The results are the same.
#include "runtime/loops/threads.h"

// Threads share the tasks if that keeps them busy for this part of the time.
static const double least_efficiency = 0.85;

typedef struct Tasks {
  int64_t *frame;
  TaskFunction run;
  int64_t count, steps, threads;
  int64_t next; // the first that no thread has taken
} Tasks;

// Short tasks are taken several at a time, so that threads seldom meet at the counter.
static void take_tasks(int32_t *global_id, int32_t *team_id, void *captures) {
  enum { TURNS_PER_THREAD = 32 };
  (void)global_id;
  (void)team_id;
  Tasks *tasks = captures;
  int64_t chunk = divide_up(tasks->count, tasks->threads * TURNS_PER_THREAD);
  int64_t outer = opsmith_rt_swap_task_count(tasks->count);
  for (int64_t first;
       (first = __atomic_fetch_add(&tasks->next, chunk, __ATOMIC_RELAXED)) < tasks->count;)
    for (int64_t step = first * tasks->steps;
         step < least_of(first + chunk, tasks->count) * tasks->steps; ++step)
      (void)tasks->run(tasks->frame, step);
  (void)opsmith_rt_swap_task_count(outer);
}

void opsmith_rt_tasks(int64_t *frame, TaskFunction run, int64_t count, int64_t steps,
                      int64_t cost) {
  if (count < 1)
    return;
  Call *call = call_of(frame);
  int64_t threads = opsmith_rt_threads_for(call, (double)count * (double)steps * (double)cost);
  double efficiency = (double)count / (double)divide_up(count, threads) / (double)threads;
  bool are_too_few =
      efficiency < least_efficiency && opsmith_rt_most_threads_for(call, (double)cost) == threads;
  Tasks tasks = {frame, run, count, steps, are_too_few ? 1 : least_of(threads, count), 0};
  opsmith_rt_fork((int32_t)tasks.threads, take_tasks, &tasks);
}
