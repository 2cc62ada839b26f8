// Runs a contraction as products of tiles that stay in the cache.
//
//   nest [%m, %n] {                    omp.parallel { for each task {
//     %s = fold { nest [%k] {            for each box of the depth {
//       take (%x * %y) } }       =>        nest [%rows, %depth] { write %x to %left }
//     write f(%s)                          nest [%depth, %columns] { write %y to %right }
//   }                                      call @microkernel(%left, %right, %sums) }
//                                        nest [%rows, %columns] { write f(read %sums) } } }
//
// The three nests are ordinary ones, which later passes order, copy and vectorize. So a factor may
// be strided, converted or guarded, and costs that only once for each tile that it is used in. One
// that already lies in dense rows is used where it is, if copying it would not pay.
//
// A complex product is a real one of twice the depth and columns. The left tile has each element's
// two parts side by side, and the right one has two rows for each: the element, and i times it.
//
// In a convolution a step along the window moves the right factor just as some steps along a row
// do. Then the rows of the right tile are shifted copies of each other, and one longer row serves
// them.
//
// A few rows times a large matrix, and narrow integers, have tilings of their own: see Tilings.h.
//
// The engine does not depend on having threads. Where it runs inside a team, as in a task of a
// blocked loop or in a shared run of a list, the runtime gives its region one thread.
//
// runtime/contraction/tiles.c cuts the boxes, and rounds.c hands them out. The nest itself remains
// for calls that are small, or have one row or column, like a matrix times a vector. Those use
// nothing often enough to copy it.
#include "codegen/common/Contraction.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/common/Slicer.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/contraction/DotKernel.h"
#include "codegen/cpu/contraction/Microkernel.h"
#include "codegen/cpu/contraction/Tilings.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_TILECONTRACTIONS
#include "codegen/cpu/Passes.h.inc"

/// Rows that are a multiple of this apart share few of the second cache's sets.
constexpr int64_t aliasingPitch = 2048;
/// A right tile up to this size is in the first cache once it has been read.
constexpr int64_t smallTileBytes = 16 << 10;

namespace {

class ContractionEmitter {
public:
  /// Without a microkernel, only dot products are used.
  ContractionEmitter(const Contraction &found, IndexBuilder &builder, func::FuncOp microkernel,
                     func::FuncOp dotKernel, const CpuTarget &target)
      : found(found), b(builder), microkernel(microkernel), dotKernel(dotKernel), target(target),
        type(FoldOp(found.fold).getType(0)), width(byteWidth(type)),
        factorWidth(byteWidth(found.getPartType())), parts(std::ssize(found.left)) {}
  void run();

private:
  struct Box {
    Values extents; ///< Outermost first.
    Values offsets; ///< By cursor.
    Value count;
  };
  /// A matrix with dense rows: its address, and the distance from one row to the next.
  struct Tile {
    Value base, pitch;
  };
  /// As in a `TileProduct`, but the distances count elements.
  struct Sliding {
    Value shifts, shift, gap;
  };
  using Fill = function_ref<void(IndexBuilder &, Slicer &, Value at)>;

  void plan(int group);
  Index emitTiling();
  void describeMemory(int64_t memory, Value base, Value offset, int64_t bytes);
  void emitRound(Value round, Value scratch);
  void multiplyPanels(Value round, Tile left, Tile right, Tile sums);
  void multiplyDots(Value round, Tile left, Tile right, Tile sums);
  void emitResults(Tile sums);
  void readBox(int group, Value round);
  void lookUpItems();
  Tile prepareLeft(Tile own);
  Sliding findSliding();
  Tile prepareRight(Tile own, const Sliding &sliding);
  Tile useOrCopy(ValueRange factor, int rows, int columns, Tile own,
                 function_ref<Index(Index pitch)> pays, function_ref<void()> copy);
  void emitNest(int rows, int columns, Tile tile, Fill fill, const Sliding *sliding = nullptr);
  Index startOf(unsigned cursor, int rows, int columns);
  std::pair<Index, Index> evenStep(int group, unsigned cursor);
  Value stepOf(int group, unsigned cursor, unsigned axis) {
    return plans[group].getBlockSteps()[(cursor + 1) * BLOCK_RANK + axis];
  }
  Index word(int64_t number) { return loadWord(b, tiles, number); }

