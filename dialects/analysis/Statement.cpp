#include "dialects/analysis/Statement.h"

using namespace mlir;

namespace opsmith {

Statement::Statement(Operation *op) : op(op), def(op->getParentOfType<DefOp>()) {
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (inner->getNumRegions())
      scopes.push_back(inner);
  });
  op->walk([&](Operation *inner) { addAccesses(inner); });
}

void Statement::addAccesses(Operation *user) {
  firstAccesses[user] = accesses.size();
  if (auto routine = dyn_cast<ExternOp>(user))
    for (bool writes : {false, true})
      for (PassedAttr passed : routine.getPassed())
        if (Value tensor = writes ? routine.getTarget(passed) : routine.getSource(passed))
          accesses.push_back({user, tensor, def.getTensor(tensor), {}, writes, false});
  if (auto load = dyn_cast<LoadOp>(user))
    addAccess(load, load.getTensor(), exprsOf(load.getSubscripts(), load.getIndices()),
              load.isGuarded(), load.getCondition());
  if (auto store = dyn_cast<StoreOp>(user))
    addAccess(store, store.getTensor(), exprsOf(store.getSubscripts(), store.getIndices()),
              store.getSkips(), store.getCondition());
  if (auto put = dyn_cast<PutOp>(user))
    addAccess(put, cast<ScatterOp>(put->getParentOp()).getTarget(),
              exprsOf(put.getSubscripts(), put.getIndices()), put.getSkips(), put.getCondition());
  if (auto map = dyn_cast<MapOp>(user->getParentOp()); map && isa<YieldOp>(user))
    for (auto [number, output] : llvm::enumerate(map.getOutputs()))
      addAccess(user, output, indicesOfOutput(map, number), false);
}

void Statement::addAccess(Operation *user, Value tensor, ArrayRef<Expr> indices, bool guarded,
                          Value condition) {
  ParameterAttr parameter = def.getTensor(tensor);
  accesses.push_back({user, tensor, parameter, subscriptsOf(def, parameter, indices),
                      !isa<LoadOp>(user), guarded, condition});
}

ArrayRef<Access> Statement::getAccessesOf(Operation *user) const {
  return getAccesses().drop_front(firstAccesses.lookup(user)).take_while([&](const Access &access) {
    return access.op == user;
  });
}

Value Statement::getItemAxis() const {
  for (const Access &access : accesses)
    for (const Subscript &subscript : access.subscripts)
      if (subscript.countsItems() && subscript.spans())
        return subscript.index.getValue();
  return {};
}

llvm::SetVector<Operation *> Statement::getSources(const Expr &expr) const {
  llvm::SetVector<Operation *> sources;
  for (Value leaf : expr.getLeaves())
    if (Operation *cast = leaf.getDefiningOp())
      sources.insert(cast);
  for (size_t i = 0; i < sources.size(); ++i)
    for (Value operand : sources[i]->getOperands())
      if (Operation *source = operand.getDefiningOp(); source && !isa<TempOp>(source))
        sources.insert(source);
  return sources;
}

bool hasStatus(ExternOp routine) {
  return llvm::any_of(routine.getPassed(),
                      [](PassedAttr passed) { return passed.is(Passing::Status); });
}

bool Statement::mayFail() const {
  auto routine = dyn_cast<ExternOp>(op);
  return routine ? hasStatus(routine) : !getBody()->getOps<CheckOp>().empty();
}

SmallVector<ParameterAttr> Statement::getOutputs() const {
  SmallVector<ParameterAttr> outputs;
  for (const Access &access : accesses)
    if (access.writes && !access.tensor.is(ParameterKind::PrivateTemp))
      outputs.push_back(access.tensor);
  return outputs;
}

SmallVector<ComputedIndex> Statement::getComputedIndices() const {
  SmallVector<ComputedIndex> computed;
  op->walk([&](Operation *inner) {
    if (auto test = dyn_cast<TestOp>(inner))
      computed.emplace_back(test, Expr(test.getResult()));
    if (auto cast = dyn_cast<CastOp>(inner); cast && cast.getInput().getType().isIndex())
      computed.emplace_back(cast, Expr(cast.getInput()));
    if (isScope(inner) && !isa<MapOp>(inner))
      for (Value axis : axesOf(inner))
        if (getVariables().isRagged(axis))
          computed.append({{inner, rangeOf(axis).low}, {inner, extentOf(rangeOf(axis).high)}});
  });
  return computed;
}

static bool isSurelyPositive(const Expr &expr) {
  if (expr.is(ExprKind::Max))
    return llvm::any_of(expr.getOperands(), isSurelyPositive);
  if (expr.is(ExprKind::Min))
    return llvm::all_of(expr.getOperands(), isSurelyPositive);
  return expr.is(ExprKind::Constant) && expr.getNumber() > 0;
}

SmallVector<ComputedIndex> Statement::getLoadedDivisors() const {
  SmallVector<ComputedIndex> divisors;
  std::function<void(Operation *, const Expr &)> search = [&](Operation *user, const Expr &expr) {
    for (const Expr &operand : expr.getOperands())
      search(user, operand);
    if (divides(expr) && getVariables().hasLoaded(expr[1]) && !isSurelyPositive(expr[1]) &&
        !llvm::is_contained(divisors, ComputedIndex(user, expr[1])))
      divisors.emplace_back(user, expr[1]);
  };
  for (const Access &access : accesses)
    for (const Subscript &subscript : access.subscripts)
      search(access.op, subscript.index);
  for (const auto &[user, expr] : getComputedIndices())
    search(user, expr);
  return divisors;
}

bool isOutermostStatement(Operation *op) {
  return isa<MapOp, ScatterOp, ForOp, ExternOp>(op) && !isScope(op->getParentOp());
}

std::vector<Statement> statementsOf(DefOp def) {
  std::vector<Statement> statements;
  def.walk([&](Operation *op) {
    if (isOutermostStatement(op))
      statements.emplace_back(op);
  });
  return statements;
}

} // namespace opsmith
