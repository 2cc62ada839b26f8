#include "compiler/transforms/BodyLowering.h"

using namespace mlir;

namespace opsmith {

void BodyLowering::lowerBody() {
  DenseMap<Operation *, ExprAttr> computed(llvm::from_range, statement.getComputedIndices());
  const Access *nextLoad = statement.getAccesses().begin();
  for (Operation &op : statement.getBody()->without_terminator()) {
    if (isa<LoadOp>(op)) {
      values.map(op.getResult(0), lowerLoad(*nextLoad++));
    } else if (ExprAttr expr = computed.lookup(&op)) {
      values.map(op.getResult(0), convert(nests.evaluate(expr), op.getResult(0).getType()));
    } else if (!isa<EvalOp>(op)) {
      b.clone(op, values);
    }
  }
}

Value BodyLowering::lowerLoad(const Access &access) {
  auto load = cast<LoadOp>(access.op);
  View view = nests.viewOf(access);
  Value offset = nests.offset(view, access), inside = nests.guard(access);
  Value element = read(view, offset, inside);
  auto literal = dyn_cast_or_null<IntegerAttr>(load.getLiteralAttr());
  if (!inside || (literal && literal.getValue().isZero()))
    return element;
  Value fallback = load.getFallback()
                       ? values.lookupOrDefault(load.getFallback())
                       : ConstantOp::create(b, view.element, load.getLiteralAttr()).getResult();
  return SelectOp::create(b, inside, element, fallback);
}

void BodyLowering::accumulate(const View &view, Value offset, Value mask) {
  const Access &put = statement.getAccesses().back();
  lowerBody();
  Value value = values.lookupOrDefault(cast<PutOp>(put.op).getValue());
  auto combine = [&]<typename Op>() -> Value {
    Value old = read(view, offset, mask);
    return Op::create(b, old, convert(value, view.element));
  };
  switch (cast<ScatterOp>(statement.getOp()).getCombiner()) {
  case Combiner::Set:
    return write(value, view, offset, mask);
  case Combiner::Add:
    return write(combine.operator()<AddOp>(), view, offset, mask);
  case Combiner::Mul:
    return write(combine.operator()<MulOp>(), view, offset, mask);
  case Combiner::Min:
    return write(combine.operator()<MinOp>(), view, offset, mask);
  case Combiner::Max:
    return write(combine.operator()<MaxOp>(), view, offset, mask);
  }
}

Type BodyLowering::accumulatorType() const {
  Combiner combiner = cast<ScatterOp>(statement.getOp()).getCombiner();
  Type type = statement.getAccesses().back().tensor.getElementType();
  bool rounds = combiner == Combiner::Add || combiner == Combiner::Mul;
  return rounds && isHalf(type) ? b.getF32Type() : type;
}

} // namespace opsmith
