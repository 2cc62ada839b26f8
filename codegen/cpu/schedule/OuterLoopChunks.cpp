// The nest is cut into *chunks* of results, small enough for the first cache. The body is cut into
// *phases*: each fold, each inner nest, and each run of other ops. A phase runs over a whole chunk
// before the next begins, and what one leaves for another waits in a buffer. A reduction's own axes
// go outside the chunk's:
//
//   nest [%n] {                             for each chunk of %n {
//     %s = fold { nest [%k] { take } }  =>    nest [%chunk] { write 0 to %sums }
//     write %s                                nest [%k, %chunk] { add to %sums }
//   }                                         nest [%chunk] { write (read %sums) }
//
// So a sum down the columns of a matrix reads long runs of each row in turn. What depends on the
// cursors alone is computed again by each phase that needs it. A value that an inner nest carries,
// as a scan down the columns does, becomes a buffer with one for each result of the chunk.
#include "codegen/cpu/schedule/OuterLoopChunks.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Slicer.h"
#include "codegen/common/SumBlocks.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "runtime/generated.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith {

/// The size of a chunk's accumulators. It is a page, which is how far the hardware prefetches.
constexpr int64_t foldChunkBytes = 4096;
/// A sum of floats is added pairwise, in blocks of at least `blockTerms` terms. Rounding each axis
/// up gives at most 4 * `mostBlocks` blocks, whose pending sums fit in `slots`.
constexpr int64_t blockTerms = 64, mostBlocks = 4096, slots = 16;
/// A short body takes several terms at once. That reads as many rows side by side, which keeps more
/// of the memory's bandwidth busy, and touches the sums less often.
constexpr int64_t termsAtOnce = 4;
constexpr size_t shortTermBody = 6;
/// Each fold keeps its slots on the stack.
constexpr size_t mostFolds = 4;

namespace {

class ChunkEmitter {
public:
  ChunkEmitter(NestOp nest, ArrayRef<KnownStep> steps, const CpuTarget &target)
      : nest(nest), b(nest), steps(steps), target(target) {}
  void emit();

private:
  /// The nest of one phase. Its axes are those of the inner nest, if any, and then the chunk's.
  struct Phase {
    NestOp nest;
    IndexBuilder inside;
  };

  void cutIntoChunks();
  void widenCarried(BufferOp carried);
  void emitPlain(ArrayRef<Operation *> ops);
  void emitFold(FoldOp fold);
  void emitPhase(ValueRange sizes, function_ref<void(Phase &)> fill);
  Slicer slicerFor(Phase &phase, NestOp inner = {}, ValueRange begins = {}, int64_t stride = 1);
  void emitNest(ValueRange extents, size_t orderedAxes, function_ref<void(Phase &)> fill);
  void emitFlat(function_ref<void(Phase &)> fill);
  Value cursorFor(NestOp phase, NestOp inner, ValueRange begins, int64_t stride,
                  BlockArgument cursor);
  Value bufferCursor(NestOp phase, Value start, Type type);
  Value readBack(Phase &phase, Value value);

  NestOp nest;
  IndexBuilder b;
  SmallVector<KnownStep> steps;
  const CpuTarget &target;
  int64_t capacity = 0;
  DenseMap<Value, Value> buffers;
  DenseSet<Value> dependsOnData;
};

} // namespace

