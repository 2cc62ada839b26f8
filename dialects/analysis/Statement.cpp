#include "dialects/analysis/Statement.h"

using namespace mlir;

namespace opsmith {

static std::optional<unsigned> findSummed(DefOp def, ExprAttr dim) {
  return dim.is(ExprKind::Operand) ? def.findSummed(dim.getPosition()) : std::nullopt;
}

SmallVector<ExprAttr, 4> factorsOf(DefOp def, ExprAttr dim) {
  if (std::optional<unsigned> size = findSummed(def, dim))
    return {def.findEachOwner(*size).getLength(), ExprAttr::operand(def.getContext(), *size)};
  return dim.getFactors();
}

SmallVector<Subscript> subscriptsOf(DefOp def, ParameterAttr tensor, ArrayRef<ExprAttr> indices) {
  SmallVector<Subscript> subscripts;
  ExprAttr one = ExprAttr::constant(tensor.getContext(), 1);
  if (tensor.getLength())
    subscripts.push_back({indices.consume_front()[0], tensor.getLength(), 0, one, Subscript::Item});
  unsigned number = 0, packs = 0;
  for (auto [dim, index] : llvm::zip_equal(tensor.getDims(), indices)) {
    if (dim.isPack()) {
      subscripts.push_back({index, ExprAttr::node(ExprKind::Pack, {dim[0]}), packs++, one});
      continue;
    }
    auto factors = index.is(ExprKind::Factors) ? factorsOf(def, dim) : extentOf(dim).getFactors();
    for (auto [i, part] : llvm::enumerate(index.getFactors())) {
      ExprAttr scale = one;
      for (ExprAttr later : llvm::drop_begin(factors, i + 1))
        scale = scale * later;
      subscripts.push_back({part, factors[i], number, scale});
      if (index.is(ExprKind::Factors) && findSummed(def, dim))
        subscripts.back().role = i ? Subscript::SumPart : Subscript::SumItem;
    }
    ++number;
  }
  return subscripts;
}

Statement::Statement(Operation *op)
    : op(op), def(op->getParentOfType<DefOp>()), firstAxis(def.getBody()->getNumArguments()) {
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (auto cast = dyn_cast<CastOp>(inner); cast && cast.getType().isIndex())
      loaded.push_back(cast);
    if (!inner->getNumRegions())
      return;
    scopes[inner] = firstAxis + extents.size();
    extents.resize(extents.size() + inner->getRegion(0).getNumArguments());
    llvm::TypeSwitch<Operation *>(inner).Case<ScatterOp, ForOp, ReduceOp>([&](auto scope) {
      for (auto [axis, range] : llvm::zip(getAxesOf(scope), exprsOf(scope.getRanges()))) {
        ExprAttr &extent = extents[axis - firstAxis] = resolve(range, scope.getIndices());
        if (extent.is(ExprKind::Operand) && def.isPack(extent.getPosition()))
          extent = ExprAttr::node(ExprKind::Pack, {extent});
      }
    });
  });
  op->walk([&](Operation *inner) { addAccesses(inner); });
}

void Statement::addAccesses(Operation *user) {
  if (auto routine = dyn_cast<ExternOp>(user))
    for (bool writes : {false, true})
      for (PassedAttr passed : routine.getPassed())
        if (Value tensor = writes ? routine.getTarget(passed) : routine.getSource(passed))
          accesses.push_back({user, def.getTensor(tensor), {}, writes, false});
  if (auto load = dyn_cast<LoadOp>(user))
    addAccess(load, load.getTensor(), load.getSubscripts(), load.getIndices(), load.isGuarded());
  if (auto put = dyn_cast<PutOp>(user))
    addAccess(put, cast<ScatterOp>(op).getTarget(), put.getSubscripts(), put.getIndices(),
              put.getSkips());
  auto map = dyn_cast<MapOp>(user->getParentOp());
  if (!map || !isa<YieldOp>(user))
    return;
  SmallVector<Value> axes(map.getBody()->getArguments());
  llvm::append_range(axes, map.getFixed());
  for (auto [output, subscripts] : llvm::zip(map.getOutputs(), map.getSubscripts()))
    addAccess(user, output, subscripts, axes, false);
  for (const Subscript &subscript : accesses.back().subscripts)
    if (llvm::is_contained(getAxesOf(map), subscript.index.getPosition()))
      extents[subscript.index.getPosition() - firstAxis] = subscript.extent;
}

