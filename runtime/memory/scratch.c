// Memory that lives for one call.
#include "runtime/memory/scratch.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/cuda/kernel.h"
#include "runtime/cuda/memory.h"
#include "runtime/generated.h"
#include "runtime/loops/threads.h"
#include <inttypes.h>
#include <stdlib.h>

// A cache line, so that no two threads' scratch shares one.
enum { ALIGNMENT = LINE_BYTES };

static bool has_allocator(const Call *call) {
  return call->context && call->context->allocate && call->context->release;
}

// Returns -1 on overflow.
static int64_t round_up(int64_t bytes) {
  return bytes < 0 || bytes > INT64_MAX - ALIGNMENT ? -1 : (bytes + ALIGNMENT - 1) & -ALIGNMENT;
}

static DLDevice device_for(const Call *call, bool is_on_gpu) {
  return is_on_gpu ? call->device : (DLDevice){kDLCPU, 0};
}

static OpsmithStatus acquire(Call *call, int64_t bytes, bool is_on_gpu, void **memory) {
  *memory = NULL;
  bytes = round_up(bytes);
  if (bytes < 0)
    return opsmith_rt_fail(call, OPSMITH_ERROR_OVERFLOW, "the size of scratch memory overflows");
  OpsmithStatus status = OPSMITH_OK;
  if (has_allocator(call))
    *memory = call->context->allocate(call->context->allocator, device_for(call, is_on_gpu), bytes,
                                      ALIGNMENT);
  else if (is_on_gpu)
    status = opsmith_rt_device_allocate(call, bytes, memory);
  else
    *memory = aligned_alloc(ALIGNMENT, bytes);
  if (status || *memory)
    return status;
  return opsmith_rt_fail(call, OPSMITH_ERROR_MEMORY,
                         "could not allocate %" PRId64 " bytes of scratch memory", bytes);
}

static void give_back(const Call *call, Allocation allocation) {
  if (has_allocator(call))
    call->context->release(call->context->allocator, device_for(call, allocation.is_on_gpu),
                           allocation.memory);
  else if (allocation.is_on_gpu)
    opsmith_rt_device_release(call, allocation.memory);
  else
    free(allocation.memory);
}

OpsmithStatus opsmith_rt_allocate(Call *call, int64_t bytes, bool is_on_gpu, void *pointer) {
  void *memory;
  OpsmithStatus status = acquire(call, bytes, is_on_gpu, &memory);
  memcpy(pointer, (const void *)&memory, sizeof memory);
  if (!status)
    call->allocations[call->allocation_count++] = (Allocation){memory, is_on_gpu};
  return status;
}

OpsmithStatus opsmith_rt_allocate_records(Call *call, int64_t bytes, void *pointer) {
  if (bytes < 0 || bytes > call->spare_words * (int64_t)sizeof(int64_t))
    return opsmith_rt_allocate(call, bytes, false, pointer);
  call->spare_words -= (bytes + (int64_t)sizeof(int64_t) - 1) / (int64_t)sizeof(int64_t);
  const void *memory = call->records + call->spare_words;
  memcpy(pointer, (const void *)&memory, sizeof memory);
  return OPSMITH_OK;
}

void opsmith_rt_release(Call *call) {
  for (int32_t i = 0; i < call->allocation_count; ++i)
    give_back(call, call->allocations[i]);
  if (call->partials)
    give_back(call, (Allocation){call->partials, call->gpu});
}

int32_t opsmith_rt_allocate_partials(int64_t *frame, int64_t bytes) {
  Call *call = call_of(frame);
  if (bytes <= call->partial_bytes)
    return OPSMITH_OK;
  if (call->partials)
    give_back(call, (Allocation){call->partials, call->gpu});
  call->partial_bytes = bytes;
  opsmith_rt_reach(frame, 0, bytes);
  return acquire(call, bytes, call->gpu, &call->partials);
}

void *opsmith_rt_partials(int64_t *frame) { return call_of(frame)->partials; }

int32_t opsmith_rt_reserve_sort(int64_t *frame, int64_t count, int64_t keys) {
  if (!can_sort(count, keys))
    return opsmith_rt_fail(call_of(frame), OPSMITH_ERROR_OVERFLOW,
                           "a GPU cannot scatter %" PRId64 " values to %" PRId64
                           " places: the two counts must fit in 62 bits together",
                           count, keys);
  opsmith_rt_reserve_area(frame, SORT_AREA, sort_bytes(count));
  return OPSMITH_OK;
}

// Statements run one after another, so they share the largest reservation.
void opsmith_rt_reserve(int64_t *frame, int64_t bytes, int64_t iterations) {
  Call *call = call_of(frame);
  int64_t limit = opsmith_rt_thread_limit(call);
  int64_t threads = least_of(iterations, limit);
  if (threads > call->scratch_threads)
    call->scratch_threads = threads;
  if (bytes > call->scratch_bytes)
    call->scratch_bytes = bytes;
}

void opsmith_rt_reserve_lanes(int64_t *frame, int64_t bytes, int64_t iterations) {
  int64_t for_lanes = least_of(bytes, LANE_SCRATCH_BYTES / MOST_LANES_WITH_SCRATCH);
  opsmith_rt_reserve(frame, greatest_of(bytes, for_lanes * MOST_LANES_WITH_SCRATCH), iterations);
}

void opsmith_rt_reserve_area(int64_t *frame, int64_t number, int64_t bytes) {
  Call *call = call_of(frame);
  if (!has_bit(call->reserved_areas, number) || bytes > call->area_bytes[number])
    call->area_bytes[number] = bytes;
  call->reserved_areas |= UINT64_C(1) << number;
  if ((uint64_t)bytes > call->reach)
    call->reach = bytes;
}

// One allocation holds the threads' scratch, and then the areas.
OpsmithStatus opsmith_rt_allocate_scratch(Call *call) {
  int64_t bytes = 0;
  call->scratch_bytes = round_up(call->scratch_bytes);
  bool overflow = call->scratch_bytes < 0 ||
                  __builtin_add_overflow(call->scratch_bytes, call->tile_bytes, &bytes) ||
                  __builtin_mul_overflow(bytes, call->scratch_threads, &bytes);
  int64_t offset = bytes;
  for (uint64_t left = call->reserved_areas; left; left &= left - 1) {
    int64_t own = round_up(call->area_bytes[__builtin_ctzll(left)]);
    overflow |= own < 0 || __builtin_add_overflow(bytes, own, &bytes);
  }
  char *memory = NULL;
  OpsmithStatus status = bytes || overflow ? opsmith_rt_allocate(call, overflow ? -1 : bytes,
                                                                 call->gpu, (void *)&memory)
                                           : OPSMITH_OK;
  call->scratch = offset ? memory : NULL;
  for (uint64_t left = call->reserved_areas; !status && left; left &= left - 1) {
    call->areas[__builtin_ctzll(left)] = (char *)((uintptr_t)memory + offset);
    offset += round_up(call->area_bytes[__builtin_ctzll(left)]);
  }
  return status;
}

// An area that was not reserved is empty, and is never touched.
void *opsmith_rt_area(int64_t *frame, int64_t number) {
  Call *call = call_of(frame);
  return has_bit(call->reserved_areas, number) ? call->areas[number] : NULL;
}

// A call that is made inside one of the host's OpenMP regions has reserved for one thread, so it
// gets share 0. In any other call, OpenMP's thread number is one of the call's own.
void *opsmith_rt_thread_scratch(int64_t *frame) {
  Call *call = call_of(frame);
  return call->scratch +
         opsmith_rt_share(call->scratch_threads) * (call->scratch_bytes + call->tile_bytes);
}
