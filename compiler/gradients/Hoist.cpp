// Moves each accumulation out of the `for`s whose iterations would share its elements. It takes
// their axes with it, and so becomes a scatter of its own.
//
//   for (%i < %m, %j < %n) {                   for (%i < %m, %j < %n) { %g[%i, %j] = ... }
//     %g = ... costly ...
//     for (%p < %k) {                    =>    %a_grad[%i, %p] += %g[%i, %j] * %b[%p, %j]
//       %a_grad[%i, %p] += %g * %b[%p, %j]         for %i < %m, %j < %n, %p < %k
//
// The scatter computes what it needs again, or if that is costly, takes it from a stash.
//
// An accumulation stays in the outermost `for` if that works on whole rows, as attention does. Its
// temps would otherwise be stored for all rows at once. `opsmith-split-accumulations` runs such a
// `for` in blocks. One that cannot be moved at all also stays, and is right where it is.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Stashes.h"
#include "dialects/source/ScalarFunctions.h"

using namespace mlir;

namespace opsmith::gradients {

/// In the units of the table of scalar functions. A value is stashed rather than computed again if
/// it costs more than this: for each of a scatter's own iterations, in a row that is in the cache,
/// or in a tensor that may not be.
constexpr unsigned mostCostOfFactor = 12, mostCostInRow = 24, mostCostInTensor = 64;
constexpr unsigned costOfReduction = 1000;

static bool isOutermost(Operation *scope) { return isa<DefOp>(scope->getParentOp()); }

static bool onlyAccumulates(Operation *scope, Value tensor) {
  return llvm::all_of(usersIn(scope, tensor), isAccumulation);
}

/// Whether the accumulation should move out of its scope: if a `for` around it shares its elements
/// among iterations. It also leaves an outermost `for ()` if it has parallel work, since threads
/// divide only the outermost statement's axes.
static bool shouldLeave(ScatterOp scatter) {
  Value target = scatter.getTarget();
  bool isParallel = !axesOf(scatter).empty();
  for (Operation *scope : scopesAround(scatter, target)) {
    if (!onlyAccumulates(scope, target))
      return false;
    if (isa<ForOp>(scope) && (!separatesIterations(scope, usersIn(scope, target)) ||
                              (isOutermost(scope) && axesOf(scope).empty() && isParallel)))
      return true;
    isParallel = isa<ForOp>(scope) && (isParallel || !axesOf(scope).empty());
  }
  return false;
}

static bool readsWhatChanges(Operation *op) {
  return llvm::any_of(collect<LoadOp>(op),
                      [](LoadOp load) { return isOverwritten(load, load.getTensor()); });
}

namespace {

/// Moves accumulations out of one scope.
class Hoister {
public:
  explicit Hoister(Operation *scope)
      : scope(scope), last(scope), layout(StashLayout::over(axesOf(scope))), b(scope) {
    if (usesItems(scope))
      layout.reset();
  }
  void run(ArrayRef<ScatterOp> leaving);

private:
  /// What a scatter takes from the scope's body.
  struct Plan {
    llvm::SetVector<Value> seen = {}, stashed = {}, temps = {};
    /// The scope's axes that the scatter's ranges depend on. A `for` over those stays around it.
    std::optional<Values> outer = {};
  };

  std::optional<Plan> plan(ScatterOp scatter);
  /// Without a `mostCost`, nothing can be stashed.
  bool plan(Value value, std::optional<unsigned> mostCost, Plan &plan);
  unsigned costToCompute(Value value) const;
  bool worksOnRows(ArrayRef<ScatterOp> leaving) const;
  bool sharesPass(ScatterOp scatter, ArrayRef<ScatterOp> leaving) const;
  void expand(Value temp);
  void move(ScatterOp scatter, const Plan &plan);
  void bring(Value value, const Plan &plan, IRMapping &copies);

