// The entries of the ABI: bind the arguments, solve the sizes, and run a kernel.
#include "runtime/bind/accept.h"
#include "runtime/bind/arguments.h"
#include "runtime/bind/overloads.h"
#include "runtime/bind/place.h"
#include "runtime/bind/scalar.h"
#include "runtime/bind/shapes.h"
#include "runtime/bind/specialized.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/call.h"
#include "runtime/core/frame.h"
#include "runtime/core/message.h"
#include "runtime/cuda/launch.h"
#include "runtime/generated.h"
#include "runtime/memory/scratch.h"
#include "runtime/memory/snapshot.h"
#include <alloca.h>
#include <inttypes.h>

static void begin(Call *call, const OpsmithOp *op, int64_t *frame, OpsmithContext *context) {
  call->op = op;
  call->table = op->implementation;
  call->context = context;
  call->frame = frame;
  for (int i = 0; i < MAX_TYPE_VARIABLES; ++i)
    call->dtypes[i] = -1;
  call->device_types = 0;
  call->device = (DLDevice){kDLCPU, 0};
  call->gpu = NULL;
  call->reach = 0;
  call->mix = NULL;
  call->partials = call->flag.memory = NULL;
  call->partial_bytes = 0;
  call->scratch_bytes = call->tile_bytes = 0;
  call->scratch_threads = call->thread_limit = 0;
  call->scratch = NULL;
  call->allocation_count = 0;
  call->spare_words = RECORD_WORDS;
  call->infers = call->is_unfit = false;
  call->numbers = call->absent = call->tabled = call->copied = call->reserved_areas = 0;
  call->list_bytes = 0;
  frame[FRAME_CALL] = (intptr_t)call;
}

static size_t frame_bytes(const OpsmithOp *op) {
  return ((const OpTable *)op->implementation)->slot_count * sizeof(int64_t);
}

// A context that is too small has no room for a message either.
static bool is_usable(const OpsmithContext *context) {
  return !context || context->size >= offsetof(OpsmithContext, message) + OPSMITH_MESSAGE_SIZE;
}

// Returns why the op refuses these dtypes, or NULL.
static const char *find_exclusion(const OpTable *table, const int32_t *dtypes) {
  for (int32_t i = 0; i < table->exclusion_count; ++i) {
    bool covers = true;
    for (int32_t variable = 0; variable < table->variable_count; ++variable)
      covers &= has_bit(table->exclusions[i].sets[variable], dtypes[variable]);
    if (covers)
      return table->exclusions[i].reason;
  }
  return NULL;
}

// Handles an empty entry of the op's table: has the JIT fill it in, or says why there is no code.
COLD static OpsmithStatus find_missing(Call *call, const int32_t *dtypes, int32_t level,
                                       GeneratedFunction *entry) {
  const char *reason = dtypes ? find_exclusion(call->table, dtypes) : NULL;
  if (reason)
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "%s", reason);
  if (level == CUDA_LEVEL && call->table->calls_routines)
    return opsmith_rt_fail(call, OPSMITH_ERROR_UNSUPPORTED,
                           "the tensors are on a GPU, and this op runs on the CPU alone, since it "
                           "calls a C routine");
  LazyCompiler *lazy = call->table->lazy;
  if (lazy) {
    char message[OPSMITH_MESSAGE_SIZE];
    OpsmithStatus status =
        lazy->compile(lazy, call->op, dtypes, NULL, level, entry, message, sizeof message);
    return status ? opsmith_rt_fail(call, status, "%s", message) : OPSMITH_OK;
  }
  uint32_t levels = call->table->levels, cuda = 1U << CUDA_LEVEL;
  if (level == CUDA_LEVEL ? !(levels & cuda) : levels == cuda)
    return opsmith_rt_fail(
        call, OPSMITH_ERROR_UNSUPPORTED,
        "the tensors are on %s, and the library was compiled without --target %s",
        level == CUDA_LEVEL ? "a GPU" : "the CPU", level == CUDA_LEVEL ? "cuda" : "cpu");
  if (__builtin_ctz(levels) > level)
    return opsmith_rt_fail(call, OPSMITH_ERROR_UNSUPPORTED,
                           "the library was compiled only for CPUs newer than this one");
  uint32_t used = 0;
  for (int i = 0; i < call->table->variable_count; ++i)
    used |= 1U << call->dtypes[i];
  return opsmith_rt_fail(call, OPSMITH_ERROR_UNSUPPORTED, "the library was not compiled for %s",
                         opsmith_rt_dtype_names(used).chars);
}

