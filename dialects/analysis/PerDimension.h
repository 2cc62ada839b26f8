// Expressions that are evaluated once for each dimension of a pack.
//
// In `let *%padded = %shape + 2 * %margin`, the pack `%shape` stands for the size of each dimension
// in turn. So does `%margin` for its integers, if it is an `index<%shape>`. A plain index is the
// same in every dimension.
#ifndef OPSMITH_DIALECTS_ANALYSIS_PERDIMENSION_H
#define OPSMITH_DIALECTS_ANALYSIS_PERDIMENSION_H

#include "dialects/support/Expr.h"

namespace opsmith {

/// Whether the def's argument has a value for each dimension: it is a pack, or an `index<%pack>`.
bool variesByDimension(DefOp def, unsigned position);
/// The positions of such arguments in an expression.
llvm::SmallVector<unsigned> findVarying(DefOp def, ExprAttr expr);
llvm::SmallVector<unsigned> findVarying(DefOp def, const Expr &expr);
/// The pack of an input from which such an argument takes its rank. For `%padded` and `%margin`
/// above, that is `%shape`. The def's sizes must be solvable.
unsigned findRankSource(DefOp def, unsigned position);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_PERDIMENSION_H
