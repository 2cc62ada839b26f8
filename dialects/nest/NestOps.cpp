// The builders, verifiers and canonicalizers of `nest` and of the ops that go with it.
#include "dialects/support/Ops.h"
#include "dialects/support/Walks.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

void NestOp::build(OpBuilder &builder, OperationState &state, ValueRange extents,
                   ArrayRef<bool> ordered) {
  state.addOperands(extents);
  auto &properties = state.getOrAddProperties<Properties>();
  properties.operandSegmentSizes = {static_cast<int32_t>(extents.size()), 0, 0};
  properties.ordered = builder.getDenseBoolArrayAttr(ordered);
  properties.cursor_list = builder.getArrayAttr({});
  state.addRegion()->emplaceBlock();
}

BlockArgument NestOp::addCursor(Value start, ValueRange steps, CursorAttr facts,
                                Location location) {
  getStartsMutable().append(start);
  getStepsMutable().append(steps);
  SmallVector<Attribute> cursors(getCursorList().getValue());
  cursors.push_back(facts);
  setCursorListAttr(ArrayAttr::get(getContext(), cursors));
  return getBody()->addArgument(start.getType(), location);
}

BlockArgument NestOp::moveCursorFirst(unsigned cursor) {
  for (; cursor > 0; --cursor) {
    BlockArgument first = getBody()->getArgument(0);
    first.replaceAllUsesWith(
        addCursor(getStarts()[0], llvm::to_vector(getSteps(0)), getCursor(0), first.getLoc()));
    eraseCursor(0);
  }
  return getBody()->getArgument(0);
}

void NestOp::eraseCursor(unsigned cursor) {
  SmallVector<Attribute> cursors(getCursorList().getValue());
  cursors.erase(cursors.begin() + cursor);
  setCursorListAttr(ArrayAttr::get(getContext(), cursors));
  if (getRank())
    getStepsMutable().erase(cursor * getRank(), getRank());
  getStartsMutable().erase(cursor);
  getBody()->eraseArgument(cursor);
}

SmallVector<int64_t> NestOp::getWidths() {
  return llvm::map_to_vector(getCursorList().getAsRange<CursorAttr>(),
                             [](CursorAttr cursor) { return cursor.getWidth(); });
}

bool NestOp::hasPack() { return !llvm::all_of(getExtents().getTypes(), llvm::IsaPred<IndexType>); }

