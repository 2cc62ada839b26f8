// The verifiers of the loop level.
#include "dialects/loop/Views.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

static LogicalResult verifyStored(Operation *op, ArrayRef<ExprAttr> exprs, ValueRange indices) {
  if (!op->getParentOfType<DefOp>())
    return op->emitOpError() << "must be in a def";
  for (ExprAttr expr : exprs)
    for (unsigned position : expr.getPositions())
      if (position >= indices.size())
        return op->emitOpError() << "has no operand " << position;
  return success();
}

/// Whether it is an index expression, or a pack of the def.
static bool isExtent(ExprAttr expr, ValueRange indices) {
  return expr.isIndex() || (expr.is(ExprKind::Pack) && isPackSize(indices[expr.getPosition()]));
}

template <typename Op>
static LogicalResult verifyRanges(Op op, size_t rank) {
  SmallVector<ExprAttr> lows = exprsOf(op.getLows()), highs = exprsOf(op.getHighs());
  if (failed(verifyStored(op, lows, op.getIndices())) ||
      failed(verifyStored(op, highs, op.getIndices())))
    return failure();
  bool isValid = lows.size() == rank && highs.size() == rank && rank <= mostAxes &&
                 rank <= op.getBody()->getNumArguments();
  for (size_t axis = 0; isValid && axis < rank; ++axis)
    isValid = op.getBody()->getArgument(axis).getType().isIndex() && lows[axis].isIndex() &&
              isExtent(highs[axis], op.getIndices()) &&
              (!highs[axis].isPack() || lows[axis].isConstant(0));
  if (!isValid)
    return op.emitOpError() << "needs at most " << mostAxes
                            << " axes, each over a range of indices or over a whole pack";
  return success();
}

/// The types that the block yields, if it ends in a `yield`.
static TypeRange yieldedBy(Block &block) {
  return block.empty() || !isa<YieldOp>(block.back()) ? TypeRange()
                                                      : TypeRange(block.back().getOperands());
}

static bool areDTypes(TypeRange types) {
  return llvm::all_of(types, [](Type type) { return dtypeOf(type).has_value(); });
}

static bool hasOnly(LoopOp loop, AxisKind kind) {
  return llvm::all_equal(loop.getKinds()) && (loop.getKinds().empty() || loop.getKind(0) == kind);
}

bool LoopOp::isParallel() { return !getNumResults() && hasOnly(*this, AxisKind::Parallel); }

LogicalResult LoopOp::verify() {
  if (failed(verifyRanges(*this, getKinds().size())))
    return failure();
  SmallVector<Type> types(getResultTypes());
  if (!areDTypes(types) || !llvm::equal(getInits().getTypes(), types) ||
      !llvm::equal(yieldedBy(*getBody()), types))
    return emitOpError() << "must start from, and yield, a value of each result's dtype";
  bool reduces = llvm::is_contained(getKinds().getAsValueRange<AxisKindAttr>(), AxisKind::Reduce);
  if (reduces || isReduction()) {
    if (!reduces || !isReduction() || !hasOnly(*this, AxisKind::Reduce) || types.empty() ||
        !getCarried().empty() ||
        !llvm::equal(getCombine().getArgumentTypes(), llvm::concat<Type>(types, types)) ||
        !llvm::equal(yieldedBy(getCombine().front()), types))
      return emitOpError() << "reduces, so it needs 'reduce' axes alone, and a combiner that takes "
                              "two sets of its values";
  } else if (!llvm::equal(ValueRange(getCarried()).getTypes(), types) ||
             (!types.empty() && !hasOnly(*this, AxisKind::Sequential))) {
    return emitOpError() << "can carry values only along 'sequential' axes, one for each result";
  }
  if (!hasTasks())
    return success();
  if (!types.empty() || !llvm::is_sorted(getKinds().getAsValueRange<AxisKindAttr>()) ||
      !getCost()->isIndex() || (*this)->getParentOfType<LoopOp>())
    return emitOpError() << "can have tasks only if it has no results, its parallel axes come "
                            "first, and it is in no other loop";
  return verifyStored(*this, *getCost(), getIndices());
}

