// Splits a loop whose iterations are independent, but for the chains that it carries, into a `for`
// and a reduction.
//
//   loop (%j < %n) {                       for (%j < %n) { %w[%j] = exp(%s[%j]) }
//     %w[%j] = exp(%s[%j])         =>      %total += sum(%w[%j] for %j < %n)
//     %total += %w[%j]
//
// The reduction computes its terms again, or reads them where the `for` has stored them. A term
// that is costly, or that reads what the `for` overwrites, goes through a new temp.
#include "compiler/ordering/Steps.h"
#include "dialects/source/ScalarFunctions.h"
#include "mlir/Analysis/TopologicalSortUtils.h"

using namespace mlir;

namespace opsmith::ordering {

/// A store and a load of a term cost about as much as this many vector additions.
constexpr unsigned mostRepeatedCost = 16;

/// A length for the temp of terms along this axis, or null. For `%k - 3 <= %i < %k`, `%k` would do,
/// but an `index` parameter may be far larger than any tensor. So a dimension that the axis indexes
/// is preferred.
static Expr findTermExtent(IterateOp loop, Value axis) {
  AxisRange range = rangeOf(axis);
  DefOp def = defOf(axis);
  auto isSize = [&](Value leaf) {
    return isa<BlockArgument>(leaf) && leaf.getParentBlock() == def.getBody() &&
           !def.isEach(cast<BlockArgument>(leaf).getArgNumber());
  };
  auto isOfSizes = [&](const Expr &expr) { return llvm::all_of(expr.getLeaves(), isSize); };
  Expr whole;
  if (isOfSizes(range.high) && isSurelyAtLeast(range.low, 0)) {
    if (isDimension(def, range.high))
      return range.high;
    whole = range.high.max(0);
    if (!range.high.hasLeaf([&](Value leaf) { return !isDimension(def, Expr(leaf)); }))
      return whole;
  }
  for (Operation &op : *loop.getBody())
    if (isa<LoadOp, StoreOp>(op) && !Element::of(&op).condition && !Element::of(&op).isGuarded)
      for (const Subscript &part : Element::of(&op).getSubscripts())
        if (part.index.getValue() == axis && isOfSizes(part.extent))
          return part.extent;
  bool runsInFull = range.low.isConstant(0) && !loop->getParentOfType<IterateOp>();
  return runsInFull ? whole : Expr();
}

std::optional<Exprs> findTermShape(IterateOp loop) {
  Exprs dims;
  for (Value axis : loop.getAxes())
    if (!dims.emplace_back(findTermExtent(loop, axis)))
      return std::nullopt;
  return dims;
}

namespace {

/// The ops of a loop's body that compute a term once the `for` has run.
struct Slice {
  llvm::SetVector<Operation *> ops;
  /// Stores whose values are loaded, and not computed again.
  llvm::SetVector<Operation *> reloads;
};

class Splitter {
public:
  explicit Splitter(IterateOp loop);
  std::optional<Slice> findSlice(Value term, bool mayReload) const;
  Value emit(SourceBuilder &b, const Slice &slice, Value term, IRMapping &copies) const;

private:
  bool add(Value value, Slice &slice, bool mayReload) const;
  bool isFinalAfter(Operation *op, Value tensor) const;