// Runs the kernel for those dtypes, or the op's `solve` if `dtypes` is NULL.
static OpsmithStatus run(Call *call, const int32_t *dtypes, int32_t level) {
  size_t number = dtypes ? kernel_entry(dtypes, call->table->variable_count, level) : SOLVE_ENTRY;
  GeneratedFunction *entry = &call->table->functions[number];
  GeneratedFunction function = __atomic_load_n(entry, __ATOMIC_ACQUIRE);
  if (!function) {
    OpsmithStatus status = find_missing(call, dtypes, level, entry);
    if (status)
      return status;
    function = __atomic_load_n(entry, __ATOMIC_ACQUIRE);
  }
  return (OpsmithStatus)function(call->frame);
}

static OpsmithStatus run_kernel(Call *call) {
  if (call->device.device_type != kDLCPU)
    return run(call, call->dtypes, CUDA_LEVEL);
  GeneratedFunction specialized = NULL;
  OpsmithStatus status = OPSMITH_OK;
  if (call->table->specialized_count && !find_exclusion(call->table, call->dtypes))
    status = opsmith_rt_find_specialized(call, &specialized);
  if (status)
    return status;
  return specialized ? (OpsmithStatus)specialized(call->frame)
                     : run(call, call->dtypes, opsmith_rt_cpu_level());
}

static OpsmithStatus solve(Call *call, const OpsmithValue *arguments, int32_t argument_count,
                           const void *results, int32_t result_count) {
  if (result_count != call->op->result_count || (result_count && !results))
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "expected %d result(s), got %d",
                           call->op->result_count, results ? result_count : 0);
  OpsmithStatus status = opsmith_rt_bind_arguments(call, arguments, argument_count);
  status = status ? status : run(call, NULL, 0);
  for (uint64_t left = call->table->solved; !status && left; left &= left - 1)
    status = opsmith_rt_check_packs(call, __builtin_ctzll(left));
  return status;
}

// Tests an overload's `when` clauses, by solving its sizes in a call that is thrown away.
ASIDE static bool when_holds(const OpsmithOp *op, const OpsmithValue *arguments, int32_t count) {
  Call call;
  begin(&call, op, alloca(frame_bytes(op)), NULL);
  call.infers = true;
  (void)solve(&call, arguments, count, op, op->result_count);
  return !call.is_unfit;
}

// Checks the context, and replaces the op by the overload to run.
static OpsmithStatus admit(const OpsmithOp **op, const OpsmithValue *arguments, int32_t count,
                           OpsmithContext *context) {
  if (!is_usable(context))
    return OPSMITH_ERROR_VALUE;
  return ((const OpTable *)(*op)->implementation)->next
             ? opsmith_rt_choose_overload(op, arguments, count, context, when_holds)
             : OPSMITH_OK;
}

// The default dtype of a type variable that no input decides, or -1 if it has none.
static int32_t default_dtype(const Call *call, int32_t number) {
  TypeVariable variable = call->table->variables[number];
  return variable.widens < 0 ? variable.fallback : wide_dtype(call->dtypes[variable.widens]);
}

// Picks a dtype for each type variable that is still open because its results are all empty lists.
// No element is written, so any allowed dtype will do.
ASIDE static void settle_dtypes(Call *call) {
  for (int32_t i = 0; i < call->op->result_count; ++i) {
    int32_t number = call->table->bindings[call->op->parameter_count + i].variable;
    if (!(call->op->results[i]->flags & OPSMITH_PARAMETER_FLAG_FREE_DTYPE) ||
        call->dtypes[number] >= 0)
      continue;
    int32_t fallback = default_dtype(call, number);
    call->dtype_owners[number] = call->op->parameter_count + i;
    call->dtypes[number] =
        fallback < 0 ? __builtin_ctz(call->table->variables[number].allowed) : fallback;
  }
}

// Scalars come last, since a result may be what decides their dtype.
static OpsmithStatus bind_scalars(Call *call, const OpsmithValue *arguments) {
  for (uint64_t scalars = call->table->scalars | call->numbers; scalars; scalars &= scalars - 1) {
    int32_t i = __builtin_ctzll(scalars);
    const Binding *binding = &call->table->bindings[i];
    bool given = (uint64_t)call->frame[FRAME_GIVEN] >> i & 1;
    OpsmithStatus status =
        opsmith_rt_bind_scalar(call, i, given ? &arguments[i] : &binding->scalar_default);
    if (status)
      return status;
  }
  return OPSMITH_OK;
}

