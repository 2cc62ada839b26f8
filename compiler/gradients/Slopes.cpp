// Each function's derivatives are formulas in the table of ScalarOps.td. For complex numbers, the
// adjoint is multiplied by the conjugate of the derivative, as in PyTorch.
#include "compiler/gradients/Slopes.h"
#include "dialects/source/Numbers.h"
#include "dialects/source/ScalarFunctions.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace opsmith::gradients {

Value ChainRule::settle(const Adjoint &adjoint) {
  if (!adjoint.idle || adjoint.isSettled)
    return adjoint.value;
  Value drops = adjoint.idle;
  if (!adjoint.isSure)
    drops = AndOp::create(b, drops, IsNanOp::create(b, b.getI1Type(), adjoint.value));
  return SelectOp::create(b, drops, b.number(0, adjoint.value.getType()), adjoint.value);
}

Adjoint ChainRule::add(const Adjoint &first, const Adjoint &second) {
  if (!first || !second)
    return first ? first : second;
  bool isSure = first.isSure && second.isSure;
  if (first.idle == second.idle)
    return {AddOp::create(b, first.value, second.value), first.idle, isSure,
            first.isSettled && second.isSettled};
  Value own = settle(first), other = settle(second);
  return {AddOp::create(b, own, other),
          first.idle && second.idle ? AndOp::create(b, first.idle, second.idle) : Value(), isSure};
}

Adjoint ChainRule::onlyIf(Value condition, const Adjoint &adjoint) {
  Value idle = NotOp::create(b, condition);
  return {b.onlyIf(condition, settle(adjoint)),
          adjoint.idle ? OrOp::create(b, idle, adjoint.idle) : idle, adjoint.isSure};
}

Adjoint ChainRule::idleIfZero(Value value) {
  return {value, b.compare(Comparison::Eq, value, b.number(0, value.getType())), /*isSure=*/false};
}

Adjoint ChainRule::scale(Adjoint adjoint, Value slope) {
  std::optional<long double> number = numberIn(slope);
  if (number == -1)
    adjoint.value = NegOp::create(b, adjoint.value);
  else if (number != 1)
    adjoint.value =
        MulOp::create(b, adjoint.value,
                      mayBeComplex(slope.getType()) && !number ? ConjOp::create(b, slope) : slope);
  adjoint.isSettled &= number && std::isfinite(*number);
  return adjoint;
}

/// Folds constants in a derivative's formula. For `%x ** 3`, that turns `%y - 1` into 2, so that
/// the power in the slope is cheap.
Value ChainRule::fold(Operation *op) {
  auto numbers = llvm::map_to_vector(op->getOperands(), numberIn);
  if (auto select = dyn_cast<SelectOp>(op); select && numbers[0])
    return *numbers[0] != 0 ? select.getIfTrue() : select.getIfFalse();
  if (numbers.size() != 2 || !numbers[0] || !numbers[1])
    return op->getResult(0);
  if (auto compare = dyn_cast<CompareOp>(op); compare && compare.getComparison() == Comparison::Eq)
    return b.number(numbers[0] == numbers[1], b.getI1Type());
  if (isa<SubOp>(op))
    return ConstantOp::create(b, op->getResult(0).getType(),
                              b.getF64FloatAttr(static_cast<double>(*numbers[0] - *numbers[1])));
  return op->getResult(0);
}

/// Emits the derivative of a scalar function by one operand, from its formula in ScalarOps.td.
/// Where the formula repeats the function, as that of `exp` does, `result` is used instead.
Value ChainRule::emitSlope(Operation *function, unsigned operand, ValueRange operands,
                           Value result) {
  StringRef formula = findScalarFunction(function)->derivatives[operand];
  OwningOpRef<ModuleOp> &module = formulas[formula];
  if (!module)
    module = parseSourceString<ModuleOp>(
        ("opsmith.def @slope<T: float>(%x: T, %y: T) -> (%out: T[]) { %out[] = " + formula + " }")
            .str(),
        ParserConfig(b.getContext()));
  auto model = cast<DefOp>(module->getBody()->front());
  Block &body = model.getBody()->front().getRegion(0).front();
  IRMapping copies;
  for (auto [argument, operand] : llvm::zip(model.getBody()->getArguments(), operands))
    copies.map(argument, operand);
  for (Operation &op : llvm::drop_end(body)) {
    Operation *copy = b.clone(op, copies);
    copy->setLoc(b.getLoc());
    if (isa<VariableType>(copy->getResult(0).getType()))
      copy->getResult(0).setType(operands[0].getType());
    bool isItself =
        copy->getName() == function->getName() && llvm::equal(copy->getOperands(), operands);
    copies.map(op.getResult(0), isItself ? result : fold(copy));
  }
  return copies.lookup(body.back().getOperand(0));
}

/// Whether the value is a divisor, or a term of one.
static bool divides(Value value) {
  return llvm::any_of(value.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return isa<DivOp>(user) ? use.getOperandNumber() == 1
                            : isa<AddOp, SubOp>(user) && divides(user->getResult(0));
  });
}

Adjoint ChainRule::pullBack(Operation *op, const IRMapping &primal, unsigned operand,
                            Adjoint adjoint) {
  Values operands = llvm::map_to_vector(op->getOperands(),
                                        [&](Value value) { return primal.lookupOrDefault(value); });
  Type type = operands[operand].getType();
  if (isa<SelectOp>(op))
    return onlyIf(operand == 1 ? operands[0] : NotOp::create(b, operands[0]), adjoint);
  if (isa<ComplexOp>(op) && operand == 1)
    adjoint.value = MulOp::create(
        b, adjoint.value,
        ComplexOp::create(b, adjoint.value.getType(), b.number(0, type), b.number(-1, type)));
  if (isa<ConjOp>(op))
    adjoint.value = ConjOp::create(b, adjoint.value);
  if (isa<CastOp, ComplexOp, ConjOp>(op)) {
    adjoint.value = b.convert(adjoint.value, type);
    return adjoint;
  }
  if (isa<AbsOp>(op) && mayBeComplex(type)) {
    Value z = operands[0];
    Value direction = b.onlyIf(b.compare(Comparison::Ne, z, b.number(0, type)),
                               DivOp::create(b, z, AbsOp::create(b, z)));
    Value real =
        b.convert(b.convert(adjoint.value, def.getDerived(type, /*isComplex=*/false)), type);
    return {MulOp::create(b, real, direction), adjoint.idle, adjoint.isSure, /*isSettled=*/false};
  }
  Value slope = emitSlope(op, operand, operands, primal.lookup(op->getResult(0)));
  // In `1 / (1 + exp(-%x))`, the adjoint of an `exp` that overflows is 0, and so is the true slope.
  if (isa<ExpOp>(op) && divides(op->getResult(0))) {
    adjoint.value = settle(scale(idleIfZero(adjoint.value), slope));
    adjoint.isSettled = false;
    return adjoint;
  }
  if (!isa<MinOp, MaxOp>(op))
    return scale(adjoint, slope);
  bool wasSettled = adjoint.isSettled;
  adjoint = scale(adjoint, slope);
  adjoint.isSettled = wasSettled;
  return onlyIf(b.compare(Comparison::Ne, slope, b.number(0, type)), adjoint);
}

} // namespace opsmith::gradients
