// Runs a contraction as products of tiles in shared memory.
//
//   nest [%m, %n] {              nest [%m / 64, %n / 128] {team = 256} {
//     %s = fold { nest [%k] {      for each 16 steps of %k {
//       take (%x * %y) } }    =>     each thread puts its share of %x and %y in shared memory,
//     write f(%s)                    starts to load its share of the next 16,
//   }                                and multiplies 4 rows by 8 columns in registers }
//                                  each thread writes f of its 32 sums }
//
// A factor may be any expression, guards included. Rows, columns and depth are each counted flat,
// and divided among their axes by multiplication. Beyond an edge a thread reads the last row or
// column again, and drops the result.
//
// `multiplyStep` is the one place that knows how the shared tiles are multiplied, and `Sums` the
// one that knows which thread holds which sum. Tensor cores would replace those two.
//
// The nest itself remains for calls with too few rows or columns to fill a tile.
#include "codegen/common/Contraction.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/common/Slicer.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_GPUTILECONTRACTIONS
#include "codegen/gpu/Passes.h.inc"

/// A block's threads form a square of this side, which is also a step of the depth. Each has a
/// *span* of rows and of columns, which lie a side apart so that a warp's accesses coalesce.
constexpr int64_t side = 16, shortSpan = 4, longSpan = 8;
static_assert(side * side == BLOCK_THREADS);
/// A sum starts again after this many terms.
constexpr int64_t blockTerms = 256;
constexpr int64_t fewestRows = 8;
/// With fewer wide tiles than this, many multiprocessors would be idle.
constexpr int64_t fewestWideTiles = 100;

using Counts = std::array<Value, GROUPS>;

namespace {

class ContractionEmitter {
public:
  ContractionEmitter(const Contraction &found, const IndexBuilder &at, const Counts &counts,
                     int64_t columnSpan)
      : found(found), host(at), b(at), type(found.getPartType()), width(byteWidth(type)),
        parts(std::ssize(found.left)), counts(counts), left{found.left, GROUP_ROWS, shortSpan},
        right{found.right, GROUP_COLUMNS, columnSpan},
        isAhead(2 * (bytesOf(left) + bytesOf(right)) <= mostSharedBytes) {}
  void emit();

private:
  /// By row, column and part.
  using Sums = Values;

  /// A thread's values for one step of the depth lie side by side, as a *line* of the tile.
  struct Factor {
    Values parts;
    int group;
    int64_t span;
    Value corner = {}, tile = {};
    Value place = {}; ///< Of the lines that this thread multiplies.
    Value loadedStep = {}, loadedPlace = {};
    SmallVector<Values> loaded = {}; ///< The offsets of the line that this thread computes.
  };

  NestOp createNest();
  Index isDenseInDepth(const Factor &factor);
  void setUp(Factor &factor);
  Sums addAll();
  Values addSteps(Index depth, ArrayRef<Value> carried);
  Values fetch(Index depth);
  void store(const Factor &factor, ValueRange line, Index depth);
  Values readLine(const Factor &factor, Index depth, int64_t part, int64_t step);
  Sums multiplyStep(Sums sums, Index depth, int64_t step);
  void emitResults(const Sums &totals);
  Values offsetsAt(int group, Index number);
  Slicer slicerAt(ValueRange first, ValueRange second);
  int64_t countSums() const { return left.span * right.span * parts; }

  /// The padding puts the lines of a step in different banks from the next one's.
  int64_t pitchOf(const Factor &factor) const { return side * factor.span * width + WIDEST_ACCESS; }
  int64_t bytesOf(const Factor &factor) const { return parts * side * pitchOf(factor); }
  /// Each 16 bytes of a line lie beside the same 16 of its neighbours.
  Index lineAt(const Factor &factor, Index depth, int64_t part, Index step, Value place) {
    Index copy = isAhead ? depth.unsignedDiv(side) & 1 : b.index(0);
    return copy * bytesOf(factor) + b(place) * (lanes() * width) +
           (step + part * side) * pitchOf(factor);
  }
  int64_t lanes() const { return std::min(shortSpan, WIDEST_ACCESS / width); }

  const Contraction &found;
  IndexBuilder host, b;
  Type type;
  int64_t width, parts;
  Counts counts;
  Factor left, right;
  /// Whether loads run an iteration ahead, into a second copy of each tile. The widest elements
  /// leave neither the shared memory nor the registers for that.
  bool isAhead;
  Values lengths; ///< Of each axis.
  Values cursors;
};

} // namespace

