// Turns a scatter whose subscripts are just axes into a parallel loop over its target.
//
//   loop sequential(%i, %p, %j) {           loop parallel(%i, %j) {
//     update add %out[%i, %j], %v     =>      %sum = loop reduce(%p) { yield %v }
//   }                                         set %out[%i, %j], (get %out[%i, %j]) + %sum
//
// So it runs as the same computation does when it is written as a map with a reduction. A scatter
// at computed indices is left to each target, and so is one whose values must be combined in order.
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Scatters.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_INVERTSCATTERS
#include "compiler/Passes.h.inc"

static bool addsToZero(UpdateOp update) {
  auto initial = dyn_cast_or_null<IntegerAttr>(update.getInitialAttr());
  return update.getCombiner() == Combiner::Add && initial && initial.getValue().isZero();
}

/// Emits the final value of one element. `copies` has the axes that subscript it.
static Value emitElement(IndexBuilder &b, UpdateOp update, ArrayRef<Expr> element,
                         ValueRange reduced, IRMapping &copies) {
  if (reduced.empty()) {
    Value value = copySlice(b, update.getValue(), update->getParentOp(), copies)[0];
    return combine(b, update.getCombiner(), emitInitial(b, update, element), value);
  }
  Value total = emitReduced(b, update, reduced, copies);
  if (addsToZero(update))
    return total;
  // An element that gets no value keeps its bits, and adding an empty sum would turn -0 into +0.
  Value initial = emitInitial(b, update, element);
  Value combined = combine(b, update.getCombiner(), initial, total);
  return SelectOp::create(b, valueOf(b, areNonEmpty(reduced)), combined, initial);
}

static void invert(UpdateOp update) {
  auto scatter = cast<LoopOp>(update->getParentOp());
  Subscripts subscripts = ViewAccess(update).getSubscripts();
  SetVector<Value> written;
  for (const Subscript &subscript : subscripts)
    if (!subscript.spans() || !written.insert(subscript.index.getValue()))
      return;
  Values reduced = llvm::filter_to_vector(ValueRange(scatter.getAxes()),
                                          [&](Value axis) { return !written.contains(axis); });
  if (update.getMask() || (!reduced.empty() && !canReduce(update, reduced)))
    return;

  remark(scatter, "scatter", "its subscripts are just axes, so it runs as a map over its target");
  IndexBuilder b(scatter);
  eraseUnused(
      buildLoop(b, axesLike(written.getArrayRef(), AxisKind::Parallel), [&](ValueRange own) {
        IRMapping copies;
        copies.map(written, own);
        for (auto [subscript, axis] : llvm::zip(subscripts, own))
          subscript.index = Expr(axis);
        Exprs element = indicesOf(subscripts);
        createSet(b, update.getView(), element, emitElement(b, update, element, reduced, copies));
      }));
  scatter.erase();
}

namespace {

struct InvertScattersPass : impl::InvertScattersBase<InvertScattersPass> {
  void runOnOperation() override {
    llvm::for_each(findUnscheduledScatters(getOperation()), invert);
  }
};

} // namespace
} // namespace opsmith