bool NestOp::isInnermost() {
  return !getBody()->walk([](NestOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

SmallVector<VariantAttr> NestOp::getVariantList() {
  if (!getVariants())
    return {};
  return llvm::to_vector(getVariants()->getAsRange<VariantAttr>());
}

static LogicalResult verifyCpuDecisions(NestOp nest) {
  constexpr uint64_t mostLanes = 128;
  if (nest.getVariants() && (nest.getVariants()->empty() || nest.getRank() == 0))
    return nest.emitOpError() << "can have variants only if it has an axis, and at least one";
  for (VariantAttr variant : nest.getVariantList())
    if (variant.getSteps().size() != nest.getNumCursors())
      return nest.emitOpError() << "needs a step for each cursor in each variant";
  if (nest.getLongestRow() && !nest.getLanes())
    return nest.emitOpError() << "can have a longest row only if it has lanes";
  std::optional<uint64_t> lanes = nest.getLanes();
  if (!lanes)
    return success();
  if (nest.getVariants())
    return nest.emitOpError() << "cannot have both variants and lanes: a variant's clone has lanes";
  if (!llvm::isPowerOf2_64(*lanes) || *lanes > mostLanes)
    return nest.emitOpError() << "needs a power of two of lanes, up to " << mostLanes;
  if (nest.getRank() == 0 || nest.hasPack() ||
      (!nest.isInnermost() && nest.getRole() != NestRole::Lockstep))
    return nest.emitOpError() << "can have lanes only if it is innermost, with an axis and no pack";
  return success();
}

static LogicalResult verifyGpuDecisions(NestOp nest) {
  if (nest.getUnroll() && (nest.getRank() != 1 || nest.hasPack() || nest.isOrdered()))
    return nest.emitOpError()
           << "can be unrolled only if it has one axis, neither a pack nor ordered";
  if (!nest.getTeam() && !nest.getKernel())
    return success();
  if (nest->getParentOfType<NestOp>() || nest.isOrdered())
    return nest.emitOpError()
           << "can have a team or a kernel only if it is outermost and not ordered";
  if (nest.getTeam() && nest.getKernel())
    return nest.emitOpError() << "cannot have both a team and a kernel, which holds its own team";
  if (nest.getTeam())
    return KernelAttr::verifyTeam([&] { return nest.emitOpError(); }, *nest.getTeam());
  return nest.getKernel()->verifyCursors(nest, nest.getNumCursors());
}

LogicalResult NestOp::verify() {
  unsigned cursors = getNumCursors();
  if (getOrdered().size() != getRank() || getCursorList().size() != cursors ||
      getSteps().size() != static_cast<size_t>(cursors) * getRank() ||
      getBody()->getArgumentTypes() != getStarts().getTypes())
    return emitOpError() << "needs a start for each cursor, and a step for each cursor and axis";
  for (unsigned cursor = 0; cursor < cursors; ++cursor)
    if (getSteps(cursor).getTypes() != getExtents().getTypes())
      return emitOpError() << "needs pointers as the steps of packs, and indices as the others";
  bool isForCpu = getRole() || getVariants() || getLanes() || getLongestRow();
  if (isForCpu && (getTeam() || getKernel() || getUnroll()))
    return emitOpError() << "has decisions for both a CPU and a GPU";
  return isForCpu ? verifyCpuDecisions(*this) : verifyGpuDecisions(*this);
}

/// Whether the nest has an effect outside itself. A `take` counts only if its fold is outside the
/// nest.
static bool hasEffect(NestOp nest) {
  return anyOp(nest, [&](Operation *op) {
    auto take = dyn_cast<TakeOp>(op);
    bool isIdle = take ? nest->isAncestor(take.getFold())
                       : isa<NestOp, FoldOp>(op) || op->hasTrait<OpTrait::IsTerminator>() ||
                             wouldOpBeTriviallyDead(op);
    return !isIdle;
  });
}

/// Erases a nest that has no effect, and drops the cursors that the body does not use. It also
/// merges equal cursors whose only users are inner nests.
LogicalResult NestOp::canonicalize(NestOp nest, PatternRewriter &rewriter) {
  if (nest.getVariants() || nest.getKernel())
    return failure();
  if (!hasEffect(nest)) {
    rewriter.eraseOp(nest);
    return success();
  }
  auto onlyStarts = [](Value cursor) {
    return llvm::all_of(cursor.getUsers(), llvm::IsaPred<NestOp>);
  };
  SmallVector<BlockArgument> starters;
  for (BlockArgument cursor : nest.getBody()->getArguments()) {
    if (cursor.use_empty() || !onlyStarts(cursor))
      continue;
    unsigned own = cursor.getArgNumber();
    auto *twin = llvm::find_if(starters, [&](BlockArgument earlier) {
      unsigned other = earlier.getArgNumber();
      return nest.getStarts()[own] == nest.getStarts()[other] &&
             nest.getCursor(own) == nest.getCursor(other) &&
             llvm::equal(nest.getSteps(own), nest.getSteps(other));
    });
    if (twin == starters.end())
      starters.push_back(cursor);
    else
      rewriter.replaceAllUsesWith(cursor, *twin);
  }
  unsigned count = nest.getNumCursors();
  for (unsigned cursor = count; cursor-- > 0;)
    if (nest.getBody()->getArgument(cursor).use_empty())
      rewriter.modifyOpInPlace(nest, [&] { nest.eraseCursor(cursor); });
  return success(nest.getNumCursors() < count);
}

LogicalResult FoldOp::verify() {
  auto scalars =
      llvm::map_to_vector(getResultTypes(), [](Type type) { return getElementTypeOrSelf(type); });
  Block &combiner = getCombine().front();
  if (getBody()->getNumArguments() || combiner.empty() || !isa<YieldOp>(combiner.back()) ||
      !llvm::equal(combiner.getArgumentTypes(), llvm::concat<Type>(scalars, scalars)) ||
      !llvm::equal(combiner.back().getOperandTypes(), scalars))
    return emitOpError() << "needs a combiner that takes two sets of its values, and yields one";
  return success();
}

FoldOp TakeOp::getFold() { return (*this)->getParentOfType<FoldOp>(); }

LogicalResult TakeOp::verify() {
  if (!getFold() || !llvm::equal(getValues().getTypes(), getFold().getResultTypes()))
    return emitOpError() << "must be in a fold of the same types";
  if (!getGroups() && (getFactors().empty() || getFactors().size() == 2))
    return success();
  auto nest = getFold()->getParentOfType<NestOp>();
  auto isOuterGroup = [](int32_t group) { return group >= 0 && group < GROUP_DEPTH; };
  if (!getGroups() || !nest || getGroups()->size() != nest.getRank() ||
      !llvm::all_of(*getGroups(), isOuterGroup) || getFactors().size() != 2 * getValues().size())
    return emitOpError() << "needs two factors, and a group for each axis of the outer nest";
  return success();
}

static LogicalResult verifyParts(Operation *op, TypeRange parts, Value offset, Value mask) {
  if (parts.empty() || !llvm::all_equal(parts))
    return op->emitOpError() << "needs one or more parts of one type";
  auto lanesOf = [](Type type) {
    return isa<VectorType>(type) ? cast<VectorType>(type).getNumElements() : 0;
  };
  for (Value operand : {offset, mask})
    if (operand && lanesOf(operand.getType()) && lanesOf(operand.getType()) != lanesOf(parts[0]))
      return op->emitOpError() << "has vectors of different lengths";
  return success();
}

LogicalResult ReadOp::verify() {
  return verifyParts(*this, getParts().getTypes(), getOffset(), getMask());
}

LogicalResult WriteOp::verify() {
  if (getNontemporal() && (getMask() || getStep() != 1))
    return emitOpError() << "can be nontemporal only if it is dense and has no mask";
  return verifyParts(*this, getParts().getTypes(), getOffset(), getMask());
}

LogicalResult ReadOp::canonicalize(ReadOp read, PatternRewriter &rewriter) {
  TypedAttr zero = rewriter.getZeroAttr(read.getType(0));
  if (read.getMask() && matchPattern(read.getMask(), m_Zero()) && zero &&
      arith::ConstantOp::isBuildableWith(zero, read.getType(0)))
    rewriter.replaceOp(
        read, SmallVector<Value>(read.getNumResults(),
                                 arith::ConstantOp::create(rewriter, read.getLoc(), zero)));
  else if (read.getMask() && matchPattern(read.getMask(), m_One()))
    rewriter.modifyOpInPlace(read, [&] { read.getMaskMutable().clear(); });
  else
    return failure();
  return success();
}

LogicalResult WriteOp::canonicalize(WriteOp write, PatternRewriter &rewriter) {
  if (write.getMask() && matchPattern(write.getMask(), m_Zero()))
    rewriter.eraseOp(write);
  else if (write.getMask() && matchPattern(write.getMask(), m_One()))
    rewriter.modifyOpInPlace(write, [&] { write.getMaskMutable().clear(); });
  else
    return failure();
  return success();
}

void PlanOp::build(OpBuilder &builder, OperationState &state, NestOp nest) {
  Type index = builder.getIndexType();
  uint64_t tabled = 0;
  for (unsigned cursor = 0; cursor < std::min(nest.getNumCursors(), 64U); ++cursor)
    tabled |= uint64_t{nest.getCursor(cursor).getTabled()} << cursor;
  uint64_t free = 0;
  for (auto [axis, isOrdered] : llvm::enumerate(nest.getOrdered()))
    free |= uint64_t{nest.isOrdered() && !isOrdered} << axis;
  build(builder, state, builder.getType<LLVM::LLVMPointerType>(), index,
        SmallVector<Type>(size_t{nest.getNumCursors()} * BLOCK_RANK, index), nest.getExtents(),
        nest.getSteps(), nest.getWidths(), nest.isOrdered(), tabled, free);
}

LogicalResult PlanOp::verify() {
  size_t cursors = getWidths().size();
  if (getSteps().size() != cursors * getExtents().size() ||
      getBlockSteps().size() != cursors * BLOCK_RANK)
    return emitOpError() << "needs a step for each cursor and axis, and gives " << int{BLOCK_RANK}
                         << " for each cursor";
  return success();
}

LogicalResult WalkOp::verify() {
  auto plan = getPlan().getDefiningOp<PlanOp>();
  size_t count = getBody()->getNumArguments();
  if ((plan ? count != BLOCK_RANK + plan.getWidths().size()
            : !isa<BlockArgument>(getPlan()) || count < BLOCK_RANK) ||
      !llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<IndexType>))
    return emitOpError() << "needs a plan, and an index argument for each of its block's axes and "
                            "each of its cursors";
  return success();
}

} // namespace opsmith
