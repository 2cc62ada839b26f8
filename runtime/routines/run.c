// Runs an `extern` over its batch. A thread takes a *run* of neighbouring items: it copies them to
// where the routine wants them, calls it for each, and copies them back.
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/generated.h"
#include "runtime/loops/threads.h"
#include "runtime/routine.h"
#include "runtime/routines/items.h"
#include "runtime/routines/symbols.h"
#include <inttypes.h>

typedef struct Batch {
  const Routine *routine;
  Call *call;
  int32_t own_threads; // what the routine may use, if it has OpenMP regions of its own
  int64_t next_run;
  // Runs are handed out in order, and each is finished. So the first failure is always found.
  int64_t failed_item;
  int64_t status;
  bool is_locked;
} Batch;

// Describes the items from `first` on as a tensor whose leading dimension is the run.
static void view_tensor(Strided *view, const Routine *routine, const RoutineArgument *argument,
                        const Strided *tensor, int64_t first) {
  int64_t missing = routine->batch_rank - (tensor->rank - argument->item_rank);
  view->data = tensor->data;
  view->strides[0] = 0;
  for (int64_t dim = routine->run_dim; dim >= missing; --dim) {
    int64_t stride = tensor->shape[dim - missing] == 1 ? 0 : tensor->strides[dim - missing];
    view->data = (char *)((uintptr_t)view->data + first % routine->batch[dim] * (uint64_t)stride);
    first /= routine->batch[dim];
    if (dim == routine->run_dim)
      view->strides[0] = stride;
  }
  for (int64_t dim = 0; dim < argument->item_rank; ++dim) {
    view->shape[1 + dim] = extent_in(tensor, argument, dim);
    view->strides[1 + dim] = stride_in(tensor, argument, dim);
  }
}

// Describes the same items as the routine gets them: in the thread's `memory` if the argument is
// copied, and else in place.
static void view_given(Strided *view, const Routine *routine, const RoutineArgument *argument,
                       char *memory, int64_t first) {
  if (!argument->is_copied) {
    view_tensor(view, routine, argument, home_of(argument), first);
    return;
  }
  view->data = memory + argument->offset;
  view->strides[0] = width_of(argument);
  for (int64_t order = 0; order < argument->item_rank; ++order) {
    int64_t dim = item_dim(routine, argument, order);
    view->shape[1 + dim] = item_extent(argument, dim);
    view->strides[1 + dim] = view->strides[0];
    view->strides[0] *= copied_extent(routine, argument, order);
  }
}

// Copies the corner that the two have in common. Without `from`, it fills `to` with zeros.
static void copy_items(Call *call, const RoutineArgument *argument, const Strided *to,
                       const Strided *from, int64_t count) {
  static const int64_t zero[2];
  int64_t frame[COPY_SLOTS], *pack = frame + COPY_PACK;
  frame[FRAME_CALL] = (intptr_t)call;
  frame[COPY_TO] = (intptr_t)to->data;
  frame[COPY_FROM] = from ? (intptr_t)from->data : (intptr_t)zero;
  pack[PACK_RANK] = 1 + argument->item_rank;
  pack[PACK_COUNT] = 1;
  for (int64_t dim = 0; dim <= argument->item_rank; ++dim) {
    pack[PACK_DIMS + dim] = dim ? least_of(to->shape[dim], (from ? from : to)->shape[dim]) : count;
    pack[PACK_COUNT] = wrapping_product(pack[PACK_COUNT], pack[PACK_DIMS + dim]);
    frame[COPY_TO_STRIDES + dim] = to->strides[dim];
    frame[COPY_FROM_STRIDES + dim] = from ? from->strides[dim] : 0;
  }
  if (pack[PACK_COUNT])
    argument->copy(frame);
}

static void fill_given(const Batch *batch, const RoutineArgument *argument, const Strided *given,
                       int64_t first, int64_t count) {
  const Routine *routine = batch->routine;
  bool copies = argument->source && (argument->is_copied || argument->source != home_of(argument));
  bool clears = routine->is_skipped && !argument->source;
  for (int64_t dim = 0; copies && dim < argument->item_rank; ++dim)
    clears |= extent_in(argument->source, argument, dim) < given->shape[1 + dim];
  if (clears)
    copy_items(batch->call, argument, given, NULL, count);
  if (!copies)
    return;
  Strided source;
  view_tensor(&source, routine, argument, argument->source, first);
  copy_items(batch->call, argument, given, &source, count);
}

