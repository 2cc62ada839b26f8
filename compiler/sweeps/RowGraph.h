// Turns the body of a `for` into a graph of values, in which no temp holds anything for each key.
//
//   loop (%j) { set %s[%j], dot(%j) }                 loop (%j) { %s = dot(%j) }
//   %peak = loop reduce(%j) { get %s[%j] }      =>    %peak = loop reduce(%j) { yield %s }
//   %own = get %s[%label]                             %own = dot(%label)
//
// All the loops over the keys then share one axis, and use each other's values directly. That is
// not valid IR. It serves only to copy slices from, and is erased afterwards.
#ifndef OPSMITH_COMPILER_SWEEPS_ROWGRAPH_H
#define OPSMITH_COMPILER_SWEEPS_ROWGRAPH_H

#include "dialects/loop/Loops.h"

namespace opsmith {

class RowGraph {
public:
  /// Copies `body` into a new parallel loop over `axes`.
  RowGraph(IndexBuilder &builder, mlir::ValueRange axes, mlir::Block &body);
  RowGraph(const RowGraph &) = delete;
  ~RowGraph();

  /// The ranges that could be the keys', the likeliest first.
  llvm::SmallVector<AxisRange> findKeyRanges() const;
  /// Returns false if some temp over those keys cannot be replaced.
  bool forwardTemps(const AxisRange &keys);

  /// What some values are computed from: axes, the results of the loops for which `isFinal` holds,
  /// and the results of other loops together with their own sources.
  llvm::SetVector<mlir::Value> sourcesOf(mlir::ValueRange values,
                                         llvm::function_ref<bool(mlir::Value)> isFinal) const;
  bool isKeyLoop(mlir::Operation *op) const { return ownKeys.contains(op); }
  /// Whether the keys' range differs among the rows.
  bool isRagged() const { return Variables(rows).isRagged(key); }
  /// The axes of a loop, with `key` in place of its own axis over the keys.
  Values sharedAxesOf(LoopOp loop) const;

  LoopOp rows;
  mlir::Value key;
  AxisRange hull; ///< A range that holds the keys of every row.

private:
  void findKeyLoops(const AxisRange &keys);
  bool forwardRead(GetOp read);
  bool forwardWrite(SetOp write);
  bool forwardUpdate(UpdateOp update);
  mlir::Value emitAlone(GetOp read, const Expr &index);
  bool comparesLoneScore() const;
  void keepComparedProductsRounded();
  void mergeEqualOps();

  llvm::MapVector<mlir::Operation *, mlir::Value> ownKeys;
  /// What each temp over the keys holds at `key`, or null if that is not known.
  llvm::MapVector<mlir::Value, mlir::Value> elements;
  /// For each temp that is also written outside the keys' range, the constant that it holds there,
  /// or null if that is not known.
  llvm::DenseMap<mlir::Value, mlir::Value> paddings;
  /// The dot products that `emitAlone` has copied.
  llvm::DenseSet<mlir::Value> loneScores;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_SWEEPS_ROWGRAPH_H
