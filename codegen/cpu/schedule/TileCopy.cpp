// A tile copy takes the first of these ways that fits its tile:
//
// - Repeated: every row is the same. The first is copied, and then doubled until the tile is full.
// - Interleaved: 2, 3 or 4 columns, each dense. A vector of each is zipped into the rows.
// - Spaced: a row's elements are 2, 3 or 4 apart, and are shuffled out of dense vectors.
// - Transposed: each column is dense, and squares are transposed in registers.
// - Any other tile is copied an element at a time.
//
// Shuffles are cheapest within 16 bytes. So a wider vector is loaded in *segments* of that size,
// from wherever each is needed, and all its segments are shuffled alike.
#include "codegen/cpu/schedule/TileCopy.h"
#include "codegen/common/Linkage.h"
#include "codegen/common/Memory.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

constexpr int64_t segmentBytes = 16, widestElement = 16;

static Index rowsAdjoin(IndexBuilder &b, const TileCopy &tile, int64_t width) {
  Index adjoin = b(tile.columns) * width == tile.to.rowStep;
  return adjoin & (b(tile.to.rowJump) == 0);
}

static Index canInterleave(IndexBuilder &b, const TileCopy &tile, int64_t width, int64_t lanes) {
  Index isNarrow = (b(tile.columns) - 2).unsignedLess(widestShuffle - 1);
  isNarrow = isNarrow & rowsAdjoin(b, tile, width);
  return isNarrow & (b(tile.rows) >= lanes);
}

Index isCopiedExactly(IndexBuilder &b, const TileCopy &tile, int64_t width,
                      const CpuTarget &target) {
  int64_t lanes = target.vectorBytes / width;
  Index isWide = b(tile.columns) >= lanes;
  return isWide | canInterleave(b, tile, width, lanes);
}

static Value pointerAt(IndexBuilder &b, const TileSide &at, Index jump, Index offset) {
  Value item =
      ItemOp::create(b, b.pointerType(), b.getI1Type(), at.table, jump, at.table, IntegerAttr())
          .getData();
  return addBytes(b, item, offset + at.start);
}

static Index isTransposed(IndexBuilder &b, const TileCopy &tile, int64_t width) {
  Index staysInItem = b(tile.from.rowJump) == 0;
  return staysInItem & (b(tile.from.rowStep) == width);
}

Index canStream(IndexBuilder &b, const TileCopy &tile, int64_t width) {
  Index zero = b.index(0), bits = addressOf(b, pointerAt(b, tile.to, zero, zero)) | tile.to.rowStep;
  Index can = ((bits & (lineBytes - 1)) == 0) & (width < widestElement);
  can = can & rowsAdjoin(b, tile, width);
  can = can & isTransposed(b, tile, width);
  return can & (b(tile.rows) >= segmentBytes / width);
}

namespace {

class TileCopyEmitter {
public:
  TileCopyEmitter(const IndexBuilder &builder, const TileCopy &tile, int64_t width,
                  int64_t vectorBytes)
      : b(builder), tile(tile), width(width), lanes(vectorBytes / width),
        side(segmentBytes / width), rows(b(tile.rows)), columns(b(tile.columns)), zero(b.index(0)) {
  }

  void emit();

private:
  void emitRepeated();
  void emitInterleaved(int64_t count);
  void emitSpaced(int64_t step);
  void emitTransposed(bool streams);
  void zipSegments(SmallVector<Value> &vectors);
  void emitElements(Value rowCount);

  Value sourceAt(Index row, Index column) {
    Index jump = row * tile.from.rowJump, offset = row * tile.from.rowStep;
    jump = jump + column * tile.from.columnJump;
    return pointerAt(b, tile.from, jump, offset + column * tile.from.columnStep);
  }
  Value targetRow(Index row) {
    Index jump = row * tile.to.rowJump;
    return pointerAt(b, tile.to, jump, row * tile.to.rowStep);
  }
  Value load(Value base, Index element, int64_t count) {
    Type type = VectorType::get(count, b.getIntegerType(8 * width));
    return ReadOp::create(b, type, base, element * width, Value()).getResult(0);
  }
  WriteOp store(Value value, Value base, Index element) {
    return WriteOp::create(b, value, base, element * width, Value());
  }
  /// Prefetches the lines that lie some way beyond those of `count` elements.
  void lookAhead(Value base, Index element, int64_t count, int64_t distance = PREFETCH_BYTES) {
    for (int64_t line = 0; line < count * width; line += lineBytes)
      prefetch(b, addBytes(b, base, element * width + (distance + line)));
  }
  Value shuffle(Value first, Value second, int64_t length, function_ref<int64_t(int64_t)> source) {
    return vector::ShuffleOp::create(b, first, second,
                                     llvm::map_to_vector(llvm::seq(length), source));
  }
  Value join(ArrayRef<Value> vectors);
  /// Emits a loop over strips of `size`. The last strip moves back to end with the range, if it
  /// can.
  void inStrips(Index count, int64_t size, function_ref<void(Index)> body) {
    Index last = (count - size).max(0);
    b.loop(zero, count, b.index(size), [&](Index at) { body(at.min(last)); });
  }

