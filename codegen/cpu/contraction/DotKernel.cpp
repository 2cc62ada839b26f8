// A register tile holds a vector of partial sums for each of a few rows and four columns. At the
// end of the depth, the four vectors of a row are added up across their lanes, to one vector of
// four.
//
// A kernel has a register tile for each instruction that the CPU may have, and asks the runtime
// which to use. A depth that is shorter than a vector takes scalar code.
#include "codegen/cpu/contraction/DotKernel.h"
#include "codegen/common/Linkage.h"
#include "codegen/common/Memory.h"
#include "codegen/cpu/contraction/Microkernel.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

constexpr int64_t mostDepthBytes = MOST_DOT_BYTES;

namespace {

class DotEmitter {
public:
  DotEmitter(func::FuncOp kernel, const DotFactors &factors, const DotInstruction &instruction,
             const CpuTarget &target)
      : kernel(kernel), factors(factors), instruction(instruction), target(target),
        stored(factors.getStoredType(kernel.getContext())),
        sum(factors.getSumType(kernel.getContext())), lanes(target.vectorBytes / byteWidth(sum)),
        terms(lanes * instruction.products) {}

  int64_t getStepBytes() const { return terms * factors.getWidth(); }
  void emitVectors(IndexBuilder &b, const DotProduct &whole);
  void emitScalars(IndexBuilder &b, const DotProduct &whole);

private:
  SmallVector<int64_t, 3> listTileRows() const;
  void callTile(IndexBuilder &b, DotProduct tile, int64_t rows, Value ahead, Value bias);
  void defineTile(IndexBuilder &b, const DotProduct &tile, int64_t rows, Value ahead, Value bias);
  Value addUp(IndexBuilder &b, Values vectors);
  Value add(IndexBuilder &b, Value x, Value y) {
    return isa<FloatType>(sum) ? Value(arith::AddFOp::create(b, x, y)) : b(x) + y;
  }
  static Value load(IndexBuilder &b, Type type, Value base, Value offset) {
    return ReadOp::create(b, type, base, offset, Value()).getResult(0);
  }

  func::FuncOp kernel;
  const DotFactors &factors;
  const DotInstruction &instruction;
  const CpuTarget &target;
  Type stored, sum;
  int64_t lanes, terms;
  DenseMap<int64_t, func::FuncOp> tiles;
};

} // namespace

/// Narrow factors need registers to be converted in, beside the sums.
SmallVector<int64_t, 3> DotEmitter::listTileRows() const {
  if (target.vectorRegisters > 16)
    return {instruction.flips || (stored != sum && !instruction.bit) ? 5 : 6, 4, 2};
  return stored == sum ? SmallVector<int64_t, 3>{3, 2} : SmallVector<int64_t, 3>{2};
}

/// Each round halves the number of vectors, or once there is just one, its length. It adds the
/// upper half of each vector's lanes for one column to the lower half.
Value DotEmitter::addUp(IndexBuilder &b, Values vectors) {
  for (int64_t own = lanes; own > 1 || vectors.size() > 1; own = std::max<int64_t>(own / 2, 1)) {
    int64_t length = cast<VectorType>(vectors[0].getType()).getNumElements();
    int64_t sources = std::min<int64_t>(2, std::ssize(vectors)), half = own / 2;
    Values halved;
    for (ArrayRef<Value> left = vectors; !left.empty(); left = left.drop_front(sources)) {
      auto pick = [&](int64_t first) -> Value {
        auto positions = llvm::filter_to_vector(llvm::seq(sources * length), [&](int64_t at) {
          return !half || at % own / half == first;
        });
        return vector::ShuffleOp::create(b, left[0], left[sources - 1], positions);
      };
      Value low = pick(0);
      halved.push_back(half ? add(b, low, pick(1)) : low);
    }
    vectors = halved;
  }
  return vectors[0];
}

