// In `for (%i < %n) { %t[%i, %k] = ... }`, each iteration *owns* row `%i` of `%t`. Any other access
// to `%t` in that `for` must either keep to the same row, or be clear of all rows that are written.
// `%t[%i, 0]` does the first. `%t[%p, %k]` does the second if the range is `%p < %i < %n`.
//
// A subscript owns its slice if it is the axis times a constant, plus terms that stay the same
// throughout the `for`. Where that does not settle it, Inequalities.h tries to prove from the
// ranges that two iterations differ in a subscript, as they do in `%i * %w + %j` for `%j < %w`.
//
// A tensor that the `for` only adds to, by scatters, needs no owner. The order of those additions
// is left to the compiler.
#include "dialects/source/Races.h"
#include "dialects/analysis/Inequalities.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

bool separates(const Variables &variables, const Expr &index, Value axis) {
  std::optional<LinearForm> form = variables.linearize(index);
  if (!form || form->coefficients.size() != 1)
    return false;
  Expr coefficient = form->coefficients.lookup(axis);
  return coefficient && coefficient.is(ExprKind::Constant) && !coefficient.isConstant(0);
}

/// Splits `%k + 2` into `%k` and 2.
static std::pair<Expr, long double> splitConstant(const Expr &index) {
  if (index.is(ExprKind::Constant))
    return {0, index.getNumber()};
  if ((!index.is(ExprKind::Add) && !index.is(ExprKind::Sub)) || !index[1].is(ExprKind::Constant))
    return {index, 0};
  auto [rest, constant] = splitConstant(index[0]);
  auto own = static_cast<long double>(index[1].getNumber());
  return {rest, index.is(ExprKind::Add) ? constant + own : constant - own};
}

/// The range of values that an index takes in a scope. It is known only if the index is a bare
/// axis, or is the same throughout the scope.
static std::optional<AxisRange> rangeIn(const Variables &variables, const Expr &index) {
  if (!variables.occurIn(index))
    return AxisRange{index, Expr::node(ExprKind::Add, {index, 1})};
  Value axis = index.getValue();
  if (!axis || !isAxis(axis) || variables.isRagged(axis) || rangeOf(axis).isPack())
    return std::nullopt;
  return rangeOf(axis);
}

static bool areApart(const Variables &variables, const Expr &first, const Expr &second) {
  auto endsBefore = [](const AxisRange &lower, const AxisRange &upper) {
    auto [end, past] = splitConstant(lower.high);
    auto [start, offset] = splitConstant(upper.low);
    return end == start && past <= offset;
  };
  std::optional<AxisRange> own = rangeIn(variables, first), its = rangeIn(variables, second);
  return own && its && (endsBefore(*own, *its) || endsBefore(*its, *own));
}

static bool onlyAdds(const Access *access) {
  auto scatter = dyn_cast<ScatterOp>(access->op->getParentOp());
  return isa<PutOp>(access->op) && scatter.getCombiner() == Combiner::Add && !scatter.getInitial();
}

/// Finds a race at `write`. `others` are the scope's other accesses to the same tensor.
static std::optional<Race> findUnowned(Operation *scope, const Access &write,
                                       ArrayRef<const Access *> others) {
  if (onlyAdds(&write) && llvm::all_of(others, onlyAdds))
    return std::nullopt;
  Variables variables(scope);
  ValueRange axes = axesOf(scope);
  // Two iterations differ first in one of the axes, and agree in those before it.
  auto isProved = [&](size_t position, const Access &other) {
    return !isa<PutOp>(write.op) && !isa<PutOp>(other.op) &&
           neverMeet(write.subscripts, other.subscripts,
                     {scope, axes[position], axes.take_front(position)});
  };
  // For each axis, the subscripts by which it owns a slice.
  SmallVector<SmallVector<size_t>> owning;
  for (Value axis : axes) {
    // A scatter initializes the slice that the bare axes around it pick.
    auto owns = [&](size_t number) {
      const Expr &index = write.subscripts[number].index;
      return isa<PutOp>(write.op) ? index.getValue() == axis : separates(variables, index, axis);
    };
    if (owning.emplace_back(llvm::make_filter_range(llvm::seq(write.subscripts.size()), owns))
            .empty() &&
        !isProved(owning.size() - 1, write))
      return Race{scope, &write};
  }
  for (const Access *other : others) {
    auto isAlike = [&](size_t number) {
      return number < other->subscripts.size() &&
             other->subscripts[number].isAlike(write.subscripts[number]);
    };
    auto isSame = [&](size_t number) {
      return isAlike(number) && other->subscripts[number] == write.subscripts[number];
    };
    auto isApart = [&](size_t number) {
      return isAlike(number) && !isa<PutOp>(write.op) && !isa<PutOp>(other->op) &&
             areApart(variables, write.subscripts[number].index, other->subscripts[number].index);
    };
    if (llvm::any_of(llvm::seq(write.subscripts.size()), isApart))
      continue;
    for (auto [position, numbers] : llvm::enumerate(owning))
      if (llvm::none_of(numbers, isSame) && !isProved(position, *other))
        return Race{scope, &write, other};
  }
  return std::nullopt;
}

