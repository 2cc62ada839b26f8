// Runs a contraction as products of tiles that stay in the cache.
//
//   nest [%m, %n] {                    omp.parallel { for each task {
//     %s = fold { nest [%k] {            for each box of the depth {
//       take (%x * %y) } }       =>        nest [%rows, %depth] { write %x to %left }
//     write f(%s)                          nest [%depth, %columns] { write %y to %right }
//   }                                      call @multiply(%left, %right, %sums) }
//                                        nest [%rows, %columns] { write f(read %sums) } } }
//
// The three nests are ordinary ones, which later passes order, stage and vectorize. So a factor may
// be strided, converted or guarded, and costs that only once for each tile that it is used in. One
// that already lies in dense rows is used where it is, if copying it would not pay.
//
// A complex product is a real one of twice the depth and columns. The left tile has each element's
// two parts side by side, and the right one has two rows for each: the element, and i times it.
//
// runtime/tiles.c cuts the boxes. The nest itself remains for calls that are small, or have hardly
// any rows or columns, like a matrix times a vector. Those use nothing often enough to copy it.
#include "codegen/common/Contraction.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Slicer.h"
#include "codegen/cpu/Multiplier.h"
#include "codegen/cpu/Passes.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_TILECONTRACTIONS
#include "codegen/cpu/Passes.h.inc"

/// A task takes about 0.2 microseconds to start, in which the nest itself does this many products.
constexpr int64_t fewestProducts = 1024, fewestRows = 2, fewestColumns = 3;
/// Rows that are a multiple of this apart share few of the second cache's sets.
constexpr int64_t aliasingPitch = 2048;
/// A right tile up to this size is in the first cache once it has been read.
constexpr int64_t smallTileBytes = 16 << 10;

namespace {

class ContractionEmitter {
public:
  ContractionEmitter(const Contraction &found, func::FuncOp multiplier, const CpuTarget &target)
      : found(found), b(found.nest), multiplier(multiplier), target(target),
        type(found.getPartType()), width(byteWidth(type)), parts(std::ssize(found.left)) {}
  void run(PrepareOp prepare);

private:
  struct Box {
    Values extents; ///< Outermost first.
    Values offsets; ///< By cursor.
    Value count;
  };
  /// Rows of numbers.
  struct Tile {
    Value base, pitch;
  };
  using Fill = function_ref<void(IndexBuilder &, Slicer &, Value at)>;

  Index isWorthIt(IndexBuilder &at, ArrayRef<Values> extents, Value sizes = {}) const;
  void plan(int group);
  void emitTasks();
  void emitTask(Index task, Value scratch);
  void enterBox(int group, Value number);
  Tile prepareLeft(Tile own);
  Tile prepareRight(Tile own);
  Tile useOrCopy(ValueRange factor, int rows, int columns, Tile own,
                 function_ref<Index(Index pitch)> pays, function_ref<void()> copy);
  void emitNest(int rows, int columns, Tile tile, Fill fill);
  Index startOf(unsigned cursor, int rows, int columns);
  std::pair<Index, Index> evenStep(int group, unsigned cursor);
  Value stepOf(int group, unsigned cursor, unsigned axis) {
    return plans[group].getBlockSteps()[(cursor + 1) * BLOCK_RANK + axis];
  }
  Index word(int64_t number) { return loadWord(b, tiles, number); }
  Index boxesOf(int group) { return word(TILES_CUTS + group * CUT_WORDS + CUT_BOXES); }

  const Contraction &found;
  IndexBuilder b;
  func::FuncOp multiplier;
  const CpuTarget &target;
  Type type;
  int64_t width, parts;
  std::array<PlanOp, GROUPS> plans;
  std::array<Box, GROUPS> boxes;
  Value tiles;
};

} // namespace

/// It also stores each group's element count in `sizes`, if that is not null.
Index ContractionEmitter::isWorthIt(IndexBuilder &at, ArrayRef<Values> extents, Value sizes) const {
  SmallVector<Index, GROUPS> counts;
  Index products = at.index(1);
  for (int group = 0; group < GROUPS; ++group) {
    counts.push_back(countOf(at, extents[group]));
    products = products * counts[group].min(group == GROUP_BATCH ? 1 : fewestProducts);
    if (sizes)
      storeWord(at, sizes, group, counts[group]);
  }
  Index isWide = counts[GROUP_COLUMNS] >= fewestColumns;
  isWide = isWide & (counts[GROUP_ROWS] >= fewestRows);
  return isWide & (products >= fewestProducts);
}

