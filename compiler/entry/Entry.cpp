#include "compiler/entry/Entry.h"
#include "compiler/entry/ExprEmitter.h"
#include "dialects/analysis/FrameLayout.h"
#include "mlir/IR/Matchers.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {

func::FuncOp createEntry(Location location, const Twine &name) {
  IndexBuilder b(location, OpBuilder(location.getContext()));
  auto function = func::FuncOp::create(location, name.str(),
                                       b.getFunctionType(b.pointerType(), b.getI32Type()));
  b.setInsertionPointToStart(function.addEntryBlock());
  func::ReturnOp::create(b, ValueRange{b.integer(b.getI32Type(), OPSMITH_OK)});
  return function;
}

void refuseIf(IndexBuilder &builder, Value condition, Refusal reason, const Twine &message,
              ArrayRef<Value> values, uint64_t blamed) {
  if (matchPattern(condition, m_Zero()))
    return;
  SmallVector<int32_t> parameters;
  for (; blamed; blamed &= blamed - 1)
    parameters.push_back(llvm::countr_zero(blamed));
  RefuseIfOp::create(builder, condition, reason, message.str(), values, parameters);
}

Index hasWork(IndexBuilder &builder, const Statement &statement) {
  auto branch = dyn_cast<scf::IfOp>(statement.getOp()->getParentOp());
  return branch ? builder(branch.getCondition()) : builder.boolean(true);
}

Index isPassed(IndexBuilder &builder, DefOp def, ParameterAttr parameter) {
  Index given = builder(SlotOp::create(builder, builder.getIndexType(), FRAME_GIVEN));
  return (given & uint64_t{1} << def.getParameterNumber(parameter)) != 0;
}

Index mayCheckData(IndexBuilder &b, bool isOnGpu) {
  return isOnGpu ? b(b.runtime("may_wait", b.frame(), b.getI32Type())) != 0 : b.boolean(true);
}

Index iterates(IndexBuilder &builder, const Statement &statement, Operation *scope) {
  Index all = builder.boolean(true);
  for (unsigned axis : statement.getAxesIn(scope ? scope : statement.getOp()))
    all = all & (emitSize(builder, statement.getDef(), statement.getExtent(axis)) > 0);
  return all;
}

void forEachRun(IndexBuilder &builder, const Statement &statement, bool isShared,
                function_ref<void()> fill) {
  std::optional<unsigned> axis = statement.getItemAxis();
  if (!axis)
    return fill();
  DefOp def = statement.getDef();
  uint64_t lists = 0;
  for (ParameterAttr list : def.getLists(statement.getExtent(*axis)))
    lists |= uint64_t{1} << def.getParameterNumber(list);
  auto runs = RunsOp::create(builder, lists, isShared);
  builder.createBlock(&runs.getRegion());
  builder.when(iterates(builder, statement), fill);
  builder.setInsertionPointAfter(runs);
}

void noteReach(IndexBuilder &builder, Value low, Value high) {
  builder.runtime("reach", {builder.frame(), low, high});
}

void checkKernelLoops(IndexBuilder &builder, const Statement &statement, ArrayRef<unsigned> axes) {
  DefOp def = statement.getDef();
  Index count = builder.index(1);
  for (unsigned axis : axes) {
    ExprAttr extent = statement.getExtent(axis);
    count = count * emitSize(builder, def, extent);
    if (!extent.isPack())
      continue;
    Index rank = builder(SlotOp::create(builder, builder.getIndexType(),
                                        FrameLayout(def).ofSize(extent.getPosition()) + PACK_RANK));
    refuseIf(
        builder, rank > MOST_PACK_AXES, Refusal::Shape,
        Twine("on a GPU, ") +
            (isa<ScatterOp>(statement.getOp()) ? "a scatter can combine" : "a thread can loop") +
            " over at most " + Twine(int{MOST_PACK_AXES}) + " dimensions of '" +
            def.getArgumentName(extent.getPosition()) + "', got {}",
        {rank}, 0);
  }
  // A counter may step once past its end.
  noteReach(builder, count, count.min(INT64_MAX / 2) * 2);
}

} // namespace opsmith
