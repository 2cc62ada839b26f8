#include "compiler/nests/Functions.h"
#include "codegen/common/Linkage.h"
#include "codegen/common/Passes.h"
#include "compiler/entry/Entry.h"

using namespace mlir;

namespace opsmith {

/// The slot that holds an argument of the def or of a `runs`.
static int64_t slotOf(BlockArgument argument, DefOp def, const FrameLayout &layout) {
  SmallVector<ParameterAttr> parameters = def.getParameters();
  if (auto runs = dyn_cast<RunsOp>(argument.getOwner()->getParentOp()))
    return layout.ofSize(parameters[llvm::countr_zero(runs.getLists())].getLength().getPosition()) +
           (argument == runs.getFirst() ? LENGTH_RUN_FIRST : LENGTH_RUN);
  for (ParameterAttr parameter : parameters)
    if (parameter.is(ParameterKind::Scalar) &&
        std::cmp_equal(parameter.getArgument(), argument.getArgNumber()))
      return layout.ofParameter(parameter);
  return layout.ofSize(argument.getArgNumber());
}

/// Moves the block's ops to a new function. That reads from its frame the arguments that they use,
/// and computes again any other value that they take from outside, all of which come from sizes.
static void moveInto(func::FuncOp function, Block &block, DefOp def, const FrameLayout &layout) {
  OpBuilder(def).insert(function);
  Block &entry = function.front();
  entry.getOperations().splice(entry.back().getIterator(), block.getOperations());
  SmallVector<Operation *> ops = collect<Operation *>(function);
  IndexBuilder b(&entry.front());
  IRMapping own;
  std::function<Value(Value)> bringIn = [&](Value value) {
    if (isDefinedIn(function, value) || own.contains(value))
      return own.lookupOrDefault(value);
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      own.map(value,
              SlotOp::create(b, value.getLoc(), value.getType(), slotOf(argument, def, layout)));
    } else {
      llvm::for_each(value.getDefiningOp()->getOperands(), bringIn);
      b.clone(*value.getDefiningOp(), own);
    }
    return own.lookup(value);
  };
  for (Operation *op : ops)
    for (OpOperand &use : op->getOpOperands())
      use.set(bringIn(use.get()));
}

static Value addressOf(IndexBuilder &b, func::FuncOp function) {
  makeInternal(function);
  return func::ConstantOp::create(b, function.getFunctionType(), function.getSymName());
}

/// The function's second argument numbers the tasks, in row-major order.
static void outlineTasks(LoopOp tasks, DefOp def, const FrameLayout &layout, const Twine &name) {
  func::FuncOp function = createEntry(def.getLoc(), name);
  IndexBuilder inside(&function.front().front());
  (void)function.insertArgument(1, inside.getIndexType(), {}, named("task", def.getLoc()));
  Index number = inside(function.getArgument(1));
  for (Value axis : llvm::reverse(tasks.getAxes())) {
    Value extent = emitExpr(inside, countIterations(axis));
    axis.replaceAllUsesWith(number.unsignedRem(extent) + emitExpr(inside, rangeOf(axis).low));
    number = number.unsignedDiv(extent);
  }
  moveInto(function, *tasks.getBody(), def, layout);
  IndexBuilder b(tasks);
  size_t shared = llvm::count(tasks.getKinds().getAsValueRange<AxisKindAttr>(), AxisKind::Parallel);
  b.runtime("tasks", {b.frame(), addressOf(b, function),
                      emitExpr(b, countIterations(tasks.getAxes().take_front(shared))),
                      emitExpr(b, countIterations(tasks.getAxes().drop_front(shared))),
                      emitExpr(b, {*tasks.getCost(), tasks.getIndices()})});
  tasks.erase();
}

static void outlineRuns(RunsOp runs, DefOp def, const FrameLayout &layout, const Twine &name) {
  func::FuncOp function = createEntry(def.getLoc(), name);
  moveInto(function, *runs.getBody(), def, layout);
  IndexBuilder b(runs);
  b.runtimeOrReturn("runs",
                    {b.frame(), addressOf(b, function),
                     b.index(static_cast<int64_t>(runs.getLists())), b.index(runs.getShared())});
  runs.erase();
}

/// Marks as `gathered` each reduction over the pack of an `axes` parameter. This must come before
/// the def becomes a function, which has no parameters to tell by.
static void markGathered(DefOp def, const FrameLayout &layout) {
  for (ParameterAttr axes : def.getParameters())
    if (axes.is(ParameterKind::Axes))
      def.walk([&](NestOp nest) {
        auto pack =
            nest.getRank() == 1 ? nest.getExtents()[0].getDefiningOp<SlotAddressOp>() : nullptr;
        if (pack && isa<FoldOp>(nest->getParentOp()) &&
            std::cmp_equal(pack.getNumber(), layout.ofSize(axes.getDims()[0].getPosition())))
          nest.setGathered(true);
      });
}

void replaceByFunctions(DefOp def, const FrameLayout &layout) {
  markGathered(def, layout);
  for (auto [number, tasks] : llvm::enumerate(collect<LoopOp>(def)))
    outlineTasks(tasks, def, layout, def.getDefName() + ".task" + Twine(number));
  for (auto [number, runs] : llvm::enumerate(collect<RunsOp>(def)))
    outlineRuns(runs, def, layout, def.getDefName() + ".run" + Twine(number));
  moveInto(createEntry(def.getLoc(), def.getDefName()), *def.getBody(), def, layout);
  def.erase();
}

} // namespace opsmith