  IndexBuilder b;
  TileCopy tile;
  int64_t width, lanes, side;
  Index rows, columns, zero;
};

} // namespace

void TileCopyEmitter::emit() {
  SmallVector<std::pair<Value, std::function<void()>>> ways;
  Index staysInItem = b(tile.from.rowJump) == 0,
        repeats = staysInItem & (b(tile.from.rowStep) == 0);
  Index transposes = isTransposed(b, tile, width);
  ways.emplace_back(repeats & rowsAdjoin(b, tile, width), [&] { emitRepeated(); });
  if (width < widestElement) {
    ways.emplace_back(b(tile.streams) != 0, [&] { emitTransposed(/*streams=*/true); });
    Index interleaves = transposes & canInterleave(b, tile, width, lanes),
          hasLongRows = columns >= lanes;
    hasLongRows = hasLongRows & (b(tile.from.columnJump) == 0);
    for (int64_t count = 2; count <= widestShuffle; ++count) {
      ways.emplace_back(interleaves & (columns == count),
                        [this, count] { emitInterleaved(count); });
      ways.emplace_back(hasLongRows & (b(tile.from.columnStep) == count * width),
                        [this, count] { emitSpaced(count); });
    }
    ways.emplace_back(transposes & (rows >= side), [&] { emitTransposed(/*streams=*/false); });
  }
  std::function<void(size_t)> tryFrom = [&](size_t way) {
    if (way == ways.size())
      return emitElements(rows);
    b.when(ways[way].first, ways[way].second, [&] { tryFrom(way + 1); });
  };
  tryFrom(0);
  func::ReturnOp::create(b);
}

void TileCopyEmitter::emitElements(Value rowCount) {
  b.loop(zero, rowCount, b.index(1), [&](Index row) {
    Value target = targetRow(row);
    b.loop(zero, columns, b.index(1), [&](Index column) {
      auto element =
          ReadOp::create(b, b.getIntegerType(8 * width), sourceAt(row, column), zero, Value());
      store(element.getResult(0), target, column);
    });
  });
}