void ContractionEmitter::run(PrepareOp prepare) {
  auto extents = llvm::map_to_vector<GROUPS>(llvm::seq<int>(GROUPS),
                                             [&](int group) { return found.extentsOf(group); });
  auto copies = llvm::map_to_vector<GROUPS>(
      extents, [&](ValueRange own) { return copyToPrologue(prepare, own); });
  IndexBuilder early(prepare);
  Value sizes = allocateWords(early, GROUPS);
  early.when(isWorthIt(early, copies, sizes), [&] {
    early.runtime("reserve_tiles", {early.frame(), sizes, early.index(width), early.index(parts)});
  });
  b.when(isWorthIt(b, extents), [&] { emitTasks(); }, [&] { moveHere(b, found.nest); });
}

/// The depth follows the left factor's memory, and the others the output's. The plan's first cursor
/// says so, and the contraction's own come after it.
void ContractionEmitter::plan(int group) {
  SmallVector<unsigned> cursors{0};
  for (unsigned cursor : llvm::reverse(found.cursorsOf(found.left)))
    if (group == GROUP_DEPTH && found.cursors[cursor].innerFacts.getWidth())
      cursors[0] = cursor;
  llvm::append_range(cursors, llvm::seq<unsigned>(found.cursors.size()));
  Values steps;
  for (unsigned cursor : cursors)
    for (unsigned axis : found.groups[group]) {
      Value step = found.cursors[cursor].steps[axis];
      steps.push_back(step ? step : b.zero(found.extents[axis].getType()));
    }
  plans[group] =
      PlanOp::create(b, b.pointerType(), b.getIndexType(),
                     SmallVector<Type>(cursors.size() * BLOCK_RANK, b.getIndexType()),
                     found.extentsOf(group), steps, SmallVector<int64_t>(cursors.size()));
}

