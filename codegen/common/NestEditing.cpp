#include "codegen/common/NestEditing.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Queries.h"

using namespace mlir;

namespace opsmith {

void peelOuterAxes(NestOp nest, unsigned count) {
  if (count == 0)
    return;
  IndexBuilder b(nest);
  auto outer =
      NestOp::create(b, nest.getExtents().take_front(count), nest.getOrdered().take_front(count));
  SmallVector<Value> starts, steps;
  for (BlockArgument cursor : nest.getBody()->getArguments()) {
    unsigned number = cursor.getArgNumber();
    starts.push_back(outer.addCursor(nest.getStarts()[number],
                                     nest.getSteps(number).take_front(count),
                                     nest.getCursor(number), cursor.getLoc()));
    llvm::append_range(steps, nest.getSteps(number).drop_front(count));
  }
  nest->moveBefore(outer.getBody(), outer.getBody()->end());
  nest.getStartsMutable().assign(starts);
  nest.getStepsMutable().assign(steps);
  nest.getExtentsMutable().erase(0, count);
  nest.setOrdered(nest.getOrdered().drop_front(count));
}

void sliceAxis(NestOp nest, unsigned axis, Value begin, Value extent) {
  IndexBuilder b(nest);
  for (auto [cursor, start] : llvm::enumerate(nest.getStartsMutable()))
    start.set(b(start.get()) + b(begin) * nest.getSteps(cursor)[axis]);
  nest.getExtentsMutable()[axis].set(extent);
}

void stripMine(NestOp nest, unsigned axis, Value size) {
  IndexBuilder b(nest);
  Index extent = b(nest.getExtents()[axis]);
  b.loop(b.index(0), extent, size, [&](Index begin) {
    Value strip = (extent - begin).min(size);
    moveHere(b, nest);
    sliceAxis(nest, axis, begin, strip);
  });
}

void stripMineAll(NestOp nest, int64_t capacity) {
  IndexBuilder b(nest);
  Values sizes(nest.getRank());
  Index left = b.index(capacity);
  for (unsigned axis = nest.getRank(); axis-- > 0;) {
    sizes[axis] = left.min(nest.getExtents()[axis]).max(1);
    left = left.unsignedDiv(sizes[axis]);
  }
  for (auto [axis, size] : llvm::enumerate(sizes))
    stripMine(nest, axis, size);
}

void prependAxis(NestOp nest, Value extent) {
  SmallVector<Value> extents{extent}, steps;
  SmallVector<bool> ordered{false};
  llvm::append_range(extents, nest.getExtents());
  llvm::append_range(ordered, nest.getOrdered());
  Value zero = IndexBuilder(nest).zero(extent.getType());
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor) {
    steps.push_back(zero);
    llvm::append_range(steps, nest.getSteps(cursor));
  }
  nest.getExtentsMutable().assign(extents);
  nest.getStepsMutable().assign(steps);
  nest.setOrdered(ordered);
}

Value tripCount(IndexBuilder &builder, NestOp nest, unsigned axis) {
  Index count = builder(countOf(builder, nest.getExtents()[axis]));
  if (axis > 0 || !nest.isPack(axis))
    return count;
  for (Value other : nest.getExtents().drop_front())
    if (other.getParentRegion()->isAncestor(builder.getBlock()->getParent()))
      count = (builder(countOf(builder, other)) > 0).select(count, 0);
  return count;
}

void flattenPacks(NestOp nest) {
  IndexBuilder before(outermostNestOr(nest));
  for (unsigned axis = 0; axis < nest.getRank(); ++axis) {
    if (!nest.isPack(axis))
      continue;
    Value pack = nest.getExtents()[axis], zero = before.index(0);
    auto steps = llvm::map_to_vector(nest.getExtents().getTypes(),
                                     [&](Type type) { return before.zero(type); });
    steps[axis] = before.index(1);
    unsigned cursors = nest.getNumCursors();
    Value number = nest.addCursor(zero, steps, before.getAttr<CursorAttr>(0, Pace::Fixed, 1),
                                  named("number", nest.getLoc()));
    IndexBuilder inside(nest.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
    for (BlockArgument cursor : nest.getBody()->getArguments().take_front(cursors)) {
      if (Value strides = nest.getSteps(cursor.getArgNumber())[axis]; !isZeroStep(strides)) {
        auto moved = arith::AddIOp::create(inside, cursor,
                                           PackOffsetOp::create(inside, pack, strides, number));
        cursor.replaceAllUsesExcept(moved, moved);
      }
      nest.setStep(cursor.getArgNumber(), axis, zero);
    }
    nest.getExtentsMutable()[axis].set(tripCount(before, nest, axis));
  }
}

void eraseUnusedCursors(NestOp nest) {
  for (unsigned cursor = nest.getNumCursors(); cursor-- > 0;)
    if (nest.getBody()->getArgument(cursor).use_empty())
      nest.eraseCursor(cursor);
}

void eraseAllBut(Operation *kept) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*kept->getBlock())))
    if (&op != kept && op.use_empty())
      op.erase();
}

bool isZeroStep(Value step) {
  return matchPattern(step, m_Zero()) || step.getDefiningOp<LLVM::ZeroOp>();
}

void moveHere(IndexBuilder &builder, Operation *op) {
  op->moveBefore(builder.getBlock(), builder.getInsertionPoint());
}

void inlineBody(OpBuilder &b, Operation *op, ValueRange arguments) {
  Block &body = op->getRegion(0).front();
  for (auto [argument, value] : llvm::zip_equal(body.getArguments(), arguments))
    argument.replaceAllUsesWith(value);
  b.getBlock()->getOperations().splice(b.getInsertionPoint(), body.getOperations());
}

} // namespace opsmith
