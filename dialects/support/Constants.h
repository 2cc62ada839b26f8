// Evaluates the parts of an index expression that are constant.
#ifndef OPSMITH_DIALECTS_SUPPORT_CONSTANTS_H
#define OPSMITH_DIALECTS_SUPPORT_CONSTANTS_H

#include "dialects/support/Expr.h"

namespace opsmith {

/// The value of an index, or of a condition as 0 or 1, if it has no leaves and nothing overflows.
std::optional<int64_t> constantOf(const Expr &expr);

/// Replaces the parts of the expression that have no leaves by their values.
Expr foldConstants(const Expr &expr);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SUPPORT_CONSTANTS_H