std::optional<Race> findRaceAt(Operation *scope, ArrayRef<const Access *> accesses) {
  for (const Access *write : accesses) {
    if (!write->writes)
      continue;
    auto others =
        llvm::filter_to_vector(accesses, [&](const Access *each) { return each != write; });
    if (std::optional<Race> race = findUnowned(scope, *write, others))
      return race;
  }
  return std::nullopt;
}

static std::optional<Race> findRace(const Statement &statement) {
  llvm::MapVector<Value, SmallVector<const Access *>> byTensor;
  for (const Access &access : statement.getAccesses())
    byTensor[access.value].push_back(&access);
  for (const Access &write : statement.getAccesses()) {
    if (!write.writes)
      continue;
    Operation *owner = Value(write.value).getParentBlock()->getParentOp();
    for (Operation *scope = write.op->getParentOp(); scope != owner && isScope(scope);
         scope = scope->getParentOp()) {
      if (isa<IterateOp>(scope) || (axesOf(scope).empty() && !isa<ScatterOp>(scope)))
        continue;
      auto others = llvm::filter_to_vector(byTensor[write.value], [&](const Access *other) {
        return other != &write && scope->isAncestor(other->op);
      });
      if (isa<ScatterOp>(scope) && !others.empty())
        return Race{scope, &write, others[0]};
      if (auto race = isa<ScatterOp>(scope) ? std::nullopt : findUnowned(scope, write, others))
        return race;
    }
  }
  return std::nullopt;
}

Operation *findRacingScope(const Statement &statement) {
  std::optional<Race> race = findRace(statement);
  return race ? race->scope : nullptr;
}

LogicalResult verifyNoRace(const Statement &statement) {
  std::optional<Race> race = findRace(statement);
  if (!race)
    return success();
  auto [scope, write, other] = *race;
  if (isa<ScatterOp>(scope))
    return other->op->emitError() << quoted(write->tensor)
                                  << " is being written, and a scatter cannot read its target";
  if (other)
    return other->op->emitError()
           << quoted(write->tensor) << " is being written, so an iteration of the '"
           << scope->getName().stripDialect()
           << "' may use only its own elements of it; use a temp, or 'loop' to run in order";
  Operation *writer = isa<StoreOp>(write->op) ? write->op : write->op->getParentOp();
  return writer->emitError()
         << "several iterations of the '" << scope->getName().stripDialect()
         << "' could write one element of " << quoted(write->tensor)
         << ": each of its axes must be a subscript of its own. To run in order, use 'loop', and "
            "to add up values at computed indices, use a scatter, whose '+=' ends in a 'for' of "
            "its own";
}

SmallVector<Value> findSharedAxes(const Statement &statement, ForOp scope) {
  llvm::MapVector<Value, SmallVector<const Access *>> byTensor;
  for (const Access &access : statement.getAccesses())
    if (scope->isAncestor(access.op) && !Variables(scope).contains(access.value))
      byTensor[access.value].push_back(&access);
  auto isOwnedAlong = [](ArrayRef<const Access *> all, Value axis) {
    const Subscripts &first = all[0]->subscripts;
    return llvm::any_of(llvm::seq(first.size()), [&](size_t number) {
      return first[number].index.getValue() == axis && llvm::all_of(all, [&](const Access *each) {
               return number < each->subscripts.size() && each->subscripts[number] == first[number];
             });
    });
  };
  return llvm::filter_to_vector(axesOf(scope), [&](Value axis) {
    return llvm::any_of(llvm::make_second_range(byTensor), [&](ArrayRef<const Access *> all) {
      return llvm::all_of(all, onlyAdds) && !isOwnedAlong(all, axis);
    });
  });
}

} // namespace opsmith
