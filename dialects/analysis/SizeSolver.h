// The order in which a call's sizes can be worked out.
#ifndef OPSMITH_DIALECTS_ANALYSIS_SIZESOLVER_H
#define OPSMITH_DIALECTS_ANALYSIS_SIZESOLVER_H

#include "dialects/support/Ops.h"

namespace opsmith {

struct SizeStep {
  enum Kind : uint8_t {
    Bound,   ///< The runtime has bound `defines`: a pack, an `index<%pack>`, a list's length, an
             ///< `each` size or a sum.
    Given,   ///< Item `item` of `parameter` must equal `expr`: a dimension, or an index.
    Let,     ///< `expr` is the value of `defines`, by `clause`.
    Require, ///< `clause` must hold: a `require` or a `when`.
    Result,  ///< Item `item` of the result `parameter` is the dimension `expr`.
    Length,  ///< The result `parameter` is a list of length `expr`.
  };
  Kind kind;
  ExprAttr expr;
  /// The size that this step finds. In a `Given` it is `expr`, or one of its factors.
  std::optional<unsigned> defines = std::nullopt;
  ParameterAttr parameter = {};
  unsigned item = 0; ///< Among a tensor's dimensions outside its pack, or among a list's indices.
  ClauseAttr clause = {};
};

/// Returns steps in which each uses only sizes that earlier ones define, or emits an error.
///
/// Plain dimensions and indices go first. Then come the clauses in their own order, so that a
/// `require` protects the `let`s after it. A product is divided as late as it can be.
mlir::FailureOr<std::vector<SizeStep>> orderSizes(DefOp def);

/// The position of the size with that name.
std::optional<unsigned> findSize(DefOp def, llvm::StringRef name);

/// Whether an expression of sizes is sure not to be 0, by its form and the def's `require`s.
bool isNeverZero(DefOp def, ExprAttr expr);

/// For each of the def's arguments, a bit for each parameter that its value depends on.
llvm::SmallVector<uint64_t> traceSizes(DefOp def, llvm::ArrayRef<SizeStep> steps);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_SIZESOLVER_H
