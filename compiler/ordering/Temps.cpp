// Uses what is known about the contents of results and temps: that they start as zeros, and that an
// iteration which overwrites a temp does not need what the last one left in it.
#include "compiler/ordering/Steps.h"
#include "dialects/source/Numbers.h"

using namespace mlir;

namespace opsmith::ordering {

//===--- Temps that each iteration overwrites -----------------------------===//

/// The range of each subscript that the op is sure to write, if it uses the temp in no other way.
static std::optional<SmallVector<AxisRange>> findWrittenBox(Operation *op, Value temp) {
  SmallVector<Operation *> users = usersIn(op, temp);
  auto store = users.size() == 1 ? dyn_cast<StoreOp>(users[0]) : StoreOp();
  if (!store || store.getCondition() || store.getSkips())
    return std::nullopt;
  Values axes;
  for (Operation *scope = store; scope != op;) {
    scope = scope->getParentOp();
    if (!isa<ForOp>(scope))
      return std::nullopt;
    llvm::append_range(axes, axesOf(scope));
  }
  Subscripts subscripts = Element::of(store).getSubscripts();
  auto own =
      llvm::map_to_vector(subscripts, [](const Subscript &part) { return part.index.getValue(); });
  if (!std::ranges::is_permutation(own, axes) || subscripts.size() != dimsOf(temp).size() ||
      llvm::any_of(axes, [&](Value axis) { return Variables(op).isRagged(axis); }))
    return std::nullopt;
  return llvm::map_to_vector(own, rangeOf);
}

static bool isOverwrittenFirst(IterateOp loop, Value temp) {
  auto first =
      llvm::find_if(*loop.getBody(), [&](Operation &op) { return !usersIn(&op, temp).empty(); });
  std::optional<SmallVector<AxisRange>> box = findWrittenBox(&*first, temp);
  auto keepsToBox = [&](Operation *user) {
    return Element::hasOne(user) && llvm::equal(Element::of(user).getSubscripts(), *box,
                                                [](const Subscript &part, const AxisRange &range) {
                                                  return range == AxisRange::upTo(part.extent) ||
                                                         isSurelyIn(part.index, range);
                                                });
  };
  return box && llvm::all_of(temp.getUsers(), keepsToBox);
}

/// A buffer that is allocated once, and filled anew for each row, becomes private to its row.
void privatizeTemps(IterateOp loop) {
  Effects effects(loop);
  for (Value tensor : effects.kinds.keys())
    if (auto temp = tensor.getDefiningOp<TempOp>();
        temp &&
        llvm::all_of(temp->getUsers(), [&](Operation *user) { return loop->isAncestor(user); }) &&
        isOverwrittenFirst(loop, temp))
      temp->moveBefore(&loop.getBody()->front());
}

//===--- The first zeros --------------------------------------------------===//

/// Whether the tensor can hold nothing but its first zeros when the access runs, and some later
/// statement writes it. `fillWithZeros` cannot see what a call or a routine does.
static bool isStillZero(Value tensor, Operation *access) {
  ParameterAttr about = defOf(tensor).getTensor(tensor);
  if ((!about.is(ParameterKind::Result) && !about.isTemp()) || about.getLength())
    return false;
  bool isWritten = false;
  for (Operation *user : tensor.getUsers()) {
    if (user == access || isa<LoadOp>(user))
      continue;
    if (isa<CallOp, ExternOp>(user) || mayRunBefore(user, access, tensor))
      return false;
    isWritten = true;
  }
  return isWritten;
}

/// Once the load of a zero is gone, `%out[%i] += sum(...)` is a plain store, which can become a
/// map.
void dropInitialZeros(DefOp def) {
  for (Operation *op : collect<Operation *>(def)) {
    if (auto map = dyn_cast<MapOp>(op)) {
      if (map.getOutputs().size() == 1 && isPositiveZero(map.getBody()->back().getOperand(0)) &&
          isStillZero(map.getOutputs()[0], map) &&
          areSurelyInside(Statement(map).getAccesses().back().subscripts))
        map.erase();
      continue;
    }
    bool isCandidate = isa<LoadOp>(op) || (isa<StoreOp>(op) && isPositiveZero(op->getOperand(0)));
    if (!isCandidate || !isStillZero(Element::of(op).tensor, op) ||
        !areSurelyInside(Element::of(op).getSubscripts()))
      continue;
    for (Value loaded : op->getResults())
      loaded.replaceAllUsesWith(SourceBuilder(op).number(0, loaded.getType()));
    op->erase();
  }
  eraseDead(def);
}

} // namespace opsmith::ordering
