// Loop fission: cuts a body with dozens of reads into *slices*, each of which is a nest of its own.
//
//   nest [%n] {                             for each chunk of %n {
//     %s = x[0] * w0 + ... + x[47] * w47      nest [%chunk] { write x[0] * w0 + ... to %a }
//     write %s                         =>     nest [%chunk] { write %a + x[16] * w16 + ... to %b }
//   }                                         nest [%chunk] { write %b + x[32] * w32 + ... }
//
// Each slice becomes a function. LLVM's time grows with the square of a function's guarded loads,
// so slices of a bounded size make it grow linearly with the op's. A row's border gets cheaper too,
// since only the slice whose guards change there leaves its fast path.
//
// A value that a later slice needs waits in a buffer on the stack. Addresses, guards and whatever
// is the same along a row are computed again by each slice. The last slice has all the *effects*:
// writes, takes, and in an ordered nest the reads of what it writes. So they keep their order.
//
// It leaves alone a body that reads after it has written, or has too many values live to be cut.
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Slicer.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/lockstep/Lockstep.h"
#include "codegen/cpu/vector/BlockSums.h"
#include "codegen/cpu/vector/Dependences.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_SPLITLONGBODIES
#include "codegen/cpu/Passes.h.inc"

/// A body is cut if it has reads for two slices. With AVX2, filters of 45 and 90 taps compile about
/// as fast with 24 reads in a slice, and run about a third longer in most layouts.
constexpr size_t sliceReads = 16;
/// A slice ends only where at most this many values wait for later ones.
constexpr size_t mostWaiting = 4;
/// The buffers and a chunk of the input stay in the first cache.
constexpr int64_t partialBytes = 4096;

namespace {

struct Slice {
  SmallVector<Operation *> ops;
  /// The results of these ops that later slices use.
  SmallVector<Value> outputs;
  /// The outputs of earlier slices that no later one uses.
  SmallVector<Value> retired;
};

/// Thread-private buffers that no value is waiting in. The nests of a function share them.
using FreeBuffers = SmallVector<Value>;

} // namespace

static bool canSplit(NestOp nest) {
  return nest.getRank() && !nest.hasPack() && !nest.getVariants() && !isInLockstep(nest) &&
         llvm::all_of(*nest.getBody(),
                      [](Operation &op) { return isPlain(op) || isa<ItemOp>(op); }) &&
         !readsAfterWriting(nest);
}

/// The ops that only the last slice may run: the effects, and all that depends on an earlier
/// iteration's write.
static llvm::SetVector<Operation *> findLastOps(NestOp nest) {
  llvm::SetVector<Operation *> last;
  for (Operation &op : *nest.getBody())
    if (isa<WriteOp, TakeOp>(op) ||
        (isa<ReadOp>(op) && maySeeEarlierWrite(nest, cast<ReadOp>(op))) ||
        llvm::any_of(op.getOperands(),
                     [&](Value operand) { return last.contains(operand.getDefiningOp()); }))
      last.insert(&op);
  return last;
}

/// The other ops that depend on data which changes along a row, in an order that keeps few values
/// live: depth first, with the longest chain of operands first. So each load of a sum comes just
/// before its addition, even if the author wrote all the loads at the top.
static llvm::SetVector<Operation *> orderDataOps(NestOp nest,
                                                 const llvm::SetVector<Operation *> &last) {
  LaneAnalysis lanes(nest);
  DenseMap<Operation *, size_t> depths;
  auto depthOf = [&](Value value) { return depths.lookup(value.getDefiningOp()); };
  for (Operation &op : *nest.getBody()) {
    size_t deepest = 0;
    for (Value operand : op.getOperands())
      deepest = std::max(deepest, depthOf(operand));
    if (!last.contains(&op) && (deepest || (isa<ReadOp>(op) && !lanes.isUniform(op.getResult(0)))))
      depths[&op] = deepest + 1;
  }

  llvm::SetVector<Operation *> order;
  for (Operation *root : last)
    for (SmallVector<Operation *> path{root}; !path.empty();) {
      Value next;
      for (Value operand : path.back()->getOperands())
        if (depthOf(operand) > (next ? depthOf(next) : 0) &&
            !order.contains(operand.getDefiningOp()))
          next = operand;
      if (next)
        path.push_back(next.getDefiningOp());
      else if (Operation *done = path.pop_back_val(); done != root)
        order.insert(done);
    }
  return order;
}