static void note_failure(Batch *batch, int64_t item, int64_t status) {
  while (__atomic_test_and_set(&batch->is_locked, __ATOMIC_ACQUIRE)) {
  }
  if (item < batch->failed_item) {
    __atomic_store_n(&batch->failed_item, item, __ATOMIC_RELAXED);
    batch->status = status;
  }
  __atomic_clear(&batch->is_locked, __ATOMIC_RELEASE);
}

static void run_items(Batch *batch, char *memory, int64_t first, int64_t count) {
  const Routine *routine = batch->routine;
  Invocation invocation;
  int64_t *pointers = invocation.frame + INVOKE_ARGUMENTS, steps[MAX_ROUTINE_ARGUMENTS];
  Strided given, target;
  begin_invocation(&invocation, routine, memory);
  for (int64_t i = 0; i < routine->count; ++i) {
    steps[i] = 0;
    if (routine->arguments[i].role != ROLE_TENSOR)
      continue;
    view_given(&given, routine, &routine->arguments[i], memory, first);
    fill_given(batch, &routine->arguments[i], &given, first, count);
    pointers[i] = (intptr_t)given.data;
    steps[i] = given.strides[0];
  }
  for (int64_t item = first; !routine->is_skipped && item < first + count; ++item) {
    int64_t status = invoke(&invocation, routine);
    if (status) {
      note_failure(batch, item, status);
      return;
    }
    // A routine may have changed a number that it got by its address.
    for (int64_t i = 0; i < routine->count; ++i) {
      pointers[i] += (uint64_t)steps[i];
      memcpy(invocation.cells[i], routine->arguments[i].value, sizeof invocation.cells[i]);
    }
  }
  for (int64_t i = 0; i < routine->count; ++i) {
    const RoutineArgument *argument = &routine->arguments[i];
    if (!argument->is_copied || !argument->target)
      continue;
    view_given(&given, routine, argument, memory, first);
    view_tensor(&target, routine, argument, argument->target, first);
    copy_items(batch->call, argument, &target, &given, count);
  }
}

static void take_runs(Batch *batch) {
  const Routine *routine = batch->routine;
  char *memory = routine->memory
                     ? routine->memory + opsmith_rt_share(routine->threads) * routine->thread_bytes
                     : NULL;
  int64_t row = routine->run_dim < 0 ? 1 : routine->batch[routine->run_dim];
  int64_t runs_in_row = divide_up(row, routine->run);
  while (__atomic_load_n(&batch->failed_item, __ATOMIC_RELAXED) == routine->items) {
    int64_t run = __atomic_fetch_add(&batch->next_run, 1, __ATOMIC_RELAXED);
    if (run / runs_in_row >= routine->items / row)
      return;
    int64_t start = run % runs_in_row * routine->run;
    run_items(batch, memory, run / runs_in_row * row + start, least_of(routine->run, row - start));
  }
}

// OpenBLAS cuts its work for as many threads as OpenMP names, and waits for ever if its region gets
// fewer. So a routine is told exactly what it will get.
static void take_runs_in_team(int32_t *global_id, int32_t *team_id, void *captures) {
  Batch *batch = captures;
  Team before = opsmith_rt_swap_team((Team){batch->own_threads, false});
  take_runs(batch);
  opsmith_rt_swap_team(before);
}

int32_t opsmith_rt_run_routine(int64_t *frame, Routine *routine) {
  Call *call = call_of(frame);
  int64_t own_threads = 1;
  if (routine->uses_own_threads)
    own_threads = opsmith_rt_threads_with_room(call);
  else if (routine->threading != ROUTINE_THREADED && routine->threads <= 1)
    own_threads = opsmith_rt_thread_limit(call);
  Batch batch = {routine, call, (int32_t)own_threads, 0, routine->items, 0, false};
  int paused = routine->is_lapack && own_threads == 1 ? opsmith_rt_pause_lapack_pool() : 1;
  opsmith_rt_fork((int32_t)routine->threads, take_runs_in_team, &batch);
  opsmith_rt_resume_lapack_pool(paused);
  if (batch.failed_item == routine->items)
    return OPSMITH_OK;
  if (routine->is_lapack && batch.status < 0)
    return opsmith_rt_fail(call, OPSMITH_ERROR_CHECK, "%s refused its argument number %" PRId64,
                           routine->symbol, -batch.status);
  return opsmith_rt_fail(
      call, (OpsmithStatus)routine->failure, "%s%s%s%s (%s gave status %" PRId64 ")",
      routine->message, routine->batch_rank ? ", in batch item [" : "",
      opsmith_rt_indices_text(routine->batch, routine->batch_rank, batch.failed_item).chars,
      routine->batch_rank ? "]" : "", routine->symbol, batch.status);
}
