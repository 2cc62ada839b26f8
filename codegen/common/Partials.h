// Memory for the *partial results* of a reduction that is cut into pieces.
//
// How many pieces there are may depend on strides, which are known only once `prepare` has run. The
// memory must still be allocated before the call's first write, since that can fail. So the code
// that counts its bytes is copied to just after `prepare`.
#ifndef OPSMITH_CODEGEN_COMMON_PARTIALS_H
#define OPSMITH_CODEGEN_COMMON_PARTIALS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Whether `bytes` can be computed just after the `prepare` of the builder's function. It cannot in
/// the function of a task or of a list's runs, which has no `prepare`.
bool canReservePartials(IndexBuilder &builder, mlir::Value bytes);

/// Emits, just after `prepare`, an allocation of `bytes`, which may be 0. Where it can, it puts
/// that under the same conditions as the builder's insertion point.
void reservePartials(IndexBuilder &builder, mlir::Value bytes);

inline mlir::Value addressOfPartials(IndexBuilder &builder) {
  return builder.runtime("partials", builder.frame(), builder.pointerType());
}

} // namespace opsmith

#endif // OPSMITH_CODEGEN_COMMON_PARTIALS_H
