#include "dialects/analysis/SizeSolver.h"
#include "llvm/ADT/BitVector.h"
#include <deque>

using namespace mlir;

namespace opsmith {
namespace {

class Solver {
public:
  explicit Solver(DefOp def) : def(def), known(def.getBody()->getNumArguments()) {}
  FailureOr<std::vector<SizeStep>> solve();

private:
  void collect(ParameterAttr parameter);
  LogicalResult collect(ClauseAttr clause);
  bool takeGiven(bool plainOnly);
  bool takeClause();
  bool canTake(SizeStep &step) const;
  bool alwaysTells(const SizeStep &step) const;
  void take(const SizeStep &step);
  bool isKnown(ExprAttr expr) const {
    return llvm::all_of(expr.getPositions(), [&](unsigned position) { return known[position]; });
  }
  InFlightDiagnostic errorAt(unsigned position) {
    return emitError(def.getBody()->getArgument(position).getLoc())
           << "'%" << def.getArgumentName(position) << "' ";
  }

  DefOp def;
  llvm::BitVector known;
  llvm::SmallDenseSet<unsigned> letTargets;
  std::deque<SizeStep> givens, clauses;
  std::vector<SizeStep> results, steps;
};

} // namespace

FailureOr<std::vector<SizeStep>> Solver::solve() {
  for (ParameterAttr parameter : def.getParameters())
    collect(parameter);
  for (ClauseAttr clause : def.getClauses())
    if (failed(collect(clause)))
      return failure();
  // A `when` is tested as early as possible. If it fails, the call goes to the next overload, so
  // this def must not refuse its sizes first.
  auto takeWhen = [&] {
    return !clauses.empty() && clauses.front().clause && clauses.front().clause.isWhen() &&
           takeClause();
  };
  while (takeWhen() || takeGiven(/*plainOnly=*/true) || takeClause() ||
         takeGiven(/*plainOnly=*/false)) {
  }

  // A `let` that is stuck is a symptom, so blame any other size first.
  for (bool blameLets : {false, true})
    for (BlockArgument size : def.getBody()->getArguments()) {
      unsigned position = size.getArgNumber();
      if (size.getType().isIndex() && !known[position] &&
          letTargets.contains(position) == blameLets)
        return errorAt(position)
               << (blameLets ? "is needed before its 'let' can be worked out"
                             : "cannot be worked out from the op's arguments: it must be an index, "
                               "a 'let', or an input's dimension or factor");
    }
  for (const SizeStep &result : results)
    if (result.expr.isPack() && !def.findPackLet(result.expr.getPosition()) &&
        llvm::none_of(steps, [&](const SizeStep &step) {
          return step.kind == SizeStep::Bound && step.expr.isPack() &&
                 step.defines == result.expr.getPosition();
        }))
      return errorAt(result.expr.getPosition()) << "is not a pack of any input";
  llvm::copy_if(results, std::back_inserter(steps),
                [](const SizeStep &result) { return !result.expr.isPack(); });
  return std::move(steps);
}

void Solver::collect(ParameterAttr parameter) {
  bool isResult = parameter.is(ParameterKind::Result);
  if (parameter.is(ParameterKind::Axis) || parameter.is(ParameterKind::Subscript) ||
      parameter.arranges())
    return;
  auto bind = [&](ExprAttr size) { take({SizeStep::Bound, size, size.getPosition(), parameter}); };
  if (parameter.is(ParameterKind::PerDimension))
    return bind(ExprAttr::operand(def.getContext(), parameter.getArgument()));
  if (ExprAttr length = parameter.getLength(); length && isResult)
    results.push_back({SizeStep::Length, length, std::nullopt, parameter});
  else if (length)
    bind(length);
  unsigned item = 0;
  for (ExprAttr dim : parameter.getDims()) {
    bool isEach = dim == def.getEachDim(parameter);
    if (isResult && !isEach)
      results.push_back({SizeStep::Result, dim, std::nullopt, parameter, item});
    else if (dim.isPack() && def.findPackLet(dim.getPosition()))
      continue;
    else if (!isResult && (dim.isPack() || isEach))
      bind(dim);
    else if (!isResult)
      givens.push_back({SizeStep::Given, dim, std::nullopt, parameter, item});
    if (isEach && !isResult && !dim.isPack())
      bind(ExprAttr::operand(def.getContext(), *def.findSum(dim.getPosition())));
    item += dim.isPack() ? 0 : 1;
  }
}

LogicalResult Solver::collect(ClauseAttr clause) {
  if (!clause.isLet()) {
    clauses.push_back({SizeStep::Require, clause.getExpr(), std::nullopt, {}, 0, clause});
    return success();
  }
  unsigned target = clause.getTarget();
  if (known[target] || !letTargets.insert(target).second)
    return errorAt(target) << "is defined twice";
  clauses.push_back({SizeStep::Let, clause.getExpr(), target, {}, 0, clause});
  return success();
}

/// A dimension can be checked if all its factors are known, and solved if one name is not.
bool Solver::canTake(SizeStep &step) const {
  step.defines.reset();
  if (step.parameter.getFallback() && !isKnown(exprsOf(step.parameter.getFallback())[step.item]))
    return false;
  SmallVector<ExprAttr> unknown =
      llvm::filter_to_vector(step.expr.getFactors(), [&](ExprAttr part) { return !isKnown(part); });
  if (unknown.empty())
    return true;
  if (unknown.size() > 1 || step.parameter.followsSizes() || !unknown[0].is(ExprKind::Operand) ||
      letTargets.contains(unknown[0].getPosition()))
    return false;
  step.defines = unknown[0].getPosition();
  return true;
}

/// Whether the step's division is always possible. Solving `(%c, %k)` for `%c` fails if `%k` is 0,
/// so a dimension whose known factors cannot be 0 is preferred.
bool Solver::alwaysTells(const SizeStep &step) const {
  return llvm::all_of(step.expr.getFactors(),
                      [&](ExprAttr part) { return !isKnown(part) || isNeverZero(def, part); });
}

bool Solver::takeGiven(bool plainOnly) {
  for (auto given = givens.begin(); given != givens.end(); ++given) {
    if ((plainOnly && !given->expr.getOperands().empty()) || !canTake(*given))
      continue;
    if (given->defines && !alwaysTells(*given)) {
      auto better = std::find_if(std::next(given), givens.end(), [&](SizeStep other) {
        return canTake(other) && other.defines == given->defines && alwaysTells(other);
      });
      if (better != givens.end() && canTake(*better))
        given = better;
    }
    take(*given);
    givens.erase(given);
    return true;
  }
  return false;
}

bool Solver::takeClause() {
  if (clauses.empty() || !isKnown(clauses.front().expr))
    return false;
  if (ClauseAttr clause = clauses.front().clause; clause && clause.getMessage())
    for (StringRef name : parseMessage(clause.getMessage()).names)
      if (!known[*findSize(def, name)])
        return false;
  take(clauses.front());
  clauses.pop_front();
  return true;
}

void Solver::take(const SizeStep &step) {
  steps.push_back(step);
  if (step.defines)
    known.set(*step.defines);
}

FailureOr<std::vector<SizeStep>> orderSizes(DefOp def) { return Solver(def).solve(); }

std::optional<unsigned> findSize(DefOp def, StringRef name) {
  for (BlockArgument size : def.getBody()->getArguments())
    if (size.getType().isIndex() && def.getArgumentName(size.getArgNumber()) == name)
      return size.getArgNumber();
  return std::nullopt;
}

static bool showsPositive(ExprAttr condition, ExprAttr expr) {
  if (condition.is(ExprKind::And))
    return showsPositive(condition[0], expr) || showsPositive(condition[1], expr);
  if ((!condition.is(ExprKind::Gt) && !condition.is(ExprKind::Ge)) ||
      !condition[1].is(ExprKind::Constant) ||
      condition[1].getValue() < (condition.is(ExprKind::Gt) ? 0 : 1))
    return false;
  return condition[0] == expr ||
         (condition[0].is(ExprKind::Min) && llvm::is_contained(condition[0].getOperands(), expr));
}

bool isNeverZero(DefOp def, ExprAttr expr) {
  if (expr.is(ExprKind::Constant))
    return expr.getValue() != 0;
  if (expr.is(ExprKind::Mul))
    return isNeverZero(def, expr[0]) && isNeverZero(def, expr[1]);
  return llvm::any_of(def.getClauses(), [&](ClauseAttr clause) {
    return !clause.isLet() && !clause.getPerDimension() && showsPositive(clause.getExpr(), expr);
  });
}

SmallVector<uint64_t> traceSizes(DefOp def, ArrayRef<SizeStep> steps) {
  SmallVector<uint64_t> origins(def.getBody()->getNumArguments());
  for (const SizeStep &step : steps) {
    if (!step.defines)
      continue;
    uint64_t &origin = origins[*step.defines];
    if (step.parameter)
      origin |= uint64_t{1} << def.getParameterNumber(step.parameter);
    for (unsigned position : step.expr.getPositions())
      origin |= origins[position];
  }
  return origins;
}

} // namespace opsmith
