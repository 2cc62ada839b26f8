// The verifiers of statements, and of the ops in them that index tensors.
#include "dialects/analysis/Statement.h"
#include "dialects/ir/Syntax.h"

using namespace mlir;

namespace opsmith {

/// The planner keeps one bit for each axis.
constexpr unsigned maxAxes = 63;

static std::string quoted(ParameterAttr tensor) {
  return ("'%" + tensor.getName().getValue() + "'").str();
}

static DefOp defOf(Operation *op) { return op->getParentOfType<DefOp>(); }

static FailureOr<ParameterAttr> findTensor(Operation *op, Value value) {
  if (ParameterAttr tensor = defOf(op) ? defOf(op).getTensor(value) : ParameterAttr())
    return tensor;
  return op->emitError() << "expected a tensor parameter of the enclosing op";
}

/// Checks that every operand of the expressions is a size, an axis, or an earlier `eval` or `cast`.
static LogicalResult verifyIndices(Operation *op, ArrayRef<ExprAttr> exprs, ValueRange indices) {
  for (ExprAttr expr : exprs)
    for (unsigned position : expr.getPositions())
      if (position >= indices.size())
        return op->emitError() << "there is no operand " << position;
  for (Value index : indices) {
    Operation *source = index.getDefiningOp();
    bool known = source ? isa<EvalOp, CastOp>(source) && source->getBlock() == op->getBlock() &&
                              source->isBeforeInBlock(op)
                        : (index.getParentBlock() == defOf(op).getBody() ||
                           index.getParentBlock() == op->getBlock());
    if (!known)
      return op->emitError() << "an index must be a size, an axis, or an earlier 'eval' or 'cast'";
  }
  return success();
}

/// Checks that there is a subscript for each dimension, and an index for each factor.
static LogicalResult verifyShape(Operation *op, ParameterAttr tensor, ArrayRef<ExprAttr> indices) {
  SmallVector<ExprAttr> dims = tensor.getDims();
  DefOp def = defOf(op);
  bool isListed = !indices.empty() && indices[0].is(ExprKind::Item);
  if (isListed != static_cast<bool>(tensor.getLength()))
    return op->emitError() << quoted(tensor)
                           << (isListed ? " is not a list"
                                        : " is a list, and takes an item first, as in %xs[%i][%j]");
  indices = indices.drop_front(isListed);
  if (dims.size() != indices.size())
    return op->emitError() << quoted(tensor) << " is " << def.describeType(tensor) << " and takes "
                           << dims.size() << " subscript(s), got " << indices.size();
  for (auto [dim, index] : llvm::zip(dims, indices)) {
    if (!index.isIndex() && !index.is(ExprKind::Factors))
      return op->emitError() << "a subscript must be an index expression, without '*'";
    if (index.is(ExprKind::Factors) && index.getOperands().size() != factorsOf(def, dim).size())
      return op->emitError() << "dimension '" << def.describe(dim) << "' of " << quoted(tensor)
                             << " does not have " << index.getOperands().size() << " factors";
  }
  return success();
}

static LogicalResult verifyElement(Operation *op, ParameterAttr tensor, Type type) {
  if (type == tensor.getElementType())
    return success();
  return op->emitError() << quoted(tensor) << " holds " << typeText(tensor.getElementType())
                         << ", not " << typeText(type) << "; convert with 'cast'";
}

static FailureOr<ParameterAttr> findOutput(Operation *op, Value value) {
  FailureOr<ParameterAttr> tensor = findTensor(op, value);
  if (succeeded(tensor) && !tensor->isWritten())
    return op->emitError() << quoted(*tensor) << " is an input; declare it 'inout' to write it";
  return tensor;
}

template <typename Last>
static LogicalResult verifyBody(Operation *op) {
  Block &body = op->getRegion(0).front();
  if (!defOf(op) || op->getParentOfType<MapOp>() || op->getParentOfType<ScatterOp>())
    return op->emitError() << "a statement must be in the body of an op, outside other statements";
  if (body.getNumArguments() > maxAxes ||
      !llvm::all_of(body.getArgumentTypes(), llvm::IsaPred<IndexType>))
    return op->emitError() << "a statement may have at most " << maxAxes << " axes, all indices";
  if (body.empty() || !isa<Last>(body.back()))
    return op->emitError() << "the body must end in '" << Last::getOperationName().split('.').second
                           << "'";
  return success();
}

LogicalResult MapOp::verify() {
  if (failed(verifyBody<YieldOp>(*this)))
    return failure();
  if (getOutputs().empty() || getOutputs().size() != getSubscripts().size())
    return emitError() << "expected a list of subscripts for each output";
  SmallVector<ExprAttr> extents(getBody()->getNumArguments());
  for (auto [output, subscripts] : llvm::zip(getOutputs(), getSubscripts())) {
    FailureOr<ParameterAttr> tensor = findOutput(*this, output);
    if (failed(tensor) || failed(verifyShape(*this, *tensor, exprsOf(subscripts))))
      return failure();
    if (llvm::count(getOutputs(), output) > 1)
      return emitError() << quoted(*tensor) << " is listed twice";
    SmallVector<Subscript> parts = subscriptsOf(defOf(*this), *tensor, exprsOf(subscripts));
    llvm::SmallDenseSet<unsigned> seen;
    for (const Subscript &part : parts)
      if (part.index.is(ExprKind::Operand) && part.index.getPosition() < extents.size())
        seen.insert(part.index.getPosition());
    if (seen.size() != parts.size() || seen.size() != extents.size())
      return emitError() << "the subscripts of " << quoted(*tensor)
                         << " must name each axis of the map once, without arithmetic";
    for (const Subscript &part : parts) {
      ExprAttr &extent = extents[part.index.getPosition()];
      if (extent && extent != part.extent)
        return emitError() << "one axis runs over both '" << defOf(*this).describe(extent)
                           << "' and '" << defOf(*this).describe(part.extent) << "'";
      extent = part.extent;
    }
  }
  return success();
}

LogicalResult YieldOp::verify() {
  auto map = cast<MapOp>((*this)->getParentOp());
  if (getValues().size() != map.getOutputs().size())
    return emitError() << "the map has " << map.getOutputs().size() << " output(s), but "
                       << getValues().size() << " value(s) are yielded";
  for (auto [output, value] : llvm::zip(map.getOutputs(), getValues()))
    if (failed(verifyElement(*this, defOf(map).getTensor(output), value.getType())))
      return failure();
  return success();
}

LogicalResult ScatterOp::verify() {
  if (failed(verifyBody<PutOp>(*this)))
    return failure();
  SmallVector<ExprAttr> ranges = exprsOf(getRanges());
  FailureOr<ParameterAttr> target = findOutput(*this, getTarget());
  if (failed(target) || failed(verifyIndices(*this, ranges, getIndices())))
    return failure();
  if (ranges.size() != getBody()->getNumArguments() ||
      !llvm::all_of(ranges, [](ExprAttr range) { return range.isIndex(); }))
    return emitError() << "each axis must range up to an index expression";
  bool compares = getCombiner() == Combiner::Min || getCombiner() == Combiner::Max;
  return verifyDTypes(*this, target->getElementType(), compares ? dtypes::ordered : dtypes::any);
}

static LogicalResult verifyAccess(Operation *op, Value value, ArrayAttr subscripts,
                                  ValueRange indices, Type type) {
  FailureOr<ParameterAttr> tensor = findTensor(op, value);
  return success(succeeded(tensor) && succeeded(verifyIndices(op, exprsOf(subscripts), indices)) &&
                 succeeded(verifyShape(op, *tensor, exprsOf(subscripts))) &&
                 succeeded(verifyElement(op, *tensor, type)));
}

LogicalResult PutOp::verify() {
  return verifyAccess(*this, cast<ScatterOp>((*this)->getParentOp()).getTarget(), getSubscripts(),
                      getIndices(), getValue().getType());
}

LogicalResult LoadOp::verify() {
  if (getFallback() && (getLiteral() || getFallback().getType() != getType()))
    return emitError() << "'else' must be one number, or one value of the element's type";
  return verifyAccess(*this, getTensor(), getSubscripts(), getIndices(), getType());
}

LogicalResult EvalOp::verify() {
  if (!getExpr().isIndex())
    return emitError() << "'eval' takes an index expression; use 'test' for a condition";
  return verifyIndices(*this, {getExpr()}, getIndices());
}

LogicalResult TestOp::verify() {
  if (!getExpr().isCondition())
    return emitError() << "'test' takes a condition, such as %i < %n";
  return verifyIndices(*this, {getExpr()}, getIndices());
}

//===--- Whole statements -------------------------------------------------===//

static unsigned countNodes(ExprAttr expr, ValueRange indices, DenseMap<Value, unsigned> &counts) {
  if (expr.is(ExprKind::Operand))
    return counts.lookup_or(indices[expr.getPosition()], 1U);
  unsigned count = 1;
  for (ExprAttr operand : expr.getOperands())
    count += countNodes(operand, indices, counts);
  return count;
}

/// A chain of `eval`s can double an expression at each step.
static LogicalResult verifyLengths(Operation *op) {
  DenseMap<Value, unsigned> counts;
  for (EvalOp eval : op->getRegion(0).getOps<EvalOp>()) {
    unsigned count = countNodes(eval.getExpr(), eval.getIndices(), counts);
    if (count > maxExprNodes)
      return eval.emitError() << "the expression is too long, once each 'eval' is written out";
    counts[eval] = count;
  }
  return success();
}

/// An axis over a pack stands for several indices, so it can only subscript that pack.
static LogicalResult verifyPackAxes(const Statement &statement) {
  auto mentionsPackAxis = [&](ExprAttr expr) {
    return llvm::any_of(expr.getPositions(), [&](unsigned position) {
      return llvm::is_contained(statement.getAxes(), position) &&
             statement.getExtent(position).isPack();
    });
  };
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts)
      if (part.extent.isPack() && !statement.spans(part))
        return access.op->emitError()
               << "the pack '" << statement.getDef().describe(part.extent) << "' of "
               << quoted(access.tensor) << " must be indexed by an axis that runs over it";
      else if (!part.extent.isPack() && mentionsPackAxis(part.index))
        return access.op->emitError() << "an axis over a pack can only index that pack";
  for (auto [op, expr] : statement.getComputedIndices())
    if (mentionsPackAxis(expr))
      return op->emitError() << "an axis over a pack can only index that pack";
  return success();
}