/// A row or a column beyond the last repeats it. The last step moves back to end with the depth,
/// and the factors that it repeats are taken as zeros.
void DotEmitter::defineTile(IndexBuilder &b, const DotProduct &tile, int64_t rows, Value ahead,
                            Value bias) {
  auto pointers = [&](Value base, Value pitch, Value there, int64_t count) {
    return llvm::map_to_vector(llvm::seq(count), [&](int64_t number) {
      return addBytes(b, base, (b(there) - 1).min(number) * pitch);
    });
  };
  Values lefts = pointers(tile.left, tile.leftPitch, tile.rows, rows);
  Values rights = pointers(tile.right, tile.rightPitch, tile.columns, DOT_COLUMNS);
  Type type = VectorType::get(terms, stored);
  auto step = [&](Index at, Values sums, Value counts) {
    auto loadAt = [&](Value row) -> Value {
      Value all = load(b, type, row, at);
      return counts ? b(counts).select(all, b.zero(type)) : all;
    };
    Values own = llvm::map_to_vector(lefts, loadAt);
    for (auto [column, right] : llvm::enumerate(rights)) {
      Value other = loadAt(right);
      if (!counts)
        prefetch(b, addBytes(b, right, at + ahead));
      for (auto [row, left] : llvm::enumerate(own)) {
        Value &total = sums[row * DOT_COLUMNS + column];
        total = emitDot(b, instruction, factors, total, left, other);
      }
    }
    return sums;
  };
  Index whole = b(tile.depthBytes) & -getStepBytes(), last = b(tile.depthBytes) - getStepBytes();
  Values sums(rows * DOT_COLUMNS, b.zero(VectorType::get(lanes, sum)));
  Value first = b.index(0);
  sums = b.accumulate(first, whole, getStepBytes(), sums,
                      [&](Index at, Values own) { return step(at, std::move(own), {}); });
  auto stepLast = [&] {
    Type narrow = b.getIntegerType(8 * factors.getWidth());
    auto offsets = llvm::map_to_vector(llvm::seq(terms), [&](int64_t term) -> Attribute {
      return b.getIntegerAttr(narrow, term * factors.getWidth());
    });
    auto all = VectorType::get(terms, narrow);
    Value repeated = vector::BroadcastOp::create(b, all, (whole - last).to(narrow));
    return step(last, sums,
                b(arith::ConstantOp::create(b, DenseElementsAttr::get(all, offsets))) >= repeated);
  };
  sums = b.chooseAll(whole != tile.depthBytes, stepLast, sums);

  Type four = VectorType::get(DOT_COLUMNS, sum);
  for (int64_t row = 0; row < rows; ++row) {
    Value total = addUp(b, Values(ArrayRef(sums).slice(row * DOT_COLUMNS, DOT_COLUMNS)));
    Value at = b(tile.sumsPitch) * row;
    if (instruction.flips)
      total = b(total) - load(b, four, bias, first);
    total = (b(tile.adds) != 0).select(add(b, load(b, four, tile.sums, at), total), total);
    WriteOp::create(b, total, tile.sums, at, Value());
  }
  func::ReturnOp::create(b);
}

void DotEmitter::callTile(IndexBuilder &b, DotProduct tile, int64_t rows, Value ahead, Value bias) {
  SmallVector<Value *> fields = tile.fields();
  fields.append({&ahead, &bias});
  Values arguments = llvm::map_to_vector(fields, [](Value *field) { return *field; });
  func::FuncOp &function = tiles[rows];
  if (!function) {
    function = declareKernel(kernel->getParentOfType<ModuleOp>(),
                             kernel.getSymName() + "." + Twine(rows) + "x" + Twine(terms),
                             ValueRange(arguments).getTypes());
    function->moveBefore(kernel);
    if (instruction.bit)
      function->setAttr("passthrough", b.getArrayAttr(b.getStrArrayAttr(
                                           {"target-features", instruction.feature})));
    IndexBuilder body = startKernel(function, fields);
    defineTile(body, tile, rows, ahead, bias);
  }
  func::CallOp::create(b, function, arguments);
}