void TileCopyEmitter::emitRepeated() {
  emitElements(b.index(1));
  Value first = targetRow(zero), total = rows * tile.to.rowStep;
  auto loop = scf::WhileOp::create(b, b.getIndexType(), tile.to.rowStep, nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, b(loop.getBeforeArguments()[0]) < total, loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  Index done = b(loop.getAfterArguments()[0]), more = done.min(b(total) - done);
  Value to = addBytes(b, first, done);
  LLVM::MemcpyOp::create(b, to, first, more.to(b.getI64Type()), /*isVolatile=*/false);
  scf::YieldOp::create(b, ValueRange{done + more});
}

/// Concatenates a power of two of vectors.
Value TileCopyEmitter::join(ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors[0];
  Value first = join(vectors.take_front(vectors.size() / 2)),
        second = join(vectors.drop_front(vectors.size() / 2));
  return shuffle(first, second, 2 * cast<VectorType>(first.getType()).getNumElements(),
                 std::identity());
}

// Interleaves a power of two of vectors, segment by segment. Each round zips the first half of them
// with the second, which rotates the bits of an element's place by one.
void TileCopyEmitter::zipSegments(SmallVector<Value> &vectors) {
  int64_t count = std::ssize(vectors);
  for (int64_t zipped = 1; zipped < count; zipped *= 2)
    vectors = llvm::map_to_vector(llvm::seq(count), [&](int64_t i) {
      return shuffle(vectors[i / 2], vectors[(i + count) / 2], lanes, [&](int64_t lane) {
        return lane % 2 * lanes + lane / side * side + (i % 2 * side + lane % side) / 2;
      });
    });
}

void TileCopyEmitter::emitInterleaved(int64_t count) {
  auto starts = llvm::map_to_vector(
      llvm::seq(count), [&](int64_t column) { return sourceAt(zero, b.index(column)); });
  Value target = targetRow(zero);
  inStrips(rows, lanes, [&](Index row) {
    lookAhead(target, row * count, count * lanes);
    for (Value start : starts)
      lookAhead(start, row, lanes, PREFETCH_BYTES / 2);
    auto vectors =
        llvm::map_to_vector(starts, [&](Value start) { return load(start, row, lanes); });
    // LLVM knows a way to interleave three, but for two or four it crosses the segments too often.
    if (count == 3)
      vectors.push_back(vectors.back());
    else
      zipSegments(vectors);
    Value first = join(ArrayRef(vectors).take_front(vectors.size() / 2));
    Value second = join(ArrayRef(vectors).drop_front(vectors.size() / 2));
    Value zipped = shuffle(first, second, count * lanes, [&](int64_t at) {
      return count == 3 ? at % count * lanes + at / count
                        : at / side % count * lanes + at / side / count * side + at % side;
    });
    store(zipped, target, row * count);
  });
}

// Each 16-byte segment of the result takes its elements from `step` loads of 16 bytes. The last
// load moves back to end at the last element, so that nothing beyond it is read.
void TileCopyEmitter::emitSpaced(int64_t step) {
  b.loop(zero, rows, b.index(1), [&](Index row) {
    Value source = sourceAt(row, zero), target = targetRow(row);
    inStrips(columns, lanes, [&](Index column) {
      lookAhead(source, column * step, step * lanes);
      lookAhead(target, column, lanes);
      Value merged;
      for (int64_t number = 0; number < step; ++number) {
        int64_t first = std::min(number * side, (side - 1) * step + 1 - side);
        SmallVector<Value> segments;
        for (int64_t lane = 0; lane < lanes; lane += side)
          segments.push_back(load(source, (column + lane) * step + first, side));
        Value loaded = join(segments);
        merged = shuffle(merged ? merged : loaded, loaded, lanes, [&](int64_t lane) {
          int64_t element = lane % side * step;
          return element / side == number ? lanes + lane / side * side + element - first : lane;
        });
      }
      store(merged, target, column);
    });
  });
}

// In a tile that is narrower than a vector, each row spills into those that are written after it.
// A streamed row must be written a whole line at a time.
void TileCopyEmitter::emitTransposed(bool streams) {
  int64_t block = streams ? lineBytes / width : lanes, lineRows = lineBytes / width;
  Index lastColumn = columns - 1;
  inStrips(columns, block, [&](Index first) {
    auto starts = llvm::map_to_vector(llvm::seq(block), [&](int64_t lane) {
      return sourceAt(zero, (first + lane).min(lastColumn));
    });
    inStrips(rows, side, [&](Index row) {
      Index startsLine = (row & (lineRows - 1)) == 0;
      b.when(startsLine & (b(tile.ahead) != 0), [&] {
        Index ahead = row * width + tile.ahead;
        for (auto [lane, start] : llvm::enumerate(starts))
          prefetch(b, addBytes(b, start, ahead + (first + static_cast<int64_t>(lane)) * tile.skew));
      });
      SmallVector<SmallVector<Value>> transposed;
      for (int64_t left = 0; left < block; left += lanes) {
        SmallVector<Value> &vectors = transposed.emplace_back();
        for (int64_t column = 0; column < side; ++column) {
          SmallVector<Value> segments;
          for (int64_t lane = column; lane < lanes; lane += side)
            segments.push_back(load(starts[left + lane], row, side));
          vectors.push_back(join(segments));
        }
        zipSegments(vectors);
      }
      for (int64_t i = 0; i < side; ++i) {
        Value target = targetRow(row + i);
        for (auto [number, vectors] : llvm::enumerate(transposed))
          store(vectors[i], target, first + number * lanes).setNontemporal(streams);
      }
    });
  });
}

bool hasTileCopy(int64_t width) { return llvm::isPowerOf2_64(width) && width <= widestElement; }

func::FuncOp findTileCopy(ModuleOp module, int64_t width, const CpuTarget &target, bool imports) {
  std::string name = "tile_copy." + std::to_string(width);
  if (auto known = module.lookupSymbol<func::FuncOp>(name))
    return known;
  IndexBuilder b(module.getLoc(), OpBuilder::atBlockEnd(module.getBody()));
  TileCopy tile;
  SmallVector<Type> types(tile.fields().size(), b.getIndexType());
  types[0] = types[1] = b.pointerType();
  auto function = func::FuncOp::create(b, name, b.getFunctionType(types, {}));
  function.setPrivate();
  if (imports)
    return function;
  makeInternal(function);
  b.setInsertionPointToStart(function.addEntryBlock());
  for (auto [field, argument] : llvm::zip_equal(tile.fields(), function.getArguments()))
    *field = argument;
  TileCopyEmitter(b, tile, width, target.vectorBytes).emit();
  return function;
}

func::CallOp callTileCopy(IndexBuilder &b, func::FuncOp function, TileCopy tile) {
  return func::CallOp::create(
      b, function, llvm::map_to_vector(tile.fields(), [](Value *field) { return *field; }));
}

OwningOpRef<ModuleOp> exportTileCopies(Location location, const CpuTarget &target) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  for (int64_t width = 1; width <= widestElement; width *= 2)
    makeExternal(findTileCopy(*module, width, target, /*imports=*/false));
  return module;
}

} // namespace opsmith