  Operation *scope, *last;
  std::optional<StashLayout> layout;
  SourceBuilder b;
  bool hasSeveralUsers = false;
  DenseMap<Value, Element> stashes;
};

} // namespace

unsigned Hoister::costToCompute(Value value) const {
  unsigned cost = 0;
  for (Operation *op : sliceOf(value, scope))
    cost += op->getNumRegions() ? costOfReduction : isa<ConstantOp, TempOp>(op) ? 0 : costOf(op);
  return cost;
}

/// Decides whether the moved scatter computes the value again or loads it from a stash. Returns
/// false if it can do neither. An integer is computed again unless that takes a reduction, since it
/// may be an index, and one from a stash could not be checked.
bool Hoister::plan(Value value, std::optional<unsigned> mostCost, Plan &plan) {
  if (!isDefinedIn(scope, value) || isAxis(value) || !plan.seen.insert(value))
    return true;
  Operation *op = value.getDefiningOp();
  if (isa_and_present<TempOp>(op)) {
    plan.temps.insert(value);
    return layout && llvm::all_of(value.getUsers(), Element::hasOne);
  }
  bool mustStash = !op || hasWrite(op) || readsWhatChanges(op) ||
                   (isa<LoadOp>(op) && isDefinedIn(scope, op->getOperand(0)));
  unsigned least = isa<IntegerType>(value.getType()) ? costOfReduction - 1 : 0;
  if (layout && mostCost && !value.getType().isIndex() &&
      (mustStash || costToCompute(value) > std::max(*mostCost, least))) {
    plan.stashed.insert(value);
    return true;
  }
  return !mustStash &&
         llvm::all_of(inputsOf(op), [&](Value input) { return this->plan(input, mostCost, plan); });
}

std::optional<Hoister::Plan> Hoister::plan(ScatterOp scatter) {
  Plan own;
  Values ends = llvm::filter_to_vector(ValueRange(scatter.getIndices()),
                                       [&](Value leaf) { return isDefinedIn(scope, leaf); });
  if (!ends.empty()) {
    own.outer = axesNeededBy(ends, scope);
    if (!llvm::all_of(ends, [&](Value end) { return plan(end, std::nullopt, own); }) ||
        (isa<ForOp>(scope) && own.outer->size() == axesOf(scope).size()))
      return std::nullopt;
  }
  unsigned mostCost = mostCostOfFactor;
  if (axesOf(scatter).empty())
    mostCost = !hasSeveralUsers ? UINT_MAX
               : scope->hasAttr(overTermsAttr)
                   ? (isOutermost(scope) ? UINT_MAX : costOfReduction - 1)
               : isOutermost(scope) ? mostCostInTensor
                                    : mostCostInRow;
  if (readsWhatChanges(scatter) ||
      !llvm::all_of(inputsOf(scatter), [&](Value input) { return plan(input, mostCost, own); }))
    return std::nullopt;
  return own;
}

/// Whether each iteration reduces a row and then writes one, which is then still in the cache.
bool Hoister::worksOnRows(ArrayRef<ScatterOp> leaving) const {
  Block &body = scope->getRegion(0).front();
  return !body.getOps<ReduceOp>().empty() && llvm::any_of(body, [&](Operation &op) {
    return !axesOf(&op).empty() && hasWrite(&op) &&
           !llvm::is_contained(leaving, dyn_cast<ScatterOp>(op));
  });
}

/// Whether this scatter and another add to one target at indices that cannot be solved for the
/// axes, as the corners of an interpolation do. They then stay together, since apart each would be
/// a serial pass over the scope.
bool Hoister::sharesPass(ScatterOp scatter, ArrayRef<ScatterOp> leaving) const {
  Operation *statement = outermostStatementOf(scope);
  Variables variables(statement);
  auto staysScatter = [&](ScatterOp each) {
    return each.getTarget() == scatter.getTarget() &&
           llvm::any_of(Element::of(each).getSubscripts(), [&](const Subscript &part) {
             return !part.extent.isPack() &&
                    (!variables.linearize(part.index) || variables.hasLoaded(part.index));
           });
  };
  return !axesOf(statement).empty() && !usesItems(statement) && staysScatter(scatter) &&
         llvm::count_if(leaving, staysScatter) > 1;
}

void Hoister::run(ArrayRef<ScatterOp> leaving) {
  Block &body = scope->getRegion(0).front();
  hasSeveralUsers = llvm::count_if(llvm::make_pointer_range(body), hasWrite) > 1;
  bool mayKeep = isOutermost(scope) && !axesOf(scope).empty() && !usesItems(scope);
  bool keepsRows = mayKeep && worksOnRows(leaving);
  auto moving = llvm::filter_to_vector(
      leaving, [&](ScatterOp scatter) { return !sharesPass(scatter, leaving); });
  for (ScatterOp scatter : moving) {
    std::optional<Plan> own = plan(scatter);
    if (!own || (mayKeep && (!own->temps.empty() || (keepsRows && !axesOf(scatter).empty()))))
      continue;
    llvm::for_each(own->temps, [&](Value temp) { expand(temp); });
    move(scatter, *own);
  }
}

/// Moves a private temp out of the scope, with a new leading dimension for each of the scope's
/// axes.
void Hoister::expand(Value temp) {
  b.setInsertionPoint(scope);
  Exprs dims = layout->dims;
  dims.append(dimsOf(temp));
  auto op = temp.getDefiningOp<TempOp>();
  Values sizes;
  op.setDimsAttr(storeAll(b.getContext(), dims, sizes));
  op.getIndicesMutable().assign(sizes);
  op->moveBefore(scope);
  for (Operation *user : llvm::to_vector(temp.getUsers())) {
    Element element = Element::of(user);
    element.indices.insert(element.indices.begin(), layout->indices.begin(), layout->indices.end());
    element.assignTo(user);
  }
}

void Hoister::bring(Value value, const Plan &plan, IRMapping &copies) {
  if (!isDefinedIn(scope, value) || copies.contains(value))
    return;
  if (!plan.stashed.contains(value)) {
    for (Value input : inputsOf(value.getDefiningOp()))
      bring(input, plan, copies);
    b.clone(*value.getDefiningOp(), copies);
    return;
  }
  Element &stash = stashes[value];
  if (!stash.tensor) {
    SourceBuilder inside(scope);
    stash = layout->create(inside, nameOf(value), value.getType());
    inside.setInsertionPointAfterValue(value);
    inside.store(value, stash);
  }
  copies.map(value, b.load(stash.in(copies)));
}

void Hoister::move(ScatterOp scatter, const Plan &plan) {
  Values outer = plan.outer.value_or(Values());
  Values inner = llvm::filter_to_vector(
      axesOf(scope), [&](Value axis) { return !llvm::is_contained(outer, axis); });
  llvm::append_range(inner, axesOf(scatter));
  IRMapping copies;
  auto emit = [&] {
    for (Value end : scatter.getIndices())
      bring(end, plan, copies);
    return b.scatter(scatter.getTarget(), rangesOf(inner, copies), [&](ValueRange axes) {
      copies.map(inner, axes);
      for (Value input : inputsOf(scatter))
        bring(input, plan, copies);
      for (Operation &op : *scatter.getBody())
        b.clone(op, copies);
    });
  };
  b.setInsertionPointAfter(last);
  b.setLoc(scatter.getLoc());
  if (plan.outer)
    last = b.forEach(rangesOf(outer), [&](ValueRange axes) {
      copies.map(outer, axes);
      emit();
    });
  else
    last = emit();
  scatter.erase();
}

/// Replaces a cell, which is the temp of rank 0 for a scalar's adjoint, by a chain of additions.
/// All its loads and accumulations must stand directly in its own block.
static bool dissolveCell(TempOp cell) {
  Block *block = cell->getBlock();
  auto users = llvm::to_vector(cell->getUsers());
  if (!cell.getDims().empty() ||
      !llvm::all_of(users,
                    [&](Operation *user) {
                      return user->getBlock() == block && axesOf(user).empty() &&
                             (isa<LoadOp>(user) ||
                              (isAccumulation(user) && !Element::of(user).condition));
                    }) ||
      isa<DefOp>(block->getParentOp()))
    return false;
  llvm::sort(users, std::mem_fn(&Operation::isBeforeInBlock));
  Value sum;
  for (Operation *user : users) {
    SourceBuilder b(user);
    if (auto scatter = dyn_cast<ScatterOp>(user)) {
      b.take(*scatter.getBody());
      Value term = scatter.getBody()->back().getOperand(0);
      sum = sum ? AddOp::create(b, sum, term) : term;
    } else {
      user->getResult(0).replaceAllUsesWith(sum ? sum : b.number(0, cell.getElement()));
    }
    user->erase();
  }
  cell.erase();
  return true;
}

static SmallVector<ScatterOp> accumulationsIn(Block &block, const Derivation &derivation) {
  return llvm::filter_to_vector(block.getOps<ScatterOp>(), [&](ScatterOp scatter) {
    return isAccumulation(scatter) && derivation.adjoints.contains(scatter.getTarget());
  });
}

static void placeIn(Block &block, Derivation &derivation) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block)))
    if (isa<ForOp, IterateOp>(op)) {
      placeIn(op->getRegion(0).front(), derivation);
      if (!hasWrite(op) && op->use_empty())
        op->erase();
    }
  for (ScatterOp scatter : accumulationsIn(block, derivation))
    if (!shouldLeave(scatter))
      invert(scatter);
  for (TempOp temp : llvm::to_vector(block.getOps<TempOp>()))
    if (Value cell = temp; derivation.adjoints.contains(cell) && dissolveCell(temp))
      derivation.adjoints.erase(cell);
  mergeIn(block, derivation);
  if (isa<DefOp>(block.getParentOp()))
    return;
  Hoister(block.getParentOp())
      .run(llvm::filter_to_vector(accumulationsIn(block, derivation), shouldLeave));
  for (ScatterOp scatter : accumulationsIn(block, derivation))
    if (shouldLeave(scatter))
      sumBeforeAdding(scatter);
  // What only the moved accumulations used is dead.
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (op.getNumResults() && op.use_empty() && !hasWrite(&op))
      op.erase();
}

void placeAccumulations(Derivation &derivation) {
  placeIn(*derivation.def.getBody(), derivation);
  derivation.def.walk([](Operation *op) {
    op->removeDiscardableAttr(overTermsAttr);
    op->removeDiscardableAttr(cancelsAttr);
  });
}

} // namespace opsmith::gradients