LogicalResult ContractOp::verify() {
  if (failed(verifyRanges(*this, getBody()->getNumArguments())))
    return failure();
  TypeRange factors = yieldedBy(*getBody());
  if (!getBody()->getNumArguments() || factors.size() != 2 || !areDTypes(factors) ||
      !dtypeOf(getType()) || getType().isInteger(1))
    return emitOpError() << "needs an axis, two factors, and a number as its sum";
  return success();
}

LogicalResult ViewOp::verify() {
  auto def = (*this)->getParentOfType<DefOp>();
  ParameterAttr tensor = def ? def.getTensor(getTensor()) : ParameterAttr();
  if (!tensor || tensor.isTemp() || tensor.getElementType() != getType().getElementType())
    return emitOpError() << "needs a tensor parameter of the def, and its dtype";
  bool isPicked = def.findAbout(ParameterKind::Subscript, tensor.getArgument()) != nullptr;
  if (!isPicked && getTabled() != static_cast<bool>(tensor.getLength()))
    return emitOpError() << "must be tabled if it is a list, and else only under a subscript";
  return success();
}

LogicalResult ScratchOp::verify() {
  SmallVector<ExprAttr> dims = exprsOf(getDims());
  if (failed(verifyStored(*this, dims, getIndices())) ||
      (getOffset() && failed(verifyStored(*this, *getOffset(), getIndices()))))
    return failure();
  auto isDim = [&](ExprAttr dim) {
    return dim.is(ExprKind::Factors) || isExtent(dim, getIndices());
  };
  if (!dtypeOf(getType().getElementType()) || !llvm::all_of(dims, isDim))
    return emitOpError() << "needs a dtype, and a size, a product or a pack as each dimension";
  if (getOffset() ? !getOffset()->isIndex() || getArea().value_or(0) >= AREAS
                  : getArea().has_value())
    return emitOpError() << "needs an index as its offset, and an area below " << int{AREAS};
  return success();
}

template <typename Op>
static LogicalResult verifyAccess(Op op) {
  SmallVector<ExprAttr> stored = exprsOf(op.getSubscripts());
  if (failed(verifyStored(op, stored, op.getIndices())))
    return failure();
  if (!isa_and_present<ViewOp, ScratchOp>(op.getView().getDefiningOp()))
    return op.emitOpError() << "needs the result of a 'view' or a 'scratch'";
  View view(op.getView());
  ArrayRef<ExprAttr> indices = stored;
  bool fits = !view.getLength() || (!indices.empty() && indices.consume_front().is(ExprKind::Item));
  Exprs dims = view.getDims();
  fits &= dims.size() == indices.size();
  for (auto [dim, index] : llvm::zip(dims, indices))
    fits &= index.isIndex() || (index.is(ExprKind::Factors) &&
                                index.getOperands().size() ==
                                    (dim.isPack() ? 2 : factorsOf(view.getDef(), dim).size()));
  return fits ? success() : op.emitOpError() << "needs a subscript for each dimension of the view";
}

LogicalResult GetOp::verify() { return verifyAccess(*this); }
LogicalResult SetOp::verify() { return verifyAccess(*this); }
LogicalResult UpdateOp::verify() { return verifyAccess(*this); }
LogicalResult LocateOp::verify() { return verifyAccess(*this); }

LogicalResult ExprOp::verify() {
  if (getType().isIndex() ? !getExpr().isIndex() : !getExpr().isCondition())
    return emitOpError() << "gives an index for an index expression, and an i1 for a condition";
  return verifyStored(*this, getExpr(), getIndices());
}

LogicalResult LongestOp::verify() {
  return isPackSize(getPack()) ? success() : emitOpError() << "needs a pack of the def";
}

} // namespace opsmith
