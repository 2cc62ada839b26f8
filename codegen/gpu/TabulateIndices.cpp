// Gives an op with a subscript the kernels that turn its index arrays into a table of pointers.
//
//   prepare                       prepare
//   nest { item %table[..] }  =>  runtime "tabulate_on_device"(@add_index_array,
//                                                              @drop_repeated_entries)
//                                 nest { item %table[..] }
//
// So arrays that are on the GPU stay there. The runtime calls the first function for each array,
// and the second if the op writes through the table. runtime/memory/device_table.c has that side,
// and runtime/cuda/kernel.h the words that both functions get.
#include "codegen/common/Linkage.h"
#include "codegen/common/Memory.h"
#include "codegen/gpu/Passes.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_TABULATEINDICES
#include "codegen/gpu/Passes.h.inc"

namespace {

/// Emits one function of the type `IndexingFunction`.
class IndexingEmitter {
public:
  IndexingEmitter(SymbolTable &symbols, StringRef name);
  void emitAddArray();
  void emitDropRepeats();

  func::FuncOp function;

private:
  Index readIndex(Value at, Value data, Index width, Index isSigned);
  Index word(int64_t number) {
    return b(LLVM::LoadOp::create(b, i64, wordAddress(b, function.getArgument(1), number)));
  }
  Value pointer(int64_t number) {
    return LLVM::LoadOp::create(b, b.pointerType(),
                                wordAddress(b, function.getArgument(1), number));
  }
  Index get(Value base, Value at, Value mask = {}) {
    return b(ReadOp::create(b, i64, base, at, mask).getResult(0));
  }
  Index countEntries() { return word(int{INDEXING_PACK} + PACK_COUNT).to(b.getIndexType()); }

  IndexBuilder b;
  Type i64;
};

} // namespace

IndexingEmitter::IndexingEmitter(SymbolTable &symbols, StringRef name)
    : b(symbols.getOp()->getLoc(), OpBuilder(symbols.getOp()->getContext())), i64(b.getI64Type()) {
  function = func::FuncOp::create(
      b, name, b.getFunctionType({b.pointerType(), b.pointerType()}, b.getI32Type()));
  makeInternal(function);
  symbols.insert(function);
  b.setInsertionPointToStart(function.addEntryBlock());
  b.setInsertionPoint(func::ReturnOp::create(b, Value(b.integer(b.getI32Type(), OPSMITH_OK))));
}

/// The array's dtype is known only at run time. An unsigned index past 2^63 stays out of range.
Index IndexingEmitter::readIndex(Value at, Value data, Index width, Index isSigned) {
  Index bits = b.integer(i64, 0);
  for (int64_t bytes = 1; bytes <= wordBytes; bytes *= 2) {
    Value own =
        ReadOp::create(b, b.getIntegerType(8 * bytes), data, at, width == bytes).getResult(0);
    if (bytes < wordBytes)
      bits = bits | isSigned.select(b(own).to(i64), Value(arith::ExtUIOp::create(b, i64, own)));
    else
      bits = bits | own;
  }
  return bits;
}