bool canVectorizeOuterLoop(NestOp nest, ArrayRef<KnownStep> steps) {
  auto stepOf = [&](Value offset) -> KnownStep {
    for (BlockArgument cursor;
         (cursor = dyn_cast<BlockArgument>(offset)) && isDefinedIn(nest, offset);) {
      if (cursor.getOwner() == nest.getBody())
        return steps[cursor.getArgNumber()];
      offset = cast<NestOp>(cursor.getOwner()->getParentOp()).getStarts()[cursor.getArgNumber()];
    }
    return std::nullopt;
  };
  size_t states = collect<FoldOp>(nest).size() + collect<BufferOp>(nest).size();
  return states && states <= mostFolds && !nest->getParentOfType<NestOp>() && !nest.isOrdered() &&
         !steps.empty() &&
         llvm::any_of(steps.drop_front(), [](KnownStep step) { return step != 0; }) &&
         llvm::all_of(*nest.getBody(),
                      [&](Operation &op) {
                        NestOp inner =
                            isa<FoldOp>(op) ? nestOf(cast<FoldOp>(op)) : dyn_cast<NestOp>(op);
                        // Of a fold's nest, only what its terms need is copied.
                        bool dropsWrites = isa<FoldOp>(op) && !collect<WriteOp>(&op).empty();
                        return isPlain(op) || isa<BufferOp>(op) ||
                               (isRegular(inner, nest) && !inner.hasPack() && !dropsWrites);
                      }) &&
         llvm::all_of(collect<WriteOp>(nest), [&](WriteOp write) {
           return isDefinedIn(nest, write.getBase()) ||
                  stepOf(write.getOffset()) ==
                      byteWidth(write.getParts()[0].getType()) * std::ssize(write.getParts());
         });
}

/// Adds a cursor that runs through a buffer along the nest's last axes that are not ordered.
static Value addBufferCursor(NestOp nest, Value start, int64_t bytes) {
  IndexBuilder before(nest);
  Values all(nest.getRank(), before.index(0));
  Index unit = before.index(bytes);
  for (unsigned axis = nest.getRank(); axis > 0 && !nest.getOrdered()[axis - 1]; --axis) {
    all[axis - 1] = unit;
    unit = unit * nest.getExtents()[axis - 1];
  }
  return nest.addCursor(start, all, before.getAttr<CursorAttr>(bytes, Pace::Fixed, 1),
                        named("kept_at", nest.getLoc()));
}

void ChunkEmitter::emit() {
  cutIntoChunks();
  for (BufferOp carried : collect<BufferOp>(nest))
    widenCarried(carried);
  SmallVector<Operation *> plain;
  for (Operation &op : *nest.getBody()) {
    if (isa<ReadOp, FoldOp>(op) ||
        llvm::any_of(op.getOperands(), [&](Value each) { return dependsOnData.contains(each); }))
      dependsOnData.insert_range(op.getResults());
    if (isPlain(op)) {
      plain.push_back(&op);
      continue;
    }
    emitPlain(std::exchange(plain, {}));
    if (auto fold = dyn_cast<FoldOp>(op)) {
      emitFold(fold);
      continue;
    }
    auto inner = cast<NestOp>(op);
    Values begins(inner.getRank(), b.index(0));
    emitPhase(inner.getExtents(), [&](Phase &phase) {
      Slicer slicer = slicerFor(phase, inner, begins);
      for (Operation &each : *inner.getBody())
        slicer.copy(each);
    });
  }
  emitPlain(plain);
  nest.erase();
}

void ChunkEmitter::cutIntoChunks() {
  int64_t bytes = 4;
  for (FoldOp fold : collect<FoldOp>(nest)) {
    int64_t own = 0;
    for (Type type : fold.getResultTypes())
      own += byteWidth(type);
    bytes = std::max(bytes, own);
  }
  for (BufferOp carried : collect<BufferOp>(nest))
    bytes = std::max(bytes, static_cast<int64_t>(carried.getBytes()));
  capacity = std::max<int64_t>(1, foldChunkBytes / static_cast<int64_t>(llvm::PowerOf2Ceil(bytes)));
  stripMineAll(nest, capacity);
  b.setInsertionPoint(nest);
}

void ChunkEmitter::widenCarried(BufferOp carried) {
  auto bytes = static_cast<int64_t>(carried.getBytes());
  Value all = BufferOp::create(b, capacity * bytes);
  Value cursor = addBufferCursor(nest, b.index(0), bytes);
  steps.emplace_back(bytes);
  for (Operation *access : carried->getUsers())
    TypeSwitch<Operation *>(access).Case<ReadOp, WriteOp>(
        [&](auto own) { own.getOffsetMutable().set(cursor); });
  carried.replaceAllUsesWith(all);
  carried.erase();
}