  const Contraction &found;
  IndexBuilder &b;
  func::FuncOp microkernel, dotKernel;
  const CpuTarget &target;
  Type type;
  int64_t width, factorWidth, parts;
  std::array<PlanOp, GROUPS> plans;
  std::array<Box, GROUPS> boxes;
  Value tiles, tiling;
  IRMapping items; ///< The pointers that come from tables, in the round at hand.
};

} // namespace

/// The depth follows the left factor's memory, and the others the output's. The plan's first cursor
/// says so, and the contraction's own come after it.
void ContractionEmitter::plan(int group) {
  SmallVector<unsigned> cursors{0};
  auto ofLeft = found.cursorsOf(found.left);
  for (unsigned cursor : llvm::reverse(ofLeft))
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
  if (!isExplained(found.nest))
    return;
  SmallVector<AxisName> names;
  found.nest->walk<WalkOrder::PreOrder>([&](NestOp nest) { names.append(axisNamesOf(nest)); });
  nameAxes(plans[group],
           llvm::map_to_vector(found.groups[group], [&](unsigned axis) { return names[axis]; }));
  tag(plans[group], Tag::Group, b.getIndexAttr(group));
}

/// One of the reads that a factor depends on. Those inside the sum come last, and are preferred.
static ReadOp findRead(const Contraction &found, ValueRange factor) {
  ReadOp last;
  for (unsigned cursor : found.cursorsOf(factor))
    for (Operation *user : found.cursors[cursor].value.getUsers())
      last = isa<ReadOp>(user) ? cast<ReadOp>(user) : last;
  return last;
}

void ContractionEmitter::describeMemory(int64_t memory, Value base, Value offset, int64_t bytes) {
  std::optional<unsigned> cursor =
      base && !isDefinedIn(found.nest, base) ? found.findCursor(offset) : std::nullopt;
  int64_t first = TILES_MEMORIES + memory * MEMORY_WORDS;
  storeWord(b, tiles, first + MEMORY_BASE,
            cursor ? addBytes(b, base, found.cursors[*cursor].start) : b.index(0));
  storeWord(b, tiles, first + MEMORY_CURSOR, b.index(cursor.value_or(0) + 1));
  storeWord(b, tiles, first + MEMORY_WIDTH, b.index(cursor ? bytes : 0));
}

Index ContractionEmitter::emitTiling() {
  std::optional<unsigned> cursor = findStreamedCursor(found);
  if (microkernel && !cursor && readsThroughWindow(found))
    return chooseWindowTiling(b, found, b(plans[GROUP_DEPTH].getElements()));
  if (!microkernel || !cursor)
    return b.index(microkernel ? TILING_PANELS : TILING_DOTS);
  return chooseTiling(
      b, found, *cursor, b(plans[GROUP_ROWS].getElements()), b(plans[GROUP_DEPTH].getElements()),
      b(stepOf(GROUP_COLUMNS, *cursor, Columns)), b(stepOf(GROUP_DEPTH, *cursor, Columns)));
}