/// A statement runs over its lists a few items at a time, so it must take them all in step.
static LogicalResult verifyLists(const Statement &statement) {
  DefOp def = statement.getDef();
  std::optional<unsigned> axis = statement.getItemAxis();
  auto verifySizes = [&](Operation *op, ExprAttr expr) -> LogicalResult {
    for (unsigned position : expr.getPositions())
      if (!statement.isAxis(position) && def.isEach(position) &&
          (!axis || statement.getExtent(*axis) != def.findEachOwner(position).getLength()))
        return op->emitError() << "'%" << def.getArgumentName(position)
                               << "' has a value only in a map over the items of its list";
    return success();
  };
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts) {
      if (part.countsItems() && !isa<MapOp>(statement.getOp()))
        return access.op->emitError()
               << "only a map can run over the items of " << quoted(access.tensor);
      if (part.countsItems() && (!statement.spans(part) || part.index.getPosition() != axis))
        return access.op->emitError() << "the items of " << quoted(access.tensor)
                                      << " must be indexed by an axis that runs over them, and a "
                                         "map may have one such axis";
      if (failed(verifySizes(access.op, part.index)))
        return failure();
    }
  for (auto [op, expr] : statement.getComputedIndices())
    if (failed(verifySizes(op, expr)))
      return failure();
  for (unsigned each : statement.getAxes())
    if (failed(verifySizes(statement.getOp(), statement.getExtent(each))))
      return failure();
  return success();
}

