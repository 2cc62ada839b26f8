// Schedules a scatter for a CPU, one slice of its target at a time.
//
//   loop sequential(%c, %i, %y) {                loop parallel(%c) {
//     update add %x[%c, %y + %i], %v from 0  =>    loop parallel(%t) { set %x[%c, %t], 0 }
//   }                                              loop sequential(%i, %y) { update add ... }
//
// Two iterations may hit one element, but not if they differ in an axis that is itself a subscript,
// such as `%c`: each value of it owns a slice. The slice is initialized and then accumulated while
// it is still in the cache. The axis of the last subscript stays inside, to be vectorized. Halves
// accumulate in scratch, which holds them as f32, so that they round once.
//
// A scatter inside another loop keeps to the slice that the loops around it pick. It has no
// `from`, which `form-loops` has made a loop of its own.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/loops/Masks.h"
#include "compiler/loops/Scatters.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SLICESCATTERS
#include "compiler/Passes.h.inc"

namespace {

class ScatterSlicer {
public:
  explicit ScatterSlicer(UpdateOp update)
      : update(update), scatter(cast<LoopOp>(update->getParentOp())), b(scatter),
        subscripts(ViewAccess(update).getSubscripts()) {}
  void run();

private:
  void emitSlice();
  void emitUpdates(Value sums);
  using Visitor = function_ref<void(ArrayRef<Expr> inTarget, ArrayRef<Expr> inSlice, Value mask)>;
  void forEachElement(Visitor visit);
  /// Whether the loops around the scatter set the subscript, which then stays the same within it.
  bool isPickedOutside(const Subscript &subscript) const {
    auto isIn = [&](Operation *scope) {
      return subscript.index.hasLeaf([&](Value leaf) { return isDefinedIn(scope, leaf); });
    };
    return !isIn(scatter) && isIn(rootOf(scatter));
  }
  bool isSliced(const Subscript &subscript) const {
    Value axis = subscript.index.getValue();
    return (subscript.spans() && llvm::is_contained(sliceAxes, axis)) || isPickedOutside(subscript);
  }

  UpdateOp update;
  LoopOp scatter;
  IndexBuilder b;
  Subscripts subscripts;
  Values sliceAxes, innerAxes;
  SmallVector<AxisKind> innerKinds;
  IRMapping copies;
};

} // namespace

void ScatterSlicer::run() {
  for (Value axis : scatter.getAxes()) {
    auto isIt = [&](const Subscript &subscript) {
      return subscript.spans() && subscript.index.getValue() == axis;
    };
    auto uses = llvm::count_if(subscripts, isIt);
    if (uses == 1 && !isIt(subscripts.back())) {
      sliceAxes.push_back(axis);
      continue;
    }
    innerAxes.push_back(axis);
    innerKinds.push_back(uses ? AxisKind::Parallel : AxisKind::Sequential);
  }
  if (sliceAxes.empty())
    emitSlice();
  else
    buildLoop(b, axesLike(sliceAxes, AxisKind::Parallel), [&](ValueRange own) {
      copies.map(sliceAxes, own);
      emitSlice();
    });
  scatter.erase();
}

void ScatterSlicer::emitSlice() {
  View target(update.getView());
  Value sums;
  if (isHalf(target.getStoredType()) &&
      llvm::is_contained({Combiner::Add, Combiner::Mul}, update.getCombiner())) {
    Exprs dims;
    for (const Subscript &subscript : subscripts)
      if (!isSliced(subscript))
        dims.push_back(subscript.extent);
    sums = createScratch(b, target.getName(), target.getElementType(), dims);
  }
  if (sums || update.getInitial())
    forEachElement([&](ArrayRef<Expr> inTarget, ArrayRef<Expr> inSlice, Value mask) {
      createSet(b, sums ? sums : target, sums ? inSlice : inTarget,
                mask ? createGet(b, target, inTarget, mask) : emitInitial(b, update, inTarget));
    });
  // A loop that stands alone is never empty.
  if (Expr iterates = areNonEmpty(innerAxes);
      iterates && sliceAxes.empty() && rootOf(scatter) == scatter)
    b.when(valueOf(b, iterates), [&] { emitUpdates(sums); });
  else
    emitUpdates(sums);
  if (sums)
    forEachElement([&](ArrayRef<Expr> inTarget, ArrayRef<Expr> inSlice, Value mask) {
      createSet(b, target, inTarget, createGet(b, sums, inSlice), mask);
    });
}

/// The updates go to `sums`, unless that is null.
void ScatterSlicer::emitUpdates(Value sums) {
  Axes axes = axesLike(innerAxes);
  for (auto [axis, kind] : llvm::zip(axes, innerKinds))
    axis.kind = kind;
  buildLoop(b, axes, [&](ValueRange own) {
    copies.map(innerAxes, own);
    copyBody(b, *scatter.getBody(), copies);
    auto copy = cast<UpdateOp>(copies.lookup(update.getOperation()));
    copy.removeInitialAttr();
    if (!sums)
      return;
    Exprs indices;
    for (auto [subscript, its] : llvm::zip(ViewAccess(copy).getSubscripts(), subscripts))
      if (!isSliced(its))
        indices.push_back(subscript.index);
    copy.getViewMutable().set(sums);
    ViewAccess(copy).setIndices(indices);
  });
}

/// Visits every element of the current slice, in a loop of its own. There is a mask if the loops
/// around the scatter may pick a slice outside the tensor.
void ScatterSlicer::forEachElement(Visitor visit) {
  Axes axes;
  for (const Subscript &subscript : subscripts)
    if (!isSliced(subscript))
      axes.push_back({AxisKind::Parallel, AxisRange::upTo(subscript.extent), b.getLoc()});
  buildLoop(b, axes, [&](ValueRange own) {
    Subscripts element = subscripts;
    Exprs inSlice;
    Value mask;
    for (Subscript &subscript : element) {
      if (!isSliced(subscript))
        subscript.index = inSlice.emplace_back(own[inSlice.size()]);
      else if (!isPickedOutside(subscript))
        subscript.index = Expr(copies.lookup(subscript.index.getValue()));
      else if (!subscript.spans())
        mask = joinMasks(b, mask, isInside(b, subscript));
    }
    visit(indicesOf(element), inSlice, mask);
  });
}

namespace {

struct SliceScattersPass : impl::SliceScattersBase<SliceScattersPass> {
  using SliceScattersBase::SliceScattersBase;

  void runOnOperation() override {
    for (UpdateOp update : collect<UpdateOp>(getOperation()))
      if (!update->getNextNode() && (!innerOnly || rootOf(update) != update->getParentOp()))
        ScatterSlicer(update).run();
  }
};

} // namespace
} // namespace opsmith
