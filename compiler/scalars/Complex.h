// Functions of complex numbers, given as their two parts. Like those in Elementary.h, they have no
// branches.
#ifndef OPSMITH_COMPILER_SCALARS_COMPLEX_H
#define OPSMITH_COMPILER_SCALARS_COMPLEX_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

mlir::Value emitComplexAbs(IndexBuilder &builder, mlir::ValueRange z);
llvm::SmallVector<mlir::Value, 2> emitComplexDiv(IndexBuilder &builder, mlir::ValueRange x,
                                                 mlir::ValueRange y);
llvm::SmallVector<mlir::Value, 2> emitComplexLog(IndexBuilder &builder, mlir::ValueRange z);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_COMPLEX_H