NestOp ContractionEmitter::createNest() {
  Values extents = found.extentsOf(GROUP_BATCH);
  for (const Factor *factor : {&left, &right})
    extents.push_back(host(counts[factor->group]).ceilDiv(side * factor->span));
  Values still =
      llvm::map_to_vector(extents, [&](Value extent) { return host.zero(extent.getType()); });
  Value zero = host.index(0);
  Value tileSteps[] = {host.index(side * left.span), host.index(side * right.span)};
  auto nest = NestOp::create(host, extents, SmallVector<bool>(extents.size()));
  nest.setTeam(BLOCK_THREADS);
  auto facts = host.getAttr<CursorAttr>(0, Pace::Fixed, 0);
  for (const Contraction::Cursor &cursor : found.cursors) {
    Values steps = still;
    for (auto [step, axis] : llvm::zip(steps, found.groups[GROUP_BATCH]))
      step = cursor.steps[axis] ? cursor.steps[axis] : step;
    cursors.push_back(nest.addCursor(cursor.start, steps, facts, cursor.value.getLoc()));
  }
  for (auto [number, factor] : llvm::enumerate(std::array{&left, &right})) {
    Values steps = still;
    steps[steps.size() - 2 + number] = tileSteps[number];
    factor->corner = nest.addCursor(zero, steps, facts, named("corner", host.getLoc()));
  }
  return nest;
}

void ContractionEmitter::emit() {
  lengths = llvm::map_to_vector(found.extents,
                                [&](Value extent) -> Value { return countOf(host, extent); });
  b.setInsertionPointToStart(createNest().getBody());
  // Shared memory serves a warp's 16-byte reads twice as fast if threads that are 1 or 2 apart read
  // the same.
  Index thread = threadInBlock(b), pair = thread >> 1, second = pair & 1;
  left.place = (thread >> 5 << 1) | second;
  right.place = (pair & (side - 2)) | (thread & 1);
  setUp(left);
  setUp(right);
  emitResults(addAll());
}

Index ContractionEmitter::isDenseInDepth(const Factor &factor) {
  for (unsigned number : found.cursorsOf(factor.parts)) {
    const Contraction::Cursor &cursor = found.cursors[number];
    Value down = cursor.steps[found.groups[GROUP_DEPTH].back()],
          sideways = cursor.steps[found.groups[factor.group].back()];
    if (cursor.innerFacts && cursor.innerFacts.getWidth() && down && sideways &&
        down.getType().isIndex() && sideways.getType().isIndex()) {
      Index distance = b(down).abs();
      return distance < b(sideways).abs();
    }
  }
  return b.boolean(factor.group == GROUP_ROWS);
}

/// Neighbouring threads compute the factor along the axis on which it is dense.
void ContractionEmitter::setUp(Factor &factor) {
  factor.tile = BufferOp::create(b, (isAhead ? 2 : 1) * bytesOf(factor), /*shared=*/true);
  Index fast = threadInBlock(b) & (side - 1), slow = threadInBlock(b).unsignedDiv(side);
  Index isTransposed = isDenseInDepth(factor);
  factor.loadedStep = isTransposed.select(fast, slow);
  factor.loadedPlace = isTransposed.select(slow, fast);
  for (int64_t i = 0; i < factor.span; ++i)
    factor.loaded.push_back(
        offsetsAt(factor.group, b(factor.corner) + factor.loadedPlace + i * side));
}

/// The loops carry the sums, and after them the lines that have been fetched.
ContractionEmitter::Sums ContractionEmitter::addAll() {
  Value zero = b.zero(type);
  Values start(countSums(), zero);
  if (isAhead)
    llvm::append_range(start, fetch(b.index(0)));
  auto addBlock = [&](Index first, Values totals) {
    Values fresh = totals;
    std::fill_n(fresh.begin(), countSums(), zero);
    Values block =
        b.accumulate(first, (first + blockTerms).min(counts[GROUP_DEPTH]), side, fresh,
                     [&](Index depth, const Values &carried) { return addSteps(depth, carried); });
    for (int64_t i = 0; i < countSums(); ++i)
      block[i] = isa<FloatType>(type) ? Value(arith::AddFOp::create(b, totals[i], block[i]))
                                      : b(totals[i]) + block[i];
    return block;
  };
  Sums totals = b.accumulate(b.index(0), counts[GROUP_DEPTH], blockTerms, start, addBlock);
  if (isAhead)
    gpu::BarrierOp::create(b);
  totals.truncate(countSums());
  return totals;
}

