// Reads a subscript's arrays into a table that has a pointer for each entry of their common shape.
//
// Every entry is checked before anything is written, and the arrays are not read again, so they may
// overlap the target. If the tensor is written, an entry that a later one repeats becomes NULL, and
// is skipped. So the last value wins, although threads write in any order.
#include "runtime/memory/index_arrays.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/core/rows.h"
#include "runtime/core/tensor.h"
#include "runtime/cuda/kernel.h"
#include "runtime/cuda/launch.h"
#include "runtime/cuda/memory.h"
#include "runtime/memory/scratch.h"
#include <inttypes.h>

// To find repeats, a hash table takes two words for each entry. A bitmap of all possible offsets is
// faster, and is used if it is no larger.
enum { BITS_PER_ENTRY = 2 * 64 };

static const char *subscript_name(const Call *call) {
  return call->table->bindings[call->table->bindings[call->pick.parameter].subscript].about.name;
}

static int64_t bytes_of_words(int64_t count) {
  return count < INT64_MAX / 8 - 1 ? (count + 1) * 8 : -1;
}

static OpsmithStatus enter_to_wait(Call *call) {
  call->device = opsmith_rt_device_of(&call->pick.hull);
  Waiting waiting = WAITING_ALLOWED;
  OpsmithStatus status = opsmith_rt_enter_device(call);
  if (!status)
    status = opsmith_rt_find_waiting(call, &waiting);
  if (status || waiting == WAITING_ALLOWED)
    return status;
  return opsmith_rt_fail(
      call, OPSMITH_ERROR_UNSUPPORTED,
      "'%s' holds a mask, or an array that the GPU cannot read, so the call must "
      "wait for the GPU, which a graph capture or the context forbids",
      subscript_name(call));
}

// Makes the array readable by the CPU at `array->data`, by copying it from the GPU if need be.
// Leaves `data` NULL if the array is empty.
static OpsmithStatus fetch(Call *call, IndexArray *array) {
  Span span;
  if (!opsmith_rt_span(array->tensor, &span) || (span.begin != span.end && !array->tensor->data))
    return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE,
                           "'%s[%d]' has shape %s, but its data is NULL or its strides overflow",
                           subscript_name(call), array->part,
                           opsmith_rt_shape_text(array->tensor).chars);
  if (span.begin == span.end)
    return OPSMITH_OK;
  array->data = first_element(array->tensor);
  if (opsmith_rt_device_of(array->tensor).device_type == kDLCPU)
    return OPSMITH_OK;
  char *copy = NULL;
  OpsmithStatus status = enter_to_wait(call);
  if (!status)
    status = opsmith_rt_allocate_records(call, (int64_t)(span.end - span.begin), (void *)&copy);
  if (status)
    return status;
  array->data = copy + ((uintptr_t)array->data - span.begin);
  return opsmith_rt_transfer(call, copy, (const void *)span.begin, span.end - span.begin);
}

OpsmithStatus opsmith_rt_count_trues(Call *call, IndexArray *mask) {
  OpsmithStatus status = fetch(call, mask);
  if (status || !mask->data)
    return status;
  Rows rows;
  begin_rows(&rows, mask->tensor->shape, mask->tensor->ndim, mask->tensor);
  int64_t columns = rows.shape[rows.rank - 1], step = rows.steps[0][rows.rank - 1], trues = 0;
  do
    for (int64_t i = 0; i < columns; ++i)
      trues += mask->data[rows.offsets[0] + i * step] != 0;
  while (next_row(&rows));
  mask->trues = trues;
  return OPSMITH_OK;
}

//===--- Offsets ----------------------------------------------------------===//

// Writes the hull's byte offset at each true element of the mask. `steps` are the hull's strides in
// bytes. `offsets` needs one word more than there are true elements.
static void list_trues(const IndexArray *mask, const int64_t *steps, int64_t *offsets) {
  Rows rows;
  begin_rows(&rows, mask->tensor->shape, mask->tensor->ndim, mask->tensor);
  memcpy(rows.steps[1], steps + mask->dim, mask->tensor->ndim * sizeof *steps);
  int32_t last = rows.rank - 1;
  int64_t found = 0, trues = mask->trues, step = rows.steps[0][last],
          distance = rows.steps[1][last];
  do {
    const char *row = mask->data + rows.offsets[0];
    for (int64_t i = 0, n = rows.shape[last], first = rows.offsets[1]; i < n && found < trues;
         ++i) {
      offsets[found] = first + i * distance;
      found += row[i * step] != 0;
    }
  } while (next_row(&rows));
}

