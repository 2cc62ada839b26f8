// TableGen writes each row of the table into its op's class, as constants. This collects them.
#include "dialects/source/ScalarFunctions.h"
#include "dialects/source/Numbers.h"

using namespace mlir;

namespace opsmith {

template <typename Op>
static void addIfFunction(std::vector<ScalarFunction> &table) {
  if constexpr (requires { Op::derivatives; })
    table.push_back(
        {.name = Op::getOperationName().split('.').second,
         .operands = Op::operandCount,
         .dtypes = Op::allowedDTypes,
         .isPredicate = Op::isPredicate,
         .cost = Op::cost,
         .derivatives = ArrayRef(Op::derivatives).take_until(std::mem_fn(&StringRef::empty))});
}

template <typename... Ops>
static std::vector<ScalarFunction> functionsAmong() {
  std::vector<ScalarFunction> table;
  (addIfFunction<Ops>(table), ...);
  return table;
}

ArrayRef<ScalarFunction> scalarFunctions() {
  static const std::vector<ScalarFunction> table = functionsAmong<
#define GET_OP_LIST
#include "dialects/support/Ops.cpp.inc"
      >();
  return table;
}

const ScalarFunction *findScalarFunction(StringRef name) {
  ArrayRef<ScalarFunction> table = scalarFunctions();
  const auto *found =
      llvm::find_if(table, [&](const ScalarFunction &each) { return each.name == name; });
  return found == table.end() ? nullptr : found;
}

const ScalarFunction *findScalarFunction(Operation *op) {
  return isa_and_present<OpsmithDialect>(op->getDialect())
             ? findScalarFunction(op->getName().stripDialect())
             : nullptr;
}

bool isSmallExponent(double exponent) {
  return exponent >= -2 && exponent <= 8 && exponent == std::trunc(exponent);
}

unsigned costOf(Operation *op) {
  if (auto number = isa<PowOp>(op) ? numberIn(op->getOperand(1)) : std::nullopt)
    if (auto exponent = static_cast<double>(*number); isSmallExponent(exponent))
      return exponent < 0 ? DivOp::cost : llvm::bit_width(static_cast<unsigned>(exponent) / 2);
  auto deferred = dyn_cast<DeferredOp>(op);
  const ScalarFunction *function =
      deferred ? findScalarFunction(deferred.getFunction()) : findScalarFunction(op);
  return function ? function->cost : 1;
}

} // namespace opsmith
