// Has a GPU make the table of a subscript whose arrays are in its memory.
#ifndef OPSMITH_RUNTIME_MEMORY_DEVICE_TABLE_H
#define OPSMITH_RUNTIME_MEMORY_DEVICE_TABLE_H

#include "runtime/core/call.h"

// Returns whether `opsmith_rt_tabulate_on_device` will make the table. If not, the host must.
ASIDE bool opsmith_rt_leave_table_to_device(Call *call);

#endif // OPSMITH_RUNTIME_MEMORY_DEVICE_TABLE_H
