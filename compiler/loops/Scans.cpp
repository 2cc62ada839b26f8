// A running sum in float32 stops counting at 2^24, so a scan adds all floats in float64. A sum of
// non-negative terms does not decrease, since each result is rounded from a total that does not.
#include "compiler/loops/Scans.h"
#include "compiler/loops/Copying.h"
#include "dialects/analysis/CombinerLaws.h"
#include "dialects/source/Results.h"

using namespace mlir;

namespace opsmith {

void copyCombiner(ReduceOp reduce, Region &copy) {
  IRMapping values;
  reduce.getCombine().cloneInto(&copy, values);
  Block &combiner = copy.front();
  ImplicitLocOpBuilder b(reduce.getLoc(), combiner.getTerminator());
  for (const IdentityHazard &hazard : findIdentityHazards(reduce)) {
    OpOperand &result = combiner.getTerminator()->getOpOperand(hazard.value);
    Value areBoth;
    for (unsigned cause : hazard.causes) {
      Value identity = ConstantOp::create(b, reduce.getType(cause), reduce.getIdentities()[cause]);
      for (unsigned number : {cause, cause + reduce.getNumResults()}) {
        Value is = CompareOp::create(b, Comparison::Eq, combiner.getArgument(number), identity);
        areBoth = areBoth ? MulOp::create(b, areBoth, is) : is;
      }
    }
    result.set(SelectOp::create(b, areBoth, combiner.getArgument(hazard.value), result.get()));
  }
}

/// The dtype in which the scan keeps one of its values.
static Type carriedType(ReduceOp scan, unsigned number) {
  Type type = scan.getType(number), wide = Float64Type::get(scan.getContext());
  if (combinerOf(scan, number) != Combiner::Add || isa<IntegerType>(type))
    return type;
  return isa<ComplexType>(type) ? ComplexType::get(wide) : wide;
}

Values startScan(IndexBuilder &b, ReduceOp scan) {
  Values state;
  for (auto [identity, type] : llvm::zip(scan.getIdentities(), scan.getResultTypes()))
    state.push_back(ConstantOp::create(b, type, identity));
  for (unsigned number = 0; number < scan.getCombiners().size(); ++number)
    state.push_back(emitIdentity(b, combinerOf(scan, number), carriedType(scan, number)));
  return state;
}

Values advanceScan(IndexBuilder &b, ReduceOp scan, Values &state, ValueRange terms,
                   bool marksTerms) {
  auto mark = [&](Value term, size_t number) -> Value {
    return marksTerms ? ScanTermOp::create(b, term, number) : term;
  };
  if (!scan.getCombine().empty()) {
    Region combiner;
    copyCombiner(scan, combiner);
    IRMapping copies;
    for (auto [number, term] : llvm::enumerate(terms))
      state.push_back(mark(term, number));
    copies.map(combiner.getArguments(), state);
    copyBody(b, combiner.front(), copies);
    return state = llvm::map_to_vector(combiner.front().back().getOperands(),
                                       [&](Value value) { return copies.lookupOrDefault(value); });
  }
  Values results;
  for (auto [number, term] : llvm::enumerate(terms)) {
    Value &total = state[number];
    total = combine(b, combinerOf(scan, number), total,
                    mark(castIfNeeded(b, term, total.getType()), number));
    results.push_back(castIfNeeded(b, total, term.getType()));
  }
  return results;
}

} // namespace opsmith
