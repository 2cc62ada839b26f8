#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "runtime/cuda/kernel.h"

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

/// Returns whether the value is now defined outside the scope.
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
    Operation *scope = fold;
    while (auto outer = scope->getParentOfType<NestOp>())
      scope = outer;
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
  auto fold = FoldOp::create(b, ValueRange(identities).getTypes(), identities);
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

Index fillsAWarp(IndexBuilder &b, NestOp nest, Value isFarAllowed) {
  Index all = b.boolean(true);
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    if (nest.getCursor(cursor).getWidth() && !nest.isPack(nest.getRank() - 1))
      all = all & (b(nest.getSteps(cursor).back()).abs() < SECTOR_BYTES);
  all = isFarAllowed ? all | isFarAllowed : all;
  return all & (countOf(b, nest.getExtents().back()) >= WARP_THREADS);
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
  return fold && !nest.isOrdered() && isRegular(nestOf(fold), nest) && takeOf(nestOf(fold))
             ? fold
             : FoldOp();
}

void forEachBlock(IndexBuilder &b, IndexBuilder &early, ValueRange extents, ValueRange sizes,
                  function_ref<void(const BoxBlock &)> body) {
  size_t rank = extents.size();
  Values counts(rank), begins(rank), own(rank);
  Index last = early.index(1);
  for (size_t axis = 0; axis < rank; ++axis) {
    counts[axis] = (early(extents[axis]) + (early(sizes[axis]) - 1)).unsignedDiv(sizes[axis]);
    last = last * counts[axis];
  }
  last = last - 1;
  std::function<void(size_t, Index)> loopFrom = [&](size_t axis, Index number) {
    if (axis < rank)
      return b.loop(b.index(0), counts[axis], b.index(1), [&](Index block) {
        begins[axis] = block * sizes[axis];
        own[axis] = (b(extents[axis]) - begins[axis]).min(sizes[axis]);
        loopFrom(axis + 1, number * counts[axis] + block);
      });
    body({begins, own, number, last});
  };
  loopFrom(0, b.index(0));
}

// The slots are a stack, on which each set bit of the number of blocks so far has an entry.
void sumInBlocks(IndexBuilder &b, IndexBuilder &early, ValueRange extents,
                 const Blocking &blocking) {
  Values sizes(extents.size(), blocking.terms);
  for (size_t axis = extents.size(); axis-- > 1;)
    sizes[axis - 1] = early(sizes[axis]).unsignedDiv(early(extents[axis]).max(1)).max(1);
  auto countBits = [&](Index bits) {
    return b(math::CtPopOp::create(b, bits.to(b.getI64Type()))).to(b.getIndexType());
  };
  forEachBlock(b, early, extents, sizes, [&](const BoxBlock &block) {
    Index slot = countBits(block.number);
    blocking.sum(block.begins, block.sizes, slot);
    Index merges =
        (block.number == block.lastNumber).select(slot, slot + 1 - countBits(block.number + 1));
    b.loop(b.index(0), merges, b.index(1), [&](Index merged) { blocking.merge(slot - merged); });
  });
}

} // namespace opsmith
