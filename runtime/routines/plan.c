// Decides how an `extern` will run, before the call writes anything: which tensors the routine can
// use where they are, how much memory it needs, and how many threads share the batch.
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/loops/threads.h"
#include "runtime/memory/scratch.h"
#include "runtime/routine.h"
#include "runtime/routines/items.h"
#include "runtime/routines/symbols.h"
#include <inttypes.h>

// From this many elements in an item on, a routine with threads of its own gets those, and the
// batch runs in turn. OpenBLAS inverts a smaller matrix no faster on two threads than on one.
static const double large_item = 256 * 256;
// What a routine is taken to cost, in bytes moved: for a call, and for each byte of its tensors.
static const double call_cost = 640, byte_cost = 16;
// Small items are copied many at a time, while those fit in half of the first cache.
enum { RUN_BYTES = 16 * 1024 };
// With this many runs for each, threads finish at about the same time.
enum { RUNS_PER_THREAD = 8 };

int32_t opsmith_rt_add_dim(int64_t *frame, Strided *tensor, int64_t size, int64_t stride) {
  if (tensor->rank == OPSMITH_MAX_RANK)
    return opsmith_rt_fail(call_of(frame), OPSMITH_ERROR_SHAPE,
                           "'%s' would have more than %d dimensions", tensor->name,
                           OPSMITH_MAX_RANK);
  tensor->shape[tensor->rank] = size;
  tensor->strides[tensor->rank++] = stride;
  return OPSMITH_OK;
}

int32_t opsmith_rt_add_pack(int64_t *frame, Strided *tensor, const int64_t *pack,
                            const int64_t *strides) {
  int32_t status = OPSMITH_OK;
  for (int64_t i = 0; !status && i < pack[PACK_RANK]; ++i)
    status = opsmith_rt_add_dim(frame, tensor, pack[PACK_DIMS + i], strides[i]);
  return status;
}

// A target has the batch's shape, and a source broadcasts to it.
static OpsmithStatus join_batch(const Call *call, const Routine *routine,
                                const RoutineArgument *argument, const Strided *tensor) {
  int64_t rank = tensor->rank - argument->item_rank, missing = routine->batch_rank - rank;
  bool broadcasts = tensor != argument->target, fits = broadcasts ? missing >= 0 : missing == 0;
  for (int64_t i = 0; fits && i < rank; ++i)
    fits = tensor->shape[i] == routine->batch[missing + i] || (broadcasts && tensor->shape[i] == 1);
  if (!fits)
    return opsmith_rt_fail(call, OPSMITH_ERROR_SHAPE,
                           "the batch of '%s' is %s, and that of %s's outputs is %s", tensor->name,
                           opsmith_rt_tuple(tensor->shape, rank).chars, routine->symbol,
                           opsmith_rt_tuple(routine->batch, routine->batch_rank).chars);
  return OPSMITH_OK;
}

// Takes the batch's shape from the first target, and checks the other tensors against it. Some
// target has elements, so the number of items does not overflow.
static OpsmithStatus find_batch(const Call *call, Routine *routine) {
  const RoutineArgument *first = routine->arguments;
  while (!first->target)
    ++first;
  routine->batch = first->target->shape;
  routine->batch_rank = first->target->rank - first->item_rank;
  routine->items = 1;
  routine->run_dim = -1;
  for (int64_t i = 0; i < routine->batch_rank; ++i) {
    routine->items = wrapping_product(routine->items, routine->batch[i]);
    routine->run_dim = routine->batch[i] > 1 ? i : routine->run_dim;
  }
  OpsmithStatus status = OPSMITH_OK;
  for (const RoutineArgument *each = routine->arguments;
       !status && each < routine->arguments + routine->count; ++each) {
    if (each->source)
      status = join_batch(call, routine, each, each->source);
    if (!status && each->target)
      status = join_batch(call, routine, each, each->target);
  }
  return status;
}

// Whether the routine can use the tensor where it is. With `leading`, its lines may be apart.
// An empty item may have no address, and routines read a meaning into NULL, so it gets a copy.
static bool is_in_layout(const Routine *routine, const RoutineArgument *argument,
                         int64_t *leading) {
  const Strided *tensor = home_of(argument);
  int64_t width = width_of(argument), dense = width;
  if (argument->is_overwritten || (uintptr_t)tensor->data % least_of(width, sizeof(double)))
    return false;
  for (int64_t order = 0; order < argument->item_rank; ++order) {
    int64_t dim = item_dim(routine, argument, order), extent = extent_in(tensor, argument, dim);
    int64_t stride = extent == 1 ? dense : stride_in(tensor, argument, dim);
    bool leads = leading && order == 1;
    if (!extent || extent != item_extent(argument, dim) ||
        (leads ? stride < dense || stride / width > greatest_integer(routine) : stride != dense))
      return false;
    if (leads)
      *leading = stride / width;
    dense = wrapping_product(dense, extent);
  }
  return true;
}

static OpsmithStatus refuse_integer(const Call *call, const Routine *routine, const char *what,
                                    double value) {
  return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW,
                         "%s would be %.0f, which does not fit the %" PRId64 "-bit integers of %s",
                         what, value, routine->integer_bits, routine->symbol);
}

static OpsmithStatus place_tensor(const Call *call, const Routine *routine,
                                  RoutineArgument *argument) {
  RoutineArgument *next = argument + 1;
  bool leads = has_leading(routine, argument);
  argument->is_copied = !is_in_layout(routine, argument, leads ? next->value : NULL);
  argument->item_bytes = width_of(argument);
  for (int64_t order = 0; order < argument->item_rank; ++order)
    if (__builtin_mul_overflow(argument->item_bytes, copied_extent(routine, argument, order),
                               &argument->item_bytes))
      return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW, "the byte count of '%s' overflows",
                             home_of(argument)->name);
  // LAPACK refuses a leading dimension of 0, even for an empty matrix.
  int64_t line = leads ? copied_extent(routine, argument, 0) : 0;
  if (leads && argument->is_copied)
    next->value[0] = line ? line : 1;
  return leads && next->value[0] > greatest_integer(routine)
             ? refuse_integer(call, routine, "a leading dimension", (double)next->value[0])
             : OPSMITH_OK;
}

