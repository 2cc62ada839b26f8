// The nest and the ops that go with it.
#include "dialects/source/Syntax.h"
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

/// A `take` has an effect only on its fold, so a nest whose writes were all folded away is dead.
static bool hasEffect(NestOp nest) {
  auto visit = [&](Operation *op) {
    auto take = dyn_cast<TakeOp>(op);
    bool isIdle = take ? nest->isAncestor(take.getFold())
                       : isa<NestOp, FoldOp>(op) || op->hasTrait<OpTrait::IsTerminator>() ||
                             wouldOpBeTriviallyDead(op);
    return isIdle ? WalkResult::advance() : WalkResult::interrupt();
  };
  return nest->walk(visit).wasInterrupted();
}

/// Erases a nest that has no effect, and drops the cursors that the body does not use. Cursors that
/// only start inner cursors alike become one.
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

/// `bytes 4 likely 1`, `likely ?`, `likely ? * -1`, `likely 1 or 0` or `likely 1 or -1`. Without
/// `likely` the step is likely 0.
static ParseResult parseCursorFacts(OpAsmParser &parser, Attribute &facts) {
  int64_t width = 0, step = 0;
  Pace pace = Pace::Fixed;
  if (succeeded(parser.parseOptionalKeyword("bytes")) && parser.parseInteger(width))
    return failure();
  bool tabled = succeeded(parser.parseOptionalKeyword("tabled"));
  if (succeeded(parser.parseOptionalKeyword("likely"))) {
    if (succeeded(parser.parseOptionalQuestion())) {
      pace = Pace::Parameter;
      step = 1;
    }
    if ((pace == Pace::Fixed || succeeded(parser.parseOptionalStar())) && parser.parseInteger(step))
      return failure();
    if (int other; succeeded(parser.parseOptionalKeyword("or"))) {
      if (parser.parseInteger(other))
        return failure();
      pace = other ? Pace::Reversible : Pace::Broadcast;
    }
  }
  facts = CursorAttr::get(parser.getContext(), width, pace, step, tabled);
  return success();
}

static void printCursorFacts(OpAsmPrinter &printer, CursorAttr facts) {
  if (facts.getWidth())
    printer << " bytes " << facts.getWidth();
  if (facts.getTabled())
    printer << " tabled";
  if (facts.getPace() == Pace::Parameter)
    printer << " likely ?" << (facts.getStep() == 1 ? "" : " * " + std::to_string(facts.getStep()));
  else if (facts.getPace() == Pace::Reversible)
    printer << " likely " << facts.getStep() << " or -1";
  else if (facts.getStep())
    printer << " likely " << facts.getStep() << (facts.getPace() == Pace::Fixed ? "" : " or 0");
}

ParseResult NestOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  SmallVector<Name> extents, cursors, starts;
  SmallVector<Type> types;
  SmallVector<bool> ordered;
  SmallVector<Attribute> facts;
  SmallVector<Value> steps;
  auto parseAxis = [&] {
    ordered.push_back(succeeded(parser.parseOptionalKeyword("ordered")));
    bool isPack = succeeded(parser.parseOptionalKeyword("pack"));
    types.push_back(isPack ? builder.getType<LLVM::LLVMPointerType>()
                           : Type(builder.getIndexType()));
    return parser.parseOperand(extents.emplace_back());
  };
  auto parseCursor = [&] {
    SmallVector<Name> own;
    return failure(parser.parseOperand(cursors.emplace_back()) || parser.parseEqual() ||
                   parser.parseOperand(starts.emplace_back()) || parser.parseKeyword("step") ||
                   parser.parseOperandList(own, AsmParser::Delimiter::Square) ||
                   parser.resolveOperands(own, types, cursors.back().location, steps) ||
                   parseCursorFacts(parser, facts.emplace_back()));
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseAxis) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseCursor) ||
      parser.resolveOperands(extents, types, parser.getNameLoc(), state.operands) ||
      parser.resolveOperands(starts, builder.getIndexType(), state.operands) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  state.addOperands(steps);
  auto &properties = state.getOrAddProperties<Properties>();
  properties.operandSegmentSizes = {static_cast<int32_t>(extents.size()),
                                    static_cast<int32_t>(starts.size()),
                                    static_cast<int32_t>(steps.size())};
  properties.ordered = builder.getDenseBoolArrayAttr(ordered);
  properties.cursor_list = builder.getArrayAttr(facts);
  Region &region = *state.addRegion();
  if (parser.parseRegion(region, argumentsFor(parser, cursors)))
    return failure();
  if (region.empty())
    region.emplaceBlock();
  return success();
}

void NestOp::print(OpAsmPrinter &printer) {
  llvm::interleaveComma(llvm::seq(getRank()), printer << " [", [&](unsigned axis) {
    printer << (getOrdered()[axis] ? "ordered " : "") << (isPack(axis) ? "pack " : "")
            << getExtents()[axis];
  });
  printer << "] (";
  for (BlockArgument cursor : getBody()->getArguments()) {
    unsigned number = cursor.getArgNumber();
    (printer << (number ? "," : "")).printNewline();
    printer << "    " << cursor << " = " << getStarts()[number] << " step [" << getSteps(number)
            << ']';
    printCursorFacts(printer, getCursor(number));
  }
  (printer << ')')
      .printOptionalAttrDictWithKeyword(
          (*this)->getAttrs(),
          {getOrderedAttrName(), getCursorListAttrName(), getOperandSegmentSizeAttr()});
  (printer << ' ').printRegion(getRegion(), /*printEntryBlockArgs=*/false);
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
