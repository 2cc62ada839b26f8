// Turns the accumulations that are left into plain stores, where one iteration owns each element.
//
//   for (%i < %n) { %x_grad[%i] += %v }     =>     for (%i < %n) { %x_grad[%i] = %v }
//
// Then it bypasses the temps that only copy another tensor, or that hold one value throughout.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/rewriting/Maps.h"

using namespace mlir;

namespace opsmith::gradients {

/// Whether nothing has written the element before, so that it is still zero.
static bool isFirst(ScatterOp scatter) {
  Element element = Element::of(scatter);
  SmallVector<Operation *> rivals =
      llvm::filter_to_vector(element.tensor.getUsers(), [&](Operation *user) {
        return writesTo(user, element.tensor) &&
               (user == scatter || mayRunBefore(user, scatter, element.tensor)) &&
               !(Element::hasOne(user) && element.isApartFrom(Element::of(user)));
      });
  return rivals.size() == 1 &&
         llvm::all_of(scopesAround(scatter, element.tensor),
                      [&](Operation *scope) { return separatesIterations(scope, rivals); });
}

static bool isOwned(ScatterOp scatter) {
  return llvm::all_of(scopesAround(scatter, scatter.getTarget()), [&](Operation *scope) {
    return isa<IterateOp>(scope) || separatesIterations(scope, usersIn(scope, scatter.getTarget()));
  });
}

static void assign(ScatterOp scatter) {
  SourceBuilder b(scatter);
  b.take(*scatter.getBody());
  Element element = Element::of(scatter);
  Value value = scatter.getBody()->back().getOperand(0);
  b.store(isFirst(scatter) ? value : AddOp::create(b, b.load(element), value), element);
  scatter.erase();
}

/// Whether the store is in a `for` that writes a whole temp, which is only read from then on.
static bool definesTemp(StoreOp store) {
  Element element = Element::of(store);
  Value temp = element.tensor;
  Operation *scope = store->getParentOp();
  auto readsLater = [&](Operation *user) {
    return user == store ||
           (isa<LoadOp>(user) &&
            scope->isBeforeInBlock(scope->getBlock()->findAncestorOpInBlock(*user)));
  };
  return temp.getDefiningOp() && isa<ForOp>(scope) && scope->getBlock() == temp.getParentBlock() &&
         element.spans() && !element.condition &&
         element.getSubscripts().size() == axesOf(scope).size() &&
         separatesIterations(scope, store.getOperation()) &&
         llvm::all_of(temp.getUsers(), readsLater);
}

/// Lets the readers of a temp that is a whole copy of another tensor read that one.
static void forwardCopy(StoreOp store) {
  Element element = Element::of(store);
  auto load = store.getValue().getDefiningOp<LoadOp>();
  Value temp = element.tensor, source = load ? load.getTensor() : Value();
  Operation *scope = store->getParentOp();
  if (load && source != temp && load->getParentOp() == scope &&
      Element::of(load) == Element{source, element.indices} && !lengthOf(source) &&
      !isDefinedIn(scope, source) && dimsOf(source) == dimsOf(temp) && !isOverwritten(load, source))
    temp.replaceUsesWithIf(source, [&](OpOperand &use) { return use.getOwner() != store; });
}

/// Lets the readers of a temp that holds one value throughout, as the adjoint of a sum's terms
/// does, use that value.
static void forwardFill(StoreOp store) {
  if (isDefinedIn(store->getParentOp(), store.getValue()))
    return;
  for (Operation *user : store.getTensor().getUsers())
    if (auto load = dyn_cast<LoadOp>(user);
        load && !load.isGuarded() && !Element::of(load).condition)
      load.replaceAllUsesWith(store.getValue());
}

/// Accumulates a gradient of halves in a temp, and copies that to the result. A temp holds halves
/// in f32, and the result would round them at each addition.
static void sumHalvesInTemp(DefOp def, Value result) {
  auto users = llvm::to_vector(result.getUsers());
  bool roundsOnce = llvm::all_of(users, llvm::IsaPred<StoreOp>) ||
                    (users.size() == 1 && users[0]->getParentOp() == def);
  if (roundsOnce || lengthOf(result) || !(def.getPossible(elementTypeOf(result)) & dtypes::halves))
    return;
  SourceBuilder b(def.getLoc(), OpBuilder::atBlockBegin(def.getBody()));
  Value sums = b.temp(nameOf(result) + "_sums", elementTypeOf(result), dimsOf(result));
  result.replaceAllUsesWith(sums);
  b.setInsertionPointToEnd(def.getBody());
  b.forEachElement(
      result, [&](const Exprs &indices) { b.store(b.load({sums, indices}), {result, indices}); });
}

void assignWhereFirst(Derivation &derivation) {
  DefOp def = derivation.def;
  for (ScatterOp scatter : collect<ScatterOp>(def))
    if (isAccumulation(scatter) && axesOf(scatter).empty() && scatter->getParentOp() != def &&
        isOwned(scatter))
      assign(scatter);
  for (StoreOp store : collect<StoreOp>(def))
    if (definesTemp(store)) {
      forwardFill(store);
      forwardCopy(store);
    }
  for (Value result : derivation.gradients.values())
    sumHalvesInTemp(def, result);
  SmallVector<StoreOp> stores = collect<StoreOp>(def);
  llvm::for_each(llvm::reverse(stores), sinkStore);
}

} // namespace opsmith::gradients
