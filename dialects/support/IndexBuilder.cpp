#include "dialects/support/IndexBuilder.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opsmith {

Value Index::valueOf(Other other) const {
  return other.value ? other.value : builder->integer(value.getType(), other.number);
}

Index Index::compare(arith::CmpIPredicate predicate, Other rhs) const {
  return {*builder, builder->createOrFold<arith::CmpIOp>(predicate, value, valueOf(rhs))};
}

// A negative number is mirrored around -1/2, so that one unsigned division serves both signs.
Index Index::floorDiv(Other divisor) const {
  Index sign = (*this < 0).select(builder->integer(value.getType(), -1), 0);
  return (*this ^ sign).unsignedDiv(divisor) ^ sign;
}

Index Index::ceilDiv(Other divisor) const {
  Index floor = floorDiv(divisor);
  return (floor * divisor == *this).select(floor, floor + 1);
}

Index Index::select(Value ifTrue, Other ifFalse) const {
  return {*builder, builder->createOrFold<arith::SelectOp>(value, ifTrue,
                                                           (*builder)(ifTrue).valueOf(ifFalse))};
}

Index Index::to(Type type) const {
  Type from = getElementTypeOrSelf(value), target = getElementTypeOrSelf(type);
  if (from == target)
    return *this;
  if (from.isIndex() || target.isIndex())
    return {*builder, builder->createOrFold<arith::IndexCastOp>(type, value)};
  if (from.getIntOrFloatBitWidth() < target.getIntOrFloatBitWidth())
    return {*builder, builder->createOrFold<arith::ExtSIOp>(type, value)};
  return {*builder, builder->createOrFold<arith::TruncIOp>(type, value)};
}

Index IndexBuilder::integer(Type type, int64_t number) {
  Type element = getElementTypeOrSelf(type);
  APInt bits(element.isIndex() ? 64 : element.getIntOrFloatBitWidth(), number, /*isSigned=*/true,
             /*implicitTrunc=*/true);
  TypedAttr value = getIntegerAttr(element, bits);
  if (auto vector = dyn_cast<VectorType>(type))
    value = DenseElementsAttr::get(vector, bits);
  return {*this, arith::ConstantOp::create(*this, value)};
}

Value IndexBuilder::zero(Type type) {
  if (isa<LLVM::LLVMPointerType>(type))
    return LLVM::ZeroOp::create(*this, type);
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

Value IndexBuilder::runtime(StringRef callee, ArrayRef<Value> arguments, Type result) {
  return RuntimeOp::create(*this, result, callee, arguments).getResult();
}

void IndexBuilder::when(Value condition, function_ref<void()> then,
                        function_ref<void()> otherwise) {
  auto branch = scf::IfOp::create(*this, condition, static_cast<bool>(otherwise));
  setInsertionPointToStart(branch.thenBlock());
  then();
  if (otherwise) {
    setInsertionPointToStart(branch.elseBlock());
    otherwise();
  }
  setInsertionPointAfter(branch);
}

Index IndexBuilder::choose(Value condition, function_ref<Index()> then, Value otherwise) {
  return {*this, chooseAll(condition, [&] { return SmallVector<Value>{then()}; }, otherwise)[0]};
}

SmallVector<Value> IndexBuilder::chooseAll(Value condition, function_ref<SmallVector<Value>()> then,
                                           ValueRange otherwise) {
  auto branch = scf::IfOp::create(*this, otherwise.getTypes(), condition, /*withElseRegion=*/true);
  setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(*this, then());
  setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(*this, otherwise);
  setInsertionPointAfter(branch);
  return branch.getResults();
}

void IndexBuilder::loop(Value begin, Value end, Value step, function_ref<void(Index)> body) {
  auto loop = scf::ForOp::create(*this, begin, end, step);
  setInsertionPointToStart(loop.getBody());
  body((*this)(loop.getInductionVar()));
  setInsertionPointAfter(loop);
}

Values IndexBuilder::accumulate(Value begin, Value end, int64_t step, ValueRange initial,
                                function_ref<Values(Index, Values)> body) {
  Value stride = index(step);
  auto loop = scf::ForOp::create(*this, begin, end, stride, initial);
  setInsertionPointToStart(loop.getBody());
  Values next = body((*this)(loop.getInductionVar()), Values(loop.getRegionIterArgs()));
  // A loop that carries nothing is created with its terminator.
  if (!next.empty())
    scf::YieldOp::create(*this, next);
  setInsertionPointAfter(loop);
  return loop.getResults();
}

} // namespace opsmith
