#include "dialects/loop/Loops.h"
#include "dialects/support/Walks.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;

namespace opsmith {

Axes axesLike(ValueRange axes, std::optional<AxisKind> kind) {
  return llvm::map_to_vector<4>(axes, [&](Value axis) {
    auto loop = dyn_cast<LoopOp>(axis.getParentBlock()->getParentOp());
    AxisKind own = loop ? loop.getKind(cast<BlockArgument>(axis).getArgNumber()) : AxisKind::Reduce;
    return Axis{kind.value_or(own), rangeOf(axis), axis.getLoc()};
  });
}

namespace {

/// The ranges of some axes, as an op stores them.
struct StoredRanges {
  StoredRanges(MLIRContext *context, ArrayRef<Axis> axes) {
    lows = storeAll(context,
                    llvm::map_to_vector(axes, [](const Axis &axis) { return axis.range.low; }),
                    indices);
    highs = storeAll(context,
                     llvm::map_to_vector(axes, [](const Axis &axis) { return axis.range.high; }),
                     indices);
  }

  Values indices;
  ArrayAttr lows, highs;
};

} // namespace

/// Gives the op its body, which ends by yielding what `fill` returns, if that is anything.
static void fillBody(IndexBuilder &b, Operation *op, ArrayRef<Axis> axes, TypeRange carried,
                     function_ref<Values(ValueRange, ValueRange)> fill) {
  Block *body = b.createBlock(&op->getRegion(0));
  for (const Axis &axis : axes)
    body->addArgument(b.getIndexType(), axis.location);
  for (Type type : carried)
    body->addArgument(type, b.getLoc());
  Values yielded = fill(body->getArguments().take_front(axes.size()),
                        body->getArguments().drop_front(axes.size()));
  if (!yielded.empty())
    YieldOp::create(b, yielded);
  b.setInsertionPointAfter(op);
}

LoopOp buildLoop(IndexBuilder &b, ArrayRef<Axis> axes, ValueRange inits,
                 function_ref<Values(ValueRange, ValueRange)> fill) {
  StoredRanges ranges(b.getContext(), axes);
  ArrayAttr kinds = b.getArrayAttr(llvm::map_to_vector(
      axes, [&](const Axis &axis) -> Attribute { return b.getAttr<AxisKindAttr>(axis.kind); }));
  auto loop = LoopOp::create(b, inits.getTypes(), ranges.indices, inits, kinds, ranges.lows,
                             ranges.highs, ExprAttr(), /*idempotent=*/false, /*unordered=*/false,
                             /*in_warps=*/false);
  bool reduces = !axes.empty() && axes[0].kind == AxisKind::Reduce;
  fillBody(b, loop, axes, reduces ? TypeRange() : TypeRange(inits), fill);
  return loop;
}

LoopOp buildLoop(IndexBuilder &b, ArrayRef<Axis> axes, function_ref<void(ValueRange)> fill) {
  return buildLoop(b, axes, {}, [&](ValueRange own, ValueRange) {
    fill(own);
    return Values();
  });
}

Value emitIdentity(IndexBuilder &b, Combiner combiner, Type type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Attribute identity = b.getI64IntegerAttr(combiner == Combiner::Mul);
  if (combiner == Combiner::Min || combiner == Combiner::Max)
    identity = b.getF64FloatAttr(combiner == Combiner::Min ? infinity : -infinity);
  return ConstantOp::create(b, type, identity);
}

LoopOp buildReduction(IndexBuilder &b, ArrayRef<Axis> axes, ArrayRef<Combiner> combiners,
                      TypeRange types, function_ref<Values(ValueRange)> fill) {
  Values identities;
  for (auto [combiner, type] : llvm::zip_equal(combiners, types))
    identities.push_back(emitIdentity(b, combiner, type));
  LoopOp loop =
      buildLoop(b, axes, identities, [&](ValueRange own, ValueRange) { return fill(own); });
  Block *block = b.createBlock(&loop.getCombine());
  size_t count = types.size();
  for (size_t i = 0; i < 2 * count; ++i)
    block->addArgument(types[i % count], b.getLoc());
  YieldOp::create(b, llvm::map_to_vector(llvm::seq(count), [&](size_t i) {
                    return combine(b, combiners[i], block->getArgument(i),
                                   block->getArgument(count + i));
                  }));
  b.setInsertionPointAfter(loop);
  return loop;
}

ContractOp buildContract(IndexBuilder &b, ArrayRef<Axis> axes, Type type,
                         function_ref<Values(ValueRange)> fill) {
  StoredRanges ranges(b.getContext(), axes);
  auto contract = ContractOp::create(b, type, ranges.indices, ranges.lows, ranges.highs);
  fillBody(b, contract, axes, {}, [&](ValueRange own, ValueRange) { return fill(own); });
  return contract;
}

void setKinds(LoopOp loop, AxisKind kind) {
  Builder b(loop);
  loop.setKindsAttr(b.getArrayAttr(
      SmallVector<Attribute>(loop.getKinds().size(), b.getAttr<AxisKindAttr>(kind))));
}

Value combine(IndexBuilder &b, Combiner combiner, Value lhs, Value rhs) {
  switch (combiner) {
  case Combiner::Set:
    return rhs;
  case Combiner::Add:
    return AddOp::create(b, lhs, rhs);
  case Combiner::Mul:
    return MulOp::create(b, lhs, rhs);
  case Combiner::Min:
    return MinOp::create(b, lhs, rhs);
  default:
    return MaxOp::create(b, lhs, rhs);
  }
}

Value valueOf(IndexBuilder &b, const Expr &expr) {
  if (Value leaf = expr.getValue())
    return leaf;
  Values operands;
  ExprAttr stored = expr.store(b.getContext(), operands);
  return ExprOp::create(b, expr.isIndex() ? Type(b.getIndexType()) : b.getI1Type(), operands,
                        stored);
}

Index isInside(IndexBuilder &b, const Subscript &subscript) {
  Value index = valueOf(b, subscript.index), first = valueOf(b, 0);
  return b(WithinOp::create(b, index, first, valueOf(b, extentOf(subscript.extent) - 1)));
}

LoopOp rootOf(Operation *op) {
  LoopOp root;
  for (; op; op = op->getParentOp())
    if (auto loop = dyn_cast<LoopOp>(op); loop && !loop.hasTasks())
      root = loop;
  return root;
}

LoopOp outermostLoopOf(Operation *op) {
  LoopOp outermost;
  for (; op; op = op->getParentOp())
    outermost = isa<LoopOp>(op) ? cast<LoopOp>(op) : outermost;
  return outermost;
}

SmallVector<LoopOp> rootsIn(Operation *op) {
  SmallVector<LoopOp> roots;
  op->walk<WalkOrder::PreOrder>([&](LoopOp loop) {
    if (loop.hasTasks())
      return WalkResult::advance();
    roots.push_back(loop);
    return WalkResult::skip();
  });
  return roots;
}

Values valuesUsedBy(Operation *op) {
  Values used;
  op->walk([&](Operation *inner) {
    llvm::copy_if(inner->getOperands(), std::back_inserter(used), [&](Value value) {
      return !op->isAncestor(value.getParentRegion()->getParentOp());
    });
  });
  return used;
}

/// As `sliceOf`, but it does not look behind the values that are `known`. It keeps its own stack,
/// since a body may be a chain of 100,000 ops.
static llvm::SetVector<Operation *> findSlice(ValueRange values, Operation *scope,
                                              const IRMapping &known) {
  DenseSet<Operation *> needed;
  for (Values left = values; !left.empty();) {
    Value value = left.pop_back_val();
    Operation *op = value.getDefiningOp();
    if (!op || known.contains(value) || !scope->isProperAncestor(op) || !needed.insert(op).second)
      continue;
    left.append(valuesUsedBy(op));
  }
  llvm::SetVector<Operation *> slice;
  scope->walk([&](Operation *op) {
    if (needed.contains(op))
      slice.insert(op);
  });
  return slice;
}

llvm::SetVector<Operation *> sliceOf(ValueRange values, Operation *scope) {
  return findSlice(values, scope, IRMapping());
}

Values copySlice(IndexBuilder &b, ValueRange values, Operation *scope, IRMapping &copies) {
  for (Operation *op : findSlice(values, scope, copies))
    b.clone(*op, copies);
  return llvm::map_to_vector(values, [&](Value value) { return copies.lookupOrDefault(value); });
}

void copyBody(IndexBuilder &b, Block &block, IRMapping &copies) {
  for (Operation &op : block)
    if (!op.hasTrait<OpTrait::IsTerminator>())
      b.clone(op, copies);
}

bool writes(Operation *op) { return containsOp<SetOp, UpdateOp, WriteOp, PrintOp>(op); }

void eraseUnused(Operation *scope) {
  scope->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != scope && op->getNumResults() && op->use_empty() && !writes(op))
      op->erase();
  });
}

} // namespace opsmith
