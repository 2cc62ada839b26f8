#include "dialects/source/PackRules.h"
#include "dialects/analysis/PerDimension.h"
#include "dialects/analysis/SizeSolver.h"
#include "dialects/source/Syntax.h"

using namespace mlir;

namespace opsmith {

/// Each computed subscript into a pack takes a kilobyte of the call's stack.
constexpr size_t mostComputedSubscripts = 64;
/// Each `let *%pack` takes half a kilobyte of the call's stack.
constexpr size_t mostClausesPerDimension = 64;

static bool isPackAxis(Value value) { return isAxis(value) && rangeOf(value).isPack(); }

static unsigned positionOf(const Expr &pack) {
  return cast<BlockArgument>(pack.getValue()).getArgNumber();
}

/// Checks that all the arguments are sure to have as many dimensions as the first.
static LogicalResult verifySameRank(DefOp def, ArrayRef<unsigned> positions,
                                    function_ref<InFlightDiagnostic()> error) {
  for (unsigned position : positions.drop_front())
    if (findRankSource(def, position) != findRankSource(def, positions[0]))
      return error() << "'%" << def.getArgumentName(position) << "' need not have the rank of '%"
                     << def.getArgumentName(positions[0]) << "'";
  return success();
}

static InFlightDiagnostic refuseMisuse(Operation *user, StringRef name) {
  return user->emitError() << "'%" << name
                           << "' has an integer for each dimension, so the body can use it only in "
                              "a load's index into a pack";
}

//===--- Statements -------------------------------------------------------===//

/// Checks a subscript such as `%p - %before`, and returns its axis.
static FailureOr<Value> verifyComputed(const Statement &statement, const Access &access,
                                       const Subscript &part) {
  DefOp def = statement.getDef();
  auto error = [&] {
    return access.op->emitError() << "the pack '" << describe(def, part.extent) << "' of "
                                  << quoted(access.tensor)
                                  << " must be indexed by an axis that runs over it";
  };
  SmallVector<Value> variables = part.index.getLeaves();
  llvm::erase_if(variables, [&](Value leaf) { return !statement.getVariables().contains(leaf); });
  if (variables.size() != 1 || !isPackAxis(variables[0]))
    return error() << ", or by an expression of sizes and one such axis";
  SmallVector<unsigned> varying{positionOf(part.extent), positionOf(rangeOf(variables[0]).high)};
  varying.append(findVarying(def, part.index));
  if (failed(verifySameRank(def, varying, [&] { return error() << ", or over one like it: "; })))
    return failure();
  if (access.tensor.getNumberType())
    return error() << ", since it may be a number";
  return variables[0];
}

/// Why `opsmith-cut-boxes` could not lower this statement's computed indices into packs. The text
/// is empty if it can.
static StringRef findObstacle(const Statement &statement) {
  if (!isa<MapOp>(statement.getOp()))
    return "only an outermost map can compute an index into a pack";
  if (statement.getScopes().size() > 1)
    return "a map that computes an index into a pack cannot also reduce or loop; use a temp";
  for (const Access &access : statement.getAccesses())
    if (access.tensor.getLength() || statement.getItemAxis() ||
        statement.getDef().findAbout(ParameterKind::Subscript, access.tensor.getArgument()))
      return "a map that computes an index into a pack cannot use a list, or a tensor under a "
             "subscript";
  for (CastOp cast : statement.getBody()->getOps<CastOp>())
    if (cast.getType().isIndex())
      return "a map that computes an index into a pack cannot also load an index; use a temp";
  return {};
}

static LogicalResult verifyComputedSubscripts(const Statement &statement) {
  Value moving;
  size_t count = 0;
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts) {
      if (!part.extent.isPack() || part.spans())
        continue;
      FailureOr<Value> axis = verifyComputed(statement, access, part);
      if (failed(axis))
        return failure();
      if (StringRef obstacle = moving ? "" : findObstacle(statement); !obstacle.empty())
        return access.op->emitError() << obstacle;
      if (moving && moving != *axis)
        return access.op->emitError()
               << "a map can compute with only one of its axes over packs; use a temp";
      if (++count > mostComputedSubscripts)
        return access.op->emitError()
               << "a map may compute at most " << mostComputedSubscripts << " indices into packs";
      moving = *axis;
    }
  return success();
}

LogicalResult verifyPackAxes(const Statement &statement) {
  if (failed(verifyComputedSubscripts(statement)))
    return failure();
  DefOp def = statement.getDef();
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts) {
      if (part.extent.isPack())
        continue;
      if (part.index.hasLeaf(isPackAxis))
        return access.op->emitError() << "an axis over a pack can only index that pack";
      for (unsigned position : findVarying(def, part.index))
        if (def.findPerDimension(position))
          return refuseMisuse(access.op, def.getArgumentName(position));
    }
  for (const auto &[op, expr] : statement.getComputedIndices())
    if (expr.hasLeaf(isPackAxis) && !(isa<CastOp>(op) && expr.is(ExprKind::Operand)))
      return op->emitError() << "an axis over a pack can only index that pack";
  return success();
}

//===--- Signatures -------------------------------------------------------===//

static LogicalResult verifyClause(DefOp def, ClauseAttr clause) {
  SmallVector<unsigned> varying = findVarying(def, clause.getExpr());
  if (clause.getMessage())
    for (StringRef name : parseMessage(clause.getMessage()).names)
      if (unsigned shown = *findSize(def, name); variesByDimension(def, shown))
        varying.push_back(shown);
  return verifySameRank(def, varying, [&] {
    return def.emitError() << "'" << def.describe(clause.getExpr())
                           << "' is evaluated for each dimension, but ";
  });
}

static LogicalResult verifyUses(DefOp def, ParameterAttr integers) {
  llvm::SetVector<Value> values;
  values.insert(def.getBody()->getArgument(integers.getArgument()));
  for (size_t i = 0; i < values.size(); ++i)
    for (Operation *user : values[i].getUsers())
      if (isa<EvalOp>(user))
        values.insert_range(user->getResults());
      else if (!isa<LoadOp>(user))
        return refuseMisuse(user, integers.getName());
  return success();
}

LogicalResult verifyPerDimension(DefOp def) {
  auto clauses =
      llvm::filter_to_vector(def.getClauses(), std::mem_fn(&ClauseAttr::getPerDimension));
  if (clauses.size() > mostClausesPerDimension)
    return def.emitError() << "an op may have at most " << mostClausesPerDimension
                           << " clauses that are a 'let *%pack' or a 'require each'";
  for (ClauseAttr clause : clauses)
    if (findVarying(def, clause.getExpr()).empty())
      return def.emitError() << "'" << def.describe(clause.getExpr())
                             << "' is evaluated for each dimension, so it must mention a pack or "
                                "an index<%pack>";
  for (ClauseAttr clause : clauses)
    if (failed(verifyClause(def, clause)))
      return failure();
  for (ParameterAttr parameter : def.getParameters())
    if (parameter.is(ParameterKind::PerDimension) && !def.hasLoops() &&
        failed(verifyUses(def, parameter)))
      return failure();
  return success();
}

} // namespace opsmith
