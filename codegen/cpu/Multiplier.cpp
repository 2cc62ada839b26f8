// A register tile holds a few rows of sums, each a few vectors wide. At each step of the depth it
// loads those vectors of the right operand, and one number of the left for each row. Six rows of
// two vectors take 12 of 16 registers, and six of four take 24 of 32. Either has enough sums in
// flight to keep two multipliers busy, and fewer loads than products.
//
// The edges take smaller tiles, of half the vectors or two rows fewer. A row beyond the last
// repeats it.
#include "codegen/cpu/Multiplier.h"
#include "codegen/common/Contraction.h"
#include "codegen/common/Memory.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

/// Steps of the depth in one turn of the full tile's loop.
constexpr int64_t unrolledSteps = 4;
constexpr int64_t lineBytes = 64;

int64_t tileVectors(const CpuTarget &target) { return target.vectorRegisters / 8; }

namespace {

class TileEmitter {
public:
  TileEmitter(const IndexBuilder &builder, const TileProduct &tile, VectorType type, int64_t rows,
              int64_t vectors)
      : b(builder), tile(tile), type(type), rows(rows), vectors(vectors),
        width(byteWidth(type.getElementType())), vectorBytes(width * type.getNumElements()) {}
  void emit(int64_t unrolled);

private:
  Values emitLoop(Value begin, Value end, int64_t steps, ValueRange sums);
  Value load(Type as, Value base, Value offset) {
    return ReadOp::create(b, as, base, offset, Value()).getResult(0);
  }
  Index sumAt(int64_t number) {
    return b(tile.sumsPitch) * (number / vectors) + number % vectors * vectorBytes;
  }

  IndexBuilder b;
  TileProduct tile;
  VectorType type;
  int64_t rows, vectors, width, vectorBytes;
  Values lefts;
};

} // namespace

void TileEmitter::emit(int64_t unrolled) {
  for (int64_t row = 0; row < rows; ++row)
    lefts.push_back(
        addBytes(b, tile.left,
                 (row < rows - 1 ? b.index(row) : (b(tile.rows) - 1).min(row)) * tile.leftPitch));
  for (int64_t number = 0; number < rows * vectors; ++number)
    if (number % vectors * vectorBytes % lineBytes == 0)
      prefetch(b, addBytes(b, tile.sums, sumAt(number)));
  Values sums(rows * vectors, b.zero(type));
  Index split = unrolled > 1 ? b(tile.depth) & -unrolled : b.index(0);
  if (unrolled > 1)
    sums = emitLoop(b.index(0), split, unrolled, sums);
  sums = emitLoop(split, tile.depth, 1, sums);
  sums = b.chooseAll(
      b(tile.adds) != 0,
      [&] {
        return llvm::map_to_vector(llvm::seq(rows * vectors), [&](int64_t number) -> Value {
          Value old = load(type, tile.sums, sumAt(number));
          return isa<FloatType>(type.getElementType())
                     ? Value(arith::AddFOp::create(b, old, sums[number]))
                     : b(old) + sums[number];
        });
      },
      sums);
  for (int64_t number = 0; number < rows * vectors; ++number)
    WriteOp::create(b, sums[number], tile.sums, sumAt(number), Value());
  func::ReturnOp::create(b);
}

Values TileEmitter::emitLoop(Value begin, Value end, int64_t steps, ValueRange initial) {
  auto loop = scf::ForOp::create(b, begin, end, b.index(steps), initial);
  b.setInsertionPointToStart(loop.getBody());
  Values sums(loop.getRegionIterArgs());
  for (int64_t step = 0; step < steps; ++step) {
    Index depth = b(loop.getInductionVar()) + step;
    Values rights = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t number) {
      return load(type, tile.right, depth * tile.rightPitch + number * vectorBytes);
    });
    for (int64_t row = 0; row < rows; ++row) {
      Value left = vector::BroadcastOp::create(
          b, type, load(type.getElementType(), lefts[row], depth * width));
      for (int64_t number = 0; number < vectors; ++number)
        sums[row * vectors + number] =
            multiplyAdd(b, left, rights[number], sums[row * vectors + number]);
    }
  }
  scf::YieldOp::create(b, sums);
  b.setInsertionPointAfter(loop);
  return loop.getResults();
}

