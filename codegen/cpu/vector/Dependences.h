// Finds where an iteration of a row may touch what another iteration writes.
//
// Vector code runs each op for several iterations before the next op. That is right along an
// ordered axis only if the iterations of the row turn out not to depend on each other:
//
//   y[i] += x[i]              Independent: each iteration has its own element of y. Scatters such
//                             as col2im have this form.
//   y[a + i] = f(y[b + i])    A *conflict*, which each row can test: it is harmless if a == b, or
//                             if the two ranges are disjoint.
//   y[i] = f(y[ids[i]])       A conflict that cannot be tested, so the row stays scalar.
#ifndef OPSMITH_CODEGEN_CPU_VECTOR_DEPENDENCES_H
#define OPSMITH_CODEGEN_CPU_VECTOR_DEPENDENCES_H

#include "codegen/common/ElementAccess.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Whether two base pointers may address the same tensor.
bool mayAlias(mlir::Value first, mlir::Value second);

/// Whether the nest's body may read a tensor that it writes.
bool readsItsOutput(NestOp nest);
/// Whether the nest's body may read a tensor after it has written to it in the same iteration.
bool readsAfterWriting(NestOp nest);
/// Whether it may do so through another pointer than the write's. Outlining the nest would hide
/// that, since the two pointers would become different arguments.
bool readsBackThroughAlias(NestOp nest);
/// Whether a read in the body may see what an earlier iteration along an ordered axis has written.
bool maySeeEarlierWrite(NestOp nest, ReadOp read);

/// A write, and a read or another write that may touch the same bytes in a different iteration.
struct Conflict {
  ElementAccess write, other;
};

/// The conflicts along the last axis of an innermost nest, whether or not that axis is ordered.
llvm::SmallVector<Conflict> findConflicts(NestOp nest, const LaneAnalysis &lanes);

/// Whether the addresses of every conflict are known before a row runs.
bool areTestable(NestOp nest, const LaneAnalysis &lanes, llvm::ArrayRef<Conflict> conflicts);

/// Emits a test that none of these testable conflicts occurs in a nest with one axis.
Index areHarmless(IndexBuilder &builder, NestOp row, llvm::ArrayRef<Conflict> conflicts);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTOR_DEPENDENCES_H
