#include "compiler/rewriting/Elements.h"
#include "dialects/source/Races.h"
#include "dialects/source/ScalarFunctions.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith::rewriting {

Element Element::of(Operation *access) {
  if (auto load = dyn_cast<LoadOp>(access))
    return {load.getTensor(), exprsOf(load.getSubscripts(), load.getIndices()), load.getCondition(),
            load.isGuarded()};
  if (auto store = dyn_cast<StoreOp>(access))
    return {store.getTensor(), exprsOf(store.getSubscripts(), store.getIndices()),
            store.getCondition(), store.getSkips()};
  auto scatter = cast<ScatterOp>(access);
  auto put = cast<PutOp>(scatter.getBody()->back());
  return {scatter.getTarget(), exprsOf(put.getSubscripts(), put.getIndices()), put.getCondition(),
          put.getSkips()};
}

void Element::assignTo(Operation *access) const {
  SmallVector<Value> operands;
  ArrayAttr subscripts = storeAll(access->getContext(), indices, operands);
  if (auto scatter = dyn_cast<ScatterOp>(access)) {
    scatter.getTargetMutable().set(tensor);
    access = &scatter.getBody()->back();
  }
  TypeSwitch<Operation *>(access).Case<LoadOp, StoreOp, PutOp>([&](auto op) {
    if constexpr (!std::is_same_v<decltype(op), PutOp>)
      op.getTensorMutable().set(tensor);
    op.getIndicesMutable().assign(operands);
    op.setSubscriptsAttr(subscripts);
  });
}

Expr substitute(const Expr &expr, const IRMapping &copies) {
  return expr.substitute([&](Value leaf) { return Expr(copies.lookupOrDefault(leaf)); });
}

Element Element::in(const IRMapping &copies) const {
  return {
      copies.lookupOrDefault(tensor),
      llvm::map_to_vector<4>(indices, [&](const Expr &each) { return substitute(each, copies); }),
      condition ? copies.lookupOrDefault(condition) : condition, isGuarded};
}

Subscripts Element::getSubscripts() const {
  return subscriptsOf(defOf(tensor), lengthOf(tensor), dimsOf(tensor), indices);
}

bool Element::spans() const {
  return llvm::all_of(getSubscripts(), std::mem_fn(&Subscript::spans));
}

bool Element::isApartFrom(const Element &other) const {
  return llvm::any_of(llvm::zip(getSubscripts(), other.getSubscripts()), [&](const auto &pair) {
    const auto &[own, its] = pair;
    return own.index.is(ExprKind::Constant) && its.index.is(ExprKind::Constant) &&
           own.index != its.index && own.isAlike(its);
  });
}

DefOp defOf(Value value) { return value.getParentRegion()->getParentOfType<DefOp>(); }

Exprs dimsOf(Value tensor) {
  if (auto temp = tensor.getDefiningOp<TempOp>())
    return exprsOf(temp.getDims(), temp.getIndices());
  DefOp def = defOf(tensor);
  Exprs dims = exprsOf(def.getTensor(tensor).getDimList(), def.getBody()->getArguments());
  for (Expr &dim : dims)
    dim = dim.isPack() ? Expr::node(ExprKind::Pack, dim[0]) : dim;
  return dims;
}

Expr lengthOf(Value tensor) {
  ExprAttr length =
      isa<BlockArgument>(tensor) ? defOf(tensor).getTensor(tensor).getLength() : nullptr;
  return length ? fromSignature(defOf(tensor), length) : Expr();
}

Type elementTypeOf(Value value) {
  if (!isa<opsmith::TensorType>(value.getType()))
    return value.getType();
  if (auto temp = value.getDefiningOp<TempOp>())
    return temp.getElement();
  return defOf(value).getTensor(value).getElementType();
}

bool mayBeInexact(Value value) {
  return defOf(value).getPossible(elementTypeOf(value)) & dtypes::inexact;
}

std::string nameOf(Value value) {
  if (auto temp = value.getDefiningOp<TempOp>())
    return temp.getLabel().str();
  auto name = dyn_cast<NameLoc>(value.getLoc());
  return name ? name.getName().str() : "value";
}

bool isAccumulation(Operation *op) {
  auto scatter = dyn_cast<ScatterOp>(op);
  return scatter && scatter.getCombiner() == Combiner::Add && !scatter.getInitial();
}