static func::FuncOp declare(ModuleOp module, const Twine &name) {
  IndexBuilder b(module.getLoc(), OpBuilder::atBlockEnd(module.getBody()));
  SmallVector<Type> types(TileProduct().fields().size(), b.getIndexType());
  std::fill_n(types.begin(), 3, b.pointerType());
  auto function = func::FuncOp::create(b, name.str(), b.getFunctionType(types, {}));
  function.setPrivate();
  return function;
}

static IndexBuilder startBody(func::FuncOp function, TileProduct &tile) {
  function->setAttr("llvm.linkage",
                    LLVM::LinkageAttr::get(function.getContext(), LLVM::Linkage::Internal));
  Block *entry = function.addEntryBlock();
  for (auto [field, argument] : llvm::zip_equal(tile.fields(), entry->getArguments()))
    *field = argument;
  return {function.getLoc(), OpBuilder::atBlockBegin(entry)};
}

/// Runs down a panel of columns, with the largest tile that the rows still need.
static void emitPanel(IndexBuilder &b, func::FuncOp multiplier, TileProduct panel, VectorType type,
                      int64_t vectors, bool isWidest) {
  b.loop(b.index(0), panel.rows, b.index(TILE_ROWS), [&](Index row) {
    TileProduct tile = panel;
    tile.left = addBytes(b, panel.left, row * panel.leftPitch);
    tile.sums = addBytes(b, panel.sums, row * panel.sumsPitch);
    tile.rows = b(panel.rows) - row;
    std::function<void(int64_t)> callFrom = [&](int64_t rows) {
      auto call = [&] {
        func::FuncOp function =
            declare(multiplier->getParentOfType<ModuleOp>(),
                    multiplier.getSymName() + "." + Twine(rows) + "x" + Twine(vectors));
        TileProduct own;
        IndexBuilder body = startBody(function, own);
        TileEmitter(body, own, type, rows, vectors)
            .emit(isWidest && rows > 2 && isa<FloatType>(type.getElementType()) ? unrolledSteps
                                                                                : 1);
        func::CallOp::create(
            b, function, llvm::map_to_vector(tile.fields(), [](Value *field) { return *field; }));
      };
      if (rows == 2)
        return call();
      b.when(b(tile.rows) > rows - 2, call, [&] { callFrom(rows - 2); });
    };
    callFrom(TILE_ROWS);
  });
}

static void define(func::FuncOp multiplier, Type element, const CpuTarget &target) {
  TileProduct whole;
  IndexBuilder b = startBody(multiplier, whole);
  int64_t lanes = target.vectorBytes / byteWidth(element);
  Index count = (b(whole.columns) + (lanes - 1)).unsignedDiv(lanes), begin = b.index(0);
  for (int64_t vectors = tileVectors(target); vectors > 0; vectors /= 2) {
    Index end = count & -vectors;
    b.loop(begin, end, b.index(vectors), [&](Index first) {
      TileProduct panel = whole;
      panel.right = addBytes(b, whole.right, first * target.vectorBytes);
      panel.sums = addBytes(b, whole.sums, first * target.vectorBytes);
      emitPanel(b, multiplier, panel, VectorType::get(lanes, element), vectors,
                vectors == tileVectors(target));
    });
    begin = end;
  }
  func::ReturnOp::create(b);
}

func::FuncOp multiplierFor(ModuleOp module, Type type, const CpuTarget &target, bool imports) {
  std::string name = "multiply." + shortNameOf(*dtypeOf(type)).str();
  if (auto known = module.lookupSymbol<func::FuncOp>(name))
    return known;
  func::FuncOp multiplier = declare(module, name);
  if (!imports)
    define(multiplier, type, target);
  return multiplier;
}

OwningOpRef<ModuleOp> exportMultipliers(Location location, const CpuTarget &target) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  for (DType dtype : {DTYPE_I8, DTYPE_I16, DTYPE_I32, DTYPE_I64, DTYPE_F32, DTYPE_F64}) {
    func::FuncOp multiplier =
        multiplierFor(*module, typeOf(location.getContext(), dtype), target, /*imports=*/false);
    multiplier->removeAttr("llvm.linkage");
    multiplier.setPublic();
  }
  return module;
}

} // namespace opsmith
