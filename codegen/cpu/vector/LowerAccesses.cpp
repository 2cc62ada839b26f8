// Lowers reads and writes to LLVM's loads and stores.
//
// A vector of elements that lie `step` apart is covered by |step| dense *strips*, and shuffled out
// of them or into them. The last strip is moved back to end at the last element, so a read stays
// inside the span of its elements. A write leaves the gaps alone, since they may belong to another
// thread: by a mask, or without masks by storing lane by lane.
//
//   read {step = 2} -> vector<4xf32>   =>   %a = load [0, 4);  %b = load [3, 7)
//                                           shuffle %a, %b [0, 2, 5, 7]
//
// The two parts of a complex element are interleaved by the same shuffles, and so are the fields of
// a record, unless those are dense: see Interleaving.h.
#include "codegen/common/Memory.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "codegen/cpu/vector/Interleaving.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_LOWERACCESSES
#include "codegen/cpu/Passes.h.inc"

namespace {

struct Strip {
  int64_t offset; ///< In bytes, from lane 0's element.
  /// For each scalar of the strip: `part * lanes + lane`, or -1 if it is a gap.
  SmallVector<int64_t> owners;
};

} // namespace

static SmallVector<Strip> stripsOf(VectorType type, int64_t parts, int64_t step) {
  int64_t lanes = type.getNumElements(), count = std::abs(step);
  int64_t lowest = std::min<int64_t>(0, (lanes - 1) * step), span = (lanes - 1) * count + 1;
  auto startOf = [&](int64_t strip) { return std::min(strip * lanes, span - lanes); };
  SmallVector<Strip> strips;
  for (int64_t strip = 0; strip < count; ++strip)
    strips.push_back({(lowest + startOf(strip)) * parts * byteWidth(type.getElementType()),
                      SmallVector<int64_t>(lanes * parts, -1)});
  for (int64_t lane = 0; lane < lanes; ++lane) {
    int64_t element = lane * step - lowest, strip = element / lanes;
    for (int64_t part = 0; part < parts; ++part)
      strips[strip].owners[(element - startOf(strip)) * parts + part] = part * lanes + lane;
  }
  llvm::erase_if(strips, [](const Strip &strip) { return *llvm::max_element(strip.owners) < 0; });
  return strips;
}

static Value shuffle(IndexBuilder &b, Value first, Value second, ArrayRef<int64_t> positions) {
  return b.createOrFold<vector::ShuffleOp>(first, second, positions);
}

/// Spreads a mask over the lanes to the scalars of a strip, and makes it false in the gaps.
static Value maskOf(IndexBuilder &b, const Strip &strip, Value mask, int64_t lanes) {
  Type type = VectorType::get(lanes, b.getI1Type());
  auto positions = llvm::map_to_vector(
      strip.owners, [&](int64_t owner) { return owner < 0 ? lanes : owner % lanes; });
  Value source = mask ? mask : b.integer(type, -1);
  return shuffle(b, source, b.zero(type), positions);
}

static SmallVector<Value> readStrips(IndexBuilder &b, ReadOp read, Value mask) {
  auto type = cast<VectorType>(read.getType(0));
  int64_t lanes = type.getNumElements(), length = lanes * read.getNumResults();
  Type stripType = VectorType::get(length, type.getElementType());
  Value merged; // by part, and then by lane
  for (const Strip &strip :
       stripsOf(type, read.getNumResults(), static_cast<int64_t>(read.getStep()))) {
    Value address = addBytes(b, read.getBase(), b(read.getOffset()) + strip.offset), loaded;
    if (mask) {
      Value spread = maskOf(b, strip, mask, lanes);
      loaded = LLVM::MaskedLoadOp::create(b, stripType, address, spread, b.zero(stripType), 1);
    } else {
      loaded = LLVM::LoadOp::create(b, stripType, address, /*alignment=*/1);
    }
    auto positions = llvm::to_vector(llvm::seq(length));
    for (auto [place, owner] : llvm::enumerate(strip.owners))
      if (owner >= 0)
        positions[owner] = length + static_cast<int64_t>(place);
    merged = shuffle(b, merged ? merged : loaded, loaded, positions);
  }
  return llvm::map_to_vector(llvm::seq<int64_t>(read.getNumResults()), [&](int64_t part) {
    return shuffle(b, merged, merged, llvm::to_vector(llvm::seq(part * lanes, (part + 1) * lanes)));
  });
}

