// Gives each scratch its memory, and asks for that memory before the call writes anything.
//
//   prepare                                 runtime "reserve_area"(0, 4 * %m * %n)
//   %t = scratch [%m, %n]                   runtime "reserve"(4 * %n, %m)
//   loop parallel(%i < %m) {         =>     prepare
//     %row = scratch [%n]                   %t = scratch [%m, %n] at 0 {area = 0}
//                                           loop parallel(%i < %m) {
//                                             %row = scratch [%n] at 0
//
// A scratch inside a loop is in the memory of the thread that runs the iteration. Any other is in
// an *area*, which all threads share. Both are stacks: a scratch lies after those that are still in
// scope, and statements that run one after another use the same bytes. A scratch of the def itself
// has an area of its own, so that it takes no memory in a call that skips its users.
#include "codegen/common/Memory.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/entry/Entry.h"
#include "compiler/loops/Hulls.h"
#include "dialects/loop/Loops.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_PLACESCRATCH
#include "compiler/Passes.h.inc"

namespace {

/// The top of a stack. Without an area, it is a thread's.
struct Place {
  std::optional<int64_t> area;
  Expr offset;
  bool forLanes = false; ///< Whether an iteration's scratch is reserved for each lane too.
};

} // namespace

/// The ops whose running makes the scratch necessary. For a scratch directly in the def, those are
/// the statements that use it. Any other is needed whenever its own op runs.
static SetVector<Operation *> findOccasions(ScratchOp scratch) {
  if (!isa<DefOp>(scratch->getParentOp()))
    return {llvm::from_range, ArrayRef<Operation *>(scratch)};
  SetVector<Operation *> occasions;
  for (Operation *user : scratch->getUsers()) {
    Operation *statement = scratch->getBlock()->findAncestorOpInBlock(*user);
    auto branch = dyn_cast<scf::IfOp>(statement);
    occasions.insert(branch && !branch.elseBlock() ? &branch.thenBlock()->front() : scratch);
  }
  return occasions;
}

/// An empty scratch is never touched, however large its other dimensions are.
static void reserve(IndexBuilder &b, Bounds &bounds, ScratchOp scratch, const Place &place) {
  Variables variables(outermostLoopOf(scratch));
  auto greatest = [&](const Expr &size) {
    return bounds.bound(withoutLoadedParts(size, variables)).high;
  };
  Index hasElements = b.boolean(true);
  for (const Expr &dim : View(scratch).getDims())
    for (const Expr &factor : dim.getFactors())
      hasElements = hasElements & (greatest(extentOf(factor)) > 0);
  Value end = greatest(place.offset + bytesOf(scratch));
  // Threads share the axes of the root and of the tasks around it, and no others.
  Values shared = axesAround(rootOf(scratch) ? rootOf(scratch).getOperation() : scratch);
  b.when(hasElements, [&] {
    bounds.refuseOverflow("the byte count of '" + scratch.getLabel() + "'", 0);
    if (isExplained(scratch))
      emitProbe(b, greatest(bytesOf(scratch)))
          ->setLoc(withTag(scratch, scratch.getLoc(), Tag::Temp,
                           b.getArrayAttr({scratch.getLabelAttr(), b.getBoolAttr(!place.area)})));
    if (place.area)
      b.runtime("reserve_area", {b.frame(), b.index(*place.area), end});
    else
      b.runtime(place.forLanes && rootOf(scratch) ? "reserve_lanes" : "reserve",
                {b.frame(), end, greatest(countIterations(shared))});
  });
}

static void placeIn(Block &block, Place place) {
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      if (!region.empty())
        placeIn(region.front(),
                isLoop(&op) && place.area ? Place{std::nullopt, 0, place.forLanes} : place);
    auto scratch = dyn_cast<ScratchOp>(op);
    if (!scratch)
      continue;
    for (Operation *occasion : findOccasions(scratch))
      emitInPrologue(occasion,
                     [&](IndexBuilder &b, Bounds &bounds) { reserve(b, bounds, scratch, place); });
    Values operands = scratch.getIndices();
    scratch.setOffsetAttr(place.offset.store(op.getContext(), operands));
    scratch.getIndicesMutable().assign(operands);
    scratch.setArea(place.area);
    // Runs that went to several threads would share an area.
    if (auto runs = scratch->getParentOfType<RunsOp>())
      runs.setShared(false);

    if (isa<DefOp>(block.getParentOp()) && place.area < SORT_AREA - 1)
      place.area = place.area.value_or(0) + 1;
    else
      place.offset = place.offset + bytesOf(scratch).ceilDiv(lineBytes) * lineBytes;
  }
}

namespace {

struct PlaceScratchPass : impl::PlaceScratchBase<PlaceScratchPass> {
  using PlaceScratchBase::PlaceScratchBase;

  void runOnOperation() override {
    for (DefOp def : getOperation().getOps<DefOp>())
      placeIn(*def.getBody(), {0, 0, forLanes});
  }
};

} // namespace
} // namespace opsmith
