// Gives some values of a sum a temp of their own, so that their adjoints are added up before they
// are passed on. That changes only how fast the gradient is.
//
//   %out[%i, %j] = sum(relu(%x[%i, %p]) * %w[%p, %j] for %p)
//
// Taken as it is, the gradient of `%x` would be a sum over `%j` of terms that each pass through
// `relu`, which is no contraction. With `relu(%x)` in a temp, that temp's adjoint is a plain
// product of matrices. Later, `opsmith-fuse` takes away the temps that are cheap to compute.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Stashes.h"
#include "dialects/analysis/Products.h"

using namespace mlir;

namespace opsmith::gradients {

/// Rewrites `sum(%w[%j] * %v[%j, %p] for %j) / %total` as `sum(%w[%j] / %total * %v[%j, %p] for
/// %j)`. In the first form, the derivative by `%total` needs the sum, a whole contraction. In the
/// second it needs only the adjoint of the first factor.
static void sinkScale(const Derivation &derivation, ReduceOp reduce) {
  if (reduce.getNumResults() != 1 || !reduce->hasOneUse())
    return;
  OpOperand &use = *reduce->use_begin();
  Operation *scaling = use.getOwner();
  if (!isa<MulOp>(scaling) && (!isa<DivOp>(scaling) || use.getOperandNumber() != 0))
    return;
  Value scale = scaling->getOperand(1 - use.getOperandNumber());
  SmallVector<OpOperand *> factors = findFactors(reduce);
  if (!derivation.isActive(scale) || isDefinedIn(reduce->getParentOp(), scale) ||
      factors.size() != 2 || factors[0]->getOwner() != factors[1]->getOwner() ||
      !isa<MulOp>(factors[0]->getOwner()) ||
      factors[0]->getOwner() != reduce.getBody()->back().getOperand(0).getDefiningOp())
    return;
  for (OpOperand *factor : factors) {
    AxisSet axes = axesUsedBy(factor->get());
    if (!derivation.isActive(factor->get()) ||
        !llvm::all_of(axesUsedBy(scale), [&](Value axis) { return axes.contains(axis); }))
      continue;
    SourceBuilder before(reduce->getParentOp()), b(factor->getOwner());
    if (isa<DivOp>(scaling))
      scale = DivOp::create(before, before.number(1, scale.getType()), scale);
    factor->set(MulOp::create(b, factor->get(), scale));
    scaling->replaceAllUsesWith(reduce);
    return scaling->erase();
  }
}

/// The outermost scope with an axis that the value does not need, and before which it can stand.
static Operation *findPlace(Value value) {
  Operation *place = nullptr;
  for (Operation *scope = value.getParentBlock()->getParentOp();
       isa<ForOp, ReduceOp, ScatterOp>(scope) && canComputeBefore(value, scope);
       scope = scope->getParentOp()) {
    Values needed = axesNeededBy(value, scope);
    if (!llvm::all_of(axesOf(scope), [&](Value axis) { return llvm::is_contained(needed, axis); }))
      place = outermostTermScope(scope);
  }
  return place && canComputeBefore(value, place) && !usesItems(place) ? place : nullptr;
}

/// Whether two values are the same function of their scopes' axes.
static bool areTwins(Value first, Value second, const IRMapping &axes, int &budget) {
  if (axes.lookupOrDefault(first) == second)
    return true;
  Operation *own = first.getDefiningOp(), *its = second.getDefiningOp();
  --budget;
  return own && its && budget > 0 && own->getName() == its->getName() && !own->getNumRegions() &&
         !isa<TempOp>(own) && first.getType() == second.getType() &&
         own->getAttrDictionary() == its->getAttrDictionary() &&
         (!isa<LoadOp>(own) || !isOverwritten(own, own->getOperand(0))) &&
         llvm::equal(own->getOperands(), its->getOperands(),
                     [&](Value lhs, Value rhs) { return areTwins(lhs, rhs, axes, budget); });
}

/// In a softmax, `exp(%x[%i] - %peak)` is needed in several passes over a row, since it depends on
/// a reduction of that row. It is worth storing.
static bool isNeededInSeveralPasses(const Derivation &derivation, Operation *op, ForOp row) {
  Operation *pass = op->getParentOp();
  return isElementary(op) && derivation.isActive(op) &&
         llvm::none_of(op->getUsers(),
                       [](Operation *user) {
                         auto store = dyn_cast<StoreOp>(user);
                         return store &&
                                llvm::any_of(store.getTensor().getUsers(), llvm::IsaPred<LoadOp>);
                       }) &&
         llvm::any_of(sliceOf(op->getResults(), row),
                      [&](Operation *source) {
                        return source->getParentOp() == row &&
                               (source->hasAttr(cancelsAttr) ||
                                (isa<ReduceOp>(source) && derivation.isActive(source)));
                      }) &&
         axesNeededBy(op->getResults(), pass).size() == axesOf(pass).size() &&
         canComputeBefore(op->getResults(), pass);
}

static void storeCostlyTerms(const Derivation &derivation, ForOp row) {
  SmallVector<Operation *> costly;
  for (Operation &pass : *row.getBody())
    if (isa<ForOp, ReduceOp>(pass))
      for (Operation &op : pass.getRegion(0).front())
        if (isNeededInSeveralPasses(derivation, &op, row))
          costly.push_back(&op);
  for (auto [number, op] : llvm::enumerate(costly)) {
    Operation *pass = op->getParentOp();
    Value value = op->getResult(0);
    auto elements = value.use_empty() ? std::nullopt : computeBefore(value, pass, axesOf(pass));
    for (Operation *other :
         elements ? ArrayRef(costly).drop_front(number) : ArrayRef<Operation *>()) {
      ValueRange axes = axesOf(other->getParentOp());
      IRMapping twins;
      twins.map(axesOf(pass), axes);
      auto haveOneRange = [](Value lhs, Value rhs) { return rangeOf(lhs) == rangeOf(rhs); };
      if (int budget = 64; llvm::equal(axesOf(pass), axes, haveOneRange) &&
                           areTwins(value, other->getResult(0), twins, budget))
        other->getResult(0).replaceAllUsesWith(
            SourceBuilder(other).load(elements->front().in(twins)));
    }
  }
}

void nameFactors(Derivation &derivation) {
  DefOp def = derivation.def;
  findActive(derivation);
  for (ReduceOp reduce : collect<ReduceOp>(def))
    if (isa<ForOp>(reduce->getParentOp()) && isa<ForOp>(reduce->getParentOp()->getParentOp()))
      sinkScale(derivation, reduce);
  findActive(derivation);
  for (Operation *sum : collect<Operation *>(def))
    for (OpOperand *use : findFactors(sum)) {
      Value factor = use->get();
      if (!derivation.isActive(factor) || !isDefinedIn(sum, factor) || !factor.getDefiningOp() ||
          factor.getDefiningOp<LoadOp>())
        continue;
      if (Operation *place = findPlace(factor))
        replaceByStash(factor, place);
    }
  findActive(derivation);
  for (ForOp row : collect<ForOp>(def))
    if (!usesItems(row))
      storeCostlyTerms(derivation, row);
}

} // namespace opsmith::gradients