/// Emits the kernel that adds `index * stride` of one array to each entry of the table. An index
/// that is out of range raises the flag. In a call that does not wait for the flag, that entry then
/// reads the dimension's first element, or writes nothing.
void IndexingEmitter::emitAddArray() {
  Value table = pointer(INDEXING_TABLE), toSort = pointer(INDEXING_WORDS_TO_SORT),
        data = pointer(INDEXING_DATA);
  Value flag = b.runtime("flag_address", b.frame(), b.pointerType());
  Value raised = b.runtime("flag_value", b.frame(), b.getI32Type());
  Index hasFlag = addressOf(b, flag) != 0, sorts = addressOf(b, toSort) != 0;
  Index first = word(INDEXING_FIRST), isLater = first == 0,
        isWritten = word(INDEXING_IS_WRITTEN) != 0;
  Index width = word(INDEXING_WIDTH), isSigned = word(INDEXING_IS_SIGNED) != 0,
        size = word(INDEXING_SIZE);
  Index distance = word(INDEXING_DISTANCE), scale = word(INDEXING_SCALE),
        places = word(INDEXING_PLACES);
  Index entryBits = bitWidthOf(b, countEntries()).to(i64), zero = b.index(0);
  Value pack = wordAddress(b, function.getArgument(1), INDEXING_PACK);
  Value dense = denseStrides(b, pack, b.index(wordBytes));
  Value strides = wordAddress(b, function.getArgument(1), INDEXING_STRIDES);

  auto nest = NestOp::create(b, pack, /*ordered=*/false);
  Index entryAt =
      b(nest.addCursor(zero, dense, b.getAttr<CursorAttr>(wordBytes, Pace::Fixed, 1), b.getLoc()));
  Value indexAt =
      nest.addCursor(zero, strides, b.getAttr<CursorAttr>(0, Pace::Fixed, 1), b.getLoc());
  b.setInsertionPointToStart(nest.getBody());
  Index index = readIndex(indexAt, data, width, isSigned);
  index = (isSigned & (index < 0)).select(index + size, index);
  Index isInside = index.unsignedLess(size);
  index = isInside.select(index, 0);
  WriteOp::create(b, raised, flag, zero, hasFlag & !isInside);
  Index before = get(table, entryAt, isLater) | first, isKept = isInside & (before != 0);
  isKept = isKept | !isWritten;
  WriteOp::create(b, Value(isKept.select(before + index * distance, 0)), table, entryAt, Value());
  Index place = get(toSort, entryAt, sorts & isLater) >> entryBits;
  place = isKept.select(place + index * scale, places) << entryBits;
  WriteOp::create(b, Value(place | entryAt.unsignedDiv(wordBytes).to(i64)), toSort, entryAt, sorts);
}

/// Emits the kernels that sort the entries by the element that they pick, and set all but the last
/// for each element to null. So the last write wins, as it would in a plain loop.
void IndexingEmitter::emitDropRepeats() {
  Value table = pointer(INDEXING_TABLE), toSort = pointer(INDEXING_WORDS_TO_SORT);
  Index count = countEntries(), entryBits = bitWidthOf(b, count);
  Value placeBits = bitWidthOf(b, word(INDEXING_PLACES));
  Value sorted =
      BucketOp::create(b, b.pointerType(), b.pointerType(), toSort, count, placeBits, entryBits)
          .getSorted();
  Value zero = b.index(0), step = b.index(wordBytes), shift = entryBits.to(i64);
  auto nest = NestOp::create(b, Value(count - 1), /*ordered=*/false);
  Index at = b(nest.addCursor(zero, step, b.getAttr<CursorAttr>(0, Pace::Fixed, 1), b.getLoc()));
  b.setInsertionPointToStart(nest.getBody());
  Index own = get(sorted, at), place = own >> shift,
        isRepeated = (get(sorted, at + wordBytes) >> shift) == place;
  Index entry = (own - (place << shift)).to(b.getIndexType());
  Value none = b.integer(i64, 0);
  WriteOp::create(b, none, table, entry * wordBytes, isRepeated);
}

namespace {

struct TabulateIndicesPass : impl::TabulateIndicesBase<TabulateIndicesPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<func::FuncOp, 2> helpers;
    for (PrepareOp prepare : collect<PrepareOp>(getOperation())) {
      if (llvm::all_of(collect<ItemOp>(prepare->getParentOfType<func::FuncOp>()),
                       [](ItemOp item) { return item.getLength().has_value(); }))
        continue;
      if (helpers.empty()) {
        IndexingEmitter adder(symbols, "add_index_array"),
            dropper(symbols, "drop_repeated_entries");
        adder.emitAddArray();
        dropper.emitDropRepeats();
        helpers = {adder.function, dropper.function};
      }
      IndexBuilder b(prepare);
      b.setInsertionPointAfter(prepare);
      Values arguments{b.frame()};
      for (func::FuncOp helper : helpers)
        arguments.push_back(
            func::ConstantOp::create(b, helper.getFunctionType(), helper.getSymName()));
      b.runtimeOrReturn("tabulate_on_device", arguments);
    }
  }
};

} // namespace
} // namespace opsmith
