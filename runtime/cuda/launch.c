// A call's work on a GPU. All of it is queued in the caller's stream.
#include "runtime/cuda/launch.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/message.h"
#include "runtime/core/tensor.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/grid.h"
#include "runtime/cuda/kernel.h"
#include "runtime/cuda/mixing.h"
#include "runtime/cuda/modules.h"
#include "runtime/cuda/replays.h"

void opsmith_rt_reach(int64_t *frame, int64_t low, int64_t high) {
  Call *call = call_of(frame);
  uint64_t reach = magnitude(low) > magnitude(high) ? magnitude(low) : magnitude(high);
  if (reach > call->reach)
    call->reach = reach;
}

OpsmithStatus opsmith_rt_admit_to_device(Call *call, int32_t parameter, Span span) {
  if (span.begin == span.end)
    return OPSMITH_OK;
  DLDataType type = call->tensors[parameter]->dtype;
  unsigned alignment = type.bits / (type.code == kDLComplex ? 16 : 8);
  uintptr_t first = (uintptr_t)first_element(call->tensors[parameter]);
  if (first % alignment)
    return opsmith_rt_fail(call, OPSMITH_ERROR_VALUE,
                           "'%s' is on a GPU, so its address must be a multiple of %u, got %p",
                           NAME_OF(call, parameter), alignment, (void *)first);
  opsmith_rt_reach(call->frame, (int64_t)(span.begin - first), (int64_t)(span.end - first));
  return OPSMITH_OK;
}

OpsmithStatus opsmith_rt_enter_device(Call *call) {
  if (call->gpu)
    return OPSMITH_OK;
  const Device *device = NULL;
  OpsmithStatus status = opsmith_rt_find_device(call, &device);
  if (!status)
    status = opsmith_rt_check(call, device->driver->cuCtxPushCurrent_v2(device->context),
                              "be made current");
  call->gpu = status ? NULL : device;
  return status ? status : opsmith_rt_report_replays(call);
}

void opsmith_rt_leave_device(Call *call) {
  void *context;
  call->gpu->driver->cuCtxPopCurrent_v2(&context);
}

// Moves the starts to the next point of the outer rows. Returns false after the last.
static bool advance_launch(const Grid *grid, int64_t *indices, int64_t *starts, int64_t cursors) {
  for (int64_t axis = 0; axis < grid->outer_rank; ++axis) {
    const int64_t *row = grid->outer_rows[axis];
    int64_t distance = indices[axis] + 1 < row[0] ? 1 : -indices[axis];
    indices[axis] += distance;
    for (int64_t c = 0; c < cursors; ++c)
      starts[c] += (uint64_t)wrapping_product(row[1 + c], distance);
    if (distance == 1)
      return true;
  }
  return false;
}

int32_t opsmith_rt_launch(int64_t *frame, const DeviceModule *module, LoadedModule **loaded,
                          const char *name, const int64_t *kernel, const int64_t *plan,
                          int64_t *words) {
  Call *call = call_of(frame);
  if (!plan[PLAN_ELEMENTS])
    return OPSMITH_OK;
  Grid grid;
  opsmith_rt_lay_out_grid(&grid, words, kernel, plan, call->reach, call->gpu->most_blocks);
  Launch launch = {module, loaded, name, {0}, grid.form, grid.blocks};
  memcpy(launch.kernel, kernel, sizeof launch.kernel);
  int64_t indices[PLAN_ROWS] = {0};
  OpsmithStatus status;
  do
    status =
        call->mix ? opsmith_rt_mix(call, &launch, words) : opsmith_rt_queue(call, &launch, words);
  while (!status && advance_launch(&grid, indices, words + GRID_STARTS, plan[PLAN_CURSORS]));
  return status;
}

int64_t opsmith_rt_stride_bits(const int64_t *pack, const int64_t *strides) {
  int64_t bits = 0;
  for (int64_t dim = 0; dim < pack[PACK_RANK]; ++dim)
    bits |= pack[PACK_DIMS + dim] > 1 ? strides[dim] : 0;
  return bits;
}
