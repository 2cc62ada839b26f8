// Simplifies a `while` that is left from its middle, as by Python's `break` or `return`.
//
//   while %go and %i < %n {                      while not %far and %i < %n {
//     if %far { %at, %go = %i, false }     =>      %far = ...
//     else { %z = %z * %z + %c }                   %z = %z * %z + %c
//     %i += 1                                      %i += 1
//   }                                            }
//                                                %at = %i - 1 if %far else %at
//
// A choice whose one side is taken only in the last iteration need not be made in the others.
#include "compiler/ordering/Steps.h"
#include "dialects/source/Results.h"

using namespace mlir;

namespace opsmith::ordering {

/// Emits, after the loop, the value that `value` had in the last iteration. That works for a value
/// from outside, a constant, and a counter with a constant step. For any other it returns null.
static Value recoverAfter(SourceBuilder &b, IterateOp loop, Value value) {
  if (!isDefinedIn(loop, value))
    return value;
  auto isConstant = [](Operation *op) {
    return op && (isa<ConstantOp>(op) ||
                  (isa<CastOp>(op) && Expr(op->getOperand(0)).is(ExprKind::Constant)));
  };
  auto copy = [&](Operation *constant) {
    return isa<ConstantOp>(constant)
               ? b.clone(*constant)->getResult(0)
               : b.number(Expr(constant->getOperand(0)).getNumber(), value.getType());
  };
  if (isa_and_present<ConstantOp>(value.getDefiningOp()))
    return copy(value.getDefiningOp());
  auto counter = dyn_cast<BlockArgument>(value);
  if (!counter || !value.getType().isSignlessInteger(64))
    return {};
  auto step = loop.getBody()->back().getOperand(counter.getArgNumber()).getDefiningOp<AddOp>();
  if (!step || step->getOperand(0) != value || !isConstant(step->getOperand(1).getDefiningOp()))
    return {};
  return SubOp::create(b, loop.getResult(counter.getArgNumber()),
                       copy(step->getOperand(1).getDefiningOp()));
}

static IterateOp moveChoicesOut(IterateOp loop) {
  Value goesOn = loop.getBody()->back().getOperands().back();
  // For each condition that ends the loop, the number of the value that tells afterwards if it did.
  DenseMap<Value, unsigned> flags;
  for (unsigned number : llvm::seq(loop->getNumResults())) {
    auto choice = loop.getBody()->back().getOperand(number).getDefiningOp<SelectOp>();
    if (!choice || !excludes(choice.getCondition(), goesOn))
      continue;
    Value carried = loop.getCarried()[number], leaves = choice.getCondition();
    if (!loop.getResult(number).use_empty()) {
      SourceBuilder b(loop);
      b.setInsertionPointAfter(loop);
      Value last =
          choice.getIfFalse() == carried ? recoverAfter(b, loop, choice.getIfTrue()) : Value();
      if (!last)
        continue;
      // Vector code would pack a carried `i1` into bytes in each iteration.
      Type word = b.getI32Type();
      if (flags.try_emplace(leaves, loop->getNumResults()).second)
        loop = carryAlso(loop, SourceBuilder(loop).number(0, word), [&](IterateOp own, ValueRange) {
          return Values{SourceBuilder(&own.getBody()->back()).convert(leaves, word)};
        });
      Value hasLeft = b.compare(Comparison::Ne, loop.getResult(flags[leaves]), b.number(0, word));
      loop.getResult(number).replaceAllUsesWith(
          SelectOp::create(b, hasLeft, last, loop.getInits()[number]));
    }
    loop.getBody()->back().setOperand(number, choice.getIfFalse());
  }
  return loop;
}

/// A value that the loop passes on unchanged is its first one throughout.
static void dropUnchanged(IterateOp loop) {
  SmallVector<unsigned> unchanged;
  for (unsigned number : llvm::reverse(llvm::seq(loop->getNumResults()))) {
    Value carried = loop.getCarried()[number], init = loop.getInits()[number];
    if (loop.getBody()->back().getOperand(number) != carried)
      continue;
    carried.replaceAllUsesWith(init);
    loop.getResult(number).replaceAllUsesWith(init);
    stopYielding(loop, unchanged.emplace_back(number));
  }
  if (!unchanged.empty())
    dropResults(loop, unchanged);
}

void simplifyExits(IterateOp loop) { dropUnchanged(moveChoicesOut(loop)); }

} // namespace opsmith::ordering
