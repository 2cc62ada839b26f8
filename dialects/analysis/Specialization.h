// The sizes that a def's `specialize` clause marks, and the instances in which they are constants.
#ifndef OPSMITH_DIALECTS_ANALYSIS_SPECIALIZATION_H
#define OPSMITH_DIALECTS_ANALYSIS_SPECIALIZATION_H

#include "dialects/support/Expr.h"

namespace opsmith {

/// A value for each marked size.
using SizeValues = llvm::SmallVector<int64_t, 4>;

mlir::LogicalResult verifySpecialization(DefOp def);

/// The sets of values that the clause lists, once each.
llvm::SmallVector<SizeValues> listedValuesOf(DefOp def);

/// What follows an instance's name if it is specialized: ".3x3".
std::string suffixFor(llvm::ArrayRef<int64_t> values);

/// Makes an instance of `def` the one for these values. Its own clause then names each size that is
/// a constant, with those that a `let` derives from them, and lists their values.
void specializeInstance(DefOp instance, DefOp def, llvm::ArrayRef<int64_t> values);

/// An expression of the def's sizes, with the constants of a specialized instance in it.
Expr withFixedSizes(DefOp def, const Expr &expr);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_SPECIALIZATION_H
