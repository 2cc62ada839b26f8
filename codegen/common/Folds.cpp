#include "codegen/common/Folds.h"
#include "codegen/common/Queries.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace opsmith {

Values applyCombiner(IndexBuilder &b, FoldOp fold, ValueRange lhs, ValueRange rhs) {
  Block &combiner = fold.getCombine().front();
  auto vector = dyn_cast<VectorType>(lhs[0].getType());
  IRMapping values;
  values.map(combiner.getArguments().take_front(lhs.size()), lhs);
  values.map(combiner.getArguments().drop_front(lhs.size()), rhs);
  auto lookUp = [&](Value value) -> Value {
    if (vector && !values.contains(value))
      values.map(value, vector::BroadcastOp::create(b, vector.clone(value.getType()), value));
    return values.lookupOrDefault(value);
  };
  for (Operation &op : combiner.without_terminator()) {
    Values operands = llvm::map_to_vector(op.getOperands(), lookUp);
    auto product = isa<arith::AddFOp>(op) ? operands[1].getDefiningOp<arith::MulFOp>() : nullptr;
    if (product) {
      values.map(op.getResult(0),
                 math::FmaOp::create(b, product.getLhs(), product.getRhs(), operands[0]));
      continue;
    }
    Value own = b.clone(op, values)->getResult(0);
    if (vector && operands.empty())
      values.map(op.getResult(0), vector::BroadcastOp::create(b, vector.clone(own.getType()), own));
    else if (vector)
      own.setType(vector.clone(own.getType()));
  }
  return llvm::map_to_vector(combiner.back().getOperands(), lookUp);
}

/// Moves the pure ops that compute a value out of `scope`. Returns false if some op cannot move.
static bool hoistFrom(Operation *scope, Value value) {
  if (!isDefinedIn(scope, value))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || !isPure(op) || op->getNumRegions() ||
      !llvm::all_of(op->getOperands(), [&](Value each) { return hoistFrom(scope, each); }))
    return false;
  op->moveBefore(scope);
  return true;
}

void hoistFoldInvariants(Operation *function) {
  for (FoldOp fold : collect<FoldOp>(function)) {
    Operation *scope = outermostNestOr(fold);
    Values used = fold.getIdentities();
    for (Operation &op : fold.getCombine().front())
      llvm::append_range(used, op.getOperands());
    for (Value value : used)
      hoistFrom(scope, value);
  }
}

Values foldLike(IndexBuilder &b, FoldOp model, int64_t lanes, function_ref<void()> fill) {
  Values identities = model.getIdentities();
  for (Value &identity : identities)
    if (lanes)
      identity =
          vector::BroadcastOp::create(b, VectorType::get(lanes, identity.getType()), identity);
  auto fold = FoldOp::create(b, ValueRange(identities).getTypes(), identities, /*has_tiles=*/false);
  IRMapping values;
  model.getCombine().cloneInto(&fold.getCombine(), values);
  b.createBlock(&fold.getRegion());
  fill();
  b.setInsertionPointAfter(fold);
  return fold.getResults();
}

void writeEach(IndexBuilder &b, ValueRange values, ValueRange buffers, Value offset) {
  for (auto [value, buffer] : llvm::zip(values, buffers))
    WriteOp::create(b, value, buffer, offset, Value());
}

Values readEach(IndexBuilder &b, FoldOp fold, ValueRange buffers, Value offset) {
  Values values;
  for (auto [type, buffer] : llvm::zip(fold.getResultTypes(), buffers))
    values.push_back(ReadOp::create(b, type, buffer, offset, Value()).getResult(0));
  return values;
}

NestOp nestOf(FoldOp fold) {
  return llvm::hasSingleElement(*fold.getBody()) ? dyn_cast<NestOp>(fold.getBody()->front())
                                                 : NestOp();
}

TakeOp takeOf(NestOp nest) {
  auto takes = nest.getBody()->getOps<TakeOp>();
  return takes.empty() ? TakeOp() : *takes.begin();
}

bool sumsFloats(FoldOp fold) { return !fold.getCombine().getOps<arith::AddFOp>().empty(); }

bool isPlain(Operation &op) {
  return isa<ReadOp, WriteOp, TakeOp, WithinOp>(op) || OpTrait::hasElementwiseMappableTraits(&op) ||
         op.hasTrait<OpTrait::ConstantLike>();
}

bool isRegular(NestOp inner, NestOp outer) {
  auto isOutside = [&](Value value) { return !isDefinedIn(outer, value); };
  return inner && llvm::all_of(inner.getExtents(), isOutside) &&
         llvm::all_of(inner.getSteps(), isOutside) &&
         llvm::all_of(inner.getStarts(),
                      [&](Value start) { return isOutside(start) || isa<BlockArgument>(start); }) &&
         llvm::all_of(*inner.getBody(), isPlain);
}

FoldOp findOnlyFold(NestOp nest) {
  FoldOp fold;
  for (Operation &op : *nest.getBody())
    if (!isPlain(op) && (std::exchange(fold, dyn_cast<FoldOp>(op)) || !fold))
      return {};
  return fold && !nest.isOrdered() && isRegular(nestOf(fold), nest) && takeOf(nestOf(fold)) &&
                 collect<WriteOp>(fold).empty()
             ? fold
             : FoldOp();
}

} // namespace opsmith
