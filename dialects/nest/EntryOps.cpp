// Folding and verifiers for the ops of the checked entry.
#include "dialects/nest/RuntimeFunctions.h"
#include "dialects/support/Ops.h"
#include "mlir/IR/Matchers.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

LogicalResult CheckedOp::fold(FoldAdaptor adaptor, SmallVectorImpl<OpFoldResult> &results) {
  auto lhs = dyn_cast_or_null<IntegerAttr>(adaptor.getLhs());
  auto rhs = dyn_cast_or_null<IntegerAttr>(adaptor.getRhs());
  int64_t identity = getKind() == CheckedKind::Mul ? 1 : 0;
  bool overflow = false;
  if (lhs && rhs) {
    auto apply = getKind() == CheckedKind::Add   ? &APInt::sadd_ov
                 : getKind() == CheckedKind::Sub ? &APInt::ssub_ov
                                                 : &APInt::smul_ov;
    APInt left = lhs.getValue();
    results.push_back(IntegerAttr::get(lhs.getType(), (left.*apply)(rhs.getValue(), overflow)));
  } else if (rhs && rhs.getInt() == identity) {
    results.push_back(getLhs());
  } else if (lhs && lhs.getInt() == identity && getKind() != CheckedKind::Sub) {
    results.push_back(getRhs());
  } else {
    return failure();
  }
  results.push_back(BoolAttr::get(getContext(), overflow));
  return success();
}

LogicalResult RefuseIfOp::canonicalize(RefuseIfOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_Zero()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult PrepareOp::verify() {
  auto isParameter = [](int8_t number) { return number >= 0 && number < MAX_PARAMETERS; };
  if (getInPlace().size() % 2 || !llvm::all_of(getInPlace(), isParameter))
    return emitOpError() << "needs pairs of parameter numbers in 'in_place'";
  return success();
}

LogicalResult RunsOp::verify() {
  Type index = IndexType::get(getContext());
  if (!llvm::equal(getBody()->getArgumentTypes(), ArrayRef{index, index}))
    return emitOpError() << "needs two index arguments: the first item, and the number of items";
  return success();
}

LogicalResult RuntimeOp::verify() {
  FunctionType declared = findRuntimeFunction(getContext(), getCallee());
  if (!declared)
    return emitOpError() << "calls '" << getCallee()
                         << "', which the runtime does not offer to generated code";
  if (getArguments().size() != declared.getNumInputs())
    return emitOpError() << "passes " << getArguments().size() << " argument(s) to '" << getCallee()
                         << "', which takes " << declared.getNumInputs();
  for (auto [number, passed, taken] :
       llvm::enumerate(getArguments().getTypes(), declared.getInputs()))
    if (passed != taken)
      return emitOpError() << "passes " << passed << " as argument " << number << " of '"
                           << getCallee() << "', which takes " << taken;
  if (!llvm::equal(getResultTypes(), declared.getResults()))
    return emitOpError() << "has the wrong result for '" << getCallee() << "', whose type is "
                         << declared;
  if (getFallible() && !(getResult() && getResult().getType().isInteger(32)))
    return emitOpError() << "must return an i32 to be fallible";
  return success();
}

} // namespace opsmith
