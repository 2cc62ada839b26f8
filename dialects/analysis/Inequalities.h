// Proves facts about indices from the ranges of their axes, for all sizes at once. Each function
// returns false if it finds no proof.
#ifndef OPSMITH_DIALECTS_ANALYSIS_INEQUALITIES_H
#define OPSMITH_DIALECTS_ANALYSIS_INEQUALITIES_H

#include "dialects/analysis/Axes.h"
#include "dialects/analysis/Subscripts.h"

namespace opsmith {

bool isSurelyAtLeast(const Expr &index, const Expr &bound);
bool isSurelyIn(const Expr &index, const AxisRange &range);
/// Whether no subscript can be out of range.
bool areSurelyInside(llvm::ArrayRef<Subscript> subscripts);

/// Two iterations of `scope` that differ in `axis`, and agree in the axes `fixed`. Without a scope,
/// they are one and the same iteration.
struct TwoIterations {
  mlir::Operation *scope = nullptr;
  mlir::Value axis = {};
  mlir::ValueRange fixed = {};
};

/// Whether two accesses to a tensor touch different elements, with one in each of the iterations.
bool neverMeet(llvm::ArrayRef<Subscript> first, llvm::ArrayRef<Subscript> second,
               const TwoIterations &iterations = {});

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_INEQUALITIES_H
