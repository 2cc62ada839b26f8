// Chooses the kernel of an op that has a `specialize` clause. The choice depends on the call alone:
// what earlier calls have compiled only saves compiling it again.
#include "runtime/bind/specialized.h"
#include "runtime/core/message.h"
#include <string.h>

static bool is_worth_compiling(const OpTable *table, const int64_t *values) {
  size_t count = table->specialized_count;
  for (int32_t i = 0; i < table->listed_count; ++i)
    if (memcmp(table->listed + i * count, values, count * sizeof *values) == 0)
      return true;
  for (size_t i = 0; i < count; ++i)
    if (values[i] < 1 || values[i] > LARGEST_SPECIALIZED)
      return false;
  return true;
}

ASIDE OpsmithStatus opsmith_rt_find_specialized(Call *call, GeneratedFunction *function) {
  const OpTable *table = call->table;
  int32_t level = opsmith_rt_cpu_level();
  int64_t entry = (int64_t)kernel_entry(call->dtypes, table->variable_count, level);
  int64_t values[MAX_SPECIALIZED] = {0};
  for (int32_t i = 0; i < table->specialized_count; ++i)
    values[i] = call->frame[table->specialized_slots[i]];
  for (const Specialized *each = __atomic_load_n(table->specialized, __ATOMIC_ACQUIRE); each;
       each = each->next)
    if (each->entry == entry && memcmp(each->values, values, sizeof values) == 0) {
      *function = each->function;
      return OPSMITH_OK;
    }
  if (!table->lazy || !is_worth_compiling(table, values))
    return OPSMITH_OK;
  char message[OPSMITH_MESSAGE_SIZE];
  OpsmithStatus status = table->lazy->compile(table->lazy, call->op, call->dtypes, values, level,
                                              function, message, sizeof message);
  return status ? opsmith_rt_fail(call, status, "%s", message) : OPSMITH_OK;
}
