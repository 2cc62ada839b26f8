// A *record* is all the elements of a tensor's last dimensions, where those are small constants:
// the three channels of a pixel, or a 3x3 matrix of a batch. Its elements are its *fields*.
#ifndef OPSMITH_COMPILER_LOOPS_RECORDS_H
#define OPSMITH_COMPILER_LOOPS_RECORDS_H

#include "dialects/loop/Loops.h"

namespace opsmith {

struct RecordShape {
  size_t dims = 0;
  int64_t fields = 1;
};
/// It has no dimensions if the view has no records.
RecordShape recordShapeOf(View view);

/// The row-major number of the field, if the subscripts of the record's dimensions are constants.
std::optional<int64_t> fieldOf(ViewAccess access);

/// Reads of one record with no write between them, or writes with no read between them.
using RecordAccesses = llvm::SmallVector<ViewAccess>;

/// Groups the accesses to a view that stand directly in the block. Each must have a field.
llvm::SmallVector<RecordAccesses> groupByRecord(mlir::Block &block, View view);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_RECORDS_H
