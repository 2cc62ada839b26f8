// Finds the linear piece of an index that is clamped, reflected or wrapped at its ends.
#ifndef OPSMITH_COMPILER_LOOPS_MAINPIECE_H
#define OPSMITH_COMPILER_LOOPS_MAINPIECE_H

#include "dialects/analysis/Statement.h"

namespace opsmith {

/// The index equals `linear` wherever all the guards hold.
struct MainPiece {
  ExprAttr linear;
  llvm::SmallVector<Guard> guards = {};
};

/// It is the piece in which each `abs`, `min`, `max` and `mod` leaves its operand as it is. A
/// linear index is its own, without guards.
std::optional<MainPiece> findMainPiece(const Statement &statement, ExprAttr index);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_MAINPIECE_H