  IterateOp loop;
  DenseMap<Value, Operation *> lastWriters;
  /// The ops that the `for` runs in any case.
  llvm::SetVector<Operation *> kept;
};

} // namespace

Splitter::Splitter(IterateOp loop) : loop(loop) {
  for (Operation &op : *loop.getBody()) {
    if (!hasWrite(&op))
      continue;
    kept.insert(&op);
    Effects effects(&op);
    for (Value tensor : effects.kinds.keys())
      if (effects.changes(tensor))
        lastWriters[tensor] = &op;
  }
  for (size_t next = 0; next < kept.size(); ++next)
    for (Value input : inputsOf(kept[next]))
      if (Operation *op = input.getDefiningOp(); op && op->getParentOp() == loop)
        kept.insert(op);
}

bool Splitter::isFinalAfter(Operation *op, Value tensor) const {
  Operation *writer = lastWriters.lookup(tensor);
  return !isDefinedIn(loop, tensor) && (!writer || !op->isBeforeInBlock(writer));
}

static bool isAtAxes(StoreOp store) {
  return llvm::none_of(Element::of(store).indices, [](const Expr &index) {
    return index.hasLeaf([](Value leaf) { return leaf.getDefiningOp() != nullptr; });
  });
}

/// Adds what computes the value to the slice, and returns false if it cannot be computed after the
/// `for`. A value that the `for` stores is loaded instead, except a half in a parameter or a
/// result, where it has been rounded.
bool Splitter::add(Value value, Slice &slice, bool mayReload) const {
  Operation *op = value.getDefiningOp();
  if (!op || op->getParentOp() != loop || slice.ops.contains(op))
    return true;
  for (Operation *user : value.getUsers())
    if (auto store = dyn_cast<StoreOp>(user);
        mayReload && store && store->getParentOp() == loop && store.getValue() == value &&
        !isa<ConstantOp>(op) && isAtAxes(store) && !store.getCondition() && !store.getSkips() &&
        isFinalAfter(store, store.getTensor()) &&
        (store.getTensor().getDefiningOp() ||
         !(defOf(value).getPossible(value.getType()) & dtypes::halves))) {
      slice.reloads.insert(store);
      return true;
    }
  slice.ops.insert(op);
  return !hasWrite(op) && llvm::all_of(inputsOf(op), [&](Value input) {
    return isa<opsmith::TensorType>(input.getType()) ? isFinalAfter(op, input)
                                                     : add(input, slice, mayReload);
  });
}

/// Plans how the reduction gets a term, or returns nothing if the term needs a temp. If the term
/// has a loaded index or a masked load, nothing is reloaded: a value from a written tensor is late,
/// and cannot be checked before the call runs.
std::optional<Slice> Splitter::findSlice(Value term, bool mayReload) const {
  Slice slice;
  if (!add(term, slice, mayReload))
    return std::nullopt;
  unsigned cost = 0;
  bool loadsIndex = false;
  for (Operation *op : slice.ops) {
    if (kept.contains(op) && !isa<ConstantOp>(op))
      cost += op->getNumRegions() ? mostRepeatedCost + 1 : costOf(op);
    for (CastOp cast : collect<CastOp>(op))
      loadsIndex |= cast.getType().isIndex();
    for (LoadOp load : collect<LoadOp>(op))
      loadsIndex |= load.getCondition() != nullptr;
  }
  if (loadsIndex && !slice.reloads.empty())
    return findSlice(term, /*mayReload=*/false);
  return cost <= mostRepeatedCost ? std::optional(slice) : std::nullopt;
}

Value Splitter::emit(SourceBuilder &b, const Slice &slice, Value term, IRMapping &copies) const {
  for (Operation *store : slice.reloads)
    if (!copies.contains(store->getOperand(0)))
      copies.map(store->getOperand(0), b.load(Element::of(store).in(copies)));
  for (Operation *op : topologicalSort(slice.ops))
    if (!copies.contains(op))
      b.clone(*op, copies);
  return copies.lookupOrDefault(term);
}

std::pair<ForOp, ReduceOp> splitOffReductions(IterateOp loop,
                                              MutableArrayRef<std::optional<Chain>> chains) {
  std::optional<Exprs> shape = findTermShape(loop);
  SmallVector<unsigned> live;
  SmallVector<Attribute> combiners;
  SmallVector<Type> types;
  for (auto [number, chain] : llvm::enumerate(chains))
    if (chain) {
      chain->cutStart();
      live.push_back(number);
      combiners.push_back(CombinerAttr::get(loop.getContext(), chain->getCombiner()));
      types.push_back(loop.getResult(number).getType());
    }

  SourceBuilder b(loop);
  Splitter splitter(loop);
  auto termOf = [&](unsigned number) { return loop.getBody()->back().getOperand(number); };
  auto indicesOf = [](ValueRange axes) {
    return llvm::map_to_vector<4>(axes, [](Value axis) { return Expr(axis); });
  };
  SmallVector<std::optional<Slice>, 0> slices;
  Values temps;
  for (auto [number, type] : llvm::zip(live, types)) {
    slices.push_back(splitter.findSlice(termOf(number), /*mayReload=*/true));
    temps.push_back(slices.back() ? Value() : b.temp("terms", type, *shape));
  }

  ReduceOp reduce;
  b.setInsertionPointAfter(loop);
  if (!live.empty())
    reduce = b.reduce(rangesOf(loop.getAxes()), combiners, types, [&](ValueRange axes) {
      Values terms;
      for (auto [number, slice, temp] : llvm::zip(live, slices, temps)) {
        IRMapping copies;
        copies.map(loop.getAxes(), axes);
        terms.push_back(slice ? splitter.emit(b, *slice, termOf(number), copies)
                              : b.load({temp, indicesOf(axes)}));
      }
      return terms;
    });
  for (auto [position, number] : llvm::enumerate(live))
    loop.getResult(number).replaceAllUsesWith(combine(
        b, chains[number]->getCombiner(), loop.getInits()[number], reduce.getResult(position)));

  ForOp parallel;
  b.setInsertionPoint(loop);
  if (hasWrite(loop) || llvm::any_of(temps, [](Value temp) { return temp; }))
    parallel = b.forEach(rangesOf(loop.getAxes()), [&](ValueRange axes) {
      b.take(loop, axes);
      for (auto [number, temp] : llvm::zip(live, temps))
        if (temp)
          b.store(termOf(number), {temp, indicesOf(axes)});
    });
  // What computed a value that nothing uses may still refer to that value's own argument.
  replaceEach(loop.getCarried(), loop.getInits());
  loop.erase();
  return {parallel, reduce};
}

} // namespace opsmith::ordering