llvm::iota_range<unsigned> Statement::getAxesOf(Operation *scope) const {
  unsigned first = scopes.lookup(scope);
  return llvm::seq(first,
                   first + (isa<ExternOp>(scope) ? 0 : scope->getRegion(0).getNumArguments()));
}

SmallVector<unsigned> Statement::getAxesIn(Operation *scope) const {
  SmallVector<unsigned> axes =
      scope == op ? SmallVector<unsigned>() : getAxesIn(scope->getParentOp());
  llvm::append_range(axes, getAxesOf(scope));
  return axes;
}

ArrayRef<Access> Statement::getAccessesOf(Operation *user) const {
  auto isIt = [&](const Access &access) { return access.op == user; };
  return getAccesses().drop_until(isIt).take_while(isIt);
}

bool Statement::keepsToSlice(const Access &access, const Access &write) const {
  return llvm::all_of(llvm::enumerate(write.subscripts), [&](auto part) {
    const Subscript &own = part.value();
    return !llvm::is_contained(getAxes(), own.index.getPosition()) ||
           (part.index() < access.subscripts.size() && access.subscripts[part.index()] == own);
  });
}

void Statement::addAccess(Operation *user, Value tensor, Attribute subscripts, ValueRange indices,
                          bool guarded) {
  ParameterAttr parameter = def.getTensor(tensor);
  auto resolved = llvm::map_to_vector(exprsOf(subscripts),
                                      [&](ExprAttr index) { return resolve(index, indices); });
  accesses.push_back(
      {user, parameter, subscriptsOf(def, parameter, resolved), !isa<LoadOp>(user), guarded});
}

ExprAttr Statement::resolve(Value index) const {
  if (auto eval = index.getDefiningOp<EvalOp>())
    return resolve(eval.getExpr(), eval.getIndices());
  if (auto cast = index.getDefiningOp<CastOp>())
    return ExprAttr::operand(op->getContext(),
                             *getAllAxes().end() + (llvm::find(loaded, cast) - loaded.begin()));
  auto argument = cast<BlockArgument>(index);
  return ExprAttr::operand(op->getContext(), scopes.lookup(argument.getOwner()->getParentOp()) +
                                                 argument.getArgNumber());
}

ExprAttr Statement::resolve(ExprAttr expr, ValueRange indices) const {
  return expr.substitute([&](unsigned position) { return resolve(indices[position]); });
}

bool Statement::mentionsAxis(ExprAttr expr) const {
  return llvm::any_of(expr.getPositions(), [&](unsigned position) { return isAxis(position); });
}

CastOp Statement::findLoaded(unsigned position) const {
  unsigned first = *getAllAxes().end();
  return position >= first && position < getPositionCount() ? loaded[position - first] : CastOp();
}

bool Statement::mentionsLoaded(ExprAttr expr) const {
  return llvm::any_of(expr.getPositions(), [&](unsigned position) { return findLoaded(position); });
}

std::optional<unsigned> Statement::getItemAxis() const {
  for (const Access &access : accesses)
    for (const Subscript &subscript : access.subscripts)
      if (subscript.countsItems() && spans(subscript))
        return subscript.index.getPosition();
  return std::nullopt;
}

