// A running sum in float32 stops counting at 2^24. So a scan adds floats with twice their digits:
// in float64, or if they are that already, as a sum and the total of its rounding errors. Both ways
// keep a sum of non-negative terms from decreasing, since each result is rounded just once from a
// total that does not decrease.
#include "compiler/loops/Scans.h"
#include "dialects/analysis/CombinerLaws.h"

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

static Combiner combinerOf(ReduceOp scan, unsigned number) {
  return cast<CombinerAttr>(scan.getCombiners()[number]).getValue();
}

/// The dtype in which the scan keeps one of its values.
static Type carriedType(ReduceOp scan, unsigned number) {
  Type type = scan.getType(number), wide = Float64Type::get(scan.getContext());
  if (combinerOf(scan, number) != Combiner::Add || isa<IntegerType>(type))
    return type;
  return isa<ComplexType>(type) ? ComplexType::get(wide) : wide;
}

static bool keepsErrors(ReduceOp scan, unsigned number) {
  Type type = scan.getType(number);
  return combinerOf(scan, number) == Combiner::Add && !isa<IntegerType>(type) &&
         carriedType(scan, number) == type;
}

Values startScan(IndexBuilder &b, ReduceOp scan) {
  Values state;
  for (auto [identity, type] : llvm::zip(scan.getIdentities(), scan.getResultTypes()))
    state.push_back(ConstantOp::create(b, type, identity));
  for (unsigned number = 0; number < scan.getCombiners().size(); ++number)
    state.append(1 + keepsErrors(scan, number),
                 emitIdentity(b, combinerOf(scan, number), carriedType(scan, number)));
  return state;
}

/// Knuth's two-sum finds the error of an addition exactly. Once the sum is infinite it finds NaN,
/// which is left out.
static Value addKeepingErrors(IndexBuilder &b, Value &sum, Value &errors, Value term) {
  Value next = AddOp::create(b, sum, term), taken = SubOp::create(b, next, sum);
  Value ofSum = SubOp::create(b, sum, SubOp::create(b, next, taken));
  Value error = AddOp::create(b, ofSum, SubOp::create(b, term, taken));
  sum = next;
  errors = AddOp::create(b, errors, error);
  Value isFinite = CompareOp::create(b, Comparison::Eq, errors, errors);
  return SelectOp::create(b, isFinite, AddOp::create(b, sum, errors), sum);
}

Values advanceScan(IndexBuilder &b, ReduceOp scan, Values &state, ValueRange terms) {
  if (!scan.getCombine().empty()) {
    Region combiner;
    copyCombiner(scan, combiner);
    IRMapping copies;
    state.append(terms.begin(), terms.end());
    copies.map(combiner.getArguments(), state);
    copyBody(b, combiner.front(), copies);
    return state = llvm::map_to_vector(combiner.front().back().getOperands(),
                                       [&](Value value) { return copies.lookupOrDefault(value); });
  }
  auto convert = [&](Value value, Type type) -> Value {
    return value.getType() == type ? value : CastOp::create(b, type, value);
  };
  Values results;
  Value *own = state.begin();
  for (auto [number, term] : llvm::enumerate(terms)) {
    Value &total = *own++;
    if (keepsErrors(scan, number)) {
      results.push_back(addKeepingErrors(b, total, *own++, term));
      continue;
    }
    total = combine(b, combinerOf(scan, number), total, convert(term, total.getType()));
    results.push_back(convert(total, term.getType()));
  }
  return results;
}

} // namespace opsmith
