// A stager takes the first of these ways that fits its tile:
//
// - Repeated: every row is the same. The first is copied, and then doubled until the tile is full.
// - Interleaved: 2, 3 or 4 columns, each dense. A vector of each is zipped into the rows.
// - Spaced: a row's elements are 2, 3 or 4 apart, and are shuffled out of dense vectors.
// - Transposed: each column is dense. Squares of 16 bytes are turned side by side in a vector,
//   since shuffles that cross those lanes are slower than loading into them.
// - Any other tile is copied an element at a time.
#include "codegen/cpu/Stager.h"
#include "codegen/common/Memory.h"
#include "codegen/cpu/LaneAnalysis.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

constexpr int64_t squareBytes = 16, widestElement = 16;

namespace {

class StagerEmitter {
public:
  StagerEmitter(Block *entry, Location location, int64_t width, int64_t vectorBytes)
      : b(location, OpBuilder::atBlockBegin(entry)), width(width), lanes(vectorBytes / width),
        tile{entry->getArgument(0), entry->getArgument(1), entry->getArgument(2), entry->getArgument(3), entry->getArgument(4),
             entry->getArgument(5), entry->getArgument(6), entry->getArgument(7), entry->getArgument(8)},
        rows(b(tile.rows)), columns(b(tile.columns)), pitch(columns * width) {}

  void emit();

private:
  void emitRepeated();
  void emitInterleaved(int64_t count);
  void emitSpaced(int64_t step);
  void emitTransposed();
  void emitElements(Value rowCount);

  Value addressAt(Index row, Index column) {
    Index jump = row * tile.rowJump;
    Value item = ItemOp::create(b, b.pointerType(), b.getI1Type(), tile.table, jump + column * tile.columnJump, tile.table, IntegerAttr()).getData();
    Index offset = row * tile.rowStep + tile.start;
    return addBytes(b, item, offset + column * tile.columnStep);
  }
  Value load(Value base, Value offset, int64_t count, int64_t step = 1) {
    Type type = VectorType::get(count, b.getIntegerType(8 * width));
    return ReadOp::create(b, type, base, offset, Value(), step).getResult(0);
  }
  void store(Value vector, Value offset) { WriteOp::create(b, vector, tile.buffer, offset, Value()); }
  Value join(ArrayRef<Value> vectors);
  /// The last piece moves back to end with the range, which has at least one.
  void inPieces(Index count, int64_t size, function_ref<void(Index)> body) {
    Index last = count - size;
    b.loop(b.index(0), count, b.index(size), [&](Index at) { body(at.min(last)); });
  }

  IndexBuilder b;
  int64_t width, lanes;
  StagerArguments tile;
  Index rows, columns, pitch;
};

} // namespace

void StagerEmitter::emit() {
  SmallVector<std::pair<Value, std::function<void()>>> ways;
  Index staysInItem = b(tile.rowJump) == 0, isDense = staysInItem & (b(tile.rowStep) == width);
  ways.emplace_back(staysInItem & (b(tile.rowStep) == 0), [&] { emitRepeated(); });
  if (width < widestElement) {
    for (int64_t count = 2; count <= widestShuffle; ++count) {
      Index hasRows = isDense & (rows >= lanes), isSpaced = b(tile.columnStep) == count * width;
      ways.emplace_back(hasRows & (columns == count), [this, count] { emitInterleaved(count); });
      isSpaced = isSpaced & (b(tile.columnJump) == 0);
      ways.emplace_back(isSpaced & (columns >= lanes), [this, count] { emitSpaced(count); });
    }
    ways.emplace_back(isDense & (rows >= squareBytes / width), [&] { emitTransposed(); });
  }
  std::function<void(size_t)> tryFrom = [&](size_t way) {
    if (way == ways.size())
      return emitElements(rows);
    b.when(ways[way].first, ways[way].second, [&] { tryFrom(way + 1); });
  };
  tryFrom(0);
  func::ReturnOp::create(b);
}

void StagerEmitter::emitElements(Value rowCount) {
  Value zero = b.index(0), one = b.index(1);
  b.loop(zero, rowCount, one, [&](Index row) {
    b.loop(zero, columns, one, [&](Index column) {
      Value element = ReadOp::create(b, b.getIntegerType(8 * width), addressAt(row, column), zero, Value()).getResult(0);
      store(element, (row * columns + column) * width);
    });
  });
}

