// Results and temps start as zeros. Most are written whole before they are read, and need nothing.
// Any other gets a map that fills it, as close to its first use as it can be.
//
//   for (%i < %n) {                           for (%i < %n) {
//     for (%j <= %i) {                =>        map %out[at %i, %j] { yield 0 }
//       store %v to %out[%i, %j]                for (%j <= %i) { store %v to %out[%i, %j] }
//
// The search starts with the whole tensor, and enters each `for` or loop that takes it one slice at
// a time. A slice is written whole by a map, a call, or a store at each of its constant positions.
// Of a temp, only the part that is ever accessed counts. A `loop` may read the slices of its
// earlier iterations, as a recurrence does, since those have their values.
#include "compiler/frontend/ZeroFill.h"
#include "dialects/analysis/Inequalities.h"
#include <set>

using namespace mlir;

namespace opsmith {
namespace {

/// An op that uses the tensor. A call or an `extern` has only the subscripts that it is taken `at`.
struct Use {
  Operation *op;
  Subscripts subscripts;
  bool writes;           ///< It does so whenever it runs, and does not read.
  bool isChecked = true; ///< A call is refused if its subscripts could be out of range.
};

class Filler {
public:
  Filler(DefOp def, Value tensor) : def(def), tensor(tensor), about(def.getTensor(tensor)) {}
  /// Returns false, and does nothing, if the answer depends on the body of a callee.
  bool run();

private:
  void addUses(Operation *user);
  bool isWhole(Value axis, size_t number) const;
  bool enter(Operation *scope, SmallVector<Use, 2> &inside);
  bool covers(const Use &use);
  void fill(Operation *before, const Use &model);

