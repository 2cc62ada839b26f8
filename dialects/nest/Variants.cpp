#include "dialects/nest/Variants.h"

using namespace mlir;

namespace opsmith {

/// The mask of the cursor's only read, if that mask is defined outside the nest, in scope at the
/// builder's place. The mask of an optional tensor is one example. Otherwise it returns null.
static Value findFixedMask(IndexBuilder &builder, NestOp nest, BlockArgument cursor) {
  auto read = cursor.hasOneUse() ? dyn_cast<ReadOp>(*cursor.user_begin()) : ReadOp();
  if (!read || !read.getMask() || read.getOffset() != cursor)
    return {};
  Block *block = read.getMask().getParentBlock();
  Operation *holder = block->findAncestorOpInBlock(*nest);
  return holder && holder->isAncestor(builder.getBlock()->getParentOp()) ? read.getMask() : Value();
}

Index matchesVariant(IndexBuilder &builder, NestOp nest, VariantAttr variant) {
  Index matches = builder.boolean(true);
  for (auto [cursor, step] : llvm::enumerate(variant.getSteps()))
    if (step) {
      Index fits = builder(nest.getSteps(cursor).back()) == *step;
      // The step of a tensor that is never read does not matter.
      Value isRead = findFixedMask(builder, nest, nest.getBody()->getArgument(cursor));
      matches = matches & (isRead ? fits | !builder(isRead) : fits);
    }
  return matches;
}

Index matchesAnyVariant(IndexBuilder &builder, NestOp nest) {
  Index any = builder.boolean(false);
  for (VariantAttr variant : nest.getVariantList())
    any = any | matchesVariant(builder, nest, variant);
  return any;
}

} // namespace opsmith
