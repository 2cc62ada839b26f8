#include "compiler/loops/Jamming.h"
#include "compiler/loops/Copying.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith {

using Copies = MutableArrayRef<IRMapping>;

static bool isSameInAll(Value value, Copies copies) {
  return llvm::all_of(copies, [&](const IRMapping &each) {
    return each.lookupOrDefault(value) == copies.front().lookupOrDefault(value);
  });
}

/// Each copy needs its own scratch, and so has its own accesses to that.
static bool isSameInAll(Operation *op, Copies copies) {
  SetVector<Value> used(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return !isa<ScratchOp>(op) &&
         llvm::all_of(used, [&](Value value) { return isSameInAll(value, copies); });
}

/// Each copy's counterparts of the values, one copy after another.
static Values gatherFrom(Copies copies, ValueRange values) {
  Values all;
  for (const IRMapping &each : copies)
    for (Value value : values)
      all.push_back(each.lookupOrDefault(value));
  return all;
}

/// Gives each copy its own slice of `all`, as its stand-ins for `values`.
static void dealTo(Copies copies, ValueRange values, ValueRange all) {
  for (auto [number, each] : llvm::enumerate(copies))
    each.map(values, all.slice(number * values.size(), values.size()));
}

static void jamCombiner(IndexBuilder &b, LoopOp loop, LoopOp jammed, Copies copies) {
  OpBuilder::InsertionGuard guard(b);
  Block &combiner = loop.getCombine().front(), *block = b.createBlock(&jammed.getCombine());
  for (ValueRange side : {combiner.getArguments().take_front(loop.getNumResults()),
                          combiner.getArguments().drop_front(loop.getNumResults())})
    dealTo(copies, side, llvm::map_to_vector(jammed.getResultTypes(), [&](Type type) -> Value {
             return block->addArgument(type, b.getLoc());
           }));
  for (IRMapping &each : copies)
    copyBody(b, combiner, each);
  YieldOp::create(b, gatherFrom(copies, combiner.back().getOperands()));
}

static void jamLoop(IndexBuilder &b, LoopOp loop, Copies copies) {
  Axes axes = axesLike(loop.getAxes());
  for (Axis &axis : axes)
    for (Expr *end : {&axis.range.low, &axis.range.high})
      *end = remap(*end, copies.front());
  LoopOp jammed = buildLoop(
      b, axes, gatherFrom(copies, loop.getInits()), [&](ValueRange own, ValueRange carried) {
        for (IRMapping &each : copies)
          each.map(loop.getAxes(), own);
        dealTo(copies, loop.getCarried(), carried);
        jam(b, *loop.getBody(), copies);
        return loop.getNumResults() ? gatherFrom(copies, loop.getBody()->back().getOperands())
                                    : Values();
      });
  if (loop.isReduction())
    jamCombiner(b, loop, jammed, copies);
  dealTo(copies, loop.getResults(), jammed.getResults());
}

void jam(IndexBuilder &b, Block &block, Copies copies) {
  if (copies.empty())
    return;
  for (Operation &op : block) {
    if (op.hasTrait<OpTrait::IsTerminator>())
      break;
    auto loop = dyn_cast<LoopOp>(op);
    if (isSameInAll(&op, copies)) {
      Operation *once = b.clone(op, copies.front());
      for (IRMapping &each : copies)
        each.map(op.getResults(), once->getResults());
    } else if (loop && loop.getBody()->getOps<RepeatIfOp>().empty() &&
               llvm::all_of(loop.getIndices(),
                            [&](Value end) { return isSameInAll(end, copies); })) {
      jamLoop(b, loop, copies);
    } else {
      for (IRMapping &each : copies)
        b.clone(op, each);
    }
  }
}

} // namespace opsmith