static OpsmithStatus add_mask(Call *call, const IndexArray *mask, const int64_t *steps,
                              int64_t *table, int64_t count) {
  int64_t *offsets = table;
  bool is_alone = call->pick.array_count == 1;
  OpsmithStatus status =
      is_alone ? OPSMITH_OK
               : opsmith_rt_allocate_records(call, bytes_of_words(mask->trues), (void *)&offsets);
  if (status)
    return status;
  list_trues(mask, steps, offsets);
  for (int64_t i = 0; !is_alone && i < count; ++i)
    table[i] += offsets[i % mask->trues];
  return OPSMITH_OK;
}

// An unsigned entry beyond 63 bits becomes one that is as far out of range.
static int64_t read_entry(const char *at, DLDataType type) {
  uint64_t bits = 0;
  if (type.bits == 64)
    memcpy(&bits, at, 8);
  else if (type.bits == 32)
    memcpy(&bits, at, 4);
  else
    memcpy(&bits, at, type.bits / 8);
  if (type.code == kDLUInt)
    return bits > INT64_MAX ? INT64_MAX : (int64_t)bits;
  return (int64_t)(bits << (64 - type.bits)) >> (64 - type.bits);
}

static OpsmithStatus add_integers(Call *call, IndexArray *array, const int64_t *steps,
                                  int64_t *table) {
  OpsmithStatus status = fetch(call, array);
  if (status)
    return status;
  const Pick *pick = &call->pick;
  Rows rows;
  begin_rows(&rows, pick->picked_shape + pick->block_position, pick->block_rank, array->tensor);
  int64_t columns = rows.shape[rows.rank - 1], step = rows.steps[0][rows.rank - 1];
  int64_t size = pick->hull_shape[array->dim], distance = steps[array->dim];
  DLDataType type = array->tensor->dtype;
  do
    for (int64_t i = 0, at = rows.offsets[0]; i < columns; ++i, at += step) {
      int64_t entry = read_entry(array->data + at, type),
              counted = entry < 0 ? entry + size : entry;
      if ((uint64_t)counted >= (uint64_t)size)
        return opsmith_rt_fail(call, OPSMITH_ERROR_INDEX,
                               "'%s[%d]%s' is %" PRId64 "%s, but axis %d of '%s' has size %" PRId64,
                               subscript_name(call), array->part,
                               opsmith_rt_position_text(array->tensor, at).chars, entry,
                               entry == INT64_MAX ? " or more" : "", array->axis,
                               call->table->bindings[pick->parameter].about.name, size);
      *table++ += counted * distance;
    }
  while (next_row(&rows));
  return OPSMITH_OK;
}

//===--- Repeats ----------------------------------------------------------===//

// Sets an entry to 0 if a later one equals it. The entries are addresses by now, so none is 0
// before.
static OpsmithStatus drop_repeats(Call *call, uintptr_t *table, int64_t count) {
  uintptr_t low = table[0], high = low, differing = 0;
  bool rises = true;
  for (int64_t i = 1; i < count; ++i) {
    rises &= table[i] > table[i - 1];
    low = table[i] < low ? table[i] : low;
    high = table[i] > high ? table[i] : high;
    differing |= table[i] - table[0];
  }
  if (rises)
    return OPSMITH_OK;
  int shift = differing ? __builtin_ctzll(differing) : 0, bits = 65 - __builtin_clzll(count - 1);
  bool has_bits = ((high - low) >> shift) / BITS_PER_ENTRY <= (uint64_t)count;
  int64_t words = has_bits ? (int64_t)((high - low) >> shift) / 64 + 1 : INT64_C(1) << bits;
  uint64_t *seen;
  OpsmithStatus status = opsmith_rt_allocate_records(call, bytes_of_words(words), (void *)&seen);
  if (status)
    return status;
  memset(seen, 0, words * sizeof *seen);
  for (int64_t i = count - 1; i >= 0; --i) {
    uint64_t key = (table[i] - low) >> shift;
    bool is_repeated;
    if (has_bits) {
      is_repeated = has_bit(seen[key / 64], (int64_t)(key % 64));
      seen[key / 64] |= UINT64_C(1) << key % 64;
    } else {
      uint64_t place = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits); // the golden ratio
      while (seen[place] && seen[place] != table[i])
        place = (place + 1) & (words - 1);
      is_repeated = seen[place];
      seen[place] = table[i];
    }
    table[i] = is_repeated ? 0 : table[i];
  }
  return OPSMITH_OK;
}

