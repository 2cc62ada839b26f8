// Carries an element as a value, if a loop always finds it at the same place, or if each iteration
// reads the element that the last one wrote.
//
//   loop (%p < %k) {                          %sum = %out[%i]
//     %out[%i] += %x[%i, %p]          =>      loop (%p < %k) { %sum += %x[%i, %p] }
//   }                                         %out[%i] = %sum
//
// The new load and store happen even if the loop does not run, so the element must be in range.
#include "compiler/ordering/Steps.h"
#include "dialects/analysis/Polynomial.h"

using namespace mlir;

namespace opsmith::ordering {

/// A carried value takes a register, and a CPU has 16 or 32.
constexpr size_t mostPromotedElements = 16;

static Element placeOf(Operation *access) {
  Element element = Element::of(access);
  return {element.tensor, element.indices};
}

/// The elements of the tensor that the loop writes, if it can carry all of those.
static SmallVector<Element, 1> findPromotable(IterateOp loop, Value tensor) {
  SmallVector<Element, 1> written;
  SmallVector<Operation *> users = usersInOrder(loop, tensor);
  auto varies = [&](const Expr &index) { return Variables(loop).occurIn(index); };
  for (Operation *user : users) {
    if (isa<LoadOp>(user))
      continue;
    if (!isa<StoreOp>(user) || user->getParentOp() != loop)
      return {};
    Element place = placeOf(user);
    if (llvm::any_of(place.indices, varies) || Element::of(user).isGuarded ||
        !areSurelyInside(place.getSubscripts()) || written.size() > mostPromotedElements)
      return {};
    if (!llvm::is_contained(written, place))
      written.push_back(place);
  }
  for (Operation *user : users)
    for (const Element &place : written)
      if (placeOf(user) != place &&
          !neverMeet(place.getSubscripts(), placeOf(user).getSubscripts()))
        return {};
  return written;
}

IterateOp carryAlso(IterateOp loop, ValueRange inits,
                    function_ref<Values(IterateOp, ValueRange)> compute) {
  size_t before = loop->getNumResults();
  loop.getInitsMutable().append(inits);
  for (Value init : inits)
    loop.getBody()->addArgument(init.getType(), init.getLoc());
  auto longer = cast<IterateOp>(OpBuilder(loop).insert(Operation::create(
      loop.getLoc(), loop->getName(), TypeRange(loop.getInits()), loop->getOperands(),
      loop->getRawDictionaryAttrs(), loop->getPropertiesStorage(), {}, 1)));
  longer.getRegion().takeBody(loop.getRegion());
  loop->replaceAllUsesWith(longer->getResults().take_front(before));
  loop.erase();
  Values next = compute(longer, longer.getCarried().drop_front(before));
  if (OpBuilder b = OpBuilder::atBlockEnd(longer.getBody()); before || longer.getCondition())
    longer.getBody()->back().insertOperands(before, next);
  else
    YieldOp::create(b, longer.getLoc(), next);
  return longer;
}

IterateOp promoteElements(IterateOp loop) {
  SmallVector<Element, 1> places;
  Effects effects(loop);
  for (Value tensor : effects.kinds.keys())
    places.append(findPromotable(loop, tensor));
  if (places.empty() || places.size() > mostPromotedElements)
    return loop;
  SourceBuilder b(loop);
  Values inits = llvm::map_to_vector(places, [&](const Element &place) {
    b.setLoc(named(nameOf(place.tensor), loop.getLoc()));
    return b.load(place);
  });
  b.setLoc(loop.getLoc());
  loop = carryAlso(loop, inits, [&](IterateOp longer, ValueRange carried) {
    Values current(carried);
    longer.walk([&](Operation *access) {
      const Element *place =
          isa<LoadOp, StoreOp>(access) ? llvm::find(places, placeOf(access)) : places.end();
      if (place == places.end())
        return;
      Value &value = current[place - places.begin()];
      b.setInsertionPoint(access);
      if (auto store = dyn_cast<StoreOp>(access); !store)
        access->getResult(0).replaceAllUsesWith(value);
      else if (store.getCondition())
        value = SelectOp::create(b, store.getCondition(), store.getValue(), value);
      else
        value = store.getValue();
      access->erase();
    });
    return current;
  });
  b.setInsertionPointAfter(loop);
  for (auto [place, last] : llvm::zip(places, loop.getResults().take_back(places.size())))
    b.store(last, place);
  return loop;
}

/// The loop's one store to the tensor, if the load reads what that wrote an iteration earlier.
static StoreOp findLastStore(IterateOp loop, LoadOp load) {
  auto writers =
      llvm::filter_to_vector(usersIn(loop, load.getTensor()), std::not_fn(llvm::IsaPred<LoadOp>));
  auto store = writers.size() == 1 ? dyn_cast<StoreOp>(writers[0]) : StoreOp();
  Value axis = loop.getAxes()[0];
  if (!store || store->getParentOp() != loop || isDefinedIn(loop, load.getTensor()) ||
      Element::of(store) != placeOf(store) || Element::of(load) != placeOf(load))
    return {};
  Subscripts read = placeOf(load).getSubscripts(), written = placeOf(store).getSubscripts();
  auto wasWritten = [&](const Subscript &own, const Subscript &its) {
    Expr earlier = its.index.substitute([&](Value leaf) {
      return leaf == axis ? Expr(axis) + (loop.getReversed() ? 1 : -1) : Expr();
    });
    return own.isAlike(its) && Atoms().areEqual(own.index, earlier) &&
           !own.index.hasLeaf([&](Value leaf) { return leaf != axis && isDefinedIn(loop, leaf); });
  };
  return llvm::equal(read, written, wasWritten) && neverMeet(read, written) ? store : StoreOp();
}

// In `%y[%i] = %y[%i - 1] * %a + %x[%i]`, the next iteration need not wait for a load.
void carryNeighbours(IterateOp loop) {
  if (loop.getAxes().size() != 1 || containsOp<CallOp>(loop))
    return;
  Value axis = loop.getAxes()[0];
  AxisRange range = rangeOf(axis);
  if (range.isPack() || Variables(outermostStatementOf(loop)).hasLoaded(Expr(axis)))
    return;
  for (LoadOp load : llvm::to_vector(loop.getBody()->getOps<LoadOp>())) {
    StoreOp store = findLastStore(loop, load);
    if (!store || loop->getNumResults() >= mostPromotedElements)
      continue;
    SourceBuilder b(loop);
    Element first = placeOf(load);
    for (Expr &index : first.indices)
      index = index.substitute([&](Value leaf) {
        return leaf != axis ? Expr() : loop.getReversed() ? range.high - 1 : range.low;
      });
    first.condition = b.test(range.isNonEmpty());
    loop = carryAlso(loop, b.load(first), [&](IterateOp, ValueRange carried) {
      load.replaceAllUsesWith(carried[0]);
      load.erase();
      return Values{store.getValue()};
    });
  }
}

} // namespace opsmith::ordering