static bool isAmong(ArrayAttr arguments, CallOp call, Value tensor) {
  return llvm::any_of(arguments.getAsRange<ArgumentAttr>(), [&](ArgumentAttr argument) {
    return argument.getValue() >= 0 && call.getValues()[argument.getValue()] == tensor;
  });
}

bool writesTo(Operation *user, Value tensor) {
  if (auto call = dyn_cast<CallOp>(user))
    return isAmong(call.getOutputs(), call, tensor);
  if (auto routine = dyn_cast<ExternOp>(user))
    return llvm::any_of(routine.getPassed(),
                        [&](PassedAttr passed) { return routine.getTarget(passed) == tensor; });
  return !isa<LoadOp>(user);
}

bool readsFrom(Operation *user, Value tensor) {
  if (auto routine = dyn_cast<ExternOp>(user))
    return llvm::any_of(routine.getPassed(),
                        [&](PassedAttr passed) { return routine.getSource(passed) == tensor; });
  return !writesTo(user, tensor);
}

bool hasWrite(Operation *op) { return containsOp<StoreOp, ScatterOp, MapOp, CallOp, ExternOp>(op); }

bool isElementary(Operation *op) {
  constexpr unsigned leastCost = 20;
  return costOf(op) >= leastCost;
}

bool usesItems(Operation *op) {
  auto def = op->getParentOfType<DefOp>();
  return anyOp(op, [&](Operation *inner) {
    auto isEach = [&](Value value) {
      auto size = dyn_cast<BlockArgument>(value);
      return size && size.getOwner() == def.getBody() && def.isEach(size.getArgNumber());
    };
    return llvm::any_of(inner->getOperands(), isEach) ||
           (Element::hasOne(inner) &&
            llvm::any_of(Element::of(inner).getSubscripts(), std::mem_fn(&Subscript::countsItems)));
  });
}

Operation *outermostStatementOf(Operation *op) {
  return op->getParentOfType<DefOp>().getBody()->findAncestorOpInBlock(*op);
}

SmallVector<Operation *> scopesAround(Operation *op, Value tensor) {
  SmallVector<Operation *> scopes;
  while (op->getBlock() != tensor.getParentBlock())
    scopes.push_back(op = op->getParentOp());
  return scopes;
}

SmallVector<Operation *> usersIn(Operation *scope, Value tensor) {
  return llvm::filter_to_vector(tensor.getUsers(),
                                [&](Operation *user) { return scope->isAncestor(user); });
}

SmallVector<Operation *> usersInOrder(Operation *scope, Value tensor) {
  SmallVector<Operation *> users;
  scope->walk([&](Operation *op) {
    if (llvm::is_contained(op->getOperands(), tensor))
      users.push_back(op);
  });
  return users;
}

bool mayRunBefore(Operation *first, Operation *second, Value tensor) {
  if (llvm::any_of(scopesAround(first, tensor), [&](Operation *scope) {
        return isa<IterateOp>(scope) && scope->isAncestor(second);
      }))
    return true;
  while (!first->getBlock()->findAncestorOpInBlock(*second))
    first = first->getParentOp();
  Operation *holder = first->getBlock()->findAncestorOpInBlock(*second);
  return holder != first && first->isBeforeInBlock(holder);
}

bool isOverwritten(Operation *reader, Value tensor) {
  return llvm::any_of(tensor.getUsers(), [&](Operation *user) {
    return writesTo(user, tensor) &&
           (user->isProperAncestor(reader) || mayRunBefore(reader, user, tensor));
  });
}

bool separatesIterations(Operation *scope, ArrayRef<Operation *> accesses) {
  if (auto loop = dyn_cast<IterateOp>(scope); loop && loop.getCondition())
    return false;
  if (axesOf(scope).empty() || accesses.empty())
    return true;
  if (!llvm::all_of(accesses, Element::hasOne))
    return false;
  auto all = llvm::map_to_vector<2>(
      accesses, [](Operation *access) { return Element::of(access).getSubscripts(); });
  return llvm::all_of(axesOf(scope), [&](Value axis) {
    return llvm::any_of(llvm::seq(all[0].size()), [&](size_t number) {
      return separates(Variables(scope), all[0][number].index, axis) &&
             llvm::all_of(all, [&](const Subscripts &each) {
               return number < each.size() && each[number] == all[0][number];
             });
    });
  });
}

llvm::SetVector<Value> inputsOf(Operation *op) {
  llvm::SetVector<Value> values(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), values);
  return values;
}

} // namespace opsmith::rewriting