llvm::SetVector<Operation *> Statement::getSources(ExprAttr expr) const {
  llvm::SetVector<Operation *> sources;
  for (unsigned position : expr.getPositions())
    if (CastOp cast = findLoaded(position))
      sources.insert(cast);
  for (size_t i = 0; i < sources.size(); ++i)
    for (Value operand : sources[i]->getOperands())
      if (Operation *source = operand.getDefiningOp(); source && !isa<TempOp>(source))
        sources.insert(source);
  return sources;
}

bool Statement::spans(const Subscript &subscript) const {
  return subscript.index.is(ExprKind::Operand) &&
         llvm::is_contained(getAllAxes(), subscript.index.getPosition()) &&
         getExtent(subscript.index.getPosition()) == subscript.extent;
}

bool Statement::mayFail() const {
  if (auto routine = dyn_cast<ExternOp>(op))
    return llvm::any_of(routine.getPassed(),
                        [](PassedAttr passed) { return passed.is(Passing::Status); });
  return !getBody()->getOps<CheckOp>().empty();
}

SmallVector<ParameterAttr> Statement::getOutputs() const {
  SmallVector<ParameterAttr> outputs;
  for (const Access &access : accesses)
    if (access.writes && !access.tensor.is(ParameterKind::PrivateTemp))
      outputs.push_back(access.tensor);
  return outputs;
}

SmallVector<std::pair<Operation *, ExprAttr>> Statement::getComputedIndices() const {
  SmallVector<std::pair<Operation *, ExprAttr>> computed;
  op->walk([&](Operation *inner) {
    if (auto test = dyn_cast<TestOp>(inner))
      computed.emplace_back(test, resolve(test.getExpr(), test.getIndices()));
    if (auto cast = dyn_cast<CastOp>(inner); cast && cast.getInput().getType().isIndex())
      computed.emplace_back(cast, resolve(cast.getInput()));
  });
  return computed;
}

bool divides(ExprAttr expr) {
  return expr.is(ExprKind::FloorDiv) || expr.is(ExprKind::CeilDiv) || expr.is(ExprKind::Mod);
}

static bool isSurelyPositive(ExprAttr expr) {
  if (expr.is(ExprKind::Max))
    return llvm::any_of(expr.getOperands(), isSurelyPositive);
  if (expr.is(ExprKind::Min))
    return llvm::all_of(expr.getOperands(), isSurelyPositive);
  return expr.is(ExprKind::Constant) && expr.getValue() > 0;
}

SmallVector<std::pair<Operation *, ExprAttr>> Statement::getLoadedDivisors() const {
  if (loaded.empty())
    return {};
  llvm::SmallSetVector<std::pair<Operation *, ExprAttr>, 4> divisors;
  std::function<void(Operation *, ExprAttr)> search = [&](Operation *user, ExprAttr expr) {
    for (ExprAttr operand : expr.getOperands())
      search(user, operand);
    if (divides(expr) && mentionsLoaded(expr[1]) && !isSurelyPositive(expr[1]))
      divisors.insert({user, expr[1]});
  };
  for (const Access &access : accesses)
    for (const Subscript &subscript : access.subscripts)
      search(access.op, subscript.index);
  for (auto [user, expr] : getComputedIndices())
    search(user, expr);
  return llvm::to_vector(divisors);
}

