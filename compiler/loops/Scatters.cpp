#include "compiler/loops/Scatters.h"
#include "codegen/common/Passes.h"
#include "compiler/loops/Dependence.h"

using namespace mlir;

namespace opsmith {

UpdateOp updateOf(Operation *op) {
  auto loop = dyn_cast_if_present<LoopOp>(op);
  return loop && !loop.getBody()->empty() ? dyn_cast<UpdateOp>(loop.getBody()->back()) : UpdateOp();
}

SmallVector<UpdateOp> findUnscheduledScatters(Operation *op) {
  return llvm::filter_to_vector(collect<UpdateOp>(op), [](UpdateOp update) {
    return rootOf(update) == update->getParentOp() && !update->getNextNode() && !update.getAtomic();
  });
}

UpdateOp createUpdate(IndexBuilder &b, Value view, ArrayRef<Expr> indices, Value value,
                      Combiner combiner, Value mask) {
  Values operands;
  ArrayAttr subscripts = storeAll(b.getContext(), indices, operands);
  return UpdateOp::create(b, view, operands, subscripts, mask, value, combiner, Attribute());
}

Values findConditions(Value mask) {
  Values conditions;
  for (Values left(mask ? 1 : 0, mask); !left.empty();) {
    Value part = left.pop_back_val();
    if (auto both = part.getDefiningOp<arith::AndIOp>())
      llvm::append_range(left, both->getOperands());
    else if (!part.getDefiningOp<WithinOp>())
      conditions.push_back(part);
  }
  return conditions;
}

Value emitInitial(IndexBuilder &b, UpdateOp update, ArrayRef<Expr> element) {
  if (update.getInitial())
    return ConstantOp::create(b, update.getValue().getType(), update.getInitialAttr());
  return createGet(b, update.getView(), element);
}

Value buildRunningTotal(IndexBuilder &b, const Expr &count, Value total,
                        function_ref<Value(Index, Value)> step) {
  Axis axis{AxisKind::Sequential, AxisRange::upTo(count), b.getLoc()};
  auto fill = [&](ValueRange own, ValueRange carried) {
    return Values{step(b(own[0]), carried[0])};
  };
  return buildLoop(b, axis, total, fill).getResult(0);
}

/// The reduction must fit the limit on nested ranges, and the order of the values must not matter.
/// It matters for `set`, and for a product of floats, which could overflow if it were regrouped.
bool canReduce(UpdateOp update, ValueRange axes) {
  size_t inner = 0, outer = axesAround(update).size();
  update->getParentOp()->walk(
      [&](LoopOp loop) { inner = std::max(inner + outer, axesAround(loop).size()) - outer; });
  Combiner combiner = update.getCombiner();
  return axes.size() + inner <= mostNestedRanges && combiner != Combiner::Set &&
         (combiner != Combiner::Mul || isa<IntegerType>(update.getValue().getType()));
}

Value emitReduced(IndexBuilder &b, UpdateOp update, ValueRange axes, IRMapping copies) {
  return buildReduction(b, axesLike(axes, AxisKind::Reduce), update.getCombiner(),
                        update.getValue().getType(),
                        [&](ValueRange own) {
                          copies.map(axes, own);
                          return copySlice(b, update.getValue(), update->getParentOp(), copies);
                        })
      .getResult(0);
}

LoopOp sumBeforeUpdating(UpdateOp update) {
  auto scatter = cast<LoopOp>(update->getParentOp());
  Dependence dependence(scatter, scatter.getAxes());
  uint64_t placing = dependence.of(update.getIndices());
  if (update.getMask())
    placing |= dependence.of(update.getMask());
  Values kept, summed;
  for (BlockArgument axis : scatter.getAxes())
    (placing & dependence.of(axis) ? kept : summed).push_back(axis);
  if (update.getCombiner() != Combiner::Add || summed.empty() || !canReduce(update, summed))
    return {};

  IndexBuilder b(scatter);
  Value sum;
  buildLoop(b, axesLike(kept), [&](ValueRange own) {
    IRMapping copies;
    copies.map(kept, own);
    sum = emitReduced(b, update, summed, copies);
    copySlice(b, update.getIndices(), scatter, copies);
    if (update.getMask())
      copySlice(b, update.getMask(), scatter, copies);
    cast<UpdateOp>(b.clone(*update, copies)).getValueMutable().set(sum);
  });
  scatter.erase();
  return sum.getDefiningOp<LoopOp>();
}

} // namespace opsmith