/// The barrier also keeps ptxas from putting off the next loads until the products are done.
Values ContractionEmitter::addSteps(Index depth, ArrayRef<Value> carried) {
  Sums sums(carried.take_front(countSums()));
  Values lines = isAhead ? Values(carried.drop_front(countSums())) : fetch(depth);
  store(left, lines, depth);
  store(right, ArrayRef(lines).take_back(right.span * parts), depth);
  lines = isAhead ? fetch(depth + side) : Values();
  gpu::BarrierOp::create(b);
  for (int64_t step = 0; step < side; ++step)
    sums = multiplyStep(sums, depth, step);
  if (!isAhead)
    gpu::BarrierOp::create(b);
  llvm::append_range(sums, lines);
  return sums;
}

/// Returns the thread's line of each factor, by place and part.
Values ContractionEmitter::fetch(Index depth) {
  Values lines;
  for (const Factor *factor : {&left, &right}) {
    Values down = offsetsAt(GROUP_DEPTH, depth + factor->loadedStep);
    for (const Values &own : factor->loaded)
      llvm::append_range(lines, slicerAt(own, down).copyAll(factor->parts));
  }
  return lines;
}

void ContractionEmitter::store(const Factor &factor, ValueRange line, Index depth) {
  Index exists = depth + factor.loadedStep < counts[GROUP_DEPTH];
  for (int64_t part = 0; part < parts; ++part) {
    Index start = lineAt(factor, depth, part, b(factor.loadedStep), factor.loadedPlace);
    for (int64_t first = 0; first < factor.span; first += lanes()) {
      Values some = llvm::map_to_vector(llvm::seq(first, first + lanes()), [&](int64_t i) -> Value {
        return exists.select(line[i * parts + part], b.zero(type));
      });
      Value whole = vector::FromElementsOp::create(b, VectorType::get(lanes(), type), some);
      WriteOp::create(b, whole, factor.tile, start + first * side * width, Value());
    }
  }
}

Values ContractionEmitter::readLine(const Factor &factor, Index depth, int64_t part, int64_t step) {
  Index start = lineAt(factor, depth, part, b.index(step), factor.place);
  Values line;
  for (int64_t first = 0; first < factor.span; first += lanes()) {
    Value some = ReadOp::create(b, VectorType::get(lanes(), type), factor.tile,
                                start + first * side * width, Value())
                     .getResult(0);
    for (int64_t lane = 0; lane < lanes(); ++lane)
      line.push_back(vector::ExtractOp::create(b, some, lane));
  }
  return line;
}

ContractionEmitter::Sums ContractionEmitter::multiplyStep(Sums sums, Index depth, int64_t step) {
  for (int64_t leftPart = 0; leftPart < parts; ++leftPart) {
    Values lefts = readLine(left, depth, leftPart, step);
    for (int64_t rightPart = 0; rightPart < parts; ++rightPart) {
      Values rights = readLine(right, depth, rightPart, step);
      for (int64_t number = 0; number < left.span * right.span; ++number) {
        Value &sum = sums[number * parts + (leftPart ^ rightPart)], x = lefts[number / right.span];
        // Two imaginary parts make a negative real one.
        sum = multiplyAdd(b, leftPart && rightPart ? arith::NegFOp::create(b, x) : x,
                          rights[number % right.span], sum);
      }
    }
  }
  return sums;
}

/// Registers cannot be indexed, so each iteration moves the next column's sums to the front.
void ContractionEmitter::emitResults(const Sums &totals) {
  Values rows;
  SmallVector<Values> downs;
  for (int64_t i = 0; i < left.span; ++i) {
    rows.push_back(b(left.corner) + left.place + i * side);
    downs.push_back(offsetsAt(GROUP_ROWS, b(rows.back())));
  }
  Index first = b(right.corner) + right.place;
  Value end = (first + right.span * side).min(counts[GROUP_COLUMNS]);
  b.accumulate(first, end, side, totals, [&](Index column, Sums sums) {
    Values sideways = offsetsAt(GROUP_COLUMNS, column);
    for (int64_t i = 0; i < left.span; ++i) {
      auto row = MutableArrayRef(sums).slice(i * right.span * parts, right.span * parts);
      b.when(b(rows[i]) < counts[GROUP_ROWS], [&] {
        Slicer slicer = slicerAt(downs[i], sideways);
        slicer.map(found.fold->getResults(), row.take_front(parts));
        slicer.copyWrites(found.nest);
      });
      llvm::copy(row.drop_front(parts), row.begin());
    }
    return sums;
  });
}