void ChunkEmitter::emitPlain(ArrayRef<Operation *> ops) {
  Values kept;
  for (Operation *op : ops)
    for (Value result : op->getResults())
      if (dependsOnData.contains(result) && llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !llvm::is_contained(ops, user);
          }))
        kept.push_back(result);
  if (kept.empty() && llvm::none_of(ops, llvm::IsaPred<WriteOp>))
    return;
  Values own = llvm::map_to_vector(kept, [&](Value value) -> Value {
    return BufferOp::create(b, capacity * byteWidth(value.getType()));
  });
  emitPhase({}, [&](Phase &phase) {
    Slicer slicer = slicerFor(phase);
    for (Operation *op : ops)
      if (isa<WriteOp>(op) || dependsOnData.contains(op->getResult(0)))
        slicer.copy(*op);
    for (auto [value, buffer] : llvm::zip(kept, own)) {
      Type type = storedAs(value.getType());
      WriteOp::create(phase.inside, Value(phase.inside(slicer.copy(value)).to(type)), buffer,
                      bufferCursor(phase.nest, {}, type), Value());
    }
  });
  for (auto [value, buffer] : llvm::zip(kept, own))
    buffers[value] = buffer;
}

void ChunkEmitter::emitFold(FoldOp fold) {
  NestOp inner = nestOf(fold);
  bool isBlocked = sumsFloats(fold);
  for (Value result : fold.getResults())
    buffers[result] =
        BufferOp::create(b, (isBlocked ? slots : 1) * capacity * byteWidth(result.getType()));
  auto cursorsAt = [&](Phase &phase, Index slot) {
    IndexBuilder before(phase.nest);
    return llvm::map_to_vector(fold.getResultTypes(), [&](Type type) {
      return bufferCursor(phase.nest, before(slot) * (capacity * byteWidth(type)), type);
    });
  };
  auto load = [&](Phase &phase, ValueRange cursors) {
    return llvm::map_to_vector(llvm::zip(fold.getResults(), cursors), [&](auto each) -> Value {
      auto [result, cursor] = each;
      return ReadOp::create(phase.inside, result.getType(), buffers[result], cursor, Value())
          .getResult(0);
    });
  };
  auto store = [&](Phase &phase, ValueRange values, ValueRange cursors) {
    for (auto [value, result, cursor] : llvm::zip(values, fold.getResults(), cursors))
      WriteOp::create(phase.inside, value, buffers[result], cursor, Value());
  };
  auto addTerms = [&](Phase &phase, Index slot, Values begins, int64_t terms) {
    IndexBuilder before(phase.nest);
    Values cursors = cursorsAt(phase, slot), sums = load(phase, cursors);
    for (int64_t term = 0; term < terms; ++term, begins.back() = before(begins.back()) + 1) {
      Values taken = slicerFor(phase, inner, begins, terms).copyAll(takeOf(inner).getValues());
      sums = applyCombiner(phase.inside, fold, sums, taken);
    }
    store(phase, sums, cursors);
  };
  auto sum = [&](ValueRange begins, ValueRange sizes, Index slot) {
    emitFlat([&](Phase &phase) { store(phase, fold.getIdentities(), cursorsAt(phase, slot)); });
    Index length = b(sizes.back()), done = b.index(0);
    for (int64_t terms : {termsAtOnce, int64_t{1}}) {
      if (terms > 1 &&
          (inner.getRank() > 1 || inner.getBody()->getOperations().size() > shortTermBody))
        continue;
      Values firsts = begins, counts = sizes;
      firsts.back() = done + firsts.back();
      counts.back() = (length - done).unsignedDiv(terms);
      done = length & -terms;
      emitPhase(counts, [&](Phase &phase) { addTerms(phase, slot, firsts, terms); });
    }
  };
  auto merge = [&](Index slot) {
    Index lower = slot - 1;
    emitFlat([&](Phase &phase) {
      Values cursors = cursorsAt(phase, lower), below = load(phase, cursors);
      store(phase, applyCombiner(phase.inside, fold, below, load(phase, cursorsAt(phase, slot))),
            cursors);
    });
  };
  if (!isBlocked)
    return sum(Values(inner.getRank(), b.index(0)), inner.getExtents(), b.index(0));
  Index terms = countOf(b, inner.getExtents());
  sumInBlocks(b, b, inner.getExtents(),
              {terms.unsignedDiv(mostBlocks).max(blockTerms), sum, merge});
}