//===--- The table --------------------------------------------------------===//

// Along the block only the table moves, and along the other dimensions only the offset.
void opsmith_rt_bind_table(Call *call, const int64_t *steps, const void *entries) {
  const Pick *pick = &call->pick;
  const Binding *binding = &call->table->bindings[pick->parameter];
  int64_t *own = call->frame + binding->slot + TENSOR_DIMS;
  int64_t *table = call->frame + call->table->bindings[binding->subscript].slot + SUBSCRIPT_STRIDES;
  call->frame[call->table->bindings[binding->subscript].slot + SUBSCRIPT_TABLE] = (intptr_t)entries;
  int64_t entry_step = sizeof(void *);
  for (int32_t i = pick->picked.ndim - 1, dim = pick->hull.ndim; i >= 0; --i) {
    own[i] = table[i] = 0;
    if (i >= pick->block_position && i < pick->block_position + pick->block_rank) {
      table[i] = entry_step;
      entry_step *= pick->picked_shape[i];
      continue;
    }
    while (has_bit(pick->indexed, --dim)) {
    }
    own[i] = steps[dim];
  }
}

static OpsmithStatus upload(Call *call, int64_t **table, int64_t count) {
  const int64_t *on_host = *table;
  opsmith_rt_reach(call->frame, 0, bytes_of_words(count));
  OpsmithStatus status = enter_to_wait(call);
  if (!status)
    status = opsmith_rt_allocate(call, bytes_of_words(count), true, (void *)table);
  return status ? status : opsmith_rt_transfer(call, *table, on_host, count * sizeof *on_host);
}

int64_t opsmith_rt_measure_table(const Call *call, int64_t *steps) {
  const Pick *pick = &call->pick;
  const DLTensor *hull = call->tensors[pick->parameter];
  if (!call->frame[call->table->bindings[pick->parameter].packs[0].slot + PACK_COUNT])
    return 0;
  for (int32_t i = 0; i < hull->ndim; ++i)
    steps[i] = hull->shape[i] > 1 ? wrapping_product(hull->strides[i], hull->dtype.bits / 8) : 0;
  int64_t count = 1;
  (void)opsmith_rt_multiply_dims(pick->picked_shape + pick->block_position, pick->block_rank,
                                 &count);
  return count;
}

OpsmithStatus opsmith_rt_tabulate(Call *call) {
  Pick *pick = &call->pick;
  const Binding *binding = &call->table->bindings[pick->parameter];
  const DLTensor *hull = call->tensors[pick->parameter];
  int64_t steps[OPSMITH_MAX_RANK] = {0}, count = opsmith_rt_measure_table(call, steps), *table;
  if (!count)
    return OPSMITH_OK;
  OpsmithStatus status = opsmith_rt_allocate_records(call, bytes_of_words(count), (void *)&table);
  if (status)
    return status;
  memset(table, 0, count * sizeof *table);

  bool may_repeat = false;
  for (IndexArray *array = pick->arrays; !status && array < pick->arrays + pick->array_count;
       ++array) {
    bool is_mask = array->tensor->dtype.code == OPSMITH_DL_BOOL;
    may_repeat |= !is_mask;
    status = is_mask ? add_mask(call, array, steps, table, count)
                     : add_integers(call, array, steps, table);
  }
  if (status)
    return status;
  // As for a list, the data pointer has the bits of all the entries.
  int64_t first = (intptr_t)first_element(hull), all = 0;
  for (int64_t i = 0; i < count; ++i)
    all |= table[i] += first;
  call->frame[binding->slot + TENSOR_DATA] = all;
  if (may_repeat && has_bit(call->table->outputs, pick->parameter))
    status = drop_repeats(call, (uintptr_t *)table, count);
  if (!status && call->gpu)
    status = upload(call, &table, count);
  opsmith_rt_bind_table(call, steps, table);
  return status;
}