void StagerEmitter::emitRepeated() {
  emitElements(b.index(1));
  Value total = rows * pitch;
  auto loop = scf::WhileOp::create(b, b.getIndexType(), Value(pitch), nullptr, nullptr);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, b(loop.getBeforeArguments()[0]) < total, loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  Index done = b(loop.getAfterArguments()[0]), more = done.min(b(total) - done);
  Value to = addBytes(b, tile.buffer, done);
  LLVM::MemcpyOp::create(b, to, tile.buffer, more.to(b.getI64Type()), /*isVolatile=*/false);
  scf::YieldOp::create(b, ValueRange{done + more});
}

/// There is a power of two of them.
Value StagerEmitter::join(ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors[0];
  Value first = join(vectors.take_front(vectors.size() / 2)), second = join(vectors.drop_front(vectors.size() / 2));
  return vector::ShuffleOp::create(b, first, second, llvm::to_vector(llvm::seq(2 * cast<VectorType>(first.getType()).getNumElements())));
}

void StagerEmitter::emitInterleaved(int64_t count) {
  auto starts = llvm::map_to_vector(llvm::seq(count), [&](int64_t column) { return addressAt(b.index(0), b.index(column)); });
  inPieces(rows, lanes, [&](Index row) {
    auto vectors = llvm::map_to_vector(starts, [&](Value start) { return load(start, row * width, lanes); });
    vectors.resize(llvm::PowerOf2Ceil(count), Value(vectors.back()));
    Value first = join(ArrayRef(vectors).take_front(vectors.size() / 2));
    Value second = join(ArrayRef(vectors).drop_front(vectors.size() / 2));
    auto positions = llvm::map_to_vector(llvm::seq(count * lanes), [&](int64_t at) { return at % count * lanes + at / count; });
    Value zipped = vector::ShuffleOp::create(b, first, second, positions);
    store(zipped, row * (count * width));
  });
}

void StagerEmitter::emitSpaced(int64_t step) {
  b.loop(b.index(0), rows, b.index(1), [&](Index row) {
    Value start = addressAt(row, b.index(0));
    inPieces(columns, lanes, [&](Index column) {
      Value vector = load(start, column * (step * width), lanes, step);
      store(vector, (row * columns + column) * width);
    });
  });
}

// A vector that reaches past the last column repeats it, and spills into the rows that follow. So
// the columns go from right to left, and what was spilled is overwritten.
void StagerEmitter::emitTransposed() {
  int64_t side = squareBytes / width;
  SmallVector<int64_t> zips[2];
  for (int64_t half : {0, 1})
    for (int64_t lane = 0; lane < lanes; ++lane)
      zips[half].push_back(lane % 2 * lanes + lane / side * side + (half * side + lane % side) / 2);

  Index lastColumn = columns - 1, lastFirst = lastColumn & -lanes;
  b.loop(b.index(0), columns, b.index(lanes), [&](Index fromRight) {
    Index first = lastFirst - fromRight;
    auto starts = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
      Index column = (first + lane).min(lastColumn);
      return addressAt(b.index(0), column);
    });
    inPieces(rows, side, [&](Index row) {
      SmallVector<Value> vectors;
      for (int64_t column = 0; column < side; ++column) {
        SmallVector<Value> squares;
        for (int64_t lane = column; lane < lanes; lane += side)
          squares.push_back(load(starts[lane], row * width, side));
        vectors.push_back(join(squares));
      }
      // Zipping the two halves rotates the bits of each element's place by one.
      for (int64_t turned = 1; turned < side; turned *= 2)
        vectors = llvm::map_to_vector(llvm::seq(side), [&](int64_t i) -> Value {
          return vector::ShuffleOp::create(b, vectors[i / 2], vectors[(i + side) / 2], zips[i % 2]);
        });
      for (auto [i, vector] : llvm::enumerate(vectors))
        store(vector, ((row + i) * columns + first) * width);
    });
  });
}

func::FuncOp declareStager(Location location, int64_t width) {
  IndexBuilder b(location, OpBuilder(location.getContext()));
  SmallVector<Type> types(StagerArguments().list().size(), b.getIndexType());
  types[0] = types[1] = b.pointerType();
  auto function = func::FuncOp::create(location, "stage." + std::to_string(width), b.getFunctionType(types, {}));
  function.setPrivate();
  return function;
}

void defineStager(func::FuncOp declaration, int64_t width, const CpuTarget &target) {
  StagerEmitter(declaration.addEntryBlock(), declaration.getLoc(), width, target.vectorBytes).emit();
}

OwningOpRef<ModuleOp> exportStagers(Location location, const CpuTarget &target) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  for (int64_t width = 1; width <= widestElement; width *= 2) {
    func::FuncOp function = declareStager(location, width);
    module->push_back(function);
    defineStager(function, width, target);
    function.setPublic();
  }
  return module;
}

} // namespace opsmith
