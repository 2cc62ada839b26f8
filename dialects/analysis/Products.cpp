#include "dialects/analysis/Products.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith {

/// A term may use a value many times, so a walk of it as a tree stops after this many ops.
constexpr int mostOpsOfTerm = 32;

AxisSet axesUsedBy(Value value) {
  AxisSet axes;
  llvm::SetVector<Value> sources;
  sources.insert(value);
  for (size_t next = 0; next < sources.size(); ++next) {
    Value source = sources[next];
    Operation *op = source.getDefiningOp();
    if (isAxis(source)) {
      axes.insert(source);
    } else if (!op || isa<TempOp>(op)) {
      axes.insert_range(axesAround(source.getParentBlock()->getParentOp()));
    } else {
      sources.insert_range(op->getOperands());
      visitUsedValuesDefinedAbove(op->getRegions(),
                                  [&](OpOperand *use) { sources.insert(use->get()); });
    }
  }
  return axes;
}

namespace {

class FactorFinder {
public:
  explicit FactorFinder(Operation *sum) : sum(sum) {}
  void addTerms(OpOperand &term);

  SmallVector<OpOperand *> found;

private:
  void addFactors(OpOperand &use, size_t axesOfTerm, SmallVectorImpl<OpOperand *> &factors);
  bool contract(Value left, Value right) const;

  Operation *sum;
  int visited = 0;
};

} // namespace

void FactorFinder::addTerms(OpOperand &term) {
  Operation *op = term.get().getDefiningOp();
  if (isa_and_present<AddOp, SubOp>(op) && ++visited < mostOpsOfTerm) {
    for (OpOperand &operand : op->getOpOperands())
      addTerms(operand);
    return;
  }
  SmallVector<OpOperand *> factors;
  addFactors(term, axesUsedBy(term.get()).size(), factors);
  auto hasPartner = [&](OpOperand *left) {
    return llvm::any_of(factors,
                        [&](OpOperand *right) { return contract(left->get(), right->get()); });
  };
  if (llvm::any_of(factors, hasPartner))
    found.append(factors);
}

/// A factor is the largest part of a product that does not move along all of the term's axes.
void FactorFinder::addFactors(OpOperand &use, size_t axesOfTerm,
                              SmallVectorImpl<OpOperand *> &factors) {
  Operation *op = use.get().getDefiningOp();
  if (axesUsedBy(use.get()).size() < axesOfTerm)
    factors.push_back(&use);
  else if (isa_and_present<MulOp, DivOp, NegOp, ConjOp, CastOp>(op) && ++visited < mostOpsOfTerm)
    for (OpOperand &operand : op->getOpOperands())
      addFactors(operand, axesOfTerm, factors);
}

bool FactorFinder::contract(Value left, Value right) const {
  auto isSummed = [&](Value axis) { return llvm::is_contained(axesOf(sum), axis); };
  auto movesAlone = [&](const AxisSet &own, const AxisSet &other) {
    return llvm::any_of(own, [&](Value axis) { return isSummed(axis) && other.contains(axis); }) &&
           llvm::any_of(own, [&](Value axis) {
             return !other.contains(axis) && (isa<ScatterOp>(sum) || !isSummed(axis));
           });
  };
  AxisSet first = axesUsedBy(left), second = axesUsedBy(right);
  return movesAlone(first, second) && movesAlone(second, first);
}

SmallVector<OpOperand *> findFactors(Operation *sum) {
  FactorFinder finder(sum);
  if (auto scatter = dyn_cast<ScatterOp>(sum); scatter && scatter.getCombiner() == Combiner::Add)
    finder.addTerms(scatter.getBody()->back().getOpOperand(0));
  if (auto reduce = dyn_cast<ReduceOp>(sum))
    for (auto [combiner, term] : llvm::zip(reduce.getCombiners().getAsValueRange<CombinerAttr>(),
                                           reduce.getBody()->back().getOpOperands()))
      if (combiner == Combiner::Add)
        finder.addTerms(term);
  return finder.found;
}

} // namespace opsmith