std::optional<LinearForm> Statement::linearize(ExprAttr expr) const {
  ExprAttr zero = ExprAttr::constant(op->getContext(), 0);
  if (!mentionsAxis(expr))
    return LinearForm{expr, {}};
  LinearForm sum{zero, {}};
  if (expr.is(ExprKind::Operand)) {
    sum.coefficients[expr.getPosition()] = ExprAttr::constant(op->getContext(), 1);
    return sum;
  }

  // Adds `term`, with `update` to say how each of its parts joins the sum's.
  auto include = [&](ExprAttr term, function_ref<ExprAttr(ExprAttr, ExprAttr)> update) {
    std::optional<LinearForm> form = linearize(term);
    if (!form)
      return false;
    sum.constant = update(sum.constant, form->constant);
    for (auto [axis, coefficient] : form->coefficients) {
      ExprAttr &total = sum.coefficients.try_emplace(axis, zero).first->second;
      total = update(total, coefficient);
    }
    return true;
  };
  bool linear = false;
  if (expr.is(ExprKind::Add)) {
    linear = include(expr[0], std::plus()) && include(expr[1], std::plus());
  } else if (expr.is(ExprKind::Sub)) {
    linear = include(expr[0], std::plus()) && include(expr[1], std::minus());
  } else if (expr.is(ExprKind::Neg)) {
    linear = include(expr[0], std::minus());
  } else if (expr.is(ExprKind::Mul) && mentionsAxis(expr[0]) != mentionsAxis(expr[1])) {
    unsigned moving = mentionsAxis(expr[0]) ? 0 : 1;
    linear =
        include(expr[moving], [&](ExprAttr, ExprAttr part) { return part * expr[1 - moving]; });
  }
  return linear ? std::optional(sum) : std::nullopt;
}

std::optional<Guard> Statement::asGuard(ExprAttr comparison) const {
  if (comparison.getKind() < ExprKind::Eq || comparison.getKind() > ExprKind::Ge ||
      !mentionsAxis(comparison) || mentionsLoaded(comparison))
    return std::nullopt;
  std::optional<LinearForm> lhs = linearize(comparison[0]), rhs = linearize(comparison[1]);
  if (!lhs || !rhs)
    return std::nullopt;
  auto constant = [&](int64_t value) { return ExprAttr::constant(op->getContext(), value); };
  ExprAttr moving = constant(0);
  for (auto [axis, coefficient] : lhs->coefficients)
    moving = moving + ExprAttr::operand(op->getContext(), axis) * coefficient;
  for (auto [axis, coefficient] : rhs->coefficients)
    moving = moving - ExprAttr::operand(op->getContext(), axis) * coefficient;

  ExprAttr bound = rhs->constant - lhs->constant;
  switch (comparison.getKind()) {
  case ExprKind::Lt:
    return Guard{moving + constant(1), constant(INT64_MIN), bound};
  case ExprKind::Le:
    return Guard{moving, constant(INT64_MIN), bound};
  case ExprKind::Gt:
    return Guard{moving - constant(1), bound, constant(INT64_MAX)};
  case ExprKind::Ge:
    return Guard{moving, bound, constant(INT64_MAX)};
  default:
    return Guard{moving, bound, bound};
  }
}

bool isOutermostStatement(Operation *op) {
  return isa<MapOp, ScatterOp, ForOp, ExternOp>(op) && !isa<ForOp>(op->getParentOp());
}

std::vector<Statement> statementsOf(DefOp def) {
  std::vector<Statement> statements;
  def.walk([&](Operation *op) {
    if (isOutermostStatement(op))
      statements.emplace_back(op);
  });
  return statements;
}

// The input must be read for the last time no later than by the map that first writes the output,
// and by that map only at the element being written. Earlier in the same `for`, an iteration may
// read all of its own slice. If the call can still fail after that map, the input needs a copy to
// be restored from.
bool isReadInStepWith(DefOp def, ParameterAttr input, ParameterAttr output) {
  bool written = false;
  for (const Statement &statement : statementsOf(def)) {
    const Access *write = llvm::find_if(statement.getAccesses(), [&](const Access &access) {
      return access.writes && access.tensor == output;
    });
    bool writes = write != statement.getAccesses().end();
    auto isSafe = [&](const Access &read) {
      Operation *writer = write->op->getParentOp();
      if (writer->isAncestor(read.op))
        return isa<MapOp>(writer) && read.isAt(*write);
      return &read < write && statement.keepsToSlice(read, *write);
    };
    for (const Access &read : statement.getAccesses())
      if (read.tensor == input && (written || (writes && !isSafe(read))))
        return false;
    written |= writes;
    if (written && statement.mayFail())
      return false;
  }
  return true;
}

} // namespace opsmith
