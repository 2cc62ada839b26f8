#include "compiler/loops/Factors.h"

using namespace mlir;

namespace opsmith {

/// Once there are more factors than this, the parts that are left stay whole.
constexpr size_t mostFactors = 32;

Values FactorList::getValues() const {
  return llvm::map_to_vector(list, [](const Factor &each) { return each.value; });
}

bool widensHalf(Operation *op) {
  return isa_and_present<CastOp>(op) && isHalf(op->getOperand(0).getType()) &&
         op->getResult(0).getType().isF32();
}

static void addFactors(FactorList &factors, Value value, bool divides,
                       function_ref<bool(Value)> mayTakeApart) {
  Operation *op = value.getDefiningOp();
  if (!mayTakeApart(value) || !(isa_and_present<MulOp, DivOp, NegOp>(op) || widensHalf(op)) ||
      factors.list.size() > mostFactors)
    return factors.list.push_back({value, divides});
  factors.isNegated ^= isa<NegOp>(op);
  addFactors(factors, op->getOperand(0), divides, mayTakeApart);
  if (op->getNumOperands() > 1)
    addFactors(factors, op->getOperand(1), divides != isa<DivOp>(op), mayTakeApart);
}

FactorList splitProduct(Value value, function_ref<bool(Value)> mayTakeApart) {
  FactorList factors;
  addFactors(factors, value, /*divides=*/false, mayTakeApart);
  return factors;
}

} // namespace opsmith
