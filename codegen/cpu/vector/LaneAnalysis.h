// How the values in a nest change from one iteration of its last axis to the next.
#ifndef OPSMITH_CODEGEN_CPU_VECTOR_LANEANALYSIS_H
#define OPSMITH_CODEGEN_CPU_VECTOR_LANEANALYSIS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The most elements between neighbours for which shuffling dense vectors beats scalar accesses.
constexpr int64_t widestShuffle = 4;

class LaneAnalysis {
public:
  /// Takes the cursors' steps from the nest, where they are constants.
  explicit LaneAnalysis(NestOp nest);
  /// Takes them from a variant.
  LaneAnalysis(NestOp nest, llvm::ArrayRef<KnownStep> cursorSteps);

  /// The constant by which a value grows from lane to lane. It is 0 if the value is the same in all
  /// lanes, and absent if the value varies in some other way.
  KnownStep stepOf(mlir::Value value) const { return steps.lookup_or(value, KnownStep(0)); }
  bool isUniform(mlir::Value value) const { return stepOf(value) == 0; }

  /// The stride of an access in elements, if it is small enough for dense vectors and a shuffle.
  std::optional<int64_t> elementStep(mlir::Value offset, mlir::TypeRange parts) const;

  /// Whether all lanes whose mask is true write one constant to one place, which the body does not
  /// touch otherwise, so that once is enough.
  bool raisesFlag(WriteOp write) const;

  /// Whether vector code can run the body, given that the iterations of a row are independent.
  /// Dependences.h tells whether those of an ordered row are.
  bool canVectorize() const;

  /// Whether the body reads back the dense elements that it writes. Masks are slow there: a load
  /// waits for an earlier masked store that it overlaps, even in lanes that were masked off, and so
  /// each short row would wait for the one before.
  bool updatesDensely() const;

private:
  KnownStep stepOfResults(mlir::Operation *op) const;

  NestOp nest;
  llvm::DenseMap<mlir::Value, KnownStep> steps;
};

/// Whether a value serves only as an index.
bool isIndex(mlir::Value value);

/// The width of the widest scalar that the body computes or writes, indices aside.
int64_t widestScalar(NestOp nest);

/// How many iterations one vector register holds.
int64_t registerLanesFor(NestOp nest, int64_t vectorBytes);
/// How many iterations to run at once.
int64_t lanesFor(NestOp nest, int64_t vectorBytes);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_VECTOR_LANEANALYSIS_H
