// The accessors and the verifier of `extern`.
#include "dialects/source/Syntax.h"
#include "dialects/support/Expr.h"
#include "runtime/routine.h"

using namespace mlir;

namespace opsmith {

SmallVector<ExprAttr> PassedAttr::getExprs() const { return exprsOf(getExprList()); }

SmallVector<StringRef, 2> PassedAttr::getTexts() const {
  return llvm::to_vector<2>(llvm::cast<ArrayAttr>(getLiteral()).getAsValueRange<StringAttr>());
}

static SmallVector<PassedAttr> passedFor(ExternOp op, std::optional<DType> dtype) {
  return llvm::filter_to_vector(op.getPassedList().getAsRange<PassedAttr>(), [&](PassedAttr each) {
    return !dtype || !(each.getSkipped() >> *dtype & 1);
  });
}

SmallVector<PassedAttr> ExternOp::getPassed() {
  return passedFor(*this, getSelector() ? dtypeOf(*getSelector()) : std::nullopt);
}

StringRef ExternOp::getSymbol() {
  auto number =
      getSelector() ? llvm::find(getDtypes(), *dtypeOf(*getSelector())) - getDtypes().begin() : 0;
  return cast<StringAttr>(getSymbols()[number]);
}

Value ExternOp::getSource(PassedAttr passed) {
  return passed.isTensor() && !passed.is(Passing::Out) ? getValues()[passed.getValue()] : Value();
}

Value ExternOp::getTarget(PassedAttr passed) {
  return passed.isTensor() && passed.getPassing() >= Passing::InOut
             ? getValues()[passed.getValue() + passed.is(Passing::Into)]
             : Value();
}

static size_t dimsAfterPacks(ParameterAttr tensor) {
  SmallVector<ExprAttr> dims = tensor.getDims();
  return llvm::find_if(llvm::reverse(dims), std::mem_fn(&ExprAttr::isPack)) - dims.rbegin();
}

unsigned itemRank(ExternOp op, PassedAttr passed) {
  auto def = op->getParentOfType<DefOp>();
  return passed.getNumber() < 0 ? dimsAfterPacks(def.getTensor(op.getValues()[passed.getValue()]))
                                : passed.getNumber();
}

//===--- The verifier -----------------------------------------------------===//

/// Checks what the custom syntax cannot get wrong, but the generic one can.
static bool isWellFormed(ExternOp op, PassedAttr passed) {
  if (!llvm::all_of(passed.getExprList(), llvm::IsaPred<ExprAttr>) ||
      passed.getValue() >= std::ssize(op.getValues()) - passed.is(Passing::Into))
    return false;
  size_t exprs = passed.getExprList().size();
  auto texts = dyn_cast_or_null<ArrayAttr>(passed.getLiteral());
  bool hasTexts =
      texts && texts.size() == exprs + 1 && llvm::all_of(texts, llvm::IsaPred<StringAttr>);
  switch (passed.getPassing()) {
  case Passing::Scratch:
  case Passing::Workspace:
    return static_cast<bool>(passed.getType());
  case Passing::Status:
    return hasTexts && symbolizeFailure(passed.getNumber());
  case Passing::Size:
    return exprs == 1;
  case Passing::Scalar:
    return passed.getType() &&
           (passed.getValue() < 0
                ? isa_and_present<IntegerAttr, FloatAttr>(passed.getLiteral())
                : op.getValues()[passed.getValue()].getType() == passed.getType());
  case Passing::Text:
    return hasTexts && exprs < 2;
  default:
    return !passed.isTensor() || passed.getValue() >= 0;
  }
}

static LogicalResult verifySymbols(ExternOp op, DefOp def) {
  for (StringRef symbol : op.getSymbols().getAsValueRange<StringAttr>())
    if (symbol.empty() ||
        !llvm::all_of(symbol, [](char c) { return llvm::isPrint(c) && c != ' '; }))
      return op.emitError() << "'" << symbol << "' cannot be a routine's symbol";
  if (op.getLibrary() && (op.getLapack() || op.getLibrary()->empty()))
    return op.emitError() << "a routine is from 'lapack', or from one file";
  if (!op.getSelector())
    return success();
  DTypeSet named = 0;
  for (DType dtype : op.getDtypes()) {
    if (named >> dtype & 1)
      return op.emitError() << "there are two symbols for " << dtype_info[dtype].name;
    named |= 1U << dtype;
  }
  if (failed(verifyDTypes(op, *op.getSelector(), dtypes::any)))
    return failure();
  if (DTypeSet lacking = def.getPossible(*op.getSelector()) & ~named)
    return op.emitError() << "there is no symbol for " << dtype_info[membersOf(lacking)[0]].name
                          << ", which '" << typeText(*op.getSelector()) << "' may be";
  return success();
}

static LogicalResult verifyTensor(ExternOp op, DefOp def, PassedAttr passed, Value value) {
  ParameterAttr tensor = def.getTensor(value);
  auto error = [&] { return op.emitError() << quoted(tensor) << " "; };
  if (tensor.getLength() || tensor.getNumberType() || tensor.followsSizes() ||
      def.findAbout(ParameterKind::Subscript, tensor.getArgument()))
    return error() << "is a list, is subscripted, or may be absent, a number or broadcast outside "
                      "a pack; copy it to a temp for the routine";
  if (tensor.isTemp() && def.getPossible(tensor.getElementType()) & dtypes::halves)
    return error() << "is a temp, which holds halves in f32, so a routine cannot take it";
  if (itemRank(op, passed) > std::min<size_t>(dimsAfterPacks(tensor), OPSMITH_MAX_RANK - 1))
    return error() << "does not end in " << itemRank(op, passed) << " dimensions outside a pack";
  if (value != op.getTarget(passed))
    return success();
  if (!tensor.isWritten())
    return error() << "is an input, which a routine may read with 'in', or destroy a copy of with "
                      "'overwrite'";
  if (llvm::count(op.getValues(), value) > 1)
    return error() << "is written, so it can be passed only once";
  Value source = op.getSource(passed);
  if (source && def.getTensor(source).getElementType() != tensor.getElementType())
    return error() << "must have the dtype of " << quoted(def.getTensor(source));
  return success();
}

static LogicalResult verifyExpr(ExternOp op, DefOp def, ExprAttr expr, bool isCondition) {
  if (failed(verifyIndices(op, expr, op.getIndices())))
    return failure();
  expr = toSignature(def, {expr, op.getIndices()});
  if ((isCondition ? expr.isCondition() : expr.isIndex()) &&
      llvm::none_of(expr.getPositions(), [&](unsigned size) { return def.isEach(size); }))
    return success();
  return op.emitError() << "'" << def.describe(expr) << "' is not "
                        << (isCondition ? "a condition on" : "an expression of")
                        << " sizes that are the same for the whole call";
}

static LogicalResult verifyPassed(ExternOp op, DefOp def, PassedAttr passed) {
  for (Value tensor : {op.getSource(passed), op.getTarget(passed)})
    if (tensor && failed(verifyTensor(op, def, passed, tensor)))
      return failure();
  for (ExprAttr expr : passed.getExprs())
    if (failed(verifyExpr(op, def, expr, /*isCondition=*/passed.is(Passing::Text))))
      return failure();
  if (passed.getSkipped() && (!op.getSelector() || op.getTarget(passed)))
    return op.emitError() << "'only' needs a symbol for each dtype, and cannot leave out an output";
  if (passed.is(Passing::Text) && op.getFortran() &&
      passed.getTexts().front().size() != passed.getTexts().back().size())
    return op.emitError() << "in Fortran, the two texts must have one length";
  if (!passed.getType())
    return success();
  bool isByValue = passed.is(Passing::Scalar) && !op.getFortran();
  return verifyDTypes(op, passed.getType(),
                      passed.is(Passing::Size)        ? dtypes::integer
                      : passed.is(Passing::Workspace) ? dtypes::number & ~dtypes::halves
                      : isByValue                     ? dtypes::ordered & ~dtypes::halves
                                                      : dtypes::any);
}

/// Checks the arguments that one dtype's routine gets.
static LogicalResult verifyOrder(ExternOp op, ArrayRef<PassedAttr> all) {
  if (all.size() > MAX_ROUTINE_ARGUMENTS)
    return op.emitError() << "a routine may have at most " << int{MAX_ROUTINE_ARGUMENTS}
                          << " arguments, its result included";
  PassedAttr previous;
  for (PassedAttr passed : all) {
    if (passed.is(Passing::Leading) &&
        (!previous || !previous.isTensor() || itemRank(op, previous) != 2))
      return op.emitError() << "'leading' must follow a tensor whose items are matrices";
    if (passed.is(Passing::Length) && !(previous && previous.is(Passing::Workspace)))
      return op.emitError() << "'length' must follow a 'workspace'";
    previous = passed;
  }
  auto count = [&](Passing passing) {
    return llvm::count_if(all, [&](PassedAttr each) { return each.is(passing); });
  };
  if (count(Passing::Workspace) && !count(Passing::Length))
    return op.emitError() << "asking for the size of a 'workspace' takes a 'length'";
  if (count(Passing::Status) > 1)
    return op.emitError() << "a routine has one 'status'";
  if (llvm::none_of(all, [&](PassedAttr each) { return op.getTarget(each); }))
    return op.emitError() << "the routine writes no tensor";
  return success();
}

static LogicalResult verifyReturned(ExternOp op, DefOp def, PassedAttr passed) {
  bool isElement = passed.is(Passing::Out) && itemRank(op, passed) == 0;
  if (passed.getSkipped() || (!passed.is(Passing::Status) && !isElement))
    return op.emitError() << "a routine returns a 'status', or one element of an 'out' tensor";
  if (passed.is(Passing::Out) &&
      def.getPossible(def.getTensor(op.getTarget(passed)).getElementType()) &
          (dtypes::halves | dtypes::complex))
    return op.emitError() << "a routine cannot return a half or a complex number";
  return success();
}

LogicalResult ExternOp::verify() {
  auto def = (*this)->getParentOfType<DefOp>();
  if (!def || isa<MapOp, ScatterOp, ForOp, ReduceOp>((*this)->getParentOp()))
    return emitError() << "an 'extern' must be in the body of an op: it has a loop of its own";
  // On the loop level the extern's tensors are views. It was verified before they became so.
  if (def.hasLoops())
    return success();
  SmallVector<PassedAttr> all = passedFor(*this, std::nullopt);
  auto isFitting = [&](PassedAttr each) {
    return isWellFormed(*this, each) &&
           llvm::all_of(ArrayRef{getSource(each), getTarget(each)},
                        [&](Value tensor) { return !tensor || def.getTensor(tensor); });
  };
  if (!llvm::all_of(all, isFitting) || !areArgumentsOfDef(*this, getIndices()) ||
      getSymbols().size() != (getSelector() ? getDtypes().size() : 1) ||
      llvm::any_of(getDtypes(), [](DType dtype) { return dtype < 0 || dtype >= DTYPE_COUNT; }))
    return emitError() << "the arguments do not match the extern's operands";
  if (!getInteger().isSignlessInteger(32) && !getInteger().isSignlessInteger(64))
    return emitError() << "a routine's integer is i32 or i64; give one size another with 'as'";
  if (failed(verifySymbols(*this, def)) ||
      (getSkip() && failed(verifyExpr(*this, def, *getSkip(), /*isCondition=*/true))) ||
      llvm::any_of(all, [&](PassedAttr each) { return failed(verifyPassed(*this, def, each)); }))
    return failure();
  for (DType dtype : membersOf(getSelector() ? def.getPossible(*getSelector()) : 1))
    if (failed(verifyOrder(*this, passedFor(*this, dtype))))
      return failure();
  return getReturns() ? verifyReturned(*this, def, all.back()) : success();
}

} // namespace opsmith