/// One lane of a vector of offsets. A product with a stride is done on the scalars, since there is
/// no such instruction for vectors of 64 bits.
static Index laneOf(IndexBuilder &b, Value offsets, int64_t lane, int depth) {
  Operation *op = offsets.getDefiningOp();
  if (auto splat = dyn_cast_if_present<vector::BroadcastOp>(op))
    return b(splat.getSource());
  if (!depth || !isa_and_present<arith::AddIOp, arith::MulIOp, arith::IndexCastOp, arith::ExtSIOp,
                                 arith::ExtUIOp>(op))
    return b(b.createOrFold<vector::ExtractOp>(offsets, lane));
  Values operands = llvm::map_to_vector(
      op->getOperands(), [&](Value each) -> Value { return laneOf(b, each, lane, depth - 1); });
  Operation *scalar = b.clone(*op);
  scalar->setOperands(operands);
  scalar->getResult(0).setType(getElementTypeOrSelf(offsets));
  return b(scalar->getResult(0));
}

/// Where there is no fast gather, LLVM would branch for each lane of a mask. So a lane that is
/// masked off loads from the stack instead.
static Value gatherByLane(IndexBuilder &b, VectorType type, Value base, Value offsets, Value mask) {
  if (mask) {
    auto splat = [&](Value scalar) {
      return b(vector::BroadcastOp::create(b, offsets.getType(), scalar));
    };
    Value spare = splat(addressOf(b, allocateWords(b, 1)));
    offsets = b(mask).select(splat(addressOf(b, base)) + offsets, spare);
  }
  constexpr int mostScalarOps = 4;
  Value lanes = b.zero(type);
  for (int64_t lane = 0; lane < type.getNumElements(); ++lane) {
    Index offset = laneOf(b, offsets, lane, mostScalarOps);
    Value address =
        mask ? LLVM::IntToPtrOp::create(b, b.pointerType(), Value(offset.to(b.getI64Type())))
             : addBytes(b, base, offset);
    Value element = LLVM::LoadOp::create(b, type.getElementType(), address, /*alignment=*/1);
    lanes = vector::InsertOp::create(b, element, lanes, lane);
  }
  return mask ? b(mask).select(lanes, b.zero(type)) : lanes;
}

/// Loads one part of an element: a scalar, or a gather if the offset is a vector.
static Value readPart(IndexBuilder &b, ReadOp read, int64_t part, Value mask,
                      const CpuTarget &target) {
  Type type = read.getType(0);
  int64_t width = byteWidth(getElementTypeOrSelf(type));
  Value base = part ? addBytes(b, read.getBase(), b.index(part * width)) : read.getBase();
  auto vector = dyn_cast<VectorType>(type);
  if (!vector)
    return LLVM::LoadOp::create(b, type, addBytes(b, base, read.getOffset()), /*alignment=*/1);
  if (!target.hasMasks || width < 4)
    return gatherByLane(b, vector, base, read.getOffset(), mask);
  if (!mask)
    mask = b.integer(vector.clone(b.getI1Type()), -1);
  return LLVM::masked_gather::create(b, type, addBytes(b, base, read.getOffset()), mask,
                                     b.zero(type), 1);
}

/// Prefetches, at the access's `ahead` distance, as many cache lines as its vector spans.
template <typename Op>
static void prefetchFor(IndexBuilder &b, Op access) {
  auto type = dyn_cast<VectorType>(access.getParts()[0].getType());
  if (!type || !access.getAhead())
    return;
  int64_t bytes = type.getNumElements() * byteWidth(type.getElementType()) *
                  std::ssize(access.getParts()) * std::abs(static_cast<int64_t>(access.getStep()));
  for (int64_t line = 0; line < bytes; line += lineBytes)
    prefetch(b, addBytes(b, access.getBase(), b(access.getOffset()) + access.getAhead() + line));
}

/// Emits the loads of a read, and returns its parts. `mask` is a vector, or null.
static SmallVector<Value> emitRead(IndexBuilder &b, ReadOp read, Value mask,
                                   const CpuTarget &target) {
  auto vector = dyn_cast<VectorType>(read.getType(0));
  if (vector && read.getOffset().getType().isIndex()) {
    prefetchFor(b, read);
    if (read.getNumResults() > 2 && read.getStep() == 1 && !mask)
      return loadRecords(b, addBytes(b, read.getBase(), read.getOffset()), vector,
                         read.getNumResults());
    return readStrips(b, read, mask);
  }
  return llvm::map_to_vector(llvm::seq<int64_t>(read.getNumResults()),
                             [&](int64_t part) { return readPart(b, read, part, mask, target); });
}

