#include "codegen/cpu/NestEditing.h"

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
    Value piece = (extent - begin).min(size);
    moveHere(b, nest);
    sliceAxis(nest, axis, begin, piece);
  });
}

void moveHere(IndexBuilder &builder, Operation *op) {
  op->moveBefore(builder.getBlock(), builder.getInsertionPoint());
}

} // namespace opsmith
