// The rules that hold over a whole statement, whose ops are each valid by themselves.
#include "dialects/analysis/Statement.h"
#include "dialects/source/PackRules.h"
#include "dialects/source/Syntax.h"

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

/// A chain of `eval`s can double an expression at each step.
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

/// A statement runs over its lists a few items at a time, so it must take them all in step.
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
      if (failed(verifySizes(statement.getOp(), rangeOf(each).high)))
        return failure();
  return success();
}

/// Why the loaded indices of an expression cannot be checked before the call writes, or nothing.
static StringRef findLateSource(const Statement &statement, const Expr &expr) {
  for (Operation *source : statement.getSources(expr)) {
    if (auto load = dyn_cast<LoadOp>(source);
        load && statement.getDef().getTensor(load.getTensor()).isWritten())
      return "is loaded from a tensor that the op writes";
    if (isa<ReduceOp>(source))
      return "comes from a reduction";
  }
  return {};
}

/// Loaded indices and divisors are checked before the call writes anything.
static LogicalResult verifyLoadedIndices(const Statement &statement) {
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts)
      if (StringRef late = findLateSource(statement, part.index); !late.empty() && !access.guarded)
        return access.op->emitError() << "this index " << late << ", so it needs an 'else'";
  for (const auto &[user, divisor] : statement.getLoadedDivisors())
    if (StringRef late = findLateSource(statement, divisor); !late.empty())
      return user->emitError() << "a divisor here " << late
                               << ", so it cannot be checked; divide by max(%divisor, 1)";
  return success();
}

/// Each iteration of a `for` owns a slice of each tensor that it writes.
static LogicalResult verifySlices(const Statement &statement) {
  for (const Access &write : statement.getAccesses()) {
    if (!write.writes)
      continue;
    bool isPrivate = write.tensor.is(ParameterKind::PrivateTemp);
    for (Value axis : statement.getAxes())
      if (isPrivate == llvm::any_of(write.subscripts, [&](const Subscript &part) {
            return part.index.getValue() == axis && (isPrivate || part.spans());
          }))
        return write.op->getParentOp()->emitError()
               << quoted(write.tensor)
               << (isPrivate ? " is private to an iteration, so it takes no 'at'"
                             : " must be written 'at' each axis of the 'for', in a dimension that "
                               "the axis runs over");
    for (const Access &other : statement.getAccesses())
      if (other.tensor == write.tensor &&
          !keepsToSlice(other.subscripts, write.subscripts, statement.getAxes()))
        return other.op->emitError()
               << quoted(other.tensor) << " is being written, so an iteration "
               << "of the 'for' may use only its own slice of it";
  }
  return success();
}

/// Iterations run in any order, so none may see what another writes.
static LogicalResult verifyNoRace(const Statement &statement) {
  for (const Access &read : statement.getAccesses())
    for (const Access &write : statement.getAccesses())
      if (!read.writes && write.writes && read.tensor == write.tensor &&
          write.op->getParentOp()->isAncestor(read.op) &&
          (isa<PutOp>(write.op) || read.subscripts != write.subscripts))
        return read.op->emitError() << quoted(read.tensor) << " is being written: only a map may "
                                    << "read its output, and only at the element it writes";
  return isa<ForOp>(statement.getOp()) ? verifySlices(statement) : success();
}

static LogicalResult verifyStatement(Operation *op) {
  if (!isOutermostStatement(op))
    return success();
  if (failed(verifyExprs(op)))
    return failure();
  Statement statement(op);
  if (statement.getOutputs().empty() &&
      llvm::none_of(*statement.getBody(), llvm::IsaPred<CallOp, CheckOp>))
    return op->emitError() << "the 'for' writes nothing that outlives it";
  return success(succeeded(verifyPackAxes(statement)) && succeeded(verifyLists(statement)) &&
                 succeeded(verifyLoadedIndices(statement)) && succeeded(verifyNoRace(statement)));
}

LogicalResult MapOp::verifyRegions() { return verifyStatement(*this); }
LogicalResult ScatterOp::verifyRegions() { return verifyStatement(*this); }
LogicalResult ForOp::verifyRegions() { return verifyStatement(*this); }

} // namespace opsmith
