// Tries the `combine` region of a reduction on sample values.
#ifndef OPSMITH_DIALECTS_ANALYSIS_COMBINERLAWS_H
#define OPSMITH_DIALECTS_ANALYSIS_COMBINERLAWS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Reports a counterexample for the first region in the def whose result would depend on how its
/// terms are grouped or ordered.
mlir::LogicalResult verifyCombiners(DefOp def);

/// A value of a reduction that its region turns into NaN if both operands are the identity.
///
/// One-pass softmax keeps a peak and a sum, from (-inf, 0), and scales each sum by
/// `exp(peak - new peak)`. If both peaks are -inf, the sum is NaN. A plain loop over finite data
/// never meets that, but two vector lanes or GPU threads that have no term yet do. The lowering
/// keeps the first operand's `value` whenever both operands equal the identity in all `causes`.
struct IdentityHazard {
  unsigned value;
  llvm::SmallVector<unsigned, 2> causes;
};
llvm::SmallVector<IdentityHazard> findIdentityHazards(ReduceOp reduce);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_COMBINERLAWS_H
