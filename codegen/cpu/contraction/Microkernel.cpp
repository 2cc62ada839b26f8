// A register tile holds a few rows of sums, each a few vectors wide. At each step of the depth it
// loads those vectors of the right operand, and one number of the left for each row. Six rows of
// two vectors take 12 of 16 registers, and six of four take 24 of 32. Either has enough sums in
// flight to keep two FMA units busy, and fewer loads than products.
//
// The edges take smaller tiles, of half the vectors or two rows fewer. A row beyond the last
// repeats it.
#include "codegen/cpu/contraction/Microkernel.h"
#include "codegen/common/Contraction.h"
#include "codegen/common/Linkage.h"
#include "codegen/common/Memory.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

/// The unroll factor of the full tile's loop over the depth.
constexpr int64_t unrolledSteps = 4;
/// How much of the left operand is multiplied by each panel of the right one before the next panel
/// begins. It is half of a 512 KB L2 cache.
constexpr int64_t passBytes = 256 << 10;
/// A panel that outgrows the first cache is fetched this many steps ahead. On a Skylake server
/// that saves a tenth of the time.
constexpr int64_t firstCacheBytes = 32 << 10, stepsAhead = 6;

int64_t tileVectors(const CpuTarget &target) { return target.vectorRegisters / 8; }

namespace {

struct Shape {
  int64_t rows, vectors;
  bool unrolls, onlyShifted;
};

/// The arguments of a register tile's function.
struct RegisterTile {
  Value left, sums;
  Value offsets; ///< A word for each step of the depth, to add to the `rights`.
  Value leftPitch, sumsPitch, rows, depth, adds;
  Values rights; ///< For each vector.

  SmallVector<Value *> fields() {
    SmallVector<Value *> all{&left, &sums, &offsets, &leftPitch, &sumsPitch, &rows, &depth, &adds};
    llvm::append_range(all, llvm::make_pointer_range(rights));
    return all;
  }
};

class TileEmitter {
public:
  TileEmitter(const IndexBuilder &builder, const RegisterTile &tile, VectorType type, int64_t rows)
      : b(builder), tile(tile), type(type), rows(rows), vectors(std::ssize(tile.rights)),
        width(byteWidth(type.getElementType())), vectorBytes(width * type.getNumElements()) {}
  void emit(int64_t unrolled);

private:
  Values emitSteps(Index first, int64_t steps, Values sums);
  Values emitLoop(Value begin, Value end, int64_t steps, ValueRange initial) {
    return b.accumulate(begin, end, steps, initial, [&](Index first, Values sums) {
      return emitSteps(first, steps, std::move(sums));
    });
  }
  Value load(Type as, Value base, Value offset) {
    return ReadOp::create(b, as, base, offset, Value()).getResult(0);
  }
  Value offsetAt(Index depth) {
    return b(load(b.getI64Type(), tile.offsets, depth * wordBytes)).to(b.getIndexType());
  }
  Index sumAt(int64_t number) {
    return b(tile.sumsPitch) * (number / vectors) + number % vectors * vectorBytes;
  }

