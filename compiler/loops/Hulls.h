// Bounds of an index expression that are expressions themselves, for passes that size loops and
// scratch by them. Bounds.h emits such bounds as code instead.
#ifndef OPSMITH_COMPILER_LOOPS_HULLS_H
#define OPSMITH_COMPILER_LOOPS_HULLS_H

#include "dialects/analysis/Axes.h"

namespace opsmith {

/// Both ends are included, and hold no variable. An end that is null is not known.
struct Hull {
  Expr low, high;
};

/// The hull of `min(%i + 1, %n)` over `%i < %m` is from `min(1, %n)` to `min(%m, %n)`. A loaded
/// index is bounded only by its dtype, if that is narrow and unsigned. The result means something
/// only if no axis is empty.
Hull hullOf(const Expr &expr, const Variables &variables);

/// A bound on an extent that has no loaded index in it: `min(%loaded, %n)` becomes `%n`.
Expr withoutLoadedParts(const Expr &extent, const Variables &variables);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_HULLS_H
