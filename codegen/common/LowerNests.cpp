// Lowers the nest and its companions to `scf` and calls to the runtime.
//
//   nest [%n] (%at = %s step [%t]) {...}   =>   for %i = 0 to %n { %at = %s + %i * %t; ... }
//
// On a CPU, an outer loop carries its cursors as `iter_args` instead, and adds their steps.
//
// A pack that was not planned, as at -O0, is one flat loop that divides its counter among the
// pack's dimensions. The layouts of plans and walks are in runtime/generated.h.
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Matchers.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_LOWERNESTS
#include "codegen/common/Passes.h.inc"

static void emitLoops(IndexBuilder &b, NestOp nest, unsigned axis, Values cursors) {
  if (axis == nest.getRank())
    return inlineBody(b, nest, cursors);
  // An outer loop carries its cursors and adds their steps. LLVM strength-reduces `counter * step`
  // only in innermost loops, so each short row would pay for the outer loops' multiplications.
  bool isOuter = axis + 1 < nest.getRank() || !collect<scf::ForOp>(nest).empty();
  if (isOuter && !cursors.empty() && !nest.isPack(axis) &&
      !nest->getParentOfType<gpu::GPUFuncOp>()) {
    b.accumulate(b.index(0), nest.getExtents()[axis], 1, cursors, [&](Index, Values carried) {
      emitLoops(b, nest, axis + 1, carried);
      for (auto [number, cursor] : llvm::enumerate(carried))
        cursor = b(cursor) + nest.getSteps(number)[axis];
      return carried;
    });
    return;
  }
  Value extent = nest.getExtents()[axis], zero = b.index(0), count = tripCount(b, nest, axis);
  b.loop(zero, count, b.index(1), [&](Index counter) {
    for (auto [number, cursor] : llvm::enumerate(cursors)) {
      Value step = nest.getSteps(number)[axis];
      if (!nest.isPack(axis))
        cursor = b(cursor) + counter * step;
      else if (!isZeroStep(step))
        cursor = b(cursor) + Value(PackOffsetOp::create(b, extent, step, counter));
    }
    emitLoops(b, nest, axis + 1, cursors);
  });
}

static void lower(NestOp nest) {
  IndexBuilder b(nest);
  emitLoops(b, nest, 0, nest.getStarts());
  nest.erase();
}

/// Wraps the body of the op's nest in a loop that tests the condition at its end.
static void lower(RepeatIfOp repeat) {
  Block *body = repeat->getBlock();
  IndexBuilder b(repeat.getLoc(), OpBuilder::atBlockEnd(body));
  auto loop = scf::WhileOp::create(b, TypeRange(), ValueRange(), nullptr, nullptr);
  loop.getBeforeBody()->getOperations().splice(loop.getBeforeBody()->end(), body->getOperations(),
                                               body->begin(), loop->getIterator());
  b.setInsertionPointToEnd(loop.getBeforeBody());
  scf::ConditionOp::create(b, repeat.getCondition(), ValueRange());
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b);
  repeat.erase();
}

static void lower(PackOffsetOp op) {
  IndexBuilder b(op);
  op.replaceAllUsesWith(
      b.runtime("pack_offset", llvm::to_vector(op->getOperands()), b.getIndexType()));
  op.erase();
}

/// Lowers a fold to an accumulator for each value, in a buffer that LLVM promotes to registers.
static void lower(FoldOp fold) {
  IndexBuilder b(fold);
  Value zero = b.index(0);
  Values buffers = llvm::map_to_vector(fold.getResultTypes(), [&](Type type) -> Value {
    auto vector = dyn_cast<VectorType>(type);
    return BufferOp::create(b, vector ? vector.getNumElements() * byteWidth(vector.getElementType())
                                      : byteWidth(type));
  });
  writeEach(b, fold.getIdentities(), buffers, zero);
  for (TakeOp take : collect<TakeOp>(fold)) {
    b.setInsertionPoint(take);
    writeEach(b, applyCombiner(b, fold, readEach(b, fold, buffers, zero), take.getValues()),
              buffers, zero);
    take.erase();
  }
  b.setInsertionPoint(fold);
  inlineBody(b, fold, {});
  fold.replaceAllUsesWith(readEach(b, fold, buffers, zero));
  fold.erase();
}

