// The reverse sweep computes most values again. It cannot do so for one that a loop carries, or for
// an element that has been overwritten since it was read. The forward sweep writes each of those to
// a *tape*, which has an element for each iteration:
//
//   loop (%t < %n) {                        %tape = temp T[%n, %d]
//     %h[%j] = %a[%t] * %h[%j]       =>     loop (%t < %n) {
//                                             %tape[%t, %j], %h[%j] = %h[%j], %a[%t] * %h[%j]
//
// A tape is declared beside the tensor or the loop that it serves. So in a `for` it holds one row.
// Every such value gets one, and those that the reverse sweep does not read are erased as dead
// code.
//
// A temp that holds a costly value serves as its tape too.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Stashes.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace opsmith::gradients {

constexpr StringLiteral overwrittenInLoop =
    "overwrites an element that it has read in a 'while', or in a loop inside a reduction";

/// Stores the value in each iteration of `scopes`, which are around it, innermost first.
static Tape record(Value value, ArrayRef<Operation *> scopes) {
  Operation *home = scopes.back()->getParentOp();
  Values axes;
  for (Operation *scope : llvm::reverse(scopes)) {
    auto loop = dyn_cast<IterateOp>(scope);
    if (!isa<ForOp>(scope) && (!loop || loop.getCondition()))
      return {home, {}, overwrittenInLoop};
    llvm::append_range(axes, axesOf(scope));
  }
  std::optional<StashLayout> layout = StashLayout::over(axes);
  if (!layout)
    return {home, {}, unboundedRange};
  SourceBuilder b(scopes.back());
  Element element = layout->create(b, nameOf(value) + "_tape", value.getType());
  b.setInsertionPointAfterValue(value);
  b.store(value, element);
  return {home, element};
}

/// What is taped in a load's place: the outermost reduction or loop around it that is not active
/// and writes nothing, or else the load itself.
static Operation *findUnit(const Derivation &derivation, LoadOp load) {
  Operation *unit = load;
  for (Operation *scope : scopesAround(load, load.getTensor()))
    if (scope->getNumResults() && !hasWrite(scope) && !derivation.isActive(scope))
      unit = scope;
  return unit;
}

static SmallVector<std::pair<Operation *, Value>> findOverwritten(const Derivation &derivation) {
  llvm::MapVector<Operation *, Value> units;
  for (LoadOp load : collect<LoadOp>(derivation.def)) {
    if (!isOverwritten(load, load.getTensor()))
      continue;
    Operation *unit = findUnit(derivation, load);
    Value &tensor = units[unit];
    if (!tensor || scopesAround(unit, load.getTensor()).size() > scopesAround(unit, tensor).size())
      tensor = load.getTensor();
  }
  return units.takeVector();
}

/// No store can stand in a reduction, so what is read there is copied to a temp first. That is done
/// as far out as it can be, since a state that all of a layer's outputs read needs only one tape.
static void copyOutOfSums(Derivation &derivation) {
  for (auto [unit, tensor] : findOverwritten(derivation)) {
    Operation *place = outermostTermScope(unit);
    if (place == unit)
      continue;
    Values used =
        llvm::filter_to_vector(ValueRange(unit->getResults()), std::not_fn(&Value::use_empty));
    if (!canComputeBefore(used, place))
      continue;
    while (place->getBlock() != tensor.getParentBlock() && isa<ForOp>(place->getParentOp()) &&
           canComputeBefore(used, place->getParentOp()))
      place = place->getParentOp();
    for (Value value : used)
      replaceByStash(value, place);
  }
  DefOp def = derivation.def;
  def.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (op->getNumResults() && op->use_empty() && !hasWrite(op))
      op->erase();
  });
  findActive(derivation);
}

/// Whether the store is the last to write each of its elements, at indices that are just axes.
static bool keepsValue(StoreOp store) {
  Element element = Element::of(store);
  auto isAxisOrPlain = [](const Subscript &part) {
    return !part.index.hasLeaf([](Value leaf) { return leaf.getDefiningOp(); });
  };
  auto separates = [&](Operation *scope) {
    return separatesIterations(scope, store.getOperation());
  };
  return !element.condition && !element.isGuarded && element.tensor.getDefiningOp() &&
         llvm::all_of(element.getSubscripts(), isAxisOrPlain) &&
         llvm::all_of(scopesAround(store, element.tensor), separates) &&
         llvm::none_of(element.tensor.getUsers(), [&](Operation *user) {
           return user != store && writesTo(user, element.tensor) &&
                  mayRunBefore(store, user, element.tensor);
         });
}

/// Saves the reverse sweep from computing a `for`'s reductions and elementary functions again. This
/// applies if a later statement reads what the `for` stores, so that the forward sweep runs it
/// anyway. A stored value's temp then serves as its tape, and other reductions get new tapes.
static void reuseCostlyValues(Derivation &derivation, ForOp statement) {
  bool willRun = false;
  for (StoreOp store : statement.getBody()->getOps<StoreOp>()) {
    if (llvm::none_of(store.getTensor().getUsers(), llvm::IsaPred<LoadOp>))
      continue;
    willRun = true;
    Operation *source = store.getValue().getDefiningOp();
    if (source && source->getParentOp() == statement && keepsValue(store) &&
        (isa<ReduceOp>(source) || isElementary(source)))
      derivation.tapes.try_emplace(
          store.getValue(),
          Tape{store.getTensor().getDefiningOp()->getParentOp(), Element::of(store)});
  }
  auto isStatement = [](Operation &op) { return op.getNumRegions() && hasWrite(&op); };
  if (!willRun || llvm::any_of(*statement.getBody(), isStatement) || usesItems(statement))
    return;
  for (ReduceOp reduce : llvm::to_vector(statement.getBody()->getOps<ReduceOp>()))
    for (Value result : reduce.getResults())
      if (!derivation.tapes.contains(result) && derivation.isActive(result))
        if (Tape tape = record(result, statement.getOperation()); tape.element.tensor)
          derivation.tapes[result] = tape;
}

void addTapes(Derivation &derivation) {
  findActive(derivation);
  copyOutOfSums(derivation);
  auto overwritten = findOverwritten(derivation);
  for (ForOp statement : collect<ForOp>(derivation.def))
    reuseCostlyValues(derivation, statement);
  for (auto [unit, tensor] : overwritten)
    if (SmallVector<Operation *> scopes = scopesAround(unit, tensor); !scopes.empty())
      for (Value value : unit->getResults())
        derivation.tapes[value] = record(value, scopes);
  for (IterateOp loop : collect<IterateOp>(derivation.def))
    if (derivation.isActive(loop))
      for (Value carried : loop.getCarried())
        derivation.tapes[carried] = record(carried, loop.getOperation());
}

} // namespace opsmith::gradients