  DefOp def;
  Value tensor;
  ParameterAttr about;
  SmallVector<Use, 2> uses;
  /// The axes that have been entered. They pick the slice at hand.
  SmallVector<Value> fixed;
  std::set<SmallVector<int64_t>> stored;
};

} // namespace

void Filler::addUses(Operation *user) {
  auto add = [&](Operation *op, ArrayRef<Expr> indices, bool writes, bool isChecked = true) {
    uses.push_back({op, subscriptsOf(def, about, indices), writes, isChecked});
  };
  if (auto load = dyn_cast<LoadOp>(user)) {
    add(load, exprsOf(load.getSubscripts(), load.getIndices()), false,
        !load.isGuarded() && !load.getCondition());
  } else if (auto store = dyn_cast<StoreOp>(user)) {
    add(store, exprsOf(store.getSubscripts(), store.getIndices()), !store.getCondition(),
        !store.getCondition() && !store.getSkips());
  } else if (auto map = dyn_cast<MapOp>(user)) {
    add(map, indicesOfOutput(map, llvm::find(map.getOutputs(), tensor) - map.getOutputs().begin()),
        true);
  } else if (auto scatter = dyn_cast<ScatterOp>(user)) {
    auto put = cast<PutOp>(scatter.getBody()->getTerminator());
    add(scatter, exprsOf(put.getSubscripts(), put.getIndices()), true,
        !put.getCondition() && !put.getSkips());
  } else if (auto call = dyn_cast<CallOp>(user)) {
    for (bool writes : {false, true})
      for (auto argument :
           (writes ? call.getOutputs() : call.getInputs()).getAsRange<ArgumentAttr>()) {
        if (argument.getValue() < 0 || call.getValues()[argument.getValue()] != tensor)
          continue;
        Exprs at;
        for (ExprAttr axis : argument.getExprs())
          at.emplace_back(axis, call.getIndices());
        Exprs dims = exprsOf(about.getDimList(), def.getBody()->getArguments());
        at.truncate(std::min(at.size(), dims.size()));
        uses.push_back(
            {call, subscriptsOf(def, {}, ArrayRef(dims).take_front(at.size()), at), writes});
      }
  } else {
    uses.push_back({user, {}, true});
  }
}

/// Whether writing this axis's range is as good as writing the whole dimension `number` of a temp.
/// It is if all uses keep to that same range, such as `%j <= %i`. The rest of the dimension is then
/// never read, and needs no zeros.
bool Filler::isWhole(Value axis, size_t number) const {
  AxisRange range = rangeOf(axis);
  // The range must mean the same wherever it stands.
  auto staysTheSame = [&](Value leaf) {
    return leaf.getParentRegion()->isAncestor(Value(tensor).getParentRegion());
  };
  return about.isTemp() && llvm::any_of(uses, std::mem_fn(&Use::isChecked)) &&
         llvm::all_of(range.isNonEmpty().getLeaves(), staysTheSame) &&
         llvm::all_of(uses, [&](const Use &use) {
           Value own =
               use.subscripts.size() == uses[0].subscripts.size() && number < use.subscripts.size()
                   ? use.subscripts[number].index.getValue()
                   : Value();
           return own && isAxis(own) && rangeOf(own) == range &&
                  use.subscripts[number].extent == uses[0].subscripts[number].extent;
         });
}

/// Tries to continue the search inside a `for` or a loop. That needs each iteration to have a slice
/// of its own, and the slices to cover the tensor. `inside` has the uses in the scope, and loses
/// the reads of earlier iterations' slices.
bool Filler::enter(Operation *scope, SmallVector<Use, 2> &inside) {
  auto iterate = dyn_cast<IterateOp>(scope);
  if (!isa<ForOp>(scope) && (!iterate || iterate.getCondition()))
    return false;
  const Use *write = llvm::find_if(inside, std::mem_fn(&Use::writes));
  Subscripts first = (write == inside.end() ? inside[0] : *write).subscripts;
  for (Value axis : axesOf(scope)) {
    auto isIt = [&](const Subscript &part) { return part.index.getValue() == axis; };
    size_t number = llvm::find_if(first, isIt) - first.begin();
    auto agrees = [&](const Use &use) {
      return number < use.subscripts.size() && use.subscripts[number] == first[number] &&
             llvm::count_if(use.subscripts, isIt) == 1;
    };
    auto readsEarlier = [&](const Use &use) {
      if (!isa<LoadOp>(use.op) || number >= use.subscripts.size() ||
          !use.subscripts[number].isAlike(first[number]))
        return false;
      const Expr &index = use.subscripts[number].index;
      return iterate.getReversed() ? isSurelyAtLeast(index, Expr(axis) + 1)
                                   : isSurelyAtLeast(Expr(axis) - 1, index);
    };
    if (iterate && number < first.size() && first[number].spans() && !first[number].extent.isPack())
      llvm::erase_if(inside, readsEarlier);
    if (number == first.size() || !llvm::all_of(inside, agrees) ||
        !(first[number].spans() || isWhole(axis, number)))
      return false;
  }
  llvm::append_range(fixed, axesOf(scope));
  return true;
}

/// Whether the slice at hand is written whole once this use has run. It notes a store's position.
bool Filler::covers(const Use &use) {
  SmallVector<int64_t> position;
  long double positions = 1;
  for (const Subscript &part : use.subscripts) {
    Value leaf = part.index.getValue();
    bool isOuterAxis =
        leaf && isAxis(leaf) && !use.op->isAncestor(leaf.getParentBlock()->getParentOp());
    if (llvm::is_contained(fixed, leaf) || (!isa<StoreOp>(use.op) && !isOuterAxis))
      continue;
    if (!part.index.is(ExprKind::Constant) || !part.extent.is(ExprKind::Constant) ||
        part.index.getNumber() < 0 || part.index.getNumber() >= part.extent.getNumber())
      return false;
    position.push_back(part.index.getNumber());
    positions *= static_cast<long double>(part.extent.getNumber());
  }
  if (auto scatter = dyn_cast<ScatterOp>(use.op); scatter && !scatter.getInitial())
    scatter.setInitialAttr(Builder(scatter).getI64IntegerAttr(0));
  if (!stored.empty() && stored.begin()->size() != position.size())
    stored.clear();
  stored.insert(position);
  return static_cast<long double>(stored.size()) == positions;
}

/// Emits a map of zeros for the slice at hand. Its subscripts have the form of those of `model`,
/// with a new axis for each that is not fixed.
void Filler::fill(Operation *before, const Use &model) {
  OpBuilder b(before);
  auto body = std::make_unique<Block>();
  auto addAxis = [&] { return Expr(body->addArgument(b.getIndexType(), before->getLoc())); };
  Subscripts subscripts = model.subscripts;
  for (Subscript &part : subscripts)
    if (!llvm::is_contained(fixed, part.index.getValue()))
      part.index = addAxis();
  Exprs indices = indicesOf(subscripts);
  while (indices.size() < about.getDims().size())
    indices.push_back(addAxis());
  SmallVector<Value> operands(body->getArguments());
  ArrayAttr list = storeAll(b.getContext(), indices, operands);
  auto map =
      MapOp::create(b, before->getLoc(), tensor,
                    ValueRange(operands).drop_front(body->getNumArguments()), b.getArrayAttr(list));
  map.getRegion().push_back(body.release());
  b.setInsertionPointToStart(map.getBody());
  Value zero = ConstantOp::create(b, map.getLoc(), about.getElementType(), b.getI64IntegerAttr(0));
  YieldOp::create(b, map.getLoc(), zero);
}

bool Filler::run() {
  // The walk puts the loads in a map before the map.
  llvm::SmallPtrSet<Operation *, 8> users(llvm::from_range, tensor.getUsers());
  Block *block = tensor.getParentBlock();
  block->walk([&](Operation *op) {
    if (users.contains(op))
      addUses(op);
  });
  if (!uses.empty() && isa<CallOp>(uses[0].op) && !uses[0].writes)
    return false;
  // Where to fill: the innermost place at which the fixed axes are the leading subscripts, so that
  // the slice is contiguous. Filling a column at a time would be slow.
  Operation *place = nullptr;
  size_t fixedThere = 0;
  for (SmallVector<Use, 2> left = uses; !left.empty();) {
    Operation *first = block->findAncestorOpInBlock(*left[0].op);
    SmallVector<Use, 2> inside(
        ArrayRef(left).take_while([&](const Use &use) { return first->isAncestor(use.op); }));
    if (llvm::all_of(ArrayRef(left[0].subscripts).take_front(fixed.size()),
                     [&](const Subscript &part) {
                       return llvm::is_contained(fixed, part.index.getValue());
                     }))
      std::tie(place, fixedThere) = std::pair(first, fixed.size());
    if (enter(first, inside)) {
      block = &first->getRegion(0).front();
      left = inside;
      continue;
    }
    for (const Use &use : left) {
      if (!use.writes || use.op->getBlock() != block ||
          (&use != left.data() && !isa<StoreOp>(use.op)))
        break;
      if (covers(use))
        return true;
      if (!isa<StoreOp>(use.op))
        break;
    }
    fixed.truncate(fixedThere);
    fill(place, left[0]);
    break;
  }
  return true;
}

SmallVector<Value> fillWithZeros(DefOp def, ArrayRef<Value> tensors) {
  return llvm::filter_to_vector(tensors, [&](Value tensor) { return !Filler(def, tensor).run(); });
}

SmallVector<Value> fillWithZeros(DefOp def) {
  SmallVector<Value> tensors;
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.is(ParameterKind::Result) && !parameter.getLength())
      tensors.push_back(def.getBody()->getArgument(parameter.getArgument()));
  def.walk([&](TempOp temp) { tensors.push_back(temp); });
  return fillWithZeros(def, tensors);
}

} // namespace opsmith
