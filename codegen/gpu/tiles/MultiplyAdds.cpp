// Multiplies tiles with ordinary multiply-adds, for the dtypes that tensor cores do not take.
//
//   for each 16 steps of the depth {
//     each thread puts its share of the two factors in shared memory,
//     starts to load its share of the next 16,
//     and multiplies 4 rows by 4 or 8 columns in registers
//   }
//   each thread finishes the statement for its sums
//
// Beyond an edge a thread reads the last row or column again, and drops the result.
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Pieces.h"
#include "codegen/gpu/tiles/Products.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

/// A block's threads form a square of `side` by `side`, and one iteration takes `side` steps of the
/// depth. Each thread has a *span* of 4 rows, and one of 4 or 8 columns. Those lie `side` apart, so
/// that a warp's accesses coalesce.
constexpr int64_t side = 16, shortSpan = 4, longSpan = 8;
static_assert(side * side == BLOCK_THREADS);
/// Terms are summed in blocks of this many, which keeps the rounding error small.
constexpr int64_t blockTerms = 256;

namespace {

class MultiplyAddEmitter {
public:
  MultiplyAddEmitter(TileSpace &space, int64_t columnSpan)
      : space(space), b(space.b), type(space.found.getPartType()), width(byteWidth(type)),
        parts(std::ssize(space.found.left)), left{space.found.left, GROUP_ROWS, shortSpan},
        right{space.found.right, GROUP_COLUMNS, columnSpan},
        isAhead(2 * (bytesOf(left) + bytesOf(right)) <= mostStaticSharedBytes) {}
  void emit();

private:
  /// By row, column and part.
  using Sums = Values;

  /// A thread's values for one step of the depth lie side by side, as a *line* of the tile.
  struct Factor {
    Values parts;
    int group;
    int64_t span;
    Value tile = {};
    Value place = {}; ///< Of the lines that this thread multiplies.
    Value loadedStep = {}, loadedPlace = {};
    SmallVector<Values> loaded = {}; ///< The offsets of the line that this thread computes.
  };

  void setUp(Factor &factor);
  Sums addAll();
  Values addSteps(Index depth, ArrayRef<Value> carried);
  Values fetch(Index depth);
  void store(const Factor &factor, ValueRange line, Index depth);
  Values readLine(const Factor &factor, Index depth, int64_t part, int64_t step);
  Sums multiplyStep(Sums sums, Index depth, int64_t step);
  void emitResults(const Sums &totals);
  int64_t countSums() const { return left.span * right.span * parts; }

  /// The padding puts the lines of a step in different banks from the next one's.
  int64_t pitchOf(const Factor &factor) const { return side * factor.span * width + WIDEST_ACCESS; }
  int64_t bytesOf(const Factor &factor) const { return parts * side * pitchOf(factor); }
  /// The offset of a line in its tile. Lines are interleaved in units of 16 bytes, so that
  /// neighbouring threads access neighbouring units.
  Index lineAt(const Factor &factor, Index depth, int64_t part, Index step, Value place) {
    Index copy = isAhead ? depth.unsignedDiv(side) & 1 : b.index(0);
    return copy * bytesOf(factor) + b(place) * (lanes() * width) +
           (step + part * side) * pitchOf(factor);
  }
  int64_t lanes() const { return std::min(shortSpan, WIDEST_ACCESS / width); }

  TileSpace &space;
  IndexBuilder &b;
  Type type;
  int64_t width, parts;
  Factor left, right;
  /// Whether loads run an iteration ahead, into a second copy of each tile. The widest elements
  /// leave neither the shared memory nor the registers for that.
  bool isAhead;
};

} // namespace

void MultiplyAddEmitter::emit() {
  // Shared memory serves a warp's 16-byte reads twice as fast if threads that are 1 or 2 apart read
  // the same address. So threads 1 apart share their rows, and threads 2 apart their columns.
  Index thread = threadInBlock(b), pair = thread >> 1, second = pair & 1;
  left.place = (thread >> 5 << 1) | second;
  right.place = (pair & (side - 2)) | (thread & 1);
  setUp(left);
  setUp(right);
  emitResults(addAll());
}