void ContractionEmitter::run() {
  tiles = allocateWords(b, TILES_WORDS);
  for (int group = 0; group < GROUPS; ++group) {
    plan(group);
    storeWord(b, tiles, TILES_PLANS + group, plans[group].getPlan());
  }
  for (const auto &[memory, factor] :
       {std::pair(MEMORY_LEFT, found.left), {MEMORY_RIGHT, found.right}})
    if (ReadOp read = findRead(found, factor))
      describeMemory(memory, read.getBase(), read.getOffset(),
                     byteWidth(read.getType(0)) * read.getNumResults());
    else
      describeMemory(memory, {}, {}, 0);
  WriteOp write = collect<WriteOp>(found.nest).front();
  describeMemory(MEMORY_OUTPUT, write.getBase(), write.getOffset(),
                 found.cursors[0].outerFacts.getWidth());

  storeWord(b, tiles, TILES_TILING, tiling = emitTiling());
  storeWord(b, tiles, TILES_FACTOR_WIDTH, b.index(factorWidth));
  Value columns = b.index(tileVectors(target) * target.vectorBytes / width / parts);
  Value threads = b.runtime(
      "cut_tiles", {b.frame(), tiles, b.index(width), b.index(parts), columns}, b.getIndexType());
  tag(threads.getDefiningOp(), Tag::Contraction, TypeAttr::get(type));
  omp::ParallelOperands clauses;
  clauses.numThreads = b(threads).to(b.getI32Type());
  auto team = omp::ParallelOp::create(b, clauses);
  b.createBlock(&team.getRegion());
  Value scratch = b.runtime("tile_memory", b.frame(), b.pointerType());
  Value round = allocateWords(b, round_box(std::ssize(found.cursors) + 1, int64_t{2} * GROUPS));
  storeWord(b, round, ROUND_TASK, b.index(-1));
  auto loop = scf::WhileOp::create(b, TypeRange(), ValueRange(), nullptr, nullptr);
  omp::TerminatorOp::create(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, b(b.runtime("next_round", {round, tiles}, b.getI32Type())) != 0,
                           ValueRange());
  b.setInsertionPointToStart(loop.getAfterBody());
  emitRound(round, scratch);
  scf::YieldOp::create(b);
  b.setInsertionPointAfter(team);
}

void ContractionEmitter::emitRound(Value round, Value scratch) {
  for (int group = 0; group < GROUPS; ++group)
    readBox(group, round);
  lookUpItems();
  Tile sums{addBytes(b, scratch, word(TILES_SUMS)), word(TILES_SUMS_PITCH)};
  Tile left = prepareLeft({scratch, word(TILES_LEFT_PITCH)});
  Tile right{addBytes(b, scratch, word(TILES_RIGHT)), word(TILES_RIGHT_PITCH)};
  auto byDots = [&] { multiplyDots(round, left, right, sums); };
  auto byPanels = [&] { multiplyPanels(round, left, right, sums); };
  if (microkernel && dotKernel)
    b.when(b(tiling) == TILING_DOTS, byDots, byPanels);
  else
    microkernel ? byPanels() : byDots();
  b.when(loadWord(b, round, ROUND_IS_LAST) != 0, [&] { emitResults(sums); });
}

void ContractionEmitter::multiplyDots(Value round, Tile left, Tile right, Tile sums) {
  auto fill = [&](IndexBuilder &inside, Slicer &slicer, Value at) {
    WriteOp::create(inside, slicer.copyAll(found.right), right.base, at, Value());
  };
  Tile used = useOrCopy(
      found.right, GROUP_COLUMNS, GROUP_DEPTH, right, [&](Index) { return b.boolean(true); },
      [&] { emitNest(GROUP_COLUMNS, GROUP_DEPTH, right, fill); });
  DotProduct product{left.base,
                     used.base,
                     sums.base,
                     left.pitch,
                     used.pitch,
                     sums.pitch,
                     boxes[GROUP_ROWS].count,
                     boxes[GROUP_COLUMNS].count,
                     b(boxes[GROUP_DEPTH].count) * factorWidth,
                     loadWord(b, round, ROUND_DEPTH)};
  func::CallOp::create(b, dotKernel,
                       llvm::map_to_vector(product.fields(), [](Value *field) { return *field; }));
}

