// Finds the maxima that are subtracted only to keep `exp` from overflowing.
//
//   %peak = max(%x[%i] for %i < %n)
//   %out[%i] = exp(%x[%i] - %peak) / sum(exp(%x[%j] - %peak) for %j < %n)
//
// Any other number in place of `%peak` would give the same result, so its adjoint is 0. Computing
// that would take three more passes over the row, and give rounding noise.
//
// To prove it, suppose that `%peak` grows by d. Each value is then *shifted* by k * d, or *scaled*
// by exp(k * d), or changes in some other way. The maximum cancels if nothing that leaves its block
// changes at all.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "dialects/source/Numbers.h"
#include "dialects/source/Results.h"

using namespace mlir;

namespace opsmith::gradients {
namespace {

/// One of the two is 0. If both are, the value does not change.
struct Change {
  int shift = 0, scale = 0;
  bool operator==(const Change &) const = default;
};

class ShiftProver {
public:
  explicit ShiftProver(Operation *peak) : block(peak->getParentOp()) {
    changes[peak->getResult(0)] = {1, 0};
  }
  bool run();

private:
  bool visit(Operation *op);
  bool visitWrite(Operation *op, Value value);
  std::optional<Change> changeOf(Operation *op);
  bool isFixed(ValueRange values) const {
    return llvm::all_of(values, [&](Value value) { return changes.lookup(value) == Change(); });
  }

  Operation *block;
  /// Of values, and of the elements of the block's own temps.
  DenseMap<Value, Change> changes;
  DenseSet<Value> zeroed;
};

} // namespace

bool ShiftProver::run() {
  return llvm::all_of(collect<Operation *>(block),
                      [&](Operation *op) { return op == block || visit(op); });
}

bool ShiftProver::visit(Operation *op) {
  if (isa<PutOp>(op))
    return op->getParentOp() != block || isFixed(op->getOperands());
  if (isa<TempOp>(op) || (op->getNumResults() == 1 && changes.contains(op->getResult(0))))
    return true;
  if (auto store = dyn_cast<StoreOp>(op))
    return visitWrite(op, store.getValue());
  if (auto scatter = dyn_cast<ScatterOp>(op)) {
    Value value = scatter.getBody()->back().getOperand(0);
    bool isSum = scatter.getCombiner() == Combiner::Add && !changes.lookup(value).shift &&
                 (!scatter.getInitial() || literalValue(*scatter.getInitial()) == 0);
    return (isFixed(value) || isSum) && visitWrite(op, value);
  }
  if (auto load = dyn_cast<LoadOp>(op)) {
    Change own = changes[load.getTensor()];
    changes[load] = own;
    return isFixed(op->getOperands().drop_front()) && (own == Change() || !load.isGuarded());
  }
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && reduce.getCombine().empty())
    return llvm::all_of(llvm::zip(reduce.getResults(),
                                  reduce.getCombiners().getAsValueRange<CombinerAttr>(),
                                  reduce.getBody()->back().getOperands()),
                        [&](auto each) {
                          auto [result, combiner, term] = each;
                          Change own = changes.lookup(term);
                          changes[result] = own;
                          return own == Change() || (combiner == Combiner::Add && !own.shift);
                        });
  if (auto reduce = dyn_cast<ReduceOp>(op->getParentOp());
      reduce && isa<YieldOp>(op) && reduce != block)
    return reduce.getCombine().empty() || isFixed(op->getOperands());
  if (isFixed(op->getOperands()))
    return true;
  std::optional<Change> own = changeOf(op);
  if (own)
    changes[op->getResult(0)] = *own;
  return own.has_value();
}

/// All of a temp's elements must change alike. Zeros can be scaled by anything.
bool ShiftProver::visitWrite(Operation *op, Value value) {
  Element element = Element::of(op);
  Change own = changes.lookup(value);
  if (!isDefinedIn(block, element.tensor))
    return own == Change();
  if (isZero(value) && !changes.contains(element.tensor)) {
    zeroed.insert(element.tensor);
    return true;
  }
  return !(own.shift && zeroed.contains(element.tensor)) &&
         changes.try_emplace(element.tensor, own).first->second == own;
}

std::optional<Change> ShiftProver::changeOf(Operation *op) {
  auto operands =
      llvm::map_to_vector(op->getOperands(), [&](Value value) { return changes.lookup(value); });
  Change x = operands.front(), y = operands.back();
  int sign = isa<SubOp, DivOp>(op) ? -1 : 1;
  auto onlyIf = [](bool holds, Change change) {
    return holds ? std::optional(change) : std::nullopt;
  };
  if (isa<AddOp, SubOp>(op))
    return x.scale || y.scale ? onlyIf(x == y, x) : Change{x.shift + sign * y.shift, 0};
  if (isa<MulOp, DivOp>(op))
    return onlyIf(!x.shift && !y.shift, {0, x.scale + sign * y.scale});
  if (isa<NegOp>(op))
    return Change{-x.shift, x.scale};
  if (isa<ExpOp>(op))
    return onlyIf(!x.scale, {0, x.shift});
  if (isa<LogOp>(op))
    return onlyIf(!x.shift, {x.scale, 0});
  if (isa<CastOp>(op))
    return onlyIf(!(op->getParentOfType<DefOp>().getPossible(op->getResult(0).getType()) &
                    ~dtypes::floating) &&
                      !op->getResult(0).getType().isIndex(),
                  x);
  if (!isa<SelectOp>(op))
    return std::nullopt;
  x = operands[1];
  if (isZero(op->getOperand(2)) && !x.shift)
    return x;
  return onlyIf(x == y || (isZero(op->getOperand(1)) && !y.shift), y);
}

void markCancelledShifts(DefOp def) {
  def.walk([](ReduceOp reduce) {
    if (reduce.getCombiners().size() != 1 || reduce.isScan() || !isExtreme(combinerOf(reduce, 0)))
      return;
    // The extreme of a loop also takes in the value that the loop started from.
    Operation *peak = reduce;
    if (Operation *user = peak->hasOneUse() ? *peak->user_begin() : nullptr;
        isa_and_present<MinOp, MaxOp>(user) && user->getBlock() == peak->getBlock())
      peak = user;
    if (ShiftProver(peak).run())
      peak->setDiscardableAttr(cancelsAttr, UnitAttr::get(reduce.getContext()));
  });
}

} // namespace opsmith::gradients
