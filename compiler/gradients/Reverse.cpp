// Appends the *reverse sweep* to a def in normal form. It takes the statements from the last to the
// first, and mirrors each scope. A store becomes a load of the adjoint, and a load an
// *accumulation*: a scatter that adds one value.
//
//   for (%i < %m) {                      for (%i < %m) {
//     %s = reduce add over (%j < %n) {     %g = load %y_grad[%i]
//       yield %a[%i, %j] * %x[%j]    =>    for (%j < %n) {
//     }                                      %a_grad[%i, %j] += %g * %x[%j]
//     store %s to %y[%i]                     %x_grad[%j] += %g * %a[%i, %j]
//
// Each mirrored block starts with a copy of its forward ops, which computes their values and its
// private temps again. A value of an outer block gets its adjoint through a *cell*, a temp of rank
// 0.
//
// The result is right, and as plain as it can be. Hoist.cpp makes it fast.
#include "codegen/common/Passes.h"
#include "compiler/gradients/Derivation.h"
#include "compiler/gradients/Slopes.h"
#include "dialects/analysis/Products.h"
#include "dialects/source/Results.h"

using namespace mlir;

namespace opsmith::gradients {
namespace {

class Reverser {
public:
  explicit Reverser(Derivation &derivation)
      : derivation(derivation), def(derivation.def),
        b(def.getLoc(), OpBuilder::atBlockEnd(def.getBody())), rule(def, b) {}
  LogicalResult run();

private:
  void findClearingStores();
  void seedResults();
  void recompute(Operation *scope, ValueRange axes);
  Value readTape(const Tape &tape, Value value);
  /// Emits a mirrored block. `seed` gives the terminator's operands their adjoints.
  void mirror(Operation *scope, ValueRange axes, function_ref<void()> seed);

  void reverse(Operation *op);
  void reverseScalar(Operation *op);
  void reverseLoad(LoadOp load);
  void reverseStore(StoreOp store);
  void reverseScatter(ScatterOp scatter);
  void reverseReduction(ReduceOp reduce);
  void reverseLoop(IterateOp loop);
  void reverseMap(MapOp map);
  void reverseCall(CallOp call);
  Value emitHit(ReduceOp reduce, unsigned number, Value extreme);
  bool needsReverseOrder(IterateOp loop) const;

  Value adjointOf(Value tensor);
  Element adjointOf(Operation *access);
  Adjoint read(Operation *write);
  void add(const Adjoint &adjoint, Element element);
  void addAll(Value share, Value tensor);
  void contribute(Value value, const Adjoint &adjoint);
  Adjoint take(Value value);

