#include "codegen/gpu/Warps.h"
#include "codegen/common/Memory.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {

Index fillsAWarp(IndexBuilder &b, NestOp nest, Value isFarAllowed) {
  Index all = b.boolean(true);
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    if (nest.getCursor(cursor).getWidth() && !nest.isPack(nest.getRank() - 1))
      all = all & (b(nest.getSteps(cursor).back()).abs() < SECTOR_BYTES);
  all = isFarAllowed ? all | isFarAllowed : all;
  return all & (countOf(b, nest.getExtents().back()) >= WARP_THREADS);
}

} // namespace opsmith
