// What defs of one name must have in common, and how they must differ.
#ifndef OPSMITH_DIALECTS_ANALYSIS_OVERLOADS_H
#define OPSMITH_DIALECTS_ANALYSIS_OVERLOADS_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// The `target` of a clause that is written `shortcut when`.
constexpr int shortcutTarget = -2;

/// Whether the def only does faster what a later overload does, so that a `call` may pass it over.
bool isShortcut(DefOp def);

/// Checks that hosts pass it the same things as the overloads before it, and that some call would
/// get past those.
mlir::LogicalResult verifyOverload(DefOp def);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_OVERLOADS_H