/// The four columns stay in the first cache while all rows pass. The first rows prefetch the next
/// four. If the left factor is flipped, the product of a row of zeros tells what that adds.
void DotEmitter::emitVectors(IndexBuilder &b, const DotProduct &whole) {
  SmallVector<int64_t, 3> tileRows = listTileRows();
  Value zero = b.index(0), bias = whole.sums, zeros, noBias;
  if (instruction.flips) {
    bias = allocateWords(b, 2 * lineBytes / wordBytes);
    zeros = noBias = allocateWords(b, mostDepthBytes / wordBytes);
    LLVM::MemsetOp::create(b, zeros, b.zero(b.getI8Type()), b(whole.depthBytes).to(b.getI64Type()),
                           /*isVolatile=*/false);
  }
  b.loop(zero, whole.columns, b.index(DOT_COLUMNS), [&](Index column) {
    DotProduct strip = whole;
    strip.right = addBytes(b, whole.right, column * whole.rightPitch);
    strip.sums = addBytes(b, whole.sums, column * byteWidth(sum));
    strip.columns = b(whole.columns) - column;
    if (instruction.flips)
      callTile(b,
               {zeros, strip.right, bias, zero, whole.rightPitch, b.index(lineBytes), b.index(1),
                strip.columns, whole.depthBytes, zero},
               2, zero, noBias);
    Value next = b(whole.rightPitch) * DOT_COLUMNS;
    b.loop(zero, whole.rows, b.index(tileRows[0]), [&](Index row) {
      DotProduct tile = strip;
      tile.left = addBytes(b, whole.left, row * whole.leftPitch);
      tile.sums = addBytes(b, strip.sums, row * whole.sumsPitch);
      tile.rows = b(whole.rows) - row;
      std::function<void(size_t)> callFrom = [&](size_t number) {
        auto call = [&] { callTile(b, tile, tileRows[number], next, bias); };
        if (number + 1 == tileRows.size())
          return call();
        b.when(b(tile.rows) > tileRows[number + 1], call, [&] { callFrom(number + 1); });
      };
      callFrom(0);
    });
  });
}

void DotEmitter::emitScalars(IndexBuilder &b, const DotProduct &whole) {
  Value zero = b.index(0), one = b.index(1);
  b.loop(zero, whole.rows, one, [&](Index row) {
    b.loop(zero, whole.columns, one, [&](Index column) {
      Value at = row * whole.sumsPitch + column * byteWidth(sum);
      Value old = (b(whole.adds) != 0).select(load(b, sum, whole.sums, at), b.zero(sum));
      Values total = b.accumulate(
          zero, whole.depthBytes, factors.getWidth(), old, [&](Index term, Values own) {
            Value left = load(b, stored, whole.left, row * whole.leftPitch + term);
            Value right = load(b, stored, whole.right, column * whole.rightPitch + term);
            return Values{emitDot(b, instruction, factors, own[0], left, right)};
          });
      WriteOp::create(b, total, whole.sums, at, Value());
    });
  });
}

func::FuncOp dotKernelFor(ModuleOp module, const DotFactors &factors, const CpuTarget &target) {
  std::string name = ("dots." + shortNameOf(factors.left) + "." + shortNameOf(factors.right)).str();
  if (auto known = module.lookupSymbol<func::FuncOp>(name))
    return known;
  DotProduct whole;
  SmallVector<Type> types(whole.fields().size(), IndexType::get(module.getContext()));
  std::fill_n(types.begin(), 3, LLVM::LLVMPointerType::get(module.getContext()));
  func::FuncOp kernel = declareKernel(module, name, types);
  // A library shares a function only if it comes before its callers.
  kernel->moveBefore(&module.getBody()->front());
  IndexBuilder b = startKernel(kernel, whole.fields());
  SmallVector<DotInstruction, 2> instructions = dotInstructionsFor(factors, target);
  std::function<void(size_t)> tryFrom = [&](size_t number) {
    if (number == instructions.size())
      return DotEmitter(kernel, factors, instructions.back(), target).emitScalars(b, whole);
    DotEmitter emitter(kernel, factors, instructions[number], target);
    Index applies = b(whole.depthBytes) >= emitter.getStepBytes();
    if (int32_t bit = instructions[number].bit)
      applies = applies & ((b(b.runtime("cpu_dots", {}, b.getI32Type())) & bit) != 0);
    b.when(applies, [&] { emitter.emitVectors(b, whole); }, [&] { tryFrom(number + 1); });
  };
  tryFrom(0);
  func::ReturnOp::create(b);
  return kernel;
}

} // namespace opsmith
