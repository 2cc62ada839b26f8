// Elementary functions of an f32 or an f64, as arithmetic without branches or tables. So they
// vectorize as any other body does, and a GPU needs no library for them.
//
// docs/reductions.md states their errors. They hold with fused multiply-adds and without.
#ifndef OPSMITH_COMPILER_SCALARS_ELEMENTARY_H
#define OPSMITH_COMPILER_SCALARS_ELEMENTARY_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

mlir::Value emitExp(IndexBuilder &builder, mlir::Value x);
mlir::Value emitExpm1(IndexBuilder &builder, mlir::Value x);
mlir::Value emitLog(IndexBuilder &builder, mlir::Value x);
mlir::Value emitLog1p(IndexBuilder &builder, mlir::Value x);
mlir::Value emitTanh(IndexBuilder &builder, mlir::Value x);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_ELEMENTARY_H