  Derivation &derivation;
  DefOp def;
  SourceBuilder b;
  ChainRule rule;
  bool isOk = true;
  /// For each forward value, its copy in the mirrored block at hand, or in one around that.
  IRMapping primal;
  DenseMap<Block *, Block *> mirrors;
  Block *current = nullptr;
  DenseMap<Value, Adjoint> adjoints;
  /// The adjoint of each tensor, and the cell of each scalar.
  DenseMap<Value, Value> temps;
  /// The adjoints and cells whose elements may be idle, in the sense of Slopes.h.
  DenseSet<Value> mayBeIdle;
  /// The stores that overwrite an active value. The reverse of each resets the element's adjoint to
  /// 0, so that the older value gets none of it.
  DenseSet<Operation *> clearing;
  /// The loops whose iterations pass adjoints on through a tensor.
  DenseSet<Operation *> ordered;
};

} // namespace

LogicalResult reverse(Derivation &derivation) { return Reverser(derivation).run(); }

LogicalResult Reverser::run() {
  auto statements = llvm::to_vector(llvm::make_pointer_range(*def.getBody()));
  findClearingStores();
  for (IterateOp loop : collect<IterateOp>(def))
    if (needsReverseOrder(loop))
      ordered.insert(loop);
  for (auto [input, gradient] : derivation.gradients)
    derivation.adjoints.insert(temps[input] = gradient);
  mirrors[def.getBody()] = current = def.getBody();
  seedResults();
  for (Operation *op : llvm::reverse(statements))
    reverse(op);
  return success(isOk);
}

void Reverser::findClearingStores() {
  def.walk([&](StoreOp store) {
    Value tensor = store.getTensor();
    auto isHidden = [&](Operation *write) {
      auto other = dyn_cast<StoreOp>(write);
      if (!writesTo(write, tensor) || (other && !derivation.isActive(other.getValue())) ||
          !mayRunBefore(write, store, tensor))
        return false;
      if (other == store)
        return !llvm::all_of(scopesAround(store, tensor),
                             [&](Operation *scope) { return separatesIterations(scope, write); });
      return !other || !Element::of(store).isApartFrom(Element::of(other));
    };
    if (derivation.isActive(tensor) && llvm::any_of(tensor.getUsers(), isHidden))
      clearing.insert(store);
  });
}

bool Reverser::needsReverseOrder(IterateOp loop) const {
  return llvm::any_of(inputsOf(loop), [&](Value tensor) {
    if (!isa<opsmith::TensorType>(tensor.getType()) || !derivation.isActive(tensor))
      return false;
    SmallVector<Operation *> users = usersIn(loop, tensor);
    return llvm::any_of(users, [&](Operation *user) { return writesTo(user, tensor); }) &&
           !llvm::all_of(users, isAccumulation) && !separatesIterations(loop, users);
  });
}

/// Gives each result its first adjoint. That is the cotangent itself, or a copy of it if the
/// reverse sweep will add to it or clear it.
void Reverser::seedResults() {
  for (auto [result, cotangent] : derivation.cotangents) {
    Value tensor = result;
    if (!derivation.isActive(tensor) || llvm::none_of(tensor.getUsers(), [&](Operation *user) {
          return readsFrom(user, tensor) || clearing.contains(user);
        }))
      temps[tensor] = cotangent;
    else if (lengthOf(tensor))
      isOk = isOk &&
             succeeded(derivation.refuse(tensor.getLoc(), "reads or overwrites a list of results"));
    else
      addAll(cotangent, tensor);
  }
}

//===--- Forward values ---------------------------------------------------===//

Value Reverser::readTape(const Tape &tape, Value value) {
  if (tape.element.tensor)
    return b.load(tape.element.in(primal));
  auto missing =
      UnrealizedConversionCastOp::create(b, value.getLoc(), value.getType(), ValueRange());
  missing->setAttr(obstacleAttr, b.getStringAttr(tape.obstacle));
  return missing.getResult(0);
}

/// Copies a scope's forward ops to the builder's place, with loads from the tapes for the values
/// that have one. It drops the writes to tensors outside the scope, which the forward sweep has
/// made already.
void Reverser::recompute(Operation *scope, ValueRange axes) {
  // An outer scope's copy has mapped the arguments in this one, and `clone` drops those that are.
  scope->walk([&](Block *block) {
    for (Value argument : block->getArguments())
      primal.erase(argument);
  });
  primal.map(axesOf(scope), axes);
  Block &body = scope->getRegion(0).front();
  for (Value carried : body.getArguments().drop_front(axes.size()))
    primal.map(carried, readTape(derivation.tapes[carried], carried));
  copyBody(b, body, primal);
  for (const auto &[value, tape] : derivation.tapes) {
    if (!isa<OpResult>(value) || !isDefinedIn(scope, value) || !tape.home->isProperAncestor(scope))
      continue;
    Value copy = primal.lookup(value);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfterValue(copy);
    Value kept = readTape(tape, value);
    copy.replaceAllUsesWith(kept);
    primal.map(value, kept);
  }
  for (Operation *op : collect<Operation *>(scope))
    if (op != scope && isa<StoreOp, ScatterOp>(op) && !isDefinedIn(scope, Element::of(op).tensor))
      primal.lookup(op)->erase();
}

void Reverser::mirror(Operation *scope, ValueRange axes, function_ref<void()> seed) {
  Block &body = scope->getRegion(0).front();
  Block *outer = std::exchange(current, &body);
  mirrors[&body] = b.getBlock();
  recompute(scope, axes);
  seed();
  for (Operation &op : llvm::reverse(body))
    reverse(&op);
  current = outer;
}

//===--- Adjoints ---------------------------------------------------------===//

/// The tensor that holds a tensor's adjoint, or a scalar's cell. It is created on first use.
Value Reverser::adjointOf(Value tensor) {
  Value &temp = temps[tensor];
  if (temp)
    return temp;
  SourceBuilder top(tensor.getLoc(), OpBuilder::atBlockBegin(mirrors[tensor.getParentBlock()]));
  bool isScalar = !isa<opsmith::TensorType>(tensor.getType());
  temp = top.temp(nameOf(tensor) + "_grad", elementTypeOf(tensor),
                  isScalar ? Exprs() : dimsOf(tensor));
  derivation.adjoints.insert(temp);
  return temp;
}

Element Reverser::adjointOf(Operation *access) {
  Element own = Element::of(access), element = own.in(primal);
  element.tensor = adjointOf(own.tensor);
  element.isGuarded &= !element.spans();
  return element;
}

/// The adjoint of the value that a store or a scatter writes.
Adjoint Reverser::read(Operation *write) {
  Element element = adjointOf(write);
  Value value = b.load(element);
  Adjoint adjoint = element.isGuarded || mayBeIdle.contains(element.tensor) ? rule.idleIfZero(value)
                                                                            : Adjoint{value};
  return element.condition ? rule.onlyIf(element.condition, adjoint) : adjoint;
}

void Reverser::add(const Adjoint &adjoint, Element element) {
  if (adjoint.idle || element.condition)
    mayBeIdle.insert(element.tensor);
  Value value = rule.settle(adjoint);
  if (element.condition && element.spans())
    value = b.onlyIf(std::exchange(element.condition, {}), value);
  b.accumulate(value, element);
}

void Reverser::addAll(Value share, Value tensor) {
  Value adjoint = adjointOf(tensor);
  b.forEachElement(adjoint, [&](const Exprs &indices) {
    b.accumulate(b.load({share, indices}), {adjoint, indices});
  });
}

void Reverser::contribute(Value value, const Adjoint &adjoint) {
  if (!adjoint || !derivation.isActive(value))
    return;
  if (value.getParentBlock() != current || current == def.getBody())
    return b.inStatement([&] { add(adjoint, {adjointOf(value), {}}); });
  Adjoint sum = rule.add(adjoints.lookup(value), adjoint);
  adjoints[value] = sum;
}

Adjoint Reverser::take(Value value) {
  Adjoint inner;
  if (Value cell = temps.lookup(value)) {
    Value sum = b.load({cell, {}});
    inner = mayBeIdle.contains(cell) ? rule.idleIfZero(sum) : Adjoint{sum};
  }
  return rule.add(adjoints.lookup(value), inner);
}

//===--- Ops --------------------------------------------------------------===//

void Reverser::reverse(Operation *op) {
  if (!isOk || isa<TempOp, PutOp>(op) || !derivation.isActive(op))
    return;
  Location outer = b.getLoc();
  auto name = dyn_cast<NameLoc>(op->getLoc());
  b.setLoc(name ? name.getChildLoc() : op->getLoc());
  TypeSwitch<Operation *>(op)
      .Case([&](LoadOp load) { reverseLoad(load); })
      .Case([&](StoreOp store) { reverseStore(store); })
      .Case([&](ScatterOp scatter) { reverseScatter(scatter); })
      .Case([&](ReduceOp reduce) { reverseReduction(reduce); })
      .Case([&](IterateOp loop) { reverseLoop(loop); })
      .Case([&](MapOp map) { reverseMap(map); })
      .Case([&](CallOp call) { reverseCall(call); })
      .Case([&](ForOp) {
        b.forEach(rangesOf(axesOf(op), primal), [&](ValueRange axes) { mirror(op, axes, [] {}); });
      })
      .Default([&](Operation *) { reverseScalar(op); });
  b.setLoc(outer);
}

void Reverser::reverseScalar(Operation *op) {
  Adjoint adjoint = take(op->getResult(0));
  if (!adjoint)
    return;
  for (auto [number, operand] : llvm::enumerate(op->getOperands()))
    if (derivation.isActive(operand))
      contribute(operand, rule.pullBack(op, primal, number, adjoint));
}

void Reverser::reverseLoad(LoadOp load) {
  // `stageAccesses` has replaced each active `else`. One that was missed would silently get a
  // gradient of zero.
  if (load.getFallback() && derivation.isActive(load.getFallback()))
    isOk =
        succeeded(derivation.refuse(load.getLoc(), "has an 'else' that is no choice of its own"));
  if (Adjoint adjoint = take(load))
    add(adjoint, adjointOf(load.getOperation()));
}

void Reverser::reverseStore(StoreOp store) {
  if (derivation.isActive(store.getValue()))
    contribute(store.getValue(), read(store));
  if (clearing.contains(store)) {
    Element element = adjointOf(store.getOperation());
    mayBeIdle.insert(element.tensor);
    b.store(b.number(0, store.getValue().getType()), element);
  }
}

/// The reverse of a scatter loads the adjoint of each element that it added to. In a sum of
/// products that adjoint is never treated as idle, since a test for NaN in each term would prevent
/// tiling.
void Reverser::reverseScatter(ScatterOp scatter) {
  b.forEach(rangesOf(axesOf(scatter), primal), [&](ValueRange axes) {
     mirror(scatter, axes, [&] {
       Adjoint adjoint = read(scatter);
       bool isTiled = !findFactors(scatter).empty() && !Element::of(scatter).condition;
       contribute(scatter.getBody()->back().getOperand(0),
                  isTiled ? Adjoint{adjoint.value} : adjoint);
     });
   })->setAttr(overTermsAttr, b.getUnitAttr());
}

/// Emits the test of whether this iteration's term is the extreme. A NaN term counts, since it
/// makes the extreme NaN.
Value Reverser::emitHit(ReduceOp reduce, unsigned number, Value extreme) {
  Value term = primal.lookupOrDefault(reduce.getBody()->back().getOperand(number));
  return OrOp::create(b, b.compare(Comparison::Eq, term, extreme),
                      IsNanOp::create(b, b.getI1Type(), term));
}

/// Terms that tie for a `min` or a `max` share its adjoint evenly.
void Reverser::reverseReduction(ReduceOp reduce) {
  SmallVector<Adjoint> shares;
  Values extremes(reduce.getNumResults());
  for (OpResult result : reduce->getResults()) {
    unsigned number = result.getResultNumber();
    Adjoint &share = shares.emplace_back(derivation.isActive(result) ? take(result) : Adjoint());
    if (share && !findFactors(reduce).empty())
      share = {rule.settle(share)};
    if (!share || combinerOf(reduce, number) == Combiner::Add)
      continue;
    extremes[number] = primal.lookup(result);
    Value ties = b.sum(rangesOf(axesOf(reduce), primal), result.getType(), [&](ValueRange axes) {
      recompute(reduce, axes);
      return b.onlyIf(emitHit(reduce, number, extremes[number]), b.number(1, result.getType()));
    });
    share.value = DivOp::create(b, share.value, ties);
  }
  b.forEach(rangesOf(axesOf(reduce), primal), [&](ValueRange axes) {
     mirror(reduce, axes, [&] {
       for (auto [number, share, extreme] : llvm::enumerate(shares, extremes))
         contribute(reduce.getBody()->back().getOperand(number),
                    extreme ? rule.onlyIf(emitHit(reduce, number, extreme), share) : share);
     });
   })->setAttr(overTermsAttr, b.getUnitAttr());
}

/// The reverse of a loop carries the adjoints of its carried values. A `select`, `min`, `max` or
/// mask in one iteration can make an adjoint idle for the next reversed one, but that is known only
/// once the body has been emitted. So in a loop with such a choice, every adjoint that passes
/// between iterations counts as idle wherever it is 0.
void Reverser::reverseLoop(IterateOp loop) {
  bool chooses = anyOp(loop, [&](Operation *op) {
    return derivation.isActive(op) &&
           (isa<SelectOp, MinOp, MaxOp>(op) || (Element::hasOne(op) && Element::of(op).condition));
  });
  for (Value tensor : chooses ? inputsOf(loop) : llvm::SetVector<Value>())
    if (isa<opsmith::TensorType>(tensor.getType()) && derivation.isActive(tensor) &&
        llvm::any_of(usersIn(loop, tensor),
                     [&](Operation *user) { return writesTo(user, tensor); }))
      mayBeIdle.insert(adjointOf(tensor));
  auto numbers = llvm::filter_to_vector(llvm::seq(loop.getNumResults()), [&](unsigned i) {
    return derivation.isActive(loop.getCarried()[i]);
  });
  auto settled = [&](Value value) {
    Adjoint adjoint = take(value);
    chooses |= static_cast<bool>(adjoint.idle);
    return adjoint ? rule.settle(adjoint) : b.number(0, value.getType());
  };
  auto passedOn = [&](Value value) { return chooses ? rule.idleIfZero(value) : Adjoint{value}; };
  Values inits =
      llvm::map_to_vector(numbers, [&](unsigned i) { return settled(loop.getResult(i)); });
  bool isOrdered = ordered.contains(loop);
  IterateOp own =
      b.iterate(rangesOf(loop.getAxes(), primal), inits, [&](ValueRange axes, ValueRange carried) {
        mirror(loop, axes, [&] {
          for (auto [number, adjoint] : llvm::zip(numbers, carried))
            contribute(loop.getBody()->back().getOperand(number), passedOn(adjoint));
        });
        Values next =
            llvm::map_to_vector(numbers, [&](unsigned i) { return settled(loop.getCarried()[i]); });
        isOrdered |= !llvm::equal(next, carried);
        return next;
      });
  own.setReversed(isOrdered && !loop.getReversed());
  if (own.getReversed() &&
      llvm::any_of(own.getAxes(), [](Value axis) { return rangeOf(axis).isPack(); }))
    isOk = isOk && succeeded(derivation.refuse(
                       loop.getLoc(), "runs in order over a pack, which cannot be reversed"));
  for (auto [number, result] : llvm::zip(numbers, own.getResults()))
    contribute(loop.getInits()[number], passedOn(result));
}

/// In normal form, a map either scans some temps or moves the elements of a pack.
void Reverser::reverseMap(MapOp map) {
  auto scan = dyn_cast<ReduceOp>(map.getBody()->front());
  for (auto [number, output] : llvm::enumerate(map.getOutputs())) {
    Value source =
        terminatorOf(scan ? scan : map)->getOperand(number).getDefiningOp<LoadOp>().getTensor();
    if (!derivation.isActive(output))
      continue;
    Value adjoint = adjointOf(output);
    Value share = b.temp(nameOf(source) + "_share", elementTypeOf(source), dimsOf(source));
    if (!scan)
      emitInverseMap(b, map, adjoint, share);
    else
      b.map(share, [&](const Exprs &indices) {
        ReduceOp own = b.reduce({}, scan.getCombiners()[number], scan.getType(number),
                                [&](ValueRange) { return Values{b.load({adjoint, indices})}; });
        for (Value axis : scan.getAlong())
          own.getAlongMutable().append(
              b.getBlock()->getArgument(cast<BlockArgument>(axis).getArgNumber()));
        own.setReversed(!scan.getReversed());
        return Values(own.getResults());
      });
    if (!scan || mayBeIdle.contains(adjoint))
      mayBeIdle.insert(adjointOf(source));
    addAll(share, source);
  }
}

void Reverser::reverseCall(CallOp call) {
  FailureOr<Shares> shares =
      callGradient(derivation, b, call, primal, [&](Value tensor) { return adjointOf(tensor); });
  isOk = succeeded(shares);
  for (auto [argument, share] : shares.value_or(Shares()))
    if (isa<opsmith::TensorType>(argument.getType()))
      addAll(share, argument);
    else
      b.inStatement(
          [&, scalar = argument, temp = share] { contribute(scalar, {b.load({temp, {}})}); });
}

} // namespace opsmith::gradients
