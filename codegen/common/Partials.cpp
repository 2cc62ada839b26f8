#include "codegen/common/Partials.h"
#include "codegen/common/Queries.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith {
namespace {

/// Copies to just after `prepare` the code that computes values.
class EarlyCopier {
public:
  explicit EarlyCopier(IndexBuilder &at) {
    Operation *parent = at.getBlock()->getParentOp();
    auto function = isa<func::FuncOp>(parent) ? parent : parent->getParentOfType<func::FuncOp>();
    SmallVector<PrepareOp> all = collect<PrepareOp>(function);
    prepare = all.empty() ? PrepareOp() : all.front();
  }
  bool canCopy(Value value);
  Value copy(IndexBuilder &b, Value value);

  PrepareOp prepare;

private:
  DominanceInfo dominance;
  DenseMap<Operation *, bool> copiable;
  IRMapping copies;
};

} // namespace

/// Whether the memory at the address has its final contents by `prepare`. The frame does. A pack on
/// the stack may be filled in later.
static bool isSettledMemory(Value address) {
  while (auto offset = address.getDefiningOp<LLVM::GEPOp>())
    address = offset.getBase();
  return isa<BlockArgument>(address) || isa<SlotAddressOp, LLVM::ZeroOp>(address.getDefiningOp());
}

static bool givesSameResultEarlier(Operation *op) {
  if (auto load = dyn_cast<LLVM::LoadOp>(op))
    return isSettledMemory(load.getAddr());
  if (auto call = dyn_cast<RuntimeOp>(op))
    return call.getCallee() == "along_longest" && llvm::all_of(op->getOperands(), isSettledMemory);
  return isa<SlotOp, scf::IfOp>(op) || isMemoryEffectFree(op);
}

static Values inputsOf(Operation *op) {
  Values inputs = op->getOperands();
  visitUsedValuesDefinedAbove(op->getRegions(),
                              [&](OpOperand *use) { inputs.push_back(use->get()); });
  return inputs;
}

bool EarlyCopier::canCopy(Value value) {
  if (!prepare || (isa<LLVM::LLVMPointerType>(value.getType()) && !isSettledMemory(value) &&
                   !value.getDefiningOp<SlotOp>()))
    return false;
  if (dominance.dominates(value, prepare))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op)
    return false;
  if (!copiable.contains(op)) {
    bool can = llvm::all_of(collect<Operation *>(op), givesSameResultEarlier) &&
               llvm::all_of(inputsOf(op), [&](Value input) { return canCopy(input); });
    copiable[op] = can;
  }
  return copiable[op];
}

Value EarlyCopier::copy(IndexBuilder &b, Value value) {
  if (!copies.contains(value) && !dominance.dominates(value, prepare)) {
    for (Value input : inputsOf(value.getDefiningOp()))
      copy(b, input);
    b.clone(*value.getDefiningOp(), copies);
  }
  return copies.lookupOrDefault(value);
}

bool canReservePartials(IndexBuilder &b, Value bytes) { return EarlyCopier(b).canCopy(bytes); }

void reservePartials(IndexBuilder &b, Value bytes) {
  EarlyCopier copier(b);
  SmallVector<Block *> branches;
  for (Block *block = b.getBlock(); block && block != copier.prepare->getBlock();
       block = block->getParentOp()->getBlock())
    if (auto branch = dyn_cast<scf::IfOp>(block->getParentOp());
        branch && copier.canCopy(branch.getCondition()))
      branches.push_back(block);

  // Outside its branches, the count might divide by zero.
  IndexBuilder early(copier.prepare);
  early.setInsertionPointAfter(copier.prepare);
  for (Block *block : llvm::reverse(branches)) {
    auto branch = cast<scf::IfOp>(block->getParentOp());
    Index holds = early(copier.copy(early, branch.getCondition()));
    auto own = scf::IfOp::create(early, block == branch.thenBlock() ? holds : !holds);
    early.setInsertionPointToStart(own.thenBlock());
  }
  Index own = early(copier.copy(early, bytes));
  early.when(own > 0, [&] { early.runtimeOrReturn("allocate_partials", {early.frame(), own}); });
}

} // namespace opsmith
