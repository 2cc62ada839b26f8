// Emits the run-time tests that choose among a nest's `variants`.
#ifndef OPSMITH_DIALECTS_NEST_VARIANTS_H
#define OPSMITH_DIALECTS_NEST_VARIANTS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Whether the steps along the nest's last axis are those of the variant.
Index matchesVariant(IndexBuilder &builder, NestOp nest, VariantAttr variant);
Index matchesAnyVariant(IndexBuilder &builder, NestOp nest);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_NEST_VARIANTS_H
