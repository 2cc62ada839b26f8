#include "compiler/scalars/RarePaths.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

static Value inAnyLane(IndexBuilder &b, Value condition) {
  if (!isa<VectorType>(condition.getType()))
    return condition;
  return vector::ReductionOp::create(b, vector::CombiningKind::OR, condition);
}

/// The hint makes LLVM move the code out of line, and give the registers to the usual path.
static Values branchRarely(IndexBuilder &b, Value isRare, ValueRange usual,
                           function_ref<Values()> rare) {
  Value any = inAnyLane(b, isRare);
  return b.chooseAll(LLVM::ExpectOp::create(b, any, b.boolean(false)), rare, usual);
}

Float rarely(Index isRare, Float usual, function_ref<Float()> rare) {
  IndexBuilder &b = usual.builder();
  auto blend = [&] { return Values{select(isRare, rare(), usual)}; };
  return {b, branchRarely(b, isRare, Value(usual), blend)[0]};
}

Values rarelyByLane(Float x, function_ref<Index(Float)> isRare, ValueRange usual,
                    function_ref<Values(Float)> rare) {
  IndexBuilder &b = x.builder();
  auto type = dyn_cast<VectorType>(Value(x).getType());
  auto visitLane = [&](Index number, const Values &results) {
    OpFoldResult lane = Value(number);
    Float own(b, vector::ExtractOp::create(b, x, lane));
    auto replaceLane = [&] {
      Values replaced = rare(own);
      for (auto [value, whole] : llvm::zip(replaced, results))
        value = vector::InsertOp::create(b, value, whole, lane);
      return replaced;
    };
    return b.chooseAll(isRare(own), replaceLane, results);
  };
  return branchRarely(b, isRare(x), usual, [&] {
    if (!type)
      return rare(x);
    Value first = b.index(0);
    return b.accumulate(first, b.index(type.getNumElements()), 1, usual, visitLane);
  });
}

Values repeatWhile(IndexBuilder &b, ValueRange state, function_ref<Index(ValueRange)> goesOn,
                   function_ref<Values(ValueRange)> step) {
  auto loop = scf::WhileOp::create(b, state.getTypes(), state, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  Value repeats = inAnyLane(b, goesOn(loop.getBeforeArguments()));
  scf::ConditionOp::create(b, repeats, loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, step(loop.getAfterArguments()));
  b.setInsertionPointAfter(loop);
  return loop.getResults();
}

} // namespace opsmith
