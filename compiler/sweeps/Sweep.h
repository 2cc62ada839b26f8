// One pass over the keys, which computes their scores and adds up some reductions of them.
//
// A maximum and the sums that are scaled by it can share a pass, by one rule of algebra:
//
//   sum(exp(s - shift) * v)  =  exp(peak - shift) * sum(exp(s - peak) * v),  where peak = max(s)
//
// The pair of `peak` and the last sum is a single reduction, whose combiner rescales both sums to
// the greater peak. Such a sweep is *online*.
#ifndef OPSMITH_COMPILER_SWEEPS_SWEEP_H
#define OPSMITH_COMPILER_SWEEPS_SWEEP_H

#include "compiler/loops/Factors.h"
#include "compiler/sweeps/RowGraph.h"

namespace opsmith {

/// A result of a loop over the keys, or what a scatter over the keys adds to one element.
struct KeyReduction {
  mlir::Value result; ///< Null for a scatter.
  mlir::Value term;
  Combiner combiner;
};

class Sweep {
public:
  /// `outer` has the axes of the kernel, and `summed` those that it reduces over. The loops'
  /// results that are `known` have been stored by earlier kernels.
  Sweep(const RowGraph &graph, mlir::ValueRange outer, mlir::ValueRange summed,
        const llvm::DenseSet<mlir::Value> &known)
      : outer(outer), summed(summed), graph(&graph), known(&known) {}

  /// Takes the reduction if the sweep can compute it too. Otherwise it changes nothing, and returns
  /// false. The kernel gains `moreAxes`.
  bool tryToAdd(const KeyReduction &reduction, mlir::ValueRange moreAxes = {});
  bool computes(mlir::Value result) const;
  /// The condition on a call's sizes under which the sweep pays.
  Expr isWorthIt() const;

  /// The axes for a loop, with the keys' hull as their range.
  Axes axesFor(mlir::ValueRange axes, AxisKind kind) const;
  /// Emits the reduction, and returns the members' results, which it also adds to `copies`. That
  /// must have the `outer` axes. `readKnown` adds the known results to a mapping that has the rows'
  /// axes.
  Values emit(IndexBuilder &builder, mlir::IRMapping &copies,
              llvm::function_ref<void(mlir::IRMapping &)> readKnown) const;

  Values outer, summed;

private:
  /// One reduction of the sweep. In `sum(exp(s - peak) * v[j, c] / total)`, `v[j, c]` is a `value`
  /// factor, since it depends on a column. Each other factor that is computed for each key is a
  /// `weight`, and `total` is `outside`.
  struct Member {
    KeyReduction reduction;
    mlir::Value shift = {}; ///< In an online sum, what is subtracted inside the `exp`.
    mlir::Value score = {}; ///< What it is subtracted from, if the maximum passes over its NaNs.
    /// The factors `outside` depend on other members, and multiply the sum afterwards.
    FactorList weight = {}, value = {}, outside = {};
  };
  /// A dot product, such as `sum(q[i, p] * k[j, p] for p)`, with its factors by what they depend
  /// on.
  struct Score {
    LoopOp loop;
    FactorList ofRow = {}, ofKey = {}, outside = {};
  };

  bool isOnline() const { return members[0].reduction.combiner == Combiner::Max; }
  bool takeApart(Member &member) const;
  bool findShift(Member &member, FactorList &factors) const;
  bool findScores();
  bool sortAxes();
  llvm::SetVector<mlir::Value> sourcesOf(mlir::ValueRange values) const;
  bool dependsOn(mlir::ValueRange values, mlir::ValueRange axes) const;
  bool isComputable(mlir::Value value) const;
  Values weightsOf(const Member &member) const;

  void emitScores(IndexBuilder &builder, mlir::IRMapping &copies) const;
  Values emitTerms(IndexBuilder &builder, mlir::IRMapping &copies,
                   llvm::ArrayRef<const Member *> order) const;
  mlir::Value emitProduct(IndexBuilder &builder, mlir::Value first, const FactorList &factors,
                          mlir::Type type, mlir::IRMapping &copies) const;
  mlir::Value emitResult(IndexBuilder &builder, const Member &member, mlir::Value raw,
                         mlir::Value peak, mlir::IRMapping &copies) const;
  mlir::Type sourceType() const { return members[0].reduction.term.getType(); }

  const RowGraph *graph;
  const llvm::DenseSet<mlir::Value> *known;
  llvm::SmallVector<Member, 0> members;
  llvm::SmallVector<Score, 0> scores;
  Values rows, columns;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_SWEEPS_SWEEP_H