void ContractionEmitter::multiplyPanels(Value round, Tile left, Tile right, Tile sums) {
  Sliding sliding = findSliding();
  right = prepareRight(right, sliding);
  Index segment = b(boxes[GROUP_COLUMNS].extents.back()) * width + (target.vectorBytes - 1);
  TileProduct product{left.base,
                      right.base,
                      sums.base,
                      round,
                      left.pitch,
                      right.pitch,
                      sums.pitch,
                      boxes[GROUP_ROWS].count,
                      b(boxes[GROUP_COLUMNS].count) * parts,
                      b(boxes[GROUP_DEPTH].count) * parts,
                      loadWord(b, round, ROUND_DEPTH),
                      sliding.shifts,
                      b(sliding.shift) * width,
                      segment.unsignedDiv(target.vectorBytes),
                      b(sliding.gap) * width};
  func::CallOp::create(b, microkernel,
                       llvm::map_to_vector(product.fields(), [](Value *field) { return *field; }));
}

/// The output's cursor becomes the first, since loops are ordered by that.
void ContractionEmitter::emitResults(Tile sums) {
  emitNest(GROUP_ROWS, GROUP_COLUMNS, sums, [&](IndexBuilder &inside, Slicer &slicer, Value at) {
    slicer.copy(found.cursors[0].value);
    slicer.map(
        found.fold->getResults(),
        ReadOp::create(inside, SmallVector<Type>(parts, type), sums.base, at, Value()).getParts());
    slicer.copyWrites(found.nest);
    cast<NestOp>(inside.getBlock()->getParentOp()).moveCursorFirst(1);
  });
}

void ContractionEmitter::readBox(int group, Value round) {
  int64_t cursors = std::ssize(found.cursors), first = round_box(cursors + 1, group);
  Box &box = boxes[group];
  for (int64_t axis = BLOCK_RANK; axis-- > 0;)
    box.extents.push_back(loadWord(b, round, first + axis));
  for (int64_t cursor = 0; cursor < cursors; ++cursor)
    box.offsets.push_back(loadWord(b, round, first + BLOCK_RANK + 1 + cursor));
  box.count = countOf(b, box.extents);
}

/// An axis that goes through a table of pointers is in the batch, so one round stays within one
/// item.
void ContractionEmitter::lookUpItems() {
  for (ItemOp item : collect<ItemOp>(found.nest)) {
    if (std::optional<unsigned> cursor = found.findCursor(item.getOffset()))
      items.map(item.getOffset(),
                Value(b(found.cursors[*cursor].start) + boxes[GROUP_BATCH].offsets[*cursor]));
    b.clone(*item, items);
  }
}

ContractionEmitter::Tile ContractionEmitter::prepareLeft(Tile own) {
  auto pays = [&](Index pitch) {
    Index isUsedOnce = b(boxes[GROUP_COLUMNS].count) * (parts * width) <=
                       2 * tileVectors(target) * target.vectorBytes;
    return isUsedOnce | (b(tiling) != TILING_PANELS) | ((pitch & (aliasingPitch - 1)) != 0);
  };
  return useOrCopy(found.left, GROUP_ROWS, GROUP_DEPTH, own, pays, [&] {
    emitNest(GROUP_ROWS, GROUP_DEPTH, own, [&](IndexBuilder &inside, Slicer &slicer, Value at) {
      WriteOp::create(inside, slicer.copyAll(found.left), own.base, at, Value());
    });
  });
}

