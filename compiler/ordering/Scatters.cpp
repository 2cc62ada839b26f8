// Finds the loops whose iterations meet only in combining values into a tensor.
//
//   loop (%i < %m) {                                scatter add %sums over (%i < %m, %j < %d) {
//     for (%j < %d) {                       =>        put %x[%i, %j] at [%ids[%i], %j]
//       %sums[%ids[%i], %j] += %x[%i, %j]
//
// A scatter keeps the order of its iterations, so a plain store at a computed index is one too.
#include "compiler/ordering/Steps.h"
#include "dialects/source/Limits.h"

using namespace mlir;

namespace opsmith::ordering {

/// Recognizes a store as an update of its element. The last earlier use of the tensor in the block
/// must be a load of that same element.
static std::optional<Update> findUpdate(StoreOp store) {
  Operation *last = store->getPrevNode();
  while (last && usersIn(last, store.getTensor()).empty())
    last = last->getPrevNode();
  auto load = dyn_cast_or_null<LoadOp>(last);
  if (!load || load.isGuarded() != store.getSkips() ||
      Element::of(load).indices != Element::of(store).indices)
    return std::nullopt;
  std::optional<Chain> chain = Chain::find(load, store.getValueMutable());
  return chain ? std::optional(Update{load, store, *chain}) : std::nullopt;
}

/// Whether a scatter to `target` may replace `outermost`. Each axis of a `for` around it must be a
/// bare subscript of the target, and all accesses in that `for` must keep to the slice that those
/// axes pick.
static bool mayScatter(Operation *outermost, const Element &target) {
  for (Operation *scope : scopesAround(outermost, target.tensor)) {
    if (!isa<ForOp>(scope) || axesOf(scope).empty())
      continue;
    Statement statement(scope);
    Subscripts own = target.getSubscripts();
    auto isSubscript = [&](Value axis) {
      return llvm::any_of(own,
                          [&](const Subscript &part) { return part.index.getValue() == axis; });
    };
    auto keepsToIt = [&](const Access &access) {
      return access.value != target.tensor || keepsToSlice(access.subscripts, own, axesOf(scope));
    };
    if (!llvm::all_of(axesOf(scope), isSubscript) ||
        !llvm::all_of(statement.getAccesses(), keepsToIt))
      return false;
  }
  return !usesItems(outermost);
}

std::optional<SmallVector<Update, 1>> findAdditions(IterateOp loop, Value tensor) {
  SmallVector<Update, 1> updates;
  size_t loads = 0;
  for (Operation *user : usersIn(loop, tensor)) {
    auto store = dyn_cast<StoreOp>(user);
    std::optional<Update> update = store ? findUpdate(store) : std::nullopt;
    if (isa<LoadOp>(user))
      ++loads;
    else if (update && update->chain.getCombiner() == Combiner::Add &&
             mayScatter(loop, Element::of(store)))
      updates.push_back(*update);
    else if (!isAccumulation(user))
      return std::nullopt;
  }
  return loads == updates.size() ? std::optional(updates) : std::nullopt;
}

static ScatterOp replaceByScatter(StoreOp store, Combiner combiner) {
  SourceBuilder b(store);
  ScatterOp scatter = b.scatter(store.getTensor(), {},
                                [&](ValueRange) { b.put(store.getValue(), Element::of(store)); });
  scatter.setCombiner(combiner);
  store.erase();
  return scatter;
}

ScatterOp makeScatter(Update &update) {
  update.chain.cutStart();
  update.load.erase();
  return replaceByScatter(update.store, update.chain.getCombiner());
}

/// The op that holds all of a loop's writes, if it is the last of the body.
static Operation *findOnlyWriter(Operation *scope) {
  auto loop = dyn_cast<IterateOp>(scope);
  if (loop ? loop->getNumResults() || loop.getCondition() : !isa<ForOp>(scope))
    return nullptr;
  Block &body = bodyOf(scope);
  if (body.empty() || llvm::any_of(llvm::drop_end(body),
                                   [](Operation &op) { return hasWrite(&op) || isa<TempOp>(op); }))
    return nullptr;
  Operation *last = &body.back();
  return axesOf(last).empty() || findOnlyChild(scope) ? last : nullptr;
}

ScatterOp formScatter(Operation *outermost) {
  SmallVector<Operation *> scopes;
  Values axes;
  Operation *write = outermost;
  for (; write && !isa<StoreOp, ScatterOp>(write); write = findOnlyWriter(write)) {
    scopes.push_back(write);
    llvm::append_range(axes, axesOf(write));
  }
  if (!write)
    return {};
  llvm::append_range(axes, axesOf(write));
  auto inner = dyn_cast<ScatterOp>(write);
  auto store = dyn_cast<StoreOp>(write);
  std::optional<Update> update = store ? findUpdate(store) : std::nullopt;
  Combiner combiner = inner    ? inner.getCombiner()
                      : update ? update->chain.getCombiner()
                               : Combiner::Set;
  Value target = Element::of(write).tensor;
  bool isReversed = llvm::any_of(scopes, [](Operation *scope) {
    return isa<IterateOp>(scope) && cast<IterateOp>(scope).getReversed();
  });
  if (usersIn(outermost, target).size() != 1U + update.has_value() || axes.size() > mostAxes ||
      (inner && inner.getInitial()) ||
      (isReversed && (combiner == Combiner::Set || combiner == Combiner::Mul)) ||
      llvm::any_of(axes, [&](Value axis) { return Variables(outermost).isRagged(axis); }) ||
      !mayScatter(outermost, Element::of(write)))
    return {};

  if (store)
    inner = update ? makeScatter(*update) : replaceByScatter(store, combiner);
  scopes.push_back(inner);
  SourceBuilder b(outermost);
  ScatterOp scatter = b.scatter(target, rangesOf(axes), [&](ValueRange own) {
    for (Operation *scope : scopes) {
      b.take(scope, own.take_front(axesOf(scope).size()));
      own = own.drop_front(axesOf(scope).size());
    }
    inner.getBody()->back().moveBefore(b.getBlock(), b.getBlock()->end());
  });
  scatter.setCombiner(combiner);
  markMade(scatter);
  llvm::for_each(llvm::reverse(scopes), std::mem_fn(&Operation::erase));
  return scatter;
}

// `%out[%j] += %x[%i, %j]` over `%i` and `%j` is `%out[%j] += sum(...)` for each `%j`. That writes
// an element even if it gets no term, so the element must be in range.
bool gatherInstead(ScatterOp scatter) {
  Element target = Element::of(scatter);
  Combiner combiner = scatter.getCombiner();
  Values owning;
  for (const Subscript &part : target.getSubscripts()) {
    Value axis = part.index.getValue();
    if (llvm::is_contained(axesOf(scatter), axis) && !llvm::is_contained(owning, axis))
      owning.push_back(axis);
    else if (Variables(scatter).occurIn(part.index))
      return false;
  }
  Values summed = llvm::filter_to_vector(
      axesOf(scatter), [&](Value axis) { return !llvm::is_contained(owning, axis); });
  if (combiner == Combiner::Set || combiner == Combiner::Mul || summed.empty() || owning.empty() ||
      target.isGuarded || !areSurelyInside(target.getSubscripts()))
    return false;
  SourceBuilder b(scatter);
  markMade(b.forEach(rangesOf(owning), [&](ValueRange own) {
    IRMapping copies;
    copies.map(owning, own);
    Element element = Element{target.tensor, target.indices}.in(copies);
    Type type = elementTypeOf(target.tensor);
    ReduceOp reduce =
        b.reduce(rangesOf(summed), b.getAttr<CombinerAttr>(combiner), type, [&](ValueRange axes) {
          copies.map(summed, axes);
          for (Operation &op : llvm::drop_end(*scatter.getBody()))
            b.clone(op, copies);
          Value term = copies.lookupOrDefault(scatter.getBody()->back().getOperand(0));
          if (target.condition)
            term = SelectOp::create(b, copies.lookupOrDefault(target.condition), term,
                                    emitIdentity(b, combiner, type));
          return Values{term};
        });
    markMade(reduce);
    b.store(combine(b, combiner, b.load(element), reduce.getResult(0)), element);
  }));
  scatter.erase();
  return true;
}

} // namespace opsmith::ordering
