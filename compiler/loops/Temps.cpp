#include "compiler/loops/Temps.h"
#include "codegen/common/Memory.h"
#include "compiler/entry/Entry.h"
#include "compiler/entry/ExprEmitter.h"

using namespace mlir;

namespace opsmith {

Type storedType(ParameterAttr tensor) {
  Type type = tensor.getElementType();
  return tensor.isTemp() && isHalf(type) ? Float32Type::get(type.getContext()) : type;
}

static bool isInArea(ParameterAttr temp, bool isOnGpu) {
  return isOnGpu || temp.is(ParameterKind::Temp);
}

static int64_t areaOf(DefOp def, ParameterAttr temp) {
  return temp.getArgument() - def.getBody()->getNumArguments();
}

static llvm::SetVector<ParameterAttr> tempsOf(const Statement &statement) {
  llvm::SetVector<ParameterAttr> temps;
  for (const Access &access : statement.getAccesses())
    if (access.tensor.isTemp())
      temps.insert(access.tensor);
  return temps;
}

static ExprAttr bytesOf(ParameterAttr temp) {
  ExprAttr bytes = ExprAttr::constant(temp.getContext(), byteWidth(storedType(temp)));
  for (ExprAttr dim : temp.getDims())
    bytes = bytes * extentOf(dim);
  return bytes;
}

/// The bytes of a thread's temps that come before `end`, or of them all. Each starts a cache line.
static ExprAttr privateBytes(const Statement &statement, ParameterAttr end = {}) {
  MLIRContext *context = statement.getOp()->getContext();
  ExprAttr bytes = ExprAttr::constant(context, 0), line = ExprAttr::constant(context, lineBytes);
  for (ParameterAttr temp : tempsOf(statement)) {
    if (temp == end)
      break;
    if (temp.is(ParameterKind::PrivateTemp))
      bytes = bytes + ExprAttr::node(ExprKind::CeilDiv, {bytesOf(temp), line}) * line;
  }
  return bytes;
}

static ExprAttr iterationsOf(const Statement &statement) {
  ExprAttr count = ExprAttr::constant(statement.getOp()->getContext(), 1);
  for (unsigned axis : statement.getAxes())
    count = count * extentOf(statement.getExtent(axis));
  return count;
}

TempPlace placeTemp(IndexBuilder &b, const Statement &statement, const FrameLayout &layout,
                    ParameterAttr temp, bool isOnGpu) {
  DefOp def = statement.getDef();
  TempPlace place;
  Index unit = b.index(byteWidth(storedType(temp)));
  auto stepOver = [&](ExprAttr dim) -> Value {
    Value step = unit;
    if (dim.isPack())
      step = denseStrides(
          b, SlotAddressOp::create(b, b.pointerType(), layout.ofSize(dim.getPosition())), unit);
    unit = unit * emitSize(b, def, extentOf(dim));
    return step;
  };
  SmallVector<ExprAttr> dims = temp.getDims();
  for (ExprAttr dim : llvm::reverse(dims)) {
    auto &strides = dim.isPack() ? place.packStrides : place.strides;
    strides.insert(strides.begin(), stepOver(dim));
  }
  if (!isInArea(temp, isOnGpu)) {
    place.start = emitSize(b, def, privateBytes(statement, temp));
    return place;
  }
  place.start = b.index(0);
  place.base = b.runtime("area", {b.frame(), b.index(areaOf(def, temp))}, b.pointerType());
  if (temp.is(ParameterKind::PrivateTemp))
    for (unsigned axis : llvm::reverse(statement.getAxes()))
      place.steps[axis] = stepOver(statement.getExtent(axis));
  return place;
}

void reserveTemps(IndexBuilder &b, const Statement &statement, bool isOnGpu) {
  DefOp def = statement.getDef();
  SmallVector<Value> sizes(def.getBody()->getArguments());
  RangeEmitter math(b, sizes);
  bool hasPrivate = false;
  for (ParameterAttr temp : tempsOf(statement)) {
    hasPrivate |= !isInArea(temp, isOnGpu);
    if (!isInArea(temp, isOnGpu))
      continue;
    Value bytes = math.evaluate(
        temp.is(ParameterKind::Temp) ? bytesOf(temp) : bytesOf(temp) * iterationsOf(statement));
    math.refuseOverflow("the byte count of '" + temp.getName().getValue() + "'", 0);
    b.runtime("reserve_area", {b.frame(), b.index(areaOf(def, temp)), bytes});
  }
  if (!hasPrivate)
    return;
  Value bytes = math.evaluate(privateBytes(statement));
  math.refuseOverflow("the byte count of an iteration's temps", 0);
  b.runtime("reserve", {b.frame(), bytes, emitSize(b, def, iterationsOf(statement))});
}

} // namespace opsmith