/// Loaded indices are checked before the call writes anything.
static LogicalResult verifyLoadedIndices(const Statement &statement) {
  for (const Access &access : statement.getAccesses())
    for (const Subscript &part : access.subscripts)
      for (Operation *source : statement.getSources(part.index))
        if (auto load = dyn_cast<LoadOp>(source);
            load && !access.guarded && statement.getDef().getTensor(load.getTensor()).isWritten())
          return access.op->emitError()
                 << "this index is loaded from a tensor that the op writes, so it needs an 'else'";
  return success();
}

/// Iterations run in any order, so none may see what another writes.
static LogicalResult verifyNoRace(const Statement &statement) {
  for (const Access &read : statement.getAccesses())
    for (const Access &write : statement.getAccesses())
      if (!read.writes && write.writes && read.tensor == write.tensor &&
          (isa<ScatterOp>(statement.getOp()) || !read.isAt(write)))
        return read.op->emitError() << quoted(read.tensor) << " is being written: only a map may "
                                    << "read its output, and only at the element it writes";
  return success();
}

static LogicalResult verifyStatement(Operation *op) {
  for (auto cast : op->getRegion(0).getOps<CastOp>())
    if (cast.getInput().getType().isIndex() && failed(verifyIndices(cast, {}, cast.getInput())))
      return failure();
  if (failed(verifyLengths(op)))
    return failure();
  Statement statement(op);
  return success(succeeded(verifyPackAxes(statement)) && succeeded(verifyLists(statement)) &&
                 succeeded(verifyLoadedIndices(statement)) && succeeded(verifyNoRace(statement)));
}

LogicalResult MapOp::verifyRegions() { return verifyStatement(*this); }
LogicalResult ScatterOp::verifyRegions() { return verifyStatement(*this); }

} // namespace opsmith
