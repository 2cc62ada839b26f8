// Runs a handful of iterations as they are written.
//
//   nest [pack %b, %h, %w] {...}   =>   if count(%b) == 1 and %h * %w <= 64
//                                         nest [%h, %w] attributes {small} {...}
//                                       else
//                                         nest [pack %b, %h, %w] {...}
//
// Planning a loop order, asking for threads and choosing a variant take longer than such a call's
// work. A nest with only packs is left alone: it would be small only for one element.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/Passes.h"
#include "mlir/Transforms/RegionUtils.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_PEELSMALLCALLS
#include "codegen/cpu/Passes.h.inc"

/// Scalar iterations take about 1 ns each, and the planned path about 80 ns before its first.
constexpr int64_t smallIterations = 64;

/// Whether the nest, entered `entries` times, and each one in it have few iterations.
static Index isSmall(IndexBuilder &b, NestOp nest, Index entries) {
  Index small = b.boolean(true);
  for (Value extent : nest.getExtents()) {
    if (extent.getType().isIndex())
      entries = entries * extent;
    else
      small = small & (loadWord(b, extent, PACK_COUNT) == 1);
  }
  small = small & entries.unsignedLess(smallIterations + 1);
  nest.getBody()->walk<WalkOrder::PreOrder>([&](NestOp inner) {
    small = small & isSmall(b, inner, entries);
    return WalkResult::skip();
  });
  return small;
}

static void makeSmall(NestOp nest) {
  SmallVector<bool> ordered(nest.getOrdered());
  for (unsigned axis = nest.getRank(); axis-- > 0;) {
    if (!nest.isPack(axis))
      continue;
    for (unsigned cursor = nest.getNumCursors(); cursor-- > 0;)
      nest.getStepsMutable().erase(cursor * nest.getRank() + axis);
    nest.getExtentsMutable().erase(axis);
    ordered.erase(ordered.begin() + axis);
  }
  nest.setOrdered(ordered);
  nest.removeVariantsAttr();
  nest.removeLanesAttr();
  nest.setSmall(true);
}

static void peelSmallCalls(NestOp nest) {
  bool hasNamedAxis = false, extentsKnown = true;
  nest.walk([&](NestOp each) {
    hasNamedAxis |= llvm::any_of(each.getExtents().getTypes(), llvm::IsaPred<IndexType>);
    extentsKnown &= areValuesDefinedAbove(each.getExtents(), nest.getRegion());
  });
  if (!hasNamedAxis || !extentsKnown)
    return;
  remark(nest, "small calls",
         "up to " + Twine(smallIterations) +
             " iterations run as written, since planning takes longer");
  IndexBuilder b(nest);
  b.when(
      isSmall(b, nest, b.index(1)), [&] { b.clone(*nest)->walk(makeSmall); },
      [&] { moveHere(b, nest); });
}

namespace {

struct PeelSmallCallsPass : impl::PeelSmallCallsBase<PeelSmallCallsPass> {
  void runOnOperation() override {
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (!nest->getParentOfType<NestOp>() && !nest.getSmall() && !nest.getTile())
        peelSmallCalls(nest);
  }
};

} // namespace
} // namespace opsmith
