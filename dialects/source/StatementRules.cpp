// The rules that hold over a whole statement, whose ops are each valid by themselves.
#include "dialects/source/StatementRules.h"
#include "dialects/analysis/LateValues.h"
#include "dialects/source/Limits.h"
#include "dialects/source/PackRules.h"
#include "dialects/source/Races.h"
#include "dialects/source/Syntax.h"
#include "dialects/support/Walks.h"

using namespace mlir;

namespace opsmith {

static unsigned countNodes(ExprAttr expr, ValueRange indices, DenseMap<Value, unsigned> &counts) {
  if (expr.is(ExprKind::Operand))
    return counts.lookup_or(indices[expr.getPosition()], 1U);
  unsigned count = 1;
  for (ExprAttr operand : expr.getOperands())
    count += countNodes(operand, indices, counts);
  return count;
}

/// Limits the size of each index expression, once its `eval`s are written out. A chain such as
/// `%b = eval %a + %a` doubles that size at each step.
static LogicalResult verifyExprs(Operation *op) {
  DenseMap<Value, unsigned> counts;
  WalkResult result = op->walk([&](Operation *inner) -> WalkResult {
    if (auto cast = dyn_cast<CastOp>(inner); cast && cast.getInput().getType().isIndex())
      return verifyIndices(cast, {}, cast.getInput());
    auto eval = dyn_cast<EvalOp>(inner);
    if (!eval)
      return WalkResult::advance();
    unsigned count = countNodes(eval.getExpr(), eval.getIndices(), counts);
    counts[eval] = count;
    if (count > maxExprNodes)
      return eval.emitError() << "the expression is too long, once each 'eval' is written out";
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// A statement takes its lists one run of items at a time. So it must index all of them by the same
/// axis, and only then does an `each` size have a value.
static LogicalResult verifyLists(const Statement &statement) {
  DefOp def = statement.getDef();
  Value axis = statement.getItemAxis();
  auto verifySizes = [&](Operation *op, const Expr &expr) -> LogicalResult {
    for (Value leaf : expr.getLeaves()) {
      if (statement.getVariables().contains(leaf))
        continue;
      unsigned position = cast<BlockArgument>(leaf).getArgNumber();
      if (def.isEach(position) &&
          (!axis ||
           rangeOf(axis).high != fromSignature(def, def.findEachOwner(position).getLength())))
        return op->emitError() << "'%" << def.getArgumentName(position)
                               << "' has a value only in a map over the items of its list";
    }
    return success();
  };
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts) {
      if (part.countsItems() && (!isa<MapOp>(statement.getOp()) ||
                                 (axis && !llvm::is_contained(statement.getAxes(), axis))))
        return access.op->emitError()
               << "only a map can run over the items of " << quoted(access.tensor);
      if (part.countsItems() && (!part.spans() || part.index.getValue() != axis))
        return access.op->emitError() << "the items of " << quoted(access.tensor)
                                      << " must be indexed by an axis that runs over them, and a "
                                         "map may have one such axis";
      if (failed(verifySizes(access.op, part.index)))
        return failure();
    }
  for (const auto &[op, expr] : statement.getComputedIndices())
    if (failed(verifySizes(op, expr)))
      return failure();
  for (Operation *scope : statement.getScopes())
    for (Value each : axesOf(scope))
      if (AxisRange range = rangeOf(each);
          failed(verifySizes(statement.getOp(), extentOf(range.high) - range.low)))
        return failure();
  for (Operation *scope : statement.getScopes())
    if (auto scan = dyn_cast<ReduceOp>(scope); scan && llvm::is_contained(scan.getAlong(), axis))
      return scan.emitError() << "a scan cannot run along the items of a list";
  return success();
}

/// Refuses a late index that has no `else`, and a late divisor. Indices and divisors are checked
/// before the call writes anything, and a late one is not known by then.
static LogicalResult verifyLoadedIndices(const Statement &statement) {
  LateValues late(statement);
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts)
      if (StringRef reason = late.explain(part.index); !reason.empty() && !access.guarded)
        return access.op->emitError()
               << "this index " << reason << ", so it needs an 'else'"
               << (access.writes ? ": end the line with 'else skip'" : ", as in %x[%i] else 0");
  for (const auto &[user, divisor] : statement.getLoadedDivisors())
    if (StringRef reason = late.explain(divisor); !reason.empty())
      return user->emitError() << "a divisor here " << reason
                               << ", so it cannot be checked; divide by max(%divisor, 1)";
  return success();
}

/// A tensor that is written through a `subscript` parameter may be used only by a map that writes
/// nothing else. NumPy's `x[[0, 2, 0]]` picks an element twice, and only the last write counts.
/// Such a map can skip the earlier iterations altogether.
static LogicalResult verifyPicked(const Statement &statement, const Access &access) {
  if (!access.tensor.isWritten() ||
      !statement.getDef().findAbout(ParameterKind::Subscript, access.tensor.getArgument()) ||
      (isa<MapOp>(statement.getOp()) && statement.getOutputs() == SmallVector{access.tensor}))
    return success();
  return access.op->emitError()
         << "'%" << access.tensor.getName().getValue()
         << "' is written through a subscript, so only a map that writes it alone may use it";
}

LogicalResult verifyMapRules(const Statement &statement) {
  for (const Access &access : statement.getAccesses())
    if (failed(verifyPicked(statement, access)))
      return failure();
  return success(succeeded(verifyPackAxes(statement)) && succeeded(verifyLists(statement)));
}

static LogicalResult verifyStatement(Operation *op) {
  if (!isOutermostStatement(op))
    return success();
  if (failed(verifyExprs(op)))
    return failure();
  size_t stores = 0;
  op->walk([&](StoreOp) { ++stores; });
  if (stores > mostStores)
    return op->emitError() << "a statement may have at most " << mostStores
                           << " assignments to single elements";
  Statement statement(op);
  if (statement.getOutputs().empty() && !statement.mayFail() && !containsOp<CallOp, PrintOp>(op))
    return op->emitError() << "the statement writes nothing that outlives it";
  // `classifyLoops` may turn an outermost loop into a map, and applies the rules of maps
  // afterwards.
  bool mayBecomeMap =
      isa<ForOp>(op) && axesOf(op).empty() && !statement.getBody()->getOps<IterateOp>().empty();
  return success((mayBecomeMap || succeeded(verifyMapRules(statement))) &&
                 succeeded(verifyLoadedIndices(statement)) && succeeded(verifyNoRace(statement)));
}

LogicalResult MapOp::verifyRegions() { return verifyStatement(*this); }
LogicalResult ScatterOp::verifyRegions() { return verifyStatement(*this); }
LogicalResult ForOp::verifyRegions() { return verifyStatement(*this); }

} // namespace opsmith
