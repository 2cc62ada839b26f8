// The verifiers of statements, and of the ops in them that index tensors.
#include "dialects/analysis/Statement.h"
#include "dialects/source/Limits.h"
#include "dialects/source/Results.h"
#include "dialects/source/Syntax.h"
#include "dialects/support/Walks.h"

using namespace mlir;

namespace opsmith {

static DefOp defOf(Operation *op) { return op->getParentOfType<DefOp>(); }

static FailureOr<ParameterAttr> findTensor(Operation *op, Value value) {
  if (ParameterAttr tensor = defOf(op) ? defOf(op).getTensor(value) : ParameterAttr())
    return tensor;
  return op->emitError() << "expected a tensor parameter of the enclosing op";
}

LogicalResult verifyIndices(Operation *op, ArrayRef<ExprAttr> exprs, ValueRange indices) {
  for (ExprAttr expr : exprs)
    for (unsigned position : expr.getPositions())
      if (position >= indices.size())
        return op->emitError() << "there is no operand " << position;
  for (Value index : indices) {
    Operation *source = index.getDefiningOp();
    Operation *user = index.getParentBlock()->findAncestorOpInBlock(*op);
    bool known =
        user && (!source || (isa<EvalOp, CastOp>(source) && source->isBeforeInBlock(user)));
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
    if (index.is(ExprKind::Factors) &&
        index.getOperands().size() != factorsOf(def, fromSignature(def, dim)).size())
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
static LogicalResult verifyEnd(Operation *op, Block &body) {
  if (body.empty() || !isa<Last>(body.back()))
    return op->emitError() << "the body must end in '" << Last::getOperationName().split('.').second
                           << "'";
  return success();
}

/// Whether all the ops around it, up to its def, can hold statements.
static bool isAmongStatements(Operation *op) {
  while (isa<ForOp, IterateOp>(op->getParentOp()))
    op = op->getParentOp();
  return defOf(op) && !isScope(op->getParentOp());
}

static LogicalResult verifyPlace(Operation *op, const Twine &subject) {
  if (isAmongStatements(op))
    return success();
  return op->emitError() << subject << " must be in the body of an op, of a 'for' or of a loop, "
                         << "and not in a map, a scatter or a reduction";
}

/// Counts the ranges of the op and of the scopes around it, leaving out the outermost statement's.
/// One thread runs these as nested loops.
static size_t countInnerRanges(Operation *op) {
  size_t ranges = 0;
  for (; isScope(op->getParentOp()); op = op->getParentOp())
    if (!isa<MapOp>(op))
      ranges += std::max<size_t>(axesOf(op).size(), 1);
  return ranges;
}

static LogicalResult verifyScope(Operation *op) {
  if (isa<ReduceOp, IterateOp>(op) && (!defOf(op) || !isScope(op->getParentOp())))
    return op->emitError() << "'" << op->getName().stripDialect() << "' must be inside a statement";
  if (!isa<ReduceOp, IterateOp>(op) && failed(verifyPlace(op, "a statement")))
    return failure();
  if (countInnerRanges(op) > mostNestedRanges)
    return op->emitError() << "the reductions and loops in a statement may nest at most "
                           << mostNestedRanges << " ranges deep";
  ValueRange axes = axesOf(op);
  if (axes.size() > mostAxes || !llvm::all_of(axes.getTypes(), llvm::IsaPred<IndexType>))
    return op->emitError() << "a statement may have at most " << mostAxes << " axes, all indices";
  return success();
}

bool areArgumentsOfDef(Operation *op, ValueRange indices) {
  return llvm::all_of(indices, [&](Value index) {
    return isa<BlockArgument>(index) && index.getParentBlock() == defOf(op).getBody();
  });
}

template <typename Op>
static LogicalResult verifyRanges(Op op) {
  SmallVector<ExprAttr> ends = exprsOf(op.getRanges());
  size_t count = ends.size();
  if (op.getStarts())
    llvm::append_range(ends, exprsOf(*op.getStarts()));
  size_t arguments = op.getBody()->getNumArguments();
  if ((isa<IterateOp>(op) ? count > arguments : count != arguments) ||
      (op.getStarts() && ends.size() != 2 * count) ||
      !llvm::all_of(ends, [](ExprAttr end) { return end.isIndex(); }))
    return op.emitError() << "each axis must range up to an index expression";
  return failure(failed(verifyScope(op)) || failed(verifyIndices(op, ends, op.getIndices())));
}

static LogicalResult verifyCombiner(Operation *op, Combiner combiner, Type type) {
  bool compares = combiner == Combiner::Min || combiner == Combiner::Max;
  return verifyDTypes(op, type, compares ? dtypes::ordered : dtypes::any);
}

LogicalResult MapOp::verify() {
  if (failed(verifyScope(*this)) || failed(verifyEnd<YieldOp>(*this, *getBody())))
    return failure();
  for (Value axis : getFixed())
    if (!isAxis(axis) || !axis.getParentBlock()->getParentOp()->isProperAncestor(*this))
      return emitError() << "'at' takes an axis of a 'for' or a loop around the map";
  if (getOutputs().empty() || getOutputs().size() != getSubscripts().size())
    return emitError() << "expected a list of subscripts for each output";
  size_t rank = getBody()->getNumArguments() + getFixed().size();
  auto isUnknown = [&](unsigned position) { return position >= rank; };
  llvm::SmallDenseMap<Value, Expr> extents;
  for (auto [number, output, stored] : llvm::enumerate(getOutputs(), getSubscripts())) {
    FailureOr<ParameterAttr> tensor = findOutput(*this, output);
    if (failed(tensor) || failed(verifyShape(*this, *tensor, exprsOf(stored))))
      return failure();
    if (llvm::count(getOutputs(), output) > 1)
      return emitError() << quoted(*tensor) << " is listed twice";
    for (ExprAttr index : exprsOf(stored))
      if (llvm::any_of(index.getPositions(), isUnknown))
        return emitError() << "a subscript of " << quoted(*tensor) << " names no axis";
    Subscripts parts = subscriptsOf(defOf(*this), *tensor, indicesOfOutput(*this, number));
    llvm::SmallDenseSet<Value> seen;
    for (const Subscript &part : parts)
      if (part.index.is(ExprKind::Operand))
        seen.insert(part.index.getValue());
    if (seen.size() != parts.size() || seen.size() != rank)
      return emitError() << "the subscripts of " << quoted(*tensor)
                         << " must name each axis of the map once, without arithmetic";
    for (const Subscript &part : parts) {
      if (llvm::is_contained(getFixed(), part.index.getValue()))
        continue;
      Expr &extent = extents[part.index.getValue()];
      if (extent && extent != part.extent)
        return emitError() << "one axis runs over both '" << describe(defOf(*this), extent)
                           << "' and '" << describe(defOf(*this), part.extent) << "'";
      extent = part.extent;
    }
  }
  return success();
}

LogicalResult YieldOp::verify() {
  if (auto reduce = dyn_cast<ReduceOp>((*this)->getParentOp());
      reduce && !llvm::equal(getValues().getTypes(), reduce.getResultTypes())) {
    InFlightDiagnostic error = emitError() << "the reduction needs values of ";
    llvm::interleaveComma(reduce.getResultTypes(), error,
                          [&](Type type) { error << typeText(type); });
    return error;
  }
  auto map = dyn_cast<MapOp>((*this)->getParentOp());
  if (!map)
    return success();
  if (getValues().size() != map.getOutputs().size())
    return emitError() << "the map has " << map.getOutputs().size() << " output(s), but "
                       << getValues().size() << " value(s) are yielded";
  for (auto [output, value] : llvm::zip(map.getOutputs(), getValues()))
    if (failed(verifyElement(*this, defOf(map).getTensor(output), value.getType())))
      return failure();
  return success();
}

LogicalResult ScatterOp::verify() {
  if (failed(verifyRanges(*this)) || failed(verifyEnd<PutOp>(*this, *getBody())))
    return failure();
  FailureOr<ParameterAttr> target = findOutput(*this, getTarget());
  return failed(target) ? failure()
                        : verifyCombiner(*this, getCombiner(), target->getElementType());
}

LogicalResult ForOp::verify() { return verifyRanges(*this); }

LogicalResult IterateOp::verify() {
  if (failed(verifyRanges(*this)))
    return failure();
  if (getCondition() && !getAxes().empty())
    return emitError() << "a loop has either ranges or a condition";
  for (Value axis : getAxes())
    if (getReversed() && rangeOf(axis).isPack())
      return emitError() << "a loop over a pack cannot be reversed";
  SmallVector<Type> types(getResultTypes());
  for (Type type : types)
    if (failed(verifyDTypes(*this, type, dtypes::any)))
      return failure();
  bool carries = llvm::equal(getInits().getTypes(), types) &&
                 llvm::equal(ValueRange(getCarried()).getTypes(), types);
  if (getCondition())
    types.push_back(getCondition().getType());
  auto yield = getBody()->empty() ? YieldOp() : dyn_cast<YieldOp>(getBody()->back());
  if (!carries || !llvm::equal(yield ? TypeRange(yield.getValues()) : TypeRange(), types))
    return emitError() << "the loop must start from, and yield, a value of each result's dtype"
                       << (getCondition() ? ", and then yield its condition" : "");
  return success();
}

/// All the scans of a map must run along the same axes, in the same direction, since they share one
/// sequential loop.
static LogicalResult verifyScan(ReduceOp scan) {
  auto map = dyn_cast<MapOp>(scan->getParentOp());
  auto isOwn = [&](Value axis) { return llvm::is_contained(axesOf(map), axis); };
  if (!map || !llvm::all_of(scan.getAlong(), isOwn) ||
      llvm::SmallDenseSet<Value>(llvm::from_range, scan.getAlong()).size() !=
          scan.getAlong().size())
    return scan.emitError() << "a scan runs along an axis of the map that it is directly in, as in "
                               "%out[%i] = scan(%x[%i] along %i)";
  for (Value axis : scan.getAlong())
    if (scan.getReversed() && rangeOf(axis).isPack())
      return scan.emitError() << "a scan along a pack cannot be reversed";
  auto reductions = map.getBody()->getOps<ReduceOp>();
  ReduceOp first = *llvm::find_if(reductions, std::mem_fn(&ReduceOp::isScan));
  if (!llvm::equal(first.getAlong(), scan.getAlong()) || first.getReversed() != scan.getReversed())
    return scan.emitError() << "the scans of one statement must share their axis and direction; "
                               "write the first one to a temp";
  return success();
}

LogicalResult ReduceOp::verify() {
  if (failed(verifyRanges(*this)) || failed(verifyEnd<YieldOp>(*this, *getBody())))
    return failure();
  if (isScan() && failed(verifyScan(*this)))
    return failure();
  if (!isScan() && (!getAlong().empty() || getReversed()))
    return emitError() << "a reduction has either ranges or an axis to scan along";
  bool hasRegion = !getCombine().empty();
  if (getValues().empty() || getCombiners().size() != (hasRegion ? 0 : getNumResults()) ||
      getIdentities().size() != (hasRegion ? getNumResults() : 0))
    return emitError() << "the reduction has " << getNumResults() << " value(s), and needs "
                       << (hasRegion ? "a number after 'from'" : "a combiner") << " for each";
  for (auto [number, type] : llvm::enumerate(getResultTypes())) {
    Combiner combiner = hasRegion ? Combiner::Add : combinerOf(*this, number);
    if (combiner == Combiner::Set)
      return emitError() << "a reduction has no order, so it cannot combine with 'set'";
    if (failed(verifyCombiner(*this, combiner, type)))
      return failure();
  }
  return hasRegion ? verifyEnd<YieldOp>(*this, getCombine().front()) : success();
}

/// The `combine` region may use no index and no load. It also merges the partial results of threads
/// and vector lanes, where the axes have no values.
LogicalResult ReduceOp::verifyRegions() {
  SmallVector<Type> types(getResultTypes());
  if (!getCombine().empty() &&
      !llvm::equal(getCombine().getArgumentTypes(), llvm::concat<Type>(types, types)))
    return emitError() << "'combine' takes two sets of the reduction's values";
  for (Operation &op : getCombine().getOps())
    if (isa<LoadOp, EvalOp, TestOp, ReduceOp, IterateOp>(op) ||
        llvm::any_of(op.getOperands(), [&](Value value) {
          return value.getType().isIndex() ||
                 (value.getParentBlock() != op.getBlock() && !areArgumentsOfDef(*this, value));
        }))
      return op.emitError()
             << "'combine' may only compute with its own values and the op's scalars";
  return success();
}

LogicalResult CheckOp::verify() {
  Operation *scope = (*this)->getParentOp();
  if (!isa<ForOp>(scope) || !isOutermostStatement(scope) ||
      containsOp<MapOp, ScatterOp, StoreOp, CallOp, TempOp>(scope))
    return emitError() << "a 'check' must be directly in an outermost 'for' that writes nothing";
  for (Value axis : getBatch())
    if (!llvm::is_contained((*this)->getBlock()->getArguments(), axis))
      return emitError() << "'in batch' takes axes of the 'for' that holds the check";
  return success();
}

LogicalResult PrintOp::verify() {
  DefOp def = defOf(*this);
  if (!def || def.hasLoops())
    return success();
  if (failed(verifyPlace(*this, "a 'print'")))
    return failure();
  if (!isScope((*this)->getParentOp()))
    return emitError() << "a 'print' in explicit ops must be inside a 'for'";
  size_t places = 0;
  for (StringRef text = getText(); !text.empty();)
    if (text.consume_front("{}"))
      ++places;
    else if (text.starts_with("{") && !text.starts_with("{{"))
      return emitError() << "in the text of a 'print', write '{}' for a value and '{{' for a brace";
    else
      text = text.drop_front(text.starts_with("{") ? 2 : 1);
  if (places != getValues().size())
    return emitError() << "the text has " << places << " place(s) for " << getValues().size()
                       << " value(s)";
  return success(llvm::all_of(getValues().getTypes(), [&](Type type) {
    return succeeded(verifyDTypes(*this, type, dtypes::any));
  }));
}

LogicalResult TempOp::verify() {
  DefOp def = defOf(*this);
  if (failed(verifyPlace(*this, "a temp")))
    return failure();
  SmallVector<ExprAttr> dims = exprsOf(getDims());
  if (failed(verifyDTypes(*this, getElement(), dtypes::any)) ||
      failed(verifyIndices(*this, dims, getIndices())))
    return failure();
  auto positionOf = [&](unsigned i) { return cast<BlockArgument>(getIndices()[i]).getArgNumber(); };
  if (!areArgumentsOfDef(*this, getIndices()) ||
      llvm::any_of(llvm::seq<unsigned>(getIndices().size()),
                   [&](unsigned i) { return def.isEach(positionOf(i)); }))
    return emitError()
           << "a temp's dimensions must be made of sizes that are the same for the whole call";
  for (ExprAttr dim : dims)
    if (dim.is(ExprKind::Pack) ? !def.isPack(positionOf(dim.getPosition()))
                               : !dim.isIndex() && !dim.is(ExprKind::Factors))
      return emitError()
             << "a temp's dimension is an index expression, a product, or a pack of the op's";
  if (dims.size() > mostAxes)
    return emitError() << "a temp may have at most " << mostAxes << " dimensions";
  return success();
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

LogicalResult StoreOp::verify() {
  return failure(failed(verifyPlace(*this, "a write")) || failed(findOutput(*this, getTensor())) ||
                 failed(verifyAccess(*this, getTensor(), getSubscripts(), getIndices(),
                                     getValue().getType())));
}

LogicalResult LoadOp::verify() {
  if (getFallback() && (getLiteral() || getFallback().getType() != getType()))
    return emitError() << "'else' must be one number, or one value of the element's type";
  if (failed(verifyAccess(*this, getTensor(), getSubscripts(), getIndices(), getType())))
    return failure();
  if (ParameterAttr tensor = defOf(*this).getTensor(getTensor());
      tensor.getOptional() && !isGuarded())
    return emitError() << quoted(tensor) << " may be left out, so a load from it needs an 'else'";
  return success();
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

} // namespace opsmith