__attribute__((flatten)) OpsmithStatus
opsmith_rt_call(const OpsmithOp *op, const OpsmithValue *arguments, int32_t argument_count,
                const OpsmithValue *results, int32_t result_count, OpsmithContext *context) {
  OpsmithStatus status = admit(&op, arguments, argument_count, context);
  if (status)
    return status;
  Call call;
  begin(&call, op, alloca(frame_bytes(op)), context);
  status = solve(&call, arguments, argument_count, results, result_count);
  for (int32_t i = 0; !status && i < result_count; ++i)
    status = opsmith_rt_bind_result(&call, op->parameter_count + i, &results[i], arguments);
  if (!status && call.table->lists)
    settle_dtypes(&call);
  if (!status)
    status = bind_scalars(&call, arguments);
  if (!status && call.device_types)
    status = opsmith_rt_choose_device(&call);
  if (!status)
    status = run_kernel(&call);
  if (call.copied && (status == OPSMITH_ERROR_CHECK || status == OPSMITH_ERROR_LINALG))
    opsmith_rt_restore_inputs(&call);
  if (call.allocation_count || call.partials)
    opsmith_rt_release(&call);
  if (call.gpu)
    opsmith_rt_leave_device(&call);
  return status;
}

static OpsmithStatus choose_free_dtype(Call *call, int32_t parameter, const DLDataType *dtype) {
  const Binding *binding = &call->table->bindings[parameter];
  call->tensors[parameter] = call->items[parameter] = NULL;
  if (dtype)
    return opsmith_rt_bind_dtype(call, parameter, *dtype);
  int32_t fallback = default_dtype(call, binding->variable);
  if (fallback < 0)
    return opsmith_rt_fail(call, OPSMITH_ERROR_TYPE, "'%s' needs a dtype, and none was given",
                           binding->about.name);
  return opsmith_rt_bind_dtype(call, parameter, dtype_info[fallback].dlpack);
}

static OpsmithStatus solve_to_infer(Call *call, const OpsmithValue *arguments,
                                    int32_t argument_count, const DLDataType *dtype,
                                    const void *shapes, int32_t shape_count) {
  call->infers = true;
  OpsmithStatus status = solve(call, arguments, argument_count, shapes, shape_count);
  for (int32_t i = 0; !status && i < shape_count; ++i)
    if (call->op->results[i]->flags & OPSMITH_PARAMETER_FLAG_FREE_DTYPE)
      status = choose_free_dtype(call, call->op->parameter_count + i, dtype);
  return status ? status : bind_scalars(call, arguments);
}

OpsmithStatus opsmith_rt_infer(const OpsmithOp *op, const OpsmithValue *arguments,
                               int32_t argument_count, const DLDataType *dtype,
                               OpsmithShape *shapes, int32_t shape_count, OpsmithContext *context) {
  OpsmithStatus status = admit(&op, arguments, argument_count, context);
  if (status)
    return status;
  Call call;
  begin(&call, op, alloca(frame_bytes(op)), context);
  status = solve_to_infer(&call, arguments, argument_count, dtype, shapes, shape_count);
  for (int32_t i = 0; !status && i < shape_count; ++i) {
    int32_t parameter = op->parameter_count + i;
    bool is_list = has_bit(call.table->lists, parameter);
    if (is_list)
      opsmith_rt_select_item(&call, call.frame, parameter, 0);
    status = opsmith_rt_expected_shape(&call, parameter, &shapes[i]);
    if (is_list)
      shapes[i].item_count = count_of(&call, parameter);
  }
  return status;
}

OpsmithStatus opsmith_rt_infer_items(const OpsmithOp *op, const OpsmithValue *arguments,
                                     int32_t argument_count, const DLDataType *dtype,
                                     int32_t result, OpsmithShape *items, int64_t item_count,
                                     OpsmithContext *context) {
  OpsmithStatus status = admit(&op, arguments, argument_count, context);
  if (status)
    return status;
  Call call;
  begin(&call, op, alloca(frame_bytes(op)), context);
  if (result < 0 || result >= op->result_count ||
      op->results[result]->kind != OPSMITH_PARAMETER_TENSOR_LIST)
    return opsmith_rt_fail(&call, OPSMITH_ERROR_VALUE, "result %d is not a list", result);
  int32_t parameter = op->parameter_count + result;
  status = solve_to_infer(&call, arguments, argument_count, dtype, op, op->result_count);
  if (!status && (item_count != count_of(&call, parameter) || (item_count && !items)))
    return opsmith_rt_fail(
        &call, OPSMITH_ERROR_VALUE, "'%s' has %" PRId64 " item(s), and there is room for %" PRId64,
        op->results[result]->name, count_of(&call, parameter), items ? item_count : 0);
  for (int64_t i = 0; !status && i < item_count; ++i) {
    opsmith_rt_select_item(&call, call.frame, parameter, i);
    status = opsmith_rt_expected_shape(&call, parameter, &items[i]);
  }
  return status;
}