/// The window is the depth's innermost axis. No vector may straddle a gap, and the longer rows must
/// fit where the others would have been.
ContractionEmitter::Sliding ContractionEmitter::findSliding() {
  SmallVector<unsigned> cursors = found.cursorsOf(found.right);
  // A factor such as `x - x` may have been folded to a constant.
  if (cursors.empty())
    return {b.index(1), b.index(0), b.index(0)};
  auto along = [&](int group, unsigned cursor) { return b(stepOf(group, cursor, BLOCK_RANK - 1)); };
  Index window = b(boxes[GROUP_DEPTH].extents.back()), run = b(boxes[GROUP_COLUMNS].extents.back());
  Index shift = along(GROUP_DEPTH, cursors[0]).unsignedDiv(along(GROUP_COLUMNS, cursors[0]).max(1));
  Index slides = (window > 1) & (parts == 1), gap = (window - 1) * shift;
  for (unsigned cursor : cursors)
    slides = slides & (along(GROUP_COLUMNS, cursor) * shift == along(GROUP_DEPTH, cursor));
  Index isOneRun = run == boxes[GROUP_COLUMNS].count;
  slides = slides & (isOneRun | ((run * width & (target.vectorBytes - 1)) == 0));
  slides = slides & (shift - 1).unsignedLess(run);
  slides = slides & (gap * 2 <= run);
  slides = slides & (b(boxes[GROUP_COLUMNS].count) * width >= 2 * lineBytes);
  return {slides.select(window, 1), slides.select(shift, 0), slides.select(gap, 0)};
}

