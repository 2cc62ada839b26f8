// Finds the active values, by following a graph of dependences from the inputs and from the
// results. A tensor is one node, so it is active as a whole, and throughout the def.
#include "compiler/gradients/Derivation.h"
#include "dialects/source/ScalarFunctions.h"

using namespace mlir;

namespace opsmith::gradients {
namespace {

class Dependences {
public:
  /// With `ofSlopes`, it has only the dependences along which a derivative may not be zero.
  Dependences(DefOp def, bool ofSlopes) : ofSlopes(ofSlopes) {
    def.walk([&](Operation *op) { add(op); });
  }
  DenseSet<Value> reach(ArrayRef<Value> starts, bool isForward) const;

private:
  void add(Operation *op);
  void addStatement(Operation *op);
  void link(Value from, Value to);
  void linkAll(ValueRange sources, ValueRange targets) {
    for (Value from : sources)
      for (Value to : targets)
        link(from, to);
  }
  void linkEach(ValueRange sources, ValueRange targets) {
    for (auto [from, to] : llvm::zip(sources, targets))
      link(from, to);
  }

  bool ofSlopes;
  DenseMap<Value, SmallVector<Value, 2>> users, sources;
};

} // namespace

void Dependences::link(Value from, Value to) {
  if (!from || (ofSlopes && !(mayBeInexact(from) && mayBeInexact(to))))
    return;
  users[from].push_back(to);
  sources[to].push_back(from);
}

void Dependences::add(Operation *op) {
  if (ofSlopes && op->hasAttr(cancelsAttr))
    return;
  if (auto reduce = dyn_cast<ReduceOp>(op)) {
    ValueRange terms = reduce.getBody()->back().getOperands();
    if (reduce.getCombine().empty())
      return linkEach(terms, reduce.getResults());
    Block &combiner = reduce.getCombine().front();
    for (ValueRange values : {terms, ValueRange(combiner.back().getOperands())}) {
      linkEach(values, reduce.getResults());
      linkEach(values, combiner.getArguments());
      linkEach(values, combiner.getArguments().drop_front(terms.size()));
    }
  } else if (auto loop = dyn_cast<IterateOp>(op)) {
    linkEach(loop.getInits(), loop.getCarried());
    linkEach(loop.getCarried(), loop.getResults());
    if (loop.getNumResults())
      linkEach(loop.getBody()->back().getOperands(), loop.getCarried());
  } else if (const ScalarFunction *function = findScalarFunction(op); function && ofSlopes) {
    for (auto [operand, derivative] : llvm::zip(op->getOperands(), function->derivatives))
      if (derivative != "0")
        link(operand, op->getResult(0));
  } else if (!op->getNumResults()) {
    addStatement(op);
  } else if (!isa<TempOp>(op) && !(ofSlopes && isa<BitcastOp>(op))) {
    linkAll(op->getOperands(), op->getResults());
  }
}

void Dependences::addStatement(Operation *op) {
  if (auto store = dyn_cast<StoreOp>(op))
    link(store.getValue(), store.getTensor());
  if (auto scatter = dyn_cast<ScatterOp>(op))
    link(scatter.getBody()->back().getOperand(0), scatter.getTarget());
  if (auto map = dyn_cast<MapOp>(op))
    linkEach(map.getBody()->back().getOperands(), map.getOutputs());
  if (!isa<CallOp, ExternOp>(op))
    return;
  auto isTensor = [](Value value) { return isa<opsmith::TensorType>(value.getType()); };
  for (Value from : op->getOperands())
    for (Value to : op->getOperands())
      if ((!isTensor(from) || readsFrom(op, from)) && isTensor(to) && writesTo(op, to))
        link(from, to);
}

DenseSet<Value> Dependences::reach(ArrayRef<Value> starts, bool isForward) const {
  llvm::SetVector<Value> reached(llvm::from_range, starts);
  for (size_t next = 0; next < reached.size(); ++next)
    reached.insert_range((isForward ? users : sources).lookup(reached[next]));
  return {reached.begin(), reached.end()};
}

static DenseSet<Value> findVaried(const Derivation &derivation, const Dependences &slopes) {
  return slopes.reach(llvm::to_vector(derivation.gradients.keys()), /*isForward=*/true);
}

static DenseSet<Value> findUseful(const Derivation &derivation, const Dependences &slopes) {
  return slopes.reach(llvm::to_vector(derivation.cotangents.keys()), /*isForward=*/false);
}

void findActive(Derivation &derivation) {
  Dependences slopes(derivation.def, /*ofSlopes=*/true);
  DenseSet<Value> varied = findVaried(derivation, slopes);
  derivation.active.clear();
  for (Value value : findUseful(derivation, slopes))
    if (varied.contains(value))
      derivation.active.insert(value);
}

bool Derivation::isActive(Operation *op) const {
  return anyOp(op, [&](Operation *inner) {
    auto isWritten = [&](Value value) {
      return isa<opsmith::TensorType>(value.getType()) && isActive(value) && writesTo(inner, value);
    };
    return llvm::any_of(inner->getResults(), [&](Value value) { return isActive(value); }) ||
           llvm::any_of(inner->getOperands(), isWritten);
  });
}

LogicalResult Derivation::refuse(Location where, const Twine &reason) const {
  return emitError(where) << "cannot differentiate '" << subject << "': it " << reason
                          << ". Write its gradient as a def with the clause 'gradient of @"
                          << subject << "'";
}

/// Refuses an op that turns an active float into bits, and those bits back into a float. Its
/// derivative would silently come out as zero.
static LogicalResult checkBitcasts(Derivation &derivation) {
  Dependences slopes(derivation.def, /*ofSlopes=*/true);
  DenseSet<Value> varied = findVaried(derivation, slopes), useful = findUseful(derivation, slopes);
  SmallVector<BitcastOp> bitcasts;
  Values bits;
  derivation.def.walk([&](BitcastOp bitcast) {
    bitcasts.push_back(bitcast);
    if (varied.contains(bitcast.getInput()))
      bits.push_back(bitcast);
  });
  DenseSet<Value> fromBits =
      Dependences(derivation.def, /*ofSlopes=*/false).reach(bits, /*isForward=*/true);
  for (BitcastOp bitcast : bitcasts)
    if (fromBits.contains(bitcast) && useful.contains(bitcast))
      return derivation.refuse(bitcast.getLoc(),
                               "makes a float from the bits of another, by 'bitcast'");
  return success();
}

LogicalResult checkDerivable(Derivation &derivation) {
  for (ExternOp routine : derivation.def.getBody()->getOps<ExternOp>())
    if (derivation.isActive(routine))
      return derivation.refuse(routine.getLoc(), "calls a C routine, by 'extern'");
  return checkBitcasts(derivation);
}

} // namespace opsmith::gradients
