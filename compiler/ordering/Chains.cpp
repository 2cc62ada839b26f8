// Recognizes a value into which a block only combines terms. All of these are chains of `%total`:
//
//   %total += %x[%i]            if %keep[%i] { %total = %total - %a + %b }
//   %total = max(%total, %v)    if %v > %total { %total = %v }
//
// Each step takes one partial result, and something that does not depend on any. A nested loop may
// carry the value through such steps of its own. A product of floats is no chain, since another
// grouping could overflow where this one does not.
#include "compiler/ordering/Steps.h"
#include "dialects/source/Numbers.h"

using namespace mlir;

namespace opsmith::ordering {

Value withoutNan(SourceBuilder &b, Combiner combiner, Value term) {
  if (!mayBeInexact(term))
    return term;
  Value identity = emitIdentity(b, combiner, term.getType());
  Value counts =
      b.compare(combiner == Combiner::Max ? Comparison::Gt : Comparison::Lt, term, identity);
  return SelectOp::create(b, counts, term, identity);
}

static std::optional<Combiner> combinerOfStep(OpOperand &use) {
  Operation *op = use.getOwner();
  bool isBool = use.get().getType().isInteger(1);
  if (isa<AddOp>(op) || (isa<SubOp>(op) && !use.getOperandNumber()) || (isa<OrOp>(op) && isBool))
    return Combiner::Add;
  if (isa<MulOp>(op) ? !mayBeInexact(use.get()) : isa<AndOp>(op) && isBool)
    return Combiner::Mul;
  if (isa<MinOp, MaxOp>(op))
    return isa<MinOp>(op) ? Combiner::Min : Combiner::Max;
  // `if %c { %found = true }`
  if (auto select = dyn_cast<SelectOp>(op); select && isBool && use.getOperandNumber())
    if (Value other = select->getOperand(3 - use.getOperandNumber());
        other.getDefiningOp<ConstantOp>())
      return isZero(other) ? Combiner::Mul : Combiner::Add;
  return std::nullopt;
}

bool Chain::combinesBy(std::optional<Combiner> step) {
  combiner = combiner ? combiner : step;
  return step && step == combiner;
}

/// Accepts a `select` as a step of `min` or `max`. `%v if %v > %peak else %peak` is one, which
/// ignores a NaN in `%v`. For floats, `%peak if %peak > %v else %v` is not: it takes a NaN and
/// drops it at the next term, so its result depends on the order.
bool Chain::admitChoice(SelectOp select, Choice choice) {
  Comparison comparison = choice.test.getComparison();
  bool isGreater = comparison == Comparison::Gt || comparison == Comparison::Ge;
  Value greater = choice.test->getOperand(!isGreater), lesser = choice.test->getOperand(isGreater);
  Value taken = select.getIfTrue(), kept = select.getIfFalse();
  if (std::pair(taken, kept) != std::pair(greater, lesser) &&
      std::pair(taken, kept) != std::pair(lesser, greater))
    return false;
  if (partials.contains(taken) && (mayBeInexact(taken) || !choice.filters.empty()))
    return false;
  choice.select = select;
  choice.combiner = taken == greater ? Combiner::Max : Combiner::Min;
  choices.push_back(choice);
  partials.insert(select);
  return combinesBy(choice.combiner);
}

/// Accepts the owner of `use` as a step of the chain, if it can be one. `use` is its first operand
/// that is a partial result, or a comparison with one.
bool Chain::admit(OpOperand &use) {
  Operation *op = use.getOwner();
  auto count = llvm::count_if(op->getOperands(), [&](Value value) {
    return partials.contains(value) || tests.contains(value);
  });
  if (tests.contains(use.get())) {
    Choice choice = tests.lookup(use.get());
    if (auto select = dyn_cast<SelectOp>(op))
      return !use.getOperandNumber() && admitChoice(select, choice);
    if (!isa<AndOp>(op) || count > 1)
      return false;
    choice.filters.push_back(op->getOperand(1 - use.getOperandNumber()));
    tests[op->getResult(0)] = choice;
    return true;
  }
  if (auto select = dyn_cast<SelectOp>(op);
      select && count == 2 && use.getOperandNumber() && partials.contains(select.getIfFalse()))
    return partials.insert(select).second;
  if (count > 1)
    return false;
  if (auto test = dyn_cast<CompareOp>(op)) {
    tests[test] = {test};
    return test.getComparison() > Comparison::Ne;
  }
  if (auto loop = dyn_cast<IterateOp>(op)) {
    unsigned number = use.getOperandNumber() - loop.getIndices().size();
    if (number >= loop->getNumResults() ||
        !follow(loop.getCarried()[number], loop.getBody()->back().getOpOperand(number)))
      return false;
    return partials.insert(loop.getResult(number)).second;
  }
  return combinesBy(combinerOfStep(use)) && partials.insert(op->getResult(0)).second;
}

bool Chain::follow(Value first, OpOperand &last) {
  Block *block = last.getOwner()->getBlock();
  auto isTracked = [&](OpOperand &use) {
    return &use != &last && (partials.contains(use.get()) || tests.contains(use.get()));
  };
  auto staysInBlock = [&](Value value) {
    return llvm::all_of(value.getUsers(),
                        [&](Operation *user) { return user->getBlock() == block; });
  };
  partials.insert(first);
  if (first.getParentBlock() != block || !staysInBlock(first))
    return false;
  for (Operation &op : *block) {
    OpOperand *use = llvm::find_if(op.getOpOperands(), isTracked);
    if (use == op.getOpOperands().end())
      continue;
    if (!admit(*use))
      return false;
    for (Value result : op.getResults())
      if ((partials.contains(result) || tests.contains(result)) && !staysInBlock(result))
        return false;
  }
  return partials.contains(last.get());
}

std::optional<Chain> Chain::find(Value start, OpOperand &end) {
  Chain chain;
  chain.start = start;
  return chain.follow(start, end) ? std::optional(std::move(chain)) : std::nullopt;
}

void Chain::cutStart() {
  for (Choice &choice : choices) {
    SourceBuilder b(choice.select);
    Value partial = choice.select.getIfFalse(), term = choice.select.getIfTrue();
    if (!partials.contains(partial))
      std::swap(partial, term);
    term = withoutNan(b, choice.combiner, term);
    for (Value filter : choice.filters)
      term = SelectOp::create(b, filter, term, emitIdentity(b, choice.combiner, term.getType()));
    Value next = combine(b, choice.combiner, partial, term);
    partials.insert(next);
    choice.select.replaceAllUsesWith(next);
  }
  SourceBuilder b(start.getLoc(), OpBuilder::atBlockBegin(start.getParentBlock()));
  for (Operation *step : llvm::to_vector(start.getUsers())) {
    if (!isa<AddOp, SubOp, MulOp, MinOp, MaxOp, AndOp, OrOp>(step))
      continue;
    Value term = step->getOperand(step->getOperand(0) == start);
    if (SourceBuilder here(step); isa<SubOp>(step))
      term = NegOp::create(here, term);
    step->getResult(0).replaceAllUsesWith(term);
  }
  start.replaceAllUsesWith(emitIdentity(b, getCombiner(), start.getType()));
}

} // namespace opsmith::ordering