// Reads the workspace length that a routine has stored, in the workspace's own dtype. A float32 may
// have rounded a large count down, so that is raised by one unit in the last place.
static double read_count(const int64_t *cell, DLDataType type) {
  int bits = type.code == kDLComplex ? type.bits / 2 : type.bits;
  union {
    int64_t integer;
    float narrow;
    double wide;
  } answer = {*cell};
  if (type.code == kDLInt || type.code == kDLUInt)
    return (double)((int64_t)((uint64_t)answer.integer << (64 - bits)) >> (64 - bits));
  if (bits == 64)
    return answer.wide;
  return answer.narrow < 0x1p24F ? answer.narrow : answer.narrow * (1 + 0x1p-23);
}

// Given lengths of -1, a routine does nothing but store what it wants at the start of each
// workspace.
static OpsmithStatus ask_for_workspace(const Call *call, Routine *routine) {
  Invocation query;
  bool asks = false;
  begin_invocation(&query, routine, NULL);
  for (int64_t i = 0; i < routine->count; ++i) {
    int64_t role = routine->arguments[i].role;
    asks |= role == ROLE_LENGTH;
    if (role == ROLE_LENGTH || role == ROLE_WORKSPACE)
      query.cells[i][0] = role == ROLE_LENGTH ? -1 : 0;
  }
  int64_t status = asks ? invoke(&query, routine) : 0;
  if (status)
    return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE,
                           "asked for its workspace, %s gave status %" PRId64, routine->symbol,
                           status);
  for (int64_t i = 0; i < routine->count; ++i) {
    RoutineArgument *argument = &routine->arguments[i];
    if (argument->role == ROLE_LENGTH)
      argument->value[0] = argument[-1].value[0];
    if (argument->role != ROLE_WORKSPACE)
      continue;
    double count = read_count(query.cells[i], dtype_info[argument->dtype].dlpack);
    if (!(count >= 0 && count < (double)greatest_integer(routine)))
      return refuse_integer(call, routine, "the length of a workspace", count);
    if ((int64_t)count > argument->value[0])
      argument->value[0] = (int64_t)count;
    argument->value[0] += argument->value[0] == 0;
  }
  return OPSMITH_OK;
}

static void share_batch(Call *call, Routine *routine) {
  double bytes = 0, copied_bytes = 0, most_elements = 0;
  for (int64_t i = 0; i < routine->count; ++i) {
    const RoutineArgument *argument = &routine->arguments[i];
    double own = (double)argument->item_bytes;
    bytes += own;
    copied_bytes += argument->source || argument->is_copied ? own : 0;
    if (own > most_elements * (double)width_of(argument))
      most_elements = own / (double)width_of(argument);
  }
  routine->uses_own_threads = routine->threading == ROUTINE_THREADED && most_elements >= large_item;
  if (routine->threading != ROUTINE_SERIAL && !routine->uses_own_threads)
    routine->threads =
        least_of(routine->items, opsmith_rt_threads_for(call, (double)routine->items *
                                                                  (call_cost + byte_cost * bytes)));
  if (routine->run_dim >= 0)
    routine->run = least_of(least_of(routine->run, (int64_t)(RUN_BYTES / (copied_bytes + 1)) + 1),
                            divide_up(routine->items, routine->threads * RUNS_PER_THREAD));
}

static OpsmithStatus allocate_memory(Call *call, Routine *routine) {
  bool overflow = false;
  for (int64_t i = 0; i < routine->count; ++i) {
    RoutineArgument *argument = &routine->arguments[i];
    int64_t bytes;
    if (argument->role == ROLE_SCRATCH || argument->role == ROLE_WORKSPACE)
      overflow |= __builtin_mul_overflow(argument->value[0], width_of(argument), &bytes);
    else if (argument->is_copied)
      overflow |= __builtin_mul_overflow(argument->item_bytes, routine->run, &bytes);
    else
      continue;
    argument->offset = routine->thread_bytes;
    overflow |= __builtin_add_overflow(bytes & -LINE_BYTES, LINE_BYTES, &bytes) ||
                __builtin_add_overflow(routine->thread_bytes, bytes, &routine->thread_bytes);
  }
  int64_t all;
  overflow |= __builtin_mul_overflow(routine->thread_bytes, routine->threads, &all);
  return all || overflow
             ? opsmith_rt_allocate(call, overflow ? -1 : all, false, (void *)&routine->memory)
             : OPSMITH_OK;
}

int32_t opsmith_rt_plan_routine(int64_t *frame, Routine *routine) {
  Call *call = call_of(frame);
  OpsmithStatus status = find_batch(call, routine);
  routine->threads = 1;
  routine->run = routine->run_dim < 0 ? 1 : routine->batch[routine->run_dim];
  if (status || routine->is_skipped)
    return status;
  for (int64_t i = 0; !status && i < routine->count; ++i)
    if (routine->arguments[i].role == ROLE_TENSOR)
      status = place_tensor(call, routine, &routine->arguments[i]);
  if (status)
    return status;
  share_batch(call, routine);
  status = opsmith_rt_check_lapack_room(call, routine);
  if (!status)
    status = opsmith_rt_find_routine(call, routine);
  if (!status)
    status = ask_for_workspace(call, routine);
  return status ? status : allocate_memory(call, routine);
}