static void emitWrite(IndexBuilder &b, WriteOp write, Value mask, const CpuTarget &target) {
  ValueRange parts = write.getParts();
  auto addressAt = [&](int64_t bytes) {
    return addBytes(b, write.getBase(), b(write.getOffset()) + bytes);
  };
  prefetchFor(b, write);
  auto type = dyn_cast<VectorType>(parts[0].getType());
  auto step = static_cast<int64_t>(write.getStep()), count = static_cast<int64_t>(parts.size());
  if (!type || (std::abs(step) > 1 && !mask && !target.hasMasks)) {
    for (int64_t lane = 0; lane < (type ? type.getNumElements() : 1); ++lane)
      for (int64_t part = 0; part < count; ++part) {
        Value scalar = type ? vector::ExtractOp::create(b, parts[part], lane) : parts[part];
        LLVM::StoreOp::create(b, scalar,
                              addressAt((lane * step * count + part) * byteWidth(scalar.getType())),
                              /*alignment=*/1);
      }
    return;
  }
  if (count > 2 && step == 1 && !mask)
    return storeRecords(b, parts, addressAt(0));
  Value earlier = parts.front();
  for (int64_t part = 1; part + 1 < count; ++part)
    earlier = shuffle(b, earlier, parts[part],
                      llvm::to_vector(llvm::seq((part + 1) * type.getNumElements())));
  for (const Strip &strip : stripsOf(type, count, step)) {
    Value spread = shuffle(b, earlier, parts.back(), strip.owners);
    Value address = addressAt(strip.offset);
    if (mask || llvm::is_contained(strip.owners, -1)) {
      LLVM::MaskedStoreOp::create(b, spread, address, maskOf(b, strip, mask, type.getNumElements()),
                                  1);
      continue;
    }
    // Without its alignment, LLVM would turn a non-temporal store into scalar ones.
    int64_t bytes = type.getNumElements() * byteWidth(type.getElementType());
    LLVM::StoreOp::create(b, spread, address, write.getNontemporal() ? bytes : 1,
                          /*isVolatile=*/false, write.getNontemporal());
  }
}

static bool isScalar(Value mask) { return mask && !isa<VectorType>(mask.getType()); }

/// A guard fails only at a border, so the access should lie on the straight path.
static Value likely(IndexBuilder &b, Value mask) {
  return LLVM::ExpectOp::create(b, mask, Value(b.boolean(true)));
}

static void lower(ReadOp read, const CpuTarget &target) {
  IndexBuilder b(read);
  if (isScalar(read.getMask()))
    read.replaceAllUsesWith(b.chooseAll(
        likely(b, read.getMask()), [&] { return emitRead(b, read, {}, target); },
        SmallVector<Value>(read.getNumResults(), b.zero(read.getType(0)))));
  else
    read.replaceAllUsesWith(emitRead(b, read, read.getMask(), target));
  read.erase();
}

static void lower(WriteOp write, const CpuTarget &target) {
  IndexBuilder b(write);
  if (isScalar(write.getMask()))
    b.when(write.getMask(), [&] { emitWrite(b, write, {}, target); });
  else
    emitWrite(b, write, write.getMask(), target);
  write.erase();
}

template <typename Op>
static LogicalResult lowerAll(ModuleOp module, const CpuTarget &target) {
  for (Op op : collect<Op>(module)) {
    auto step = static_cast<int64_t>(op.getStep());
    if (step == 0 || step < -widestShuffle || step > widestShuffle ||
        !LLVM::isCompatibleType(op.getParts()[0].getType()))
      return op.emitError() << "cannot lower an access with this step or type";
    lower(op, target);
  }
  return success();
}

namespace {

struct LowerAccessesPass : impl::LowerAccessesBase<LowerAccessesPass> {
  using LowerAccessesBase::LowerAccessesBase;

  void runOnOperation() override {
    for (ItemOp item : collect<ItemOp>(getOperation()))
      lowerItem(item, item.getTable());
    for (BufferOp buffer : collect<BufferOp>(getOperation())) {
      IndexBuilder b(buffer);
      auto words = static_cast<int64_t>(llvm::divideCeil(buffer.getBytes(), 8));
      buffer.replaceAllUsesWith(allocateWords(b, words, words < 128 ? 8 : 64));
      buffer.erase();
    }
    // Unlike `llvm.fma`, this is a product and a sum where there is no instruction for it.
    for (auto fma : collect<math::FmaOp>(getOperation())) {
      IndexBuilder b(fma);
      fma.replaceAllUsesWith(Value(LLVM::FMulAddOp::create(b, fma.getA(), fma.getB(), fma.getC())));
      fma.erase();
    }
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target) || failed(lowerAll<ReadOp>(getOperation(), *target)) ||
        failed(lowerAll<WriteOp>(getOperation(), *target)))
      signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
