#include "compiler/transforms/BodyLowering.h"

using namespace mlir;

namespace opsmith {

void BodyLowering::lowerBody() {
  for (Operation &op : statement.getBody()->without_terminator())
    lower(op);
}

void BodyLowering::lower(Operation &op) {
  Value result = op.getResult(0);
  if (isa<LoadOp>(op)) {
    values.map(result, lowerLoad(*llvm::find_if(statement.getAccesses(), [&](const Access &access) {
                 return access.op == &op;
               })));
  } else if (ExprAttr expr = computed.lookup(&op)) {
    values.map(result, convert(nests.evaluate(expr), result.getType()));
  } else if (!isa<EvalOp>(op)) {
    Value clone = b.clone(op, values)->getResult(0);
    if (result.getType().isIndex())
      nests.bind(statement.resolve(result).getPosition(), clone);
  }
}

Value BodyLowering::lowerLoad(const Access &access) {
  auto load = cast<LoadOp>(access.op);
  if (mode.isNumber && access.tensor.getNumberType())
    return nests.slot(layout.ofTail(access.tensor) + NUMBER_VALUE, load.getType(),
                      access.tensor.getName().getValue());
  Element element = nests.guard(nests.locate(nests.viewOf(access), access), access);
  Value value = read(element);
  auto literal = dyn_cast_or_null<IntegerAttr>(load.getLiteralAttr());
  if (!element.mask || !load.isGuarded() || (literal && literal.getValue().isZero()))
    return value;
  Value fallback = load.getFallback()
                       ? values.lookupOrDefault(load.getFallback())
                       : ConstantOp::create(b, element.type, load.getLiteralAttr()).getResult();
  return SelectOp::create(b, element.mask, value, fallback);
}

void BodyLowering::accumulate(const Element &element) {
  Value value = values.lookupOrDefault(cast<PutOp>(statement.getAccesses().back().op).getValue());
  auto combine = [&]<typename Op>() -> Value {
    Value old = read(element);
    return Op::create(b, old, convert(value, element.type));
  };
  switch (cast<ScatterOp>(statement.getOp()).getCombiner()) {
  case Combiner::Set:
    return write(value, element);
  case Combiner::Add:
    return write(combine.operator()<AddOp>(), element);
  case Combiner::Mul:
    return write(combine.operator()<MulOp>(), element);
  case Combiner::Min:
    return write(combine.operator()<MinOp>(), element);
  case Combiner::Max:
    return write(combine.operator()<MaxOp>(), element);
  }
}

Type BodyLowering::accumulatorType() const {
  Combiner combiner = cast<ScatterOp>(statement.getOp()).getCombiner();
  Type type = statement.getAccesses().back().tensor.getElementType();
  bool rounds = combiner == Combiner::Add || combiner == Combiner::Mul;
  return rounds && isHalf(type) ? b.getF32Type() : type;
}

} // namespace opsmith