  IndexBuilder b;
  RegisterTile tile;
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

Values TileEmitter::emitSteps(Index first, int64_t steps, Values sums) {
  for (int64_t step = 0; step < steps; ++step) {
    Index depth = first + step;
    Value offset = offsetAt(depth);
    Values rights =
        llvm::map_to_vector(tile.rights, [&](Value right) { return load(type, right, offset); });
    if (steps > 1 && vectors * vectorBytes * TILE_DEPTH > firstCacheBytes) {
      Value later = offsetAt(depth + stepsAhead);
      for (Value right : tile.rights)
        prefetch(b, addBytes(b, right, later));
    }
    for (int64_t row = 0; row < rows; ++row) {
      Value left = vector::BroadcastOp::create(
          b, type, load(type.getElementType(), lefts[row], depth * width));
      for (int64_t number = 0; number < vectors; ++number)
        sums[row * vectors + number] =
            multiplyAdd(b, left, rights[number], sums[row * vectors + number]);
    }
  }
  return sums;
}

func::FuncOp declareKernel(ModuleOp module, const Twine &name, TypeRange types) {
  IndexBuilder b(module.getLoc(), OpBuilder::atBlockEnd(module.getBody()));
  auto function = func::FuncOp::create(b, name.str(), b.getFunctionType(types, {}));
  function.setPrivate();
  return function;
}

IndexBuilder startKernel(func::FuncOp function, ArrayRef<Value *> fields) {
  makeInternal(function);
  Block *entry = function.addEntryBlock();
  for (auto [field, argument] : llvm::zip_equal(fields, entry->getArguments()))
    *field = argument;
  return {function.getLoc(), OpBuilder::atBlockBegin(entry)};
}

/// Runs down a panel of columns, with the largest tile that the rows still need.
static void emitPanel(IndexBuilder &b, func::FuncOp microkernel, Value round,
                      const RegisterTile &panel, VectorType type, Shape shape) {
  auto module = microkernel->getParentOfType<ModuleOp>();
  b.loop(b.index(0), panel.rows, b.index(shape.rows), [&](Index row) {
    b.runtime("fetch_ahead", round);
    RegisterTile tile = panel;
    tile.left = addBytes(b, panel.left, row * panel.leftPitch);
    tile.sums = addBytes(b, panel.sums, row * panel.sumsPitch);
    tile.rows = b(panel.rows) - row;
    Values arguments = llvm::map_to_vector(tile.fields(), [](Value *field) { return *field; });
    std::function<void(int64_t)> callFrom = [&](int64_t rows) {
      auto call = [&] {
        func::FuncOp function = declareKernel(
            module, microkernel.getSymName() + "." + Twine(rows) + "x" + Twine(shape.vectors),
            ValueRange(arguments).getTypes());
        RegisterTile own = panel;
        IndexBuilder body = startKernel(function, own.fields());
        TileEmitter(body, own, type, rows).emit(shape.unrolls && rows > 2 ? unrolledSteps : 1);
        func::CallOp::create(b, function, arguments);
      };
      if (rows == 2)
        return call();
      b.when(b(tile.rows) > rows - 2, call, [&] { callFrom(rows - 2); });
    };
    callFrom(shape.rows);
  });
}

/// The register tiles for a type, widest first. A convolution's shifted vectors often straddle two
/// cache lines, and then cost two loads. With 16 registers, a tile of four rows by three vectors
/// absorbs that best. Other calls do not use it, since its panel is too wide for the L1 cache.
static SmallVector<Shape> shapesFor(Type element, const CpuTarget &target) {
  bool isFloat = isa<FloatType>(element);
  SmallVector<Shape> shapes;
  if (isFloat && tileVectors(target) == 2 && target.fusesProducts)
    shapes.push_back({4, 3, true, /*onlyShifted=*/true});
  for (int64_t vectors = tileVectors(target); vectors > 0; vectors /= 2)
    shapes.push_back({TILE_ROWS, vectors, isFloat && vectors == tileVectors(target), false});
  return shapes;
}

/// Emits a table with the offset into the right operand of each term of the depth.
static Value tabulateDepth(IndexBuilder &b, const TileProduct &whole) {
  Value offsets = allocateWords(b, TILE_DEPTH + stepsAhead), zero = b.index(0), one = b.index(1);
  Value rows = b(whole.depth).unsignedDiv(whole.shifts);
  b.loop(zero, whole.shifts, one, [&](Index shifts) {
    b.loop(zero, rows, one, [&](Index row) {
      Index offset = row * whole.rightPitch + shifts * whole.shift;
      WriteOp::create(b, Value(offset.to(b.getI64Type())), offsets,
                      (row * whole.shifts + shifts) * wordBytes, Value());
    });
  });
  // Prefetches beyond the end of the depth wrap around, to where the next register tile starts.
  b.loop(zero, b.index(stepsAhead), one, [&](Index step) {
    Value again =
        ReadOp::create(b, b.getI64Type(), offsets, step * wordBytes, Value()).getResult(0);
    WriteOp::create(b, again, offsets, (step + whole.depth) * wordBytes, Value());
  });
  return offsets;
}

static void define(func::FuncOp microkernel, Type element, const CpuTarget &target) {
  TileProduct whole;
  IndexBuilder b = startKernel(microkernel, whole.fields());
  Value offsets = tabulateDepth(b, whole);
  int64_t width = byteWidth(element), lanes = target.vectorBytes / width;
  Index count = (b(whole.columns) + (lanes - 1)).unsignedDiv(lanes);
  Value pass = b.index(passBytes / TILE_DEPTH / width / TILE_ROWS * TILE_ROWS);
  b.loop(b.index(0), whole.rows, pass, [&](Index row) {
    Index begin = b.index(0);
    for (Shape shape : shapesFor(element, target)) {
      int64_t vectors = shape.vectors;
      Index end = count - (count - begin).unsignedRem(vectors);
      // One vector by itself is slow, and four make two pairs.
      if (shape.onlyShifted)
        end =
            (b(whole.shifts) > 1).select((count - end == 1).select((end - vectors).max(0), end), 0);
      b.loop(begin, end, b.index(vectors), [&](Index first) {
        Index down = row * whole.sumsPitch;
        RegisterTile panel{addBytes(b, whole.left, row * whole.leftPitch),
                           addBytes(b, whole.sums, down + first * target.vectorBytes),
                           offsets,
                           whole.leftPitch,
                           whole.sumsPitch,
                           (b(whole.rows) - row).min(pass),
                           whole.depth,
                           whole.adds,
                           {}};
        for (int64_t number = 0; number < vectors; ++number) {
          Index gaps = (first + number).unsignedDiv(whole.segment) * whole.gap;
          panel.rights.push_back(
              addBytes(b, whole.right, gaps + (first + number) * target.vectorBytes));
        }
        emitPanel(b, microkernel, whole.round, panel, VectorType::get(lanes, element), shape);
      });
      begin = end;
    }
  });
  func::ReturnOp::create(b);
}

func::FuncOp microkernelFor(ModuleOp module, Type type, const CpuTarget &target, bool imports) {
  std::string name = "microkernel." + shortNameOf(*dtypeOf(type)).str();
  if (auto known = module.lookupSymbol<func::FuncOp>(name))
    return known;
  SmallVector<Type> types(TileProduct().fields().size(), IndexType::get(module.getContext()));
  std::fill_n(types.begin(), 4, LLVM::LLVMPointerType::get(module.getContext()));
  func::FuncOp microkernel = declareKernel(module, name, types);
  if (!imports)
    define(microkernel, type, target);
  return microkernel;
}

OwningOpRef<ModuleOp> exportMicrokernels(Location location, const CpuTarget &target) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(location);
  for (DType dtype : {DTYPE_I8, DTYPE_I16, DTYPE_I32, DTYPE_I64, DTYPE_F32, DTYPE_F64}) {
    makeExternal(
        microkernelFor(*module, typeOf(location.getContext(), dtype), target, /*imports=*/false));
  }
  return module;
}

} // namespace opsmith