ContractionEmitter::Tile ContractionEmitter::prepareRight(Tile own, const Sliding &sliding) {
  const Box &box = boxes[GROUP_COLUMNS];
  Index slides = b(sliding.shifts) > 1, gaps = b(box.extents[0]) * box.extents[1] * sliding.gap;
  Index rowBytes = (gaps + box.count) * (parts * width);
  Index isWhole = (b(box.count) * (parts * width) & (target.vectorBytes - 1)) == 0;
  own.pitch = slides.select(((rowBytes + (lineBytes - 1)) & -lineBytes) | lineBytes, own.pitch);
  auto pays = [&](Index pitch) {
    Index isSmall = pitch.abs() * boxes[GROUP_DEPTH].count <= smallTileBytes;
    return (isSmall | (b(tiling) == TILING_STRIPS)) & isWhole & !slides;
  };
  auto fill = [&](IndexBuilder &inside, Slicer &slicer, Value at) {
    Values value = slicer.copyAll(found.right);
    WriteOp::create(inside, value, own.base, at, Value());
    if (parts == 1)
      return;
    Values timesI{arith::NegFOp::create(inside, value[1]), value[0]};
    WriteOp::create(inside, timesI, own.base, inside(at) + own.pitch, Value());
  };
  return useOrCopy(parts == 1 ? ValueRange(found.right) : ValueRange(), GROUP_DEPTH, GROUP_COLUMNS,
                   own, pays, [&] {
                     // What lies after a row might be subnormal, and slow to multiply.
                     b.when(!isWhole, [&] {
                       Value rows = b(boxes[GROUP_DEPTH].count).unsignedDiv(sliding.shifts) * parts;
                       Value end = slides.select(rowBytes, rowBytes & -target.vectorBytes);
                       b.loop(b.index(0), rows, b.index(1), [&](Index row) {
                         Value zeros = b.zero(VectorType::get(target.vectorBytes / width, type));
                         WriteOp::create(b, zeros, own.base, row * own.pitch + end, Value());
                       });
                     });
                     emitNest(GROUP_DEPTH, GROUP_COLUMNS, {own.base, b(own.pitch) * parts}, fill,
                              &sliding);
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
  Index isDense = hasEvenRows & hasEvenColumns & (step == factorWidth * parts),
        isUsed = isDense & pays(pitch);
  b.when(!isUsed, copy);
  Value first = addBytes(b, items.lookupOrDefault(read.getBase()), startOf(*cursor, rows, columns));
  Value base = isUsed.select(first, own.base);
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
void ContractionEmitter::emitNest(int rows, int columns, Tile tile, Fill fill,
                                  const Sliding *sliding) {
  int64_t bytes = parts * (rows == GROUP_ROWS && columns == GROUP_COLUMNS ? width : factorWidth);
  Values extents, steps;
  std::array<Box, GROUPS> shapes = boxes;
  if (sliding) {
    shapes[rows].extents.back() = b(shapes[rows].extents.back()).unsignedDiv(sliding->shifts);
    shapes[columns].extents.back() = b(shapes[columns].extents.back()) + sliding->gap;
  }
  for (auto [group, first] : {std::pair(columns, Value(b.index(bytes))), {rows, tile.pitch}}) {
    Index unit = b(first);
    for (Value extent : llvm::reverse(shapes[group].extents)) {
      extents.insert(extents.begin(), extent);
      steps.insert(steps.begin(), unit);
      unit = unit * extent;
    }
  }
  Value zero = b.index(0);
  auto nest = NestOp::create(b, extents, SmallVector<bool>(extents.size()));
  nest.setRole(NestRole::Tile);
  Value at = nest.addCursor(zero, steps, b.getAttr<CursorAttr>(bytes, Pace::Fixed, 1),
                            named("tile_at", b.getLoc()));
  IndexBuilder inside(b.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
  b.setInsertionPoint(nest);
  Slicer slicer(inside, found.nest, [&](Value value) -> Value {
    std::optional<unsigned> cursor = found.findCursor(value);
    if (!cursor)
      return items.lookupOrNull(value);
    Values own;
    for (int group : {rows, columns})
      for (unsigned axis = 0; axis < BLOCK_RANK; ++axis)
        own.push_back(stepOf(group, *cursor, axis));
    const Contraction::Cursor &about = found.cursors[*cursor];
    CursorAttr pace = columns == GROUP_DEPTH ? about.innerFacts : about.outerFacts;
    int64_t size = std::max(about.innerFacts.getWidth(), about.outerFacts.getWidth());
    return nest.addCursor(startOf(*cursor, rows, columns), own,
                          b.getAttr<CursorAttr>(size, pace.getPace(), pace.getStep()),
                          value.getLoc());
  });
  fill(inside, slicer, at);
  b.setInsertionPointAfter(nest);
}

static void tile(const Contraction &found, const CpuTarget &target, bool imports) {
  auto module = found.nest->getParentOfType<ModuleOp>();
  IndexBuilder b(found.nest);
  Values counts = llvm::map_to_vector(llvm::seq<int>(GROUPS), [&](int group) -> Value {
    return countOf(b, found.extentsOf(group));
  });
  auto emitWide = [&] {
    DType dtype = dtypeOf(found.getPartType()).value_or(DTYPE_F32);
    func::FuncOp dots = findStreamedCursor(found) || readsThroughWindow(found)
                            ? dotKernelFor(module, {dtype, dtype}, target)
                            : nullptr;
    ContractionEmitter(found, b, microkernelFor(module, found.getPartType(), target, imports), dots,
                       target)
        .run();
  };
  auto emitTiles = [&] {
    std::optional<NarrowContraction> narrow = findNarrowFactors(found, target);
    if (!narrow)
      return emitWide();
    func::FuncOp dots = dotKernelFor(module, narrow->factors, target);
    b.when(
        usesNarrowFactors(b, narrow->factors, counts[GROUP_DEPTH]),
        [&] { ContractionEmitter(narrow->found, b, {}, dots, target).run(); }, emitWide);
  };
  b.when(isWorthTiling(b, counts), emitTiles, [&] { moveHere(b, found.nest); });
}

namespace {

struct TileContractionsPass : impl::TileContractionsBase<TileContractionsPass> {
  using TileContractionsBase::TileContractionsBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (const Contraction &found : claimContractions(getOperation())) {
      remark(found.nest, "tiles",
             "a contraction, since each factor is used again. Tiles of the factors are copied, and "
             "multiplied in registers " +
                 Twine(int{TILE_ROWS}) + " rows and up to " + Twine(int{TILE_DEPTH}) +
                 " terms at a time. Small and skinny calls reduce as written");
      tile(found, *target, imports);
    }
  }
};

} // namespace
} // namespace opsmith