void ChunkEmitter::emitNest(ValueRange extents, size_t orderedAxes,
                            function_ref<void(Phase &)> fill) {
  SmallVector<bool> ordered(extents.size());
  std::fill_n(ordered.begin(), orderedAxes, true);
  auto created = NestOp::create(b, extents, ordered);
  Phase phase{created, IndexBuilder(b.getLoc(), OpBuilder::atBlockBegin(created.getBody()))};
  fill(phase);
  created.setLanes(lanesFor(created, target.vectorBytes));
}

void ChunkEmitter::emitPhase(ValueRange sizes, function_ref<void(Phase &)> fill) {
  Values extents = sizes;
  llvm::append_range(extents, nest.getExtents());
  emitNest(extents, sizes.size(), fill);
}

/// For a phase that touches only buffers, the chunk is one row.
void ChunkEmitter::emitFlat(function_ref<void(Phase &)> fill) {
  emitNest(Value(countOf(b, nest.getExtents())), 0, fill);
}

/// The inner nest starts at `begins`, and takes `stride` iterations of its last axis at a time.
Slicer ChunkEmitter::slicerFor(Phase &phase, NestOp inner, ValueRange begins, int64_t stride) {
  return {phase.inside, nest, [=, this, &phase](Value value) {
            if (auto cursor = dyn_cast<BlockArgument>(value))
              return cursorFor(phase.nest, inner, begins, stride, cursor);
            return buffers.contains(value) ? readBack(phase, value) : Value();
          }};
}

Value ChunkEmitter::cursorFor(NestOp phase, NestOp inner, ValueRange begins, int64_t stride,
                              BlockArgument cursor) {
  IndexBuilder before(phase);
  Values all(phase.getRank(), before.index(0));
  Value start = cursor;
  Index moved = before.index(0);
  CursorAttr facts;
  if (cursor.getOwner() != nest.getBody()) {
    start = inner.getStarts()[cursor.getArgNumber()];
    facts = inner.getCursor(cursor.getArgNumber());
    for (auto [own, step, begin] : llvm::zip(all, inner.getSteps(cursor.getArgNumber()), begins))
      moved = moved + before(own = step) * begin;
    if (stride > 1)
      all[begins.size() - 1] = before(all[begins.size() - 1]) * stride;
  }
  if (isDefinedIn(nest, start)) {
    unsigned number = cast<BlockArgument>(start).getArgNumber();
    start = nest.getStarts()[number];
    facts = nest.getCursor(number);
    llvm::copy(nest.getSteps(number), all.end() - BLOCK_RANK);
    if (KnownStep step = steps[number])
      all.back() = before.index(*step);
  }
  return phase.addCursor(moved + start, all, facts, cursor.getLoc());
}

Value ChunkEmitter::bufferCursor(NestOp phase, Value start, Type type) {
  return addBufferCursor(phase, start ? start : IndexBuilder(phase).index(0), byteWidth(type));
}

Value ChunkEmitter::readBack(Phase &phase, Value value) {
  Type type = storedAs(value.getType());
  Value stored = ReadOp::create(phase.inside, type, buffers[value],
                                bufferCursor(phase.nest, {}, type), Value())
                     .getResult(0);
  return phase.inside(stored).to(value.getType());
}

void vectorizeOuterLoop(NestOp nest, ArrayRef<KnownStep> steps, const CpuTarget &target) {
  ChunkEmitter(nest, steps, target).emit();
}

} // namespace opsmith