static void lower(WalkOp walk) {
  IndexBuilder b(walk);
  int64_t cursors = walk.getBody()->getNumArguments() - BLOCK_RANK;
  Value state = allocateWords(b, WALK_OFFSETS + cursors + PLAN_ROWS);
  b.runtime("walk_begin", {state, walk.getPlan(), walk.getShare(), walk.getShares()});
  auto loop = scf::WhileOp::create(b, TypeRange(), ValueRange(), nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  Value more = b(b.runtime("walk_next", {state, walk.getPlan()}, b.getI32Type())) != 0;
  scf::ConditionOp::create(b, more, ValueRange());

  b.setInsertionPointToStart(loop.getAfterBody());
  SmallVector<Value> arguments;
  for (int64_t axis = BLOCK_RANK - 1; axis >= 0; --axis)
    arguments.push_back(loadWord(b, state, axis));
  for (int64_t cursor = 0; cursor < cursors; ++cursor)
    arguments.push_back(loadWord(b, state, WALK_OFFSETS + cursor));
  inlineBody(b, walk, arguments);
  scf::YieldOp::create(b);
  walk.erase();
}

static void lower(PlanOp op) {
  IndexBuilder b(op);
  auto axes = static_cast<int64_t>(op.getExtents().size());
  auto cursors = static_cast<int64_t>(op.getWidths().size());
  int64_t rowWords = 1 + cursors, packs = 0;
  Value rows = allocateWords(b, axes * rowWords);
  for (int64_t axis = 0; axis < axes; ++axis) {
    packs |= op.getExtents()[axis].getType().isIndex() ? 0 : int64_t{1} << axis;
    storeWord(b, rows, axis * rowWords, op.getExtents()[axis]);
    for (int64_t cursor = 0; cursor < cursors; ++cursor)
      storeWord(b, rows, axis * rowWords + 1 + cursor, op.getSteps()[cursor * axes + axis]);
  }

  SmallVector<int64_t> facts(NEST_WIDTHS);
  facts[NEST_AXES] = axes;
  facts[NEST_CURSORS] = cursors;
  facts[NEST_PACKS] = packs;
  facts[NEST_ORDERED] = op.getOrdered();
  facts[NEST_TABLED] = static_cast<int64_t>(op.getTabled());
  facts[NEST_FREE] = static_cast<int64_t>(op.getFree());
  llvm::append_range(facts, op.getWidths());
  Value nest = allocateWords(b, NEST_WIDTHS + cursors);
  for (auto [number, fact] : llvm::enumerate(facts))
    storeWord(b, nest, static_cast<int64_t>(number), b.integer(b.getI64Type(), fact));

  Value plan = allocateWords(b, PLAN_ORIGIN + cursors + PLAN_ROWS * rowWords);
  b.runtime("plan", {plan, nest, rows});
  SmallVector<Value> results{plan};
  for (OpResult result : op->getResults().drop_front())
    results.push_back(result.use_empty() ? b.index(0) : loadPlanned(b, plan, result));
  op.replaceAllUsesWith(results);
  op.erase();
}

static void lower(WithinOp guard) {
  IndexBuilder b(guard);
  Index value = b(guard.getValue()), high = b(guard.getHigh());
  // As an unsigned number, a negative index is beyond any size.
  if (matchPattern(guard.getLow(), m_Zero())) {
    guard.replaceAllUsesWith(Value(value.unsignedLess(high.max(-1) + 1)));
  } else {
    Index above = value >= guard.getLow();
    guard.replaceAllUsesWith(Value(above & (value <= high)));
  }
  guard.erase();
}

namespace {

struct LowerNestsPass : impl::LowerNestsBase<LowerNestsPass> {
  template <typename... Ops>
  void lowerAll() {
    (llvm::for_each(collect<Ops>(getOperation()), [](Ops op) { lower(op); }), ...);
  }

  void runOnOperation() override {
    lowerAll<RepeatIfOp, FoldOp, NestOp, PackOffsetOp, WalkOp, PlanOp, WithinOp>();
  }
};

} // namespace
} // namespace opsmith