/// Neighbouring threads compute the factor along the axis on which it is dense.
void MultiplyAddEmitter::setUp(Factor &factor) {
  factor.tile = BufferOp::create(b, (isAhead ? 2 : 1) * bytesOf(factor), /*shared=*/true);
  Index fast = threadInBlock(b) & (side - 1), slow = threadInBlock(b).unsignedDiv(side);
  Index isTransposed =
      b(space.isDenseAlong(factor.parts, GROUP_DEPTH, factor.group, factor.group == GROUP_ROWS));
  factor.loadedStep = isTransposed.select(fast, slow);
  factor.loadedPlace = isTransposed.select(slow, fast);
  for (int64_t i = 0; i < factor.span; ++i)
    factor.loaded.push_back(
        space.offsetsAt(factor.group, space.corner(factor.group) + factor.loadedPlace + i * side));
}

/// The loops carry the sums, and after them the lines that have been fetched.
MultiplyAddEmitter::Sums MultiplyAddEmitter::addAll() {
  Value zero = b.zero(type);
  Values start(countSums(), zero);
  if (isAhead)
    llvm::append_range(start, fetch(space.depthBegin()));
  auto addBlock = [&](Index first, Values totals) {
    Values fresh = totals;
    std::fill_n(fresh.begin(), countSums(), zero);
    Values block =
        b.accumulate(first, (first + blockTerms).min(space.depthEnd()), side, fresh,
                     [&](Index depth, const Values &carried) { return addSteps(depth, carried); });
    for (int64_t i = 0; i < countSums(); ++i)
      block[i] = isa<FloatType>(type) ? Value(arith::AddFOp::create(b, totals[i], block[i]))
                                      : b(totals[i]) + block[i];
    return block;
  };
  Sums totals = b.accumulate(space.depthBegin(), space.depthEnd(), blockTerms, start, addBlock);
  if (isAhead)
    gpu::BarrierOp::create(b);
  totals.truncate(countSums());
  return totals;
}

/// Emits one iteration, over `side` steps of the depth. Its barrier also keeps ptxas from putting
/// off the next iteration's loads until the products are done.
Values MultiplyAddEmitter::addSteps(Index depth, ArrayRef<Value> carried) {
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
Values MultiplyAddEmitter::fetch(Index depth) {
  Values lines;
  for (const Factor *factor : {&left, &right}) {
    Values down = space.offsetsAt(GROUP_DEPTH, depth + factor->loadedStep);
    for (const Values &own : factor->loaded)
      llvm::append_range(lines, space.slicerAt(own, down).copyAll(factor->parts));
  }
  return lines;
}

void MultiplyAddEmitter::store(const Factor &factor, ValueRange line, Index depth) {
  Index exists = depth + factor.loadedStep < space.count(GROUP_DEPTH);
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

Values MultiplyAddEmitter::readLine(const Factor &factor, Index depth, int64_t part, int64_t step) {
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

MultiplyAddEmitter::Sums MultiplyAddEmitter::multiplyStep(Sums sums, Index depth, int64_t step) {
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
void MultiplyAddEmitter::emitResults(const Sums &totals) {
  Index top = space.corner(GROUP_ROWS) + left.place,
        first = space.corner(GROUP_COLUMNS) + right.place;
  Value end = (first + right.span * side).min(space.count(GROUP_COLUMNS));
  b.accumulate(first, end, side, totals, [&](Index column, Sums sums) {
    for (int64_t i = 0; i < left.span; ++i) {
      auto own = MutableArrayRef(sums).slice(i * right.span * parts, right.span * parts);
      Index row = top + i * side;
      b.when(row < space.count(GROUP_ROWS),
             [&] { space.finish(row, column, own.take_front(parts)); });
      llvm::copy(own.drop_front(parts), own.begin());
    }
    return sums;
  });
}

/// A wide tile reads shared memory less. Only sums of single floats leave it registers enough.
void emitMultiplyAdds(TileSpace &space) {
  auto emit = [&](int64_t span) {
    space.emitKernel(side * shortSpan, side * span, BLOCK_THREADS, /*maySplit=*/span == shortSpan,
                     [&] { MultiplyAddEmitter(space, span).emit(); });
  };
  if (!space.found.getPartType().isF32() || space.found.left.size() > 1)
    return emit(shortSpan);
  Index columns = space.count(GROUP_COLUMNS);
  Index unused = columns.ceilDiv(side * longSpan) * (side * longSpan) - columns;
  Index isFull = unused < columns.unsignedDiv(4);
  space.b.when(
      isFull & (space.countTiles(side * shortSpan, side * longSpan) >= multiprocessors),
      [&] { emit(longSpan); }, [&] { emit(shortSpan); });
}

} // namespace opsmith
