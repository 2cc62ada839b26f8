#include "compiler/transforms/Entry.h"
#include "compiler/transforms/ExprEmitter.h"
#include "mlir/IR/Matchers.h"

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

Index iterates(IndexBuilder &builder, const Statement &statement) {
  Index all = builder.boolean(true);
  for (unsigned axis : statement.getAxes())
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

} // namespace opsmith