void ContractionEmitter::emitTasks() {
  Value all = allocateWords(b, GROUPS);
  for (int group = 0; group < GROUPS; ++group) {
    plan(group);
    storeWord(b, all, group, plans[group].getPlan());
  }
  tiles = allocateWords(b, TILES_CUTS + int64_t{GROUPS} * CUT_WORDS);
  Value columns = b.index(tileVectors(target) * target.vectorBytes / width / parts);
  Value threads =
      b.runtime("cut_tiles", {b.frame(), tiles, all, b.index(width), b.index(parts), columns},
                b.getIndexType());
  omp::ParallelOperands clauses;
  clauses.numThreads = b(threads).to(b.getI32Type());
  b.createBlock(&omp::ParallelOp::create(b, clauses).getRegion());
  Value scratch = ScratchOp::create(b, b.runtime("share", threads, b.getIndexType()));
  Index tasks = boxesOf(GROUP_BATCH) * boxesOf(GROUP_ROWS);
  tasks = tasks * boxesOf(GROUP_COLUMNS);
  auto loop = scf::WhileOp::create(b, b.getIndexType(), ValueRange(), nullptr, nullptr);
  omp::TerminatorOp::create(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  Value task = b.runtime("next_task", tiles, b.getIndexType());
  scf::ConditionOp::create(b, b(task) < tasks, task);
  b.setInsertionPointToStart(loop.getAfterBody());
  emitTask(b(loop.getAfterArguments()[0]), scratch);
  scf::YieldOp::create(b);
}

void ContractionEmitter::emitTask(Index task, Value scratch) {
  for (int group : {GROUP_COLUMNS, GROUP_ROWS, GROUP_BATCH}) {
    Index count = boxesOf(group);
    enterBox(group, task.unsignedRem(count));
    task = task.unsignedDiv(count);
  }
  Value pitch = word(TILES_PITCH);
  Tile sums{addBytes(b, scratch, word(TILES_SUMS)), pitch};
  b.loop(b.index(0), boxesOf(GROUP_DEPTH), b.index(1), [&](Index number) {
    enterBox(GROUP_DEPTH, number);
    Tile left = prepareLeft({scratch, word(TILES_LEFT_PITCH)});
    Tile right = prepareRight({addBytes(b, scratch, word(TILES_RIGHT)), pitch});
    TileProduct product{left.base,
                        right.base,
                        sums.base,
                        left.pitch,
                        right.pitch,
                        pitch,
                        boxes[GROUP_ROWS].count,
                        b(boxes[GROUP_COLUMNS].count) * parts,
                        b(boxes[GROUP_DEPTH].count) * parts,
                        number};
    func::CallOp::create(
        b, multiplier, llvm::map_to_vector(product.fields(), [](Value *field) { return *field; }));
  });
  emitNest(GROUP_ROWS, GROUP_COLUMNS, sums, [&](IndexBuilder &inside, Slicer &slicer, Value at) {
    NestOp nest = found.nest;
    slicer.copy(nest.getBody()->getArgument(0));
    slicer.map(
        found.fold->getResults(),
        ReadOp::create(inside, SmallVector<Type>(parts, type), sums.base, at, Value()).getParts());
    for (WriteOp write : nest.getBody()->getOps<WriteOp>())
      slicer.copy(*write);
    cast<NestOp>(inside.getBlock()->getParentOp()).moveCursorFirst(1);
  });
}

void ContractionEmitter::enterBox(int group, Value number) {
  auto cursors = std::ssize(found.cursors);
  Value words = allocateWords(b, BLOCK_RANK + 1 + cursors);
  b.runtime("box", {words, plans[group].getPlan(),
                    wordAddress(b, tiles, TILES_CUTS + group * CUT_WORDS), number});
  Box &box = boxes[group];
  for (int64_t axis = BLOCK_RANK; axis-- > 0;)
    box.extents.push_back(loadWord(b, words, axis));
  for (int64_t cursor = 0; cursor < cursors; ++cursor)
    box.offsets.push_back(loadWord(b, words, BLOCK_RANK + 1 + cursor));
  box.count = countOf(b, box.extents);
}

ContractionEmitter::Tile ContractionEmitter::prepareLeft(Tile own) {
  auto pays = [&](Index pitch) {
    Index isUsedOnce = b(boxes[GROUP_COLUMNS].count) * (parts * width) <=
                       2 * tileVectors(target) * target.vectorBytes;
    return isUsedOnce | ((pitch & (aliasingPitch - 1)) != 0);
  };
  return useOrCopy(found.left, GROUP_ROWS, GROUP_DEPTH, own, pays, [&] {
    emitNest(GROUP_ROWS, GROUP_DEPTH, own, [&](IndexBuilder &inside, Slicer &slicer, Value at) {
      WriteOp::create(inside, slicer.copyAll(found.left), own.base, at, Value());
    });
  });
}

ContractionEmitter::Tile ContractionEmitter::prepareRight(Tile own) {
  Index rowBytes = b(boxes[GROUP_COLUMNS].count) * (parts * width),
        isWhole = (rowBytes & (target.vectorBytes - 1)) == 0;
  auto pays = [&](Index pitch) {
    return isWhole & (pitch.abs() * boxes[GROUP_DEPTH].count <= smallTileBytes);
  };
  return useOrCopy(
      parts == 1 ? ValueRange(found.right) : ValueRange(), GROUP_DEPTH, GROUP_COLUMNS, own, pays,
      [&] {
        // What was there before might be subnormal, and slow to multiply.
        b.when(!isWhole, [&] {
          b.loop(b.index(0), b(boxes[GROUP_DEPTH].count) * parts, b.index(1), [&](Index row) {
            Value zeros = b.zero(VectorType::get(target.vectorBytes / width, type));
            WriteOp::create(b, zeros, own.base, row * own.pitch + (rowBytes & -target.vectorBytes),
                            Value());
          });
        });
        emitNest(GROUP_DEPTH, GROUP_COLUMNS, {own.base, b(own.pitch) * parts},
                 [&](IndexBuilder &inside, Slicer &slicer, Value at) {
                   Values value = slicer.copyAll(found.right);
                   WriteOp::create(inside, value, own.base, at, Value());
                   if (parts == 1)
                     return;
                   Values turned{arith::NegFOp::create(inside, value[1]), value[0]};
                   WriteOp::create(inside, turned, own.base, inside(at) + own.pitch, Value());
                 });
      });
}

/// A factor can be used where it is if it is just a read, and its rows are dense and evenly spaced.
ContractionEmitter::Tile ContractionEmitter::useOrCopy(ValueRange factor, int rows, int columns,
                                                       Tile own, function_ref<Index(Index)> pays,
                                                       function_ref<void()> copy) {
  auto read = factor.empty() ? ReadOp() : factor[0].getDefiningOp<ReadOp>();
  std::optional<unsigned> cursor = read && !read.getMask() && llvm::equal(read.getParts(), factor)
                                       ? found.findCursor(read.getOffset())
                                       : std::nullopt;
  if (!cursor) {
    copy();
    return own;
  }
  auto [pitch, hasEvenRows] = evenStep(rows, *cursor);
  auto [step, hasEvenColumns] = evenStep(columns, *cursor);
  Index isDense = hasEvenRows & hasEvenColumns & (step == width * parts),
        isUsed = isDense & pays(pitch);
  b.when(!isUsed, copy);
  Value base =
      isUsed.select(addBytes(b, read.getBase(), startOf(*cursor, rows, columns)), own.base);
  return {base, isUsed.select(pitch, own.pitch)};
}

/// The cursor's step from one element of the box to the next, and whether that is always the same.
std::pair<Index, Index> ContractionEmitter::evenStep(int group, unsigned cursor) {
  Index step = b(stepOf(group, cursor, BLOCK_RANK - 1)), expected = step, isEven = b.boolean(true);
  for (unsigned axis = BLOCK_RANK - 1; axis-- > 0;) {
    expected = expected * boxes[group].extents[axis + 1];
    Index isFlat = b(boxes[group].extents[axis]) == 1;
    isEven = isEven & (isFlat | (expected == stepOf(group, cursor, axis)));
  }
  return {step, isEven};
}

Index ContractionEmitter::startOf(unsigned cursor, int rows, int columns) {
  Index start = b(found.cursors[cursor].start);
  for (int group : {int{GROUP_BATCH}, rows, columns})
    start = start + boxes[group].offsets[cursor];
  return start;
}

/// `at` is the element's offset in the tile, and is the nest's first cursor.
void ContractionEmitter::emitNest(int rows, int columns, Tile tile, Fill fill) {
  Values extents, steps;
  for (auto [group, first] :
       {std::pair(columns, Value(b.index(width * parts))), {rows, tile.pitch}}) {
    Index unit = b(first);
    for (Value extent : llvm::reverse(boxes[group].extents)) {
      extents.insert(extents.begin(), extent);
      steps.insert(steps.begin(), unit);
      unit = unit * extent;
    }
  }
  Value zero = b.index(0);
  auto nest = NestOp::create(b, extents, SmallVector<bool>(extents.size()));
  nest.setTile(true);
  Value at = nest.addCursor(zero, steps, b.getAttr<CursorAttr>(width * parts, Pace::Fixed, 1),
                            named("tile_at", b.getLoc()));
  IndexBuilder inside(b.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
  b.setInsertionPoint(nest);
  Slicer slicer(inside, found.nest, [&](Value value) -> Value {
    std::optional<unsigned> cursor = found.findCursor(value);
    if (!cursor)
      return {};
    Values own;
    for (int group : {rows, columns})
      for (unsigned axis = 0; axis < BLOCK_RANK; ++axis)
        own.push_back(stepOf(group, *cursor, axis));
    const Contraction::Cursor &about = found.cursors[*cursor];
    CursorAttr pace = columns == GROUP_DEPTH ? about.innerFacts : about.outerFacts;
    int64_t bytes = std::max(about.innerFacts.getWidth(), about.outerFacts.getWidth());
    return nest.addCursor(startOf(*cursor, rows, columns), own,
                          b.getAttr<CursorAttr>(bytes, pace.getPace(), pace.getStep()),
                          value.getLoc());
  });
  fill(inside, slicer, at);
  b.setInsertionPointAfter(nest);
}

namespace {

struct TileContractionsPass : impl::TileContractionsBase<TileContractionsPass> {
  using TileContractionsBase::TileContractionsBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (std::optional<Contraction> found = findContraction(nest); found && findPrepare(nest))
        ContractionEmitter(
            *found, multiplierFor(getOperation(), found->getPartType(), *target, imports), *target)
            .run(findPrepare(nest));
  }
};

} // namespace
} // namespace opsmith
