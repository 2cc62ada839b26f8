// Converts between a `map` and a `for` that stores each element of its outputs once. A `for` is
// easier to rewrite, and a `map` is the form that later passes fuse and tile.
#ifndef OPSMITH_COMPILER_REWRITING_MAPS_H
#define OPSMITH_COMPILER_REWRITING_MAPS_H

#include "dialects/support/Ops.h"

namespace opsmith::rewriting {

/// Moves a store down to the next write or to the end of its block, as far as it can go. A vector
/// loop takes its loads and reductions before its stores.
void sinkStore(StoreOp store);

/// Whether the `for` ends in stores that a map could make, and has no other statement.
bool isMap(ForOp scope);
void makeMap(ForOp scope);
/// The reverse of `makeMap`. The map must hold no scan.
ForOp expandMap(MapOp map);

} // namespace opsmith::rewriting

#endif // OPSMITH_COMPILER_REWRITING_MAPS_H