/// Each cursor's offset at an element of a group, or at the last if there is no such element.
Values ContractionEmitter::offsetsAt(int group, Index number) {
  number = number.min(b(counts[group]) - 1);
  Values offsets(cursors.size(), b.index(0));
  for (unsigned axis : llvm::reverse(found.groups[group])) {
    Value extent = found.extents[axis];
    Index own = number;
    if (axis != found.groups[group].front()) {
      Value count = lengths[axis];
      number = number.unsignedDiv(count);
      own = own - number * count;
    }
    for (auto [offset, cursor] : llvm::zip(offsets, found.cursors))
      if (Value step = cursor.steps[axis]; step && !isZeroStep(step))
        offset =
            b(offset) +
            (step.getType().isIndex() ? own * step : b(PackOffsetOp::create(b, extent, step, own)));
  }
  return offsets;
}

Slicer ContractionEmitter::slicerAt(ValueRange first, ValueRange second) {
  return {b, found.nest, [=, this](Value value) -> Value {
            std::optional<unsigned> cursor = found.findCursor(value);
            return cursor ? b(cursors[*cursor]) + first[*cursor] + second[*cursor] : Value();
          }};
}

/// A wide tile reads shared memory less. Only sums of single floats leave it registers enough.
static void chooseTile(const Contraction &found, IndexBuilder &host, const Counts &counts) {
  for (int group : {GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH})
    host.runtime("reach", {host.frame(), counts[group], host(counts[group]) + blockTerms});
  auto emitNarrow = [&] { ContractionEmitter(found, host, counts, shortSpan).emit(); };
  if (!found.getPartType().isF32() || found.left.size() > 1)
    return emitNarrow();
  Index columns = host(counts[GROUP_COLUMNS]), tiles = columns.ceilDiv(side * longSpan);
  Index isFull = tiles * (side * longSpan) - columns < columns.unsignedDiv(4);
  tiles = tiles * host(counts[GROUP_ROWS]).ceilDiv(side * shortSpan);
  tiles = tiles * countOf(host, found.extentsOf(GROUP_BATCH));
  host.when(
      isFull & (tiles >= fewestWideTiles),
      [&] { ContractionEmitter(found, host, counts, longSpan).emit(); }, emitNarrow);
}

/// A list's pointers take half of a kernel's parameters. This says whether the other half surely
/// holds the tiled kernel's cursors, whose steps along the rows, columns and depth it passes one by
/// one.
static bool fitsParameters(const Contraction &found) {
  constexpr int64_t otherWords = 48;
  llvm::SmallDenseMap<Value, int64_t> tables;
  for (ItemOp item : collect<ItemOp>(found.nest))
    tables[item.getTable()] = static_cast<int64_t>(item.getLength().value_or(0));
  if (tables.empty())
    return true;
  int64_t cursors = std::ssize(found.cursors);
  int64_t words = otherWords + grid_words(cursors + 2, MOST_GRID_AXES);
  for (int64_t length : llvm::make_second_range(tables))
    words += length;
  for (int group : {GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH})
    for (Value extent : found.extentsOf(group))
      words += extent.getType().isIndex() ? cursors + DIVISOR_WORDS + 1
                                          : table_row(cursors, MOST_PACK_AXES);
  return words <= PARAMETER_WORDS;
}

static void tileContraction(const Contraction &found) {
  IndexBuilder host(found.nest);
  Counts counts;
  Index fits = host.boolean(true);
  for (int group : {GROUP_ROWS, GROUP_COLUMNS, GROUP_DEPTH}) {
    counts[group] = countOf(host, found.extentsOf(group));
    fits = fits & (host(counts[group]) >= fewestRows);
    for (Value extent : found.extentsOf(group))
      if (!extent.getType().isIndex())
        fits = fits & (loadWord(host, extent, PACK_RANK) <= MOST_PACK_AXES);
  }
  host.when(fits, [&] { chooseTile(found, host, counts); }, [&] { moveHere(host, found.nest); });
}

namespace {

struct GpuTileContractionsPass : impl::GpuTileContractionsBase<GpuTileContractionsPass> {
  void runOnOperation() override {
    for (const Contraction &found : claimContractions(getOperation())) {
      if (!fitsParameters(found))
        continue;
      remark(found.nest, "tiles",
             "a contraction, since each factor is used again. A block takes tiles of "
             "the factors through shared memory");
      tileContraction(found);
    }
  }
};

} // namespace
} // namespace opsmith
