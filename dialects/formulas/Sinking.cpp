// Makes a def legal whose formulas stand outside any statement.
//
//   %scale = 1 / sqrt(%d)                    %kept = temp T[]
//   %total = sum(%x[%i] for %i < %n)   =>    for () { store (reduce ...) to %kept[] }
//   %y[%i] = %x[%i] * %scale / %total        map %y[%i] { ... 1 / sqrt(%d) ... load %kept[] }
//
// Arithmetic and loads of inputs are copied into each statement that uses them. A reduction, a
// loop, a store and a load of a tensor that changes must run once, in their place. Each of those
// gets a `for` of one iteration, and passes its values on through temps.
#include "dialects/formulas/Sinking.h"
#include "dialects/source/Limits.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace opsmith::formulas {

/// A loop that was read on trial may have asked for a table in a dtype that nothing uses now.
static void eraseIfUnread(Value table) {
  if (llvm::any_of(table.getUsers(), llvm::IsaPred<LoadOp>))
    return;
  table.getUsers().begin()->getParentOp()->erase();
  table.getDefiningOp()->erase();
}

namespace {

class Sinker {
public:
  explicit Sinker(DefOp def) : def(def) {}
  LogicalResult run();

private:
  bool canBeCopied(Operation *op);
  bool usesFloating(Operation *op) const {
    return llvm::any_of(op->getOperands(),
                        [&](Value value) { return floating.contains(value.getDefiningOp()); });
  }
  Operation *wrap(Operation *op);
  void copyInto(Operation *statement);

  DefOp def;
  /// The ops that are copied to where they are used, each with its number in the def.
  llvm::MapVector<Operation *, size_t> floating;
  size_t copies = 0;
};

} // namespace

bool Sinker::canBeCopied(Operation *op) {
  auto load = dyn_cast<LoadOp>(op);
  if (!load)
    return op->getNumResults() && !op->getNumRegions() && !isa<TempOp>(op);
  auto argument = dyn_cast<BlockArgument>(load.getTensor());
  return argument && def.getTensor(argument) && !def.getTensor(argument).isWritten();
}

Operation *Sinker::wrap(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  ArrayAttr none = b.getArrayAttr({});
  auto once = ForOp::create(b, ValueRange(), none, ArrayAttr());
  op->moveBefore(&once.getRegion().emplaceBlock(), once.getBody()->end());
  for (Value result : op->getResults()) {
    if (result.use_empty())
      continue;
    b.setInsertionPoint(once);
    Value temp = TempOp::create(b, b.getType<opsmith::TensorType>(), "kept", result.getType(),
                                ValueRange(), none);
    b.setInsertionPointAfter(once);
    auto load = LoadOp::create(b, result.getType(), temp, ValueRange(), none, Value(), Attribute(),
                               Value());
    floating.try_emplace(load, floating.size());
    result.replaceAllUsesWith(load);
    b.setInsertionPointToEnd(once.getBody());
    StoreOp::create(b, result, temp, ValueRange(), none, /*skips=*/false, Value());
  }
  return once;
}

void Sinker::copyInto(Operation *statement) {
  SmallVector<OpOperand *> uses;
  llvm::SetVector<Operation *> needed;
  statement->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (floating.contains(use.get().getDefiningOp())) {
        uses.push_back(&use);
        needed.insert(use.get().getDefiningOp());
      }
  });
  for (size_t next = 0; next < needed.size(); ++next)
    for (Value operand : needed[next]->getOperands())
      if (floating.contains(operand.getDefiningOp()))
        needed.insert(operand.getDefiningOp());
  SmallVector<Operation *, 0> ordered = needed.takeVector();
  llvm::sort(ordered, [&](Operation *a, Operation *b) { return floating[a] < floating[b]; });
  OpBuilder b = OpBuilder::atBlockBegin(&statement->getRegion(0).front());
  IRMapping values;
  for (Operation *op : ordered)
    b.clone(*op, values);
  for (OpOperand *use : uses)
    use->set(values.lookup(use->get()));
  copies += ordered.size();
}

LogicalResult Sinker::run() {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(*def.getBody()))) {
    if (canBeCopied(op)) {
      floating.try_emplace(op, floating.size());
    } else if (isa<CallOp, ExternOp, TempOp, CheckOp>(op) ||
               op->hasTrait<OpTrait::IsTerminator>()) {
      if (usesFloating(op) && !isa<CheckOp>(op))
        return op->emitError()
               << "outside a 'for', this takes only numbers, sizes and the op's own "
                  "scalars, and not a value that is computed from them";
      if (isa<CheckOp>(op))
        copyInto(wrap(op));
    } else {
      copyInto(isa<MapOp, ScatterOp, ForOp>(op) && !usesFloating(op) ? op : wrap(op));
    }
    if (copies > mostLinesOfDef)
      return def.emitError() << "with its formulas written out, the op has over " << mostLinesOfDef
                             << " lines";
  }
  for (Operation *op : llvm::reverse(floating.keys()))
    op->erase();
  return success();
}

LogicalResult sinkScalars(DefOp def, ArrayRef<Value> tables) {
  eraseUnused(def);
  llvm::for_each(tables, eraseIfUnread);
  return Sinker(def).run();
}

} // namespace opsmith::formulas
