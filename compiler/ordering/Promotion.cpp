// Carries an element as a value, if a loop always finds it at the same place.
//
//   loop (%p < %k) {                          %sum = %out[%i]
//     %out[%i] += %x[%i, %p]          =>      loop (%p < %k) { %sum += %x[%i, %p] }
//   }                                         %out[%i] = %sum
//
// The new load and store happen even if the loop does not run, so the element must be in range.
#include "compiler/ordering/Steps.h"

using namespace mlir;

namespace opsmith::ordering {

/// Each takes a register.
constexpr size_t mostPromotedElements = 16;

static Element placeOf(Operation *access) {
  Element element = Element::of(access);
  return {element.tensor, element.indices};
}

/// The elements of the tensor that the loop writes, if it can carry all of those.
static SmallVector<Element, 1> findPromotable(IterateOp loop, Value tensor) {
  SmallVector<Element, 1> written;
  SmallVector<Operation *> users = llvm::filter_to_vector(
      collect<Operation *>(loop),
      [&](Operation *op) { return llvm::is_contained(op->getOperands(), tensor); });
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

/// Adds carried values, which the caller must yield.
static IterateOp carryAlso(IterateOp loop, ValueRange inits) {
  loop.getInitsMutable().append(inits);
  for (Value init : inits)
    loop.getBody()->addArgument(init.getType(), init.getLoc());
  Operation *longer = OpBuilder(loop).insert(Operation::create(
      loop.getLoc(), loop->getName(), TypeRange(loop.getInits()), loop->getOperands(),
      loop->getRawDictionaryAttrs(), loop->getPropertiesStorage(), {}, 1));
  longer->getRegion(0).takeBody(loop.getRegion());
  loop->replaceAllUsesWith(longer->getResults().take_front(loop->getNumResults()));
  loop.erase();
  return cast<IterateOp>(longer);
}

IterateOp promoteElements(IterateOp loop) {
  SmallVector<Element, 1> places;
  Effects effects(loop);
  for (Value tensor : effects.kinds.keys())
    places.append(findPromotable(loop, tensor));
  if (places.empty() || places.size() > mostPromotedElements)
    return loop;
  SourceBuilder b(loop);
  size_t before = loop->getNumResults();
  loop = carryAlso(loop, llvm::map_to_vector(places, [&](const Element &place) {
                     b.setLoc(named(nameOf(place.tensor), loop.getLoc()));
                     return b.load(place);
                   }));
  b.setLoc(loop.getLoc());

  Values current(loop.getCarried().drop_front(before));
  loop.walk([&](Operation *access) {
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
  b.setInsertionPointToEnd(loop.getBody());
  if (before || loop.getCondition())
    loop.getBody()->back().insertOperands(before, current);
  else
    YieldOp::create(b, current);
  b.setInsertionPointAfter(loop);
  for (auto [place, last] : llvm::zip(places, loop.getResults().drop_front(before)))
    b.store(last, place);
  return loop;
}

} // namespace opsmith::ordering
