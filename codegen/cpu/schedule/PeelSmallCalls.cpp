// Runs a handful of iterations as they are written.
//
//   nest [pack %b, %h, %w] {...}   =>   if count(%b) == 1 and %h * %w <= 64
//                                         nest [%h, %w] {role = small_call} {...}
//                                       else
//                                         nest [pack %b, %h, %w] {...}
//
// Planning a loop order, asking for threads and choosing a variant take longer than such a call's
// work. A nest with only packs keeps the last dimension of the last.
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

/// The axis of the pack whose last dimension a small clone keeps.
static std::optional<unsigned> findKeptPack(NestOp nest) {
  if (!nest.getRank() || !nest.isInnermost() || nest->getParentOfType<NestOp>() ||
      llvm::any_of(nest.getExtents().getTypes(), llvm::IsaPred<IndexType>))
    return std::nullopt;
  return nest.getRank() - 1;
}

/// Loads the last of a pack's sizes or strides. For a pack of rank 0 it loads the word before them,
/// which for the sizes is that rank, so the call does not count as small.
static Index lastOf(IndexBuilder &b, Value pack, Value words) {
  Index last = loadWord(b, pack, PACK_RANK) - 1;
  return loadWord(b, addBytes(b, words, last * sizeof(int64_t)), 0);
}

/// Whether the nest, entered `entries` times, and each one in it have few iterations.
static Index isSmall(IndexBuilder &b, NestOp nest, Index entries) {
  Index small = b.boolean(true);
  for (auto [axis, extent] : llvm::enumerate(nest.getExtents())) {
    Index count = countOf(b, extent);
    entries = entries * count;
    if (findKeptPack(nest) == axis)
      small = small & (lastOf(b, extent, wordAddress(b, extent, PACK_DIMS)) == count) & (count > 0);
    else if (nest.isPack(axis))
      small = small & (count == 1);
  }
  small = small & entries.unsignedLess(smallIterations + 1);
  nest.getBody()->walk<WalkOrder::PreOrder>([&](NestOp inner) {
    small = small & isSmall(b, inner, entries);
    return WalkResult::skip();
  });
  return small;
}

static void makeSmall(NestOp nest) {
  if (std::optional<unsigned> axis = findKeptPack(nest)) {
    IndexBuilder b(nest);
    Value pack = nest.getExtents()[*axis];
    for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor) {
      Value steps = nest.getSteps(cursor)[*axis];
      nest.setStep(cursor, *axis, isZeroStep(steps) ? b.index(0) : lastOf(b, pack, steps));
    }
    nest.getExtentsMutable()[*axis].set(countOf(b, pack));
  }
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
  nest.removeLongestRowAttr();
  nest.setRole(NestRole::SmallCall);
}

static void peelSmallCalls(NestOp nest) {
  bool hasAxis = findKeptPack(nest).has_value(), extentsKnown = true;
  nest.walk([&](NestOp each) {
    hasAxis |= llvm::any_of(each.getExtents().getTypes(), llvm::IsaPred<IndexType>);
    extentsKnown &= areValuesDefinedAbove(each.getExtents(), nest.getRegion());
  });
  if (!hasAxis || !extentsKnown)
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
      if (!nest->getParentOfType<NestOp>() && !nest.getRole())
        peelSmallCalls(nest);
  }
};

} // namespace
} // namespace opsmith
