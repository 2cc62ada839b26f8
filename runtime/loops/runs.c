// Runs a statement over its lists.
//
// Items that have the same sizes and strides differ only in their data pointers. So to a statement,
// a run of them is one more axis of its nest, which is ordered, tiled and shared among threads like
// any other. A list of small items that all differ has runs too short for that, and then the
// threads share the list instead.
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/frame.h"
#include "runtime/core/tensor.h"
#include "runtime/generated.h"
#include "runtime/loops/threads.h"
#include <alloca.h>

// What starting a run costs, in bytes moved.
static const double run_bytes = 4096;
// The list is shared only if no item is more than this part of a thread's share.
static const double largest_part = 0.25;

typedef struct Runs {
  const Call *call;
  GeneratedFunction statement;
  uint64_t lists;
  int64_t threads;
  double item_cost; // beyond its bytes
} Runs;

static const Binding *first_list(const Runs *runs) {
  return &runs->call->table->bindings[__builtin_ctzll(runs->lists)];
}

static int64_t length_of(const Runs *runs) {
  return runs->call->frame[first_list(runs)->list.length_slot + LENGTH_WHOLE];
}

static int64_t end_of_run(const Runs *runs, int64_t first, int64_t end) {
  const Call *call = runs->call;
  if (end - first > first_list(runs)->list.capacity)
    end = first + first_list(runs)->list.capacity;
  for (uint64_t left = runs->lists; left; left &= left - 1) {
    int32_t list = __builtin_ctzll(left);
    int64_t next = first + 1;
    if (has_bit(call->table->lists, list)) {
      const DLTensor *items = call->items[list];
      while (next < end && opsmith_rt_same_layout(&items[first], &items[next]))
        ++next;
    } else {
      const int64_t *sizes = sizes_of(call, &call->table->bindings[list]);
      while (next < end && sizes[first] == sizes[next])
        ++next;
    }
    end = next;
  }
  return end;
}

static void bind_items(const Call *call, int64_t *frame, int32_t list, int64_t first, int64_t end) {
  const Binding *binding = &call->table->bindings[list];
  const DLTensor *items = call->items[list];
  int64_t storage[OPSMITH_MAX_RANK];
  opsmith_rt_bind_view(frame, binding, &items[first], opsmith_rt_strides(&items[first], storage));
  for (int64_t i = first; i < end; ++i)
    frame[binding->slot + TENSOR_DATA] |= frame[binding->tail_slot + i - first] =
        (intptr_t)first_element(&items[i]);
  // A GPU gets the whole table, and a mixed launch leaves out the words that are 0.
  if (call->gpu)
    memset(frame + binding->tail_slot + (end - first), 0,
           (binding->list.capacity - (end - first)) * sizeof *frame);
}

// Runs the statement on the items from `begin` to `end`. It goes through the earlier runs too, to
// add up their `each` sizes.
static int32_t run_range(const Runs *runs, int64_t *frame, int64_t begin, int64_t end) {
  const Call *call = runs->call;
  int64_t sums[MAX_PARAMETERS];
  int64_t *length = frame + first_list(runs)->list.length_slot;
  int32_t status = OPSMITH_OK;
  for (int64_t first = 0, next; !status && first < end; first = next) {
    bool is_own = first >= begin;
    next = end_of_run(runs, first, is_own ? end : begin);
    for (uint64_t left = runs->lists; left; left &= left - 1) {
      int32_t list = __builtin_ctzll(left);
      const Binding *binding = &call->table->bindings[list];
      bool is_tensors = has_bit(call->table->lists, list);
      opsmith_rt_select_item(call, frame, list, first);
      if (binding->list.each_owner == list && (!is_tensors || binding->list.each_dim >= 0)) {
        int64_t *each = frame + binding->list.each_slot, before = first ? sums[list] : 0;
        each[EACH_SHIFT] = (int64_t)(before - (uint64_t)wrapping_product(first, each[EACH_VALUE]));
        sums[list] = before + (next - first) * each[EACH_VALUE];
      }
      if (is_own && is_tensors)
        bind_items(call, frame, list, first, next);
    }
    length[LENGTH_RUN_FIRST] = first;
    length[LENGTH_RUN] = next - first;
    status = is_own ? runs->statement(frame) : OPSMITH_OK;
  }
  return status;
}

static double bytes_of(const Runs *runs, int64_t number) {
  const Call *call = runs->call;
  const DLTensor *item = &call->items[__builtin_ctzll(runs->lists & call->table->lists)][number];
  int64_t bytes = item->dtype.bits / 8;
  (void)opsmith_rt_multiply_dims(item->shape, item->ndim, &bytes);
  return (double)bytes;
}

// The cost of an item. Its bytes count twice, since a statement reads one tensor and writes
// another.
static double work_of(const Runs *runs, double bytes) { return 2 * bytes + runs->item_cost; }

static int64_t start_of_share(const Runs *runs, int64_t share, int64_t shares) {
  int64_t length = length_of(runs), item = 0;
  double left = (2 * runs->call->list_bytes + runs->item_cost * (double)length) * (double)share /
                (double)shares;
  for (; item < length && (left > 0 || share == shares); ++item)
    left -= work_of(runs, bytes_of(runs, item));
  return item;
}

static void run_share(int32_t *global_id, int32_t *team_id, void *captures) {
  (void)global_id;
  (void)team_id;
  const Runs *runs = captures;
  int64_t share = opsmith_rt_share(runs->threads), shares = opsmith_rt_shares(runs->threads);
  size_t bytes = runs->call->table->slot_count * sizeof(int64_t);
  int64_t *frame = memcpy(alloca(bytes), runs->call->frame, bytes);
  (void)run_range(runs, frame, start_of_share(runs, share, shares),
                  start_of_share(runs, share + 1, shares));
}

int32_t opsmith_rt_runs(int64_t *frame, GeneratedFunction statement, uint64_t lists,
                        int64_t is_shared) {
  Call *call = call_of(frame);
  Runs runs = {call, statement, lists, 1, 0};
  int64_t length = length_of(&runs), first_run = length ? end_of_run(&runs, 0, length) : 0;
  if (is_shared && !call->gpu && lists & call->table->lists && first_run < length) {
    double largest = 0;
    for (int64_t i = 0; i < length; ++i) {
      double bytes = bytes_of(&runs, i);
      call->list_bytes += bytes;
      largest = bytes > largest ? bytes : largest;
    }
    runs.item_cost = run_bytes / (double)first_run;
    double total = 2 * call->list_bytes + runs.item_cost * (double)length;
    int64_t threads = opsmith_rt_threads_for(call, total);
    if (work_of(&runs, largest) <= largest_part * total / (double)threads)
      runs.threads = threads;
  }
  int32_t status = OPSMITH_OK;
  if (runs.threads > 1)
    opsmith_rt_fork((int32_t)runs.threads, run_share, &runs);
  else
    status = run_range(&runs, frame, 0, length);
  call->list_bytes = 0;
  return status;
}
