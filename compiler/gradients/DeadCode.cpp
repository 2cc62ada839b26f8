// Erases what no result needs. The reverse sweep copies all of the forward ops, and tapes all that
// it might read, and leaves it to this step to find out which of those matter.
#include "compiler/gradients/Derivation.h"
#include "dialects/source/Results.h"

using namespace mlir;

namespace opsmith::gradients {
namespace {

class Liveness {
public:
  void markWrites(Value tensor, Operation *reader);
  void run();
  bool isLive(Operation *op) const { return ops.contains(op); }
  bool isLive(Value value) const { return values.contains(value); }

private:
  void visit(Value value);
  void visit(Operation *op);

  llvm::SetVector<Value> values;
  llvm::SetVector<Operation *> ops;
};

} // namespace

/// Marks as live the writes of the tensor that may run before `reader`, or all of them if that is
/// null.
void Liveness::markWrites(Value tensor, Operation *reader) {
  for (Operation *user : tensor.getUsers())
    if (writesTo(user, tensor) && (!reader || mayRunBefore(user, reader, tensor)))
      ops.insert(user);
}

void Liveness::run() {
  for (size_t value = 0, op = 0; value < values.size() || op < ops.size();)
    if (value < values.size())
      visit(values[value++]);
    else
      visit(ops[op++]);
}

void Liveness::visit(Value value) {
  auto result = dyn_cast<OpResult>(value);
  if (!result) {
    auto loop = dyn_cast<IterateOp>(value.getParentBlock()->getParentOp());
    if (loop && !isAxis(value))
      values.insert(
          loop.getResult(cast<BlockArgument>(value).getArgNumber() - loop.getAxes().size()));
    return;
  }
  Operation *op = result.getOwner();
  ops.insert(op);
  if (auto loop = dyn_cast<IterateOp>(op))
    values.insert(loop.getInits()[result.getResultNumber()]);
  if (hasSeparateValues(op))
    values.insert(terminatorOf(op)->getOperand(result.getResultNumber()));
}

void Liveness::visit(Operation *op) {
  if (!isa<DefOp>(op->getParentOp()))
    ops.insert(op->getParentOp());
  if (auto loop = dyn_cast<IterateOp>(op)) {
    values.insert_range(loop.getIndices());
    if (loop.getCondition())
      values.insert_range(
          ArrayRef{Value(loop.getCondition()), terminatorOf(op)->getOperands().back()});
    return;
  }
  values.insert_range(op->getOperands());
  for (Value operand : op->getOperands())
    if (isa<opsmith::TensorType>(operand.getType()) && readsFrom(op, operand))
      markWrites(operand, op);
  if (!isa<ForOp>(op) && !hasSeparateValues(op))
    for (Region &region : op->getRegions())
      if (!region.empty())
        values.insert_range(region.front().back().getOperands());
}

void eraseDeadCode(DefOp def, ArrayRef<Value> ignored) {
  Liveness liveness;
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.isWritten())
      if (Value result = def.getBody()->getArgument(parameter.getArgument());
          !llvm::is_contained(ignored, result))
        liveness.markWrites(result, nullptr);
  liveness.run();
  llvm::MapVector<Operation *, SmallVector<unsigned>> unused;
  SmallVector<Operation *> dead;
  def.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!liveness.isLive(op) && !op->hasTrait<OpTrait::IsTerminator>()) {
      dead.push_back(op);
      return WalkResult::skip();
    }
    for (OpResult result : llvm::reverse(op->getResults()))
      if (hasSeparateValues(op) && !liveness.isLive(result))
        stopYielding(op, unused[op].emplace_back(result.getResultNumber()));
    return WalkResult::advance();
  });
  llvm::for_each(dead, std::mem_fn(&Operation::dropAllReferences));
  llvm::for_each(dead, std::mem_fn(&Operation::erase));
  for (auto &[op, numbers] : unused)
    dropResults(op, numbers);
}

} // namespace opsmith::gradients