static SmallVector<Slice> planSlices(NestOp nest) {
  llvm::SetVector<Operation *> last = findLastOps(nest), order = orderDataOps(nest, last);
  size_t reads = llvm::count_if(order, llvm::IsaPred<ReadOp>);
  if (reads < 2 * sliceReads)
    return {};
  size_t share = llvm::divideCeil(reads, reads / sliceReads);

  DenseMap<Value, size_t> usesLeft;
  for (Operation &op : *nest.getBody())
    if (order.contains(&op) || last.contains(&op))
      for (Value operand : op.getOperands())
        ++usesLeft[operand];
  SmallVector<Slice> slices(1);
  llvm::SetVector<Value> live;
  DenseSet<Value> waiting;
  auto fitsBuffer = [](Value value) { return value.getType().isIntOrIndexOrFloat(); };
  for (size_t taken = 0; Operation *op : order) {
    if (isa<ReadOp>(op) && taken >= share && live.size() <= mostWaiting &&
        llvm::all_of(live, fitsBuffer)) {
      for (Value value : live)
        if (waiting.insert(value).second)
          slices.back().outputs.push_back(value);
      slices.emplace_back();
      taken = 0;
    }
    taken += isa<ReadOp>(op);
    slices.back().ops.push_back(op);
    for (Value operand : op->getOperands())
      if (--usesLeft[operand] == 0 && live.remove(operand) && waiting.contains(operand))
        slices.back().retired.push_back(operand);
    for (Value result : op->getResults())
      if (usesLeft.lookup(result))
        live.insert(result);
  }
  return slices;
}

/// Adds a cursor that runs through a buffer of this type in row-major order.
static Value addBufferCursor(NestOp nest, Type type) {
  IndexBuilder b(nest);
  Values steps(nest.getRank());
  Index step = b.index(byteWidth(type));
  for (unsigned axis = nest.getRank(); axis-- > 0;) {
    steps[axis] = step;
    step = step * nest.getExtents()[axis];
  }
  return nest.addCursor(b.index(0), steps, b.getAttr<CursorAttr>(byteWidth(type), Pace::Fixed, 1),
                        named("waiting_at", b.getLoc()));
}

/// Emits one slice before the nest. `buffers` says where each output of a slice waits.
static void emitSlice(NestOp nest, const Slice &slice, const DenseMap<Value, Value> &buffers,
                      bool isLast) {
  auto own = cast<NestOp>(OpBuilder(nest).cloneWithoutRegions(*nest));
  Block &body = own.getRegion().emplaceBlock();
  for (BlockArgument cursor : nest.getBody()->getArguments())
    body.addArgument(cursor.getType(), cursor.getLoc());
  IndexBuilder b(nest.getLoc(), OpBuilder::atBlockEnd(&body));
  Slicer slicer(b, nest, [&](Value value) -> Value {
    if (auto cursor = dyn_cast<BlockArgument>(value))
      return body.getArgument(cursor.getArgNumber());
    if (!buffers.contains(value))
      return {};
    Type stored = storedAs(value.getType());
    Value read = ReadOp::create(b, stored, buffers.at(value), addBufferCursor(own, stored), Value())
                     .getResult(0);
    return stored == value.getType() ? read : b(read).to(value.getType());
  });
  for (Operation *op : slice.ops)
    slicer.copy(*op);
  for (Value output : slice.outputs) {
    Type stored = storedAs(output.getType());
    Value value = slicer.copy(output);
    WriteOp::create(b, stored == value.getType() ? value : b(value).to(stored), buffers.at(output),
                    addBufferCursor(own, stored), Value());
  }
  if (isLast) {
    for (TakeOp take : nest.getBody()->getOps<TakeOp>())
      slicer.copy(*take);
    slicer.copyWrites(nest);
  } else {
    own.setOrdered(SmallVector<bool>(own.getRank(), false));
  }
  eraseUnusedCursors(own);
}

static void splitBody(NestOp nest, ArrayRef<Slice> slices, FreeBuffers &all) {
  int64_t widest = 1;
  for (const Slice &slice : slices)
    for (Value output : slice.outputs)
      widest = std::max(widest, byteWidth(storedAs(output.getType())));
  // A sum over the chunks would otherwise add them one by one, and lose precision.
  blockSum(nest);
  stripMineAll(nest, partialBytes / widest);

  IndexBuilder b(nest);
  FreeBuffers free = all;
  DenseMap<Value, Value> buffers;
  for (const Slice &slice : slices) {
    for (Value output : slice.outputs)
      buffers[output] =
          free.empty() ? all.emplace_back(allocateWords(b, partialBytes / wordBytes, lineBytes))
                       : free.pop_back_val();
    emitSlice(nest, slice, buffers, &slice == &slices.back());
    for (Value value : slice.retired)
      free.push_back(buffers.at(value));
  }
  nest.erase();
}

namespace {

struct SplitLongBodiesPass : impl::SplitLongBodiesBase<SplitLongBodiesPass> {
  void runOnOperation() override {
    DenseMap<Operation *, FreeBuffers> buffers;
    for (NestOp nest : collect<NestOp>(getOperation())) {
      Operation *thread = nest->getParentOfType<omp::ParallelOp>();
      if (!thread)
        thread = nest->getParentOfType<func::FuncOp>();
      if (!thread || !canSplit(nest))
        continue;
      if (SmallVector<Slice> slices = planSlices(nest); slices.size() > 1)
        splitBody(nest, slices, buffers[thread]);
    }
  }
};

} // namespace
} // namespace opsmith
