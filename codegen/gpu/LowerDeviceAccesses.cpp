// Lowers a kernel's memory to LLVM's.
//
//   read %x[%at] -> vector<2xf32>, vector<2xf32>   =>   %z = load global %x + %at, aligned to 16
//                                                       shuffle %z [0, 2];  shuffle %z [1, 3]
//
// A GPU faults on a misaligned access. The runtime has checked that each part of an element is
// aligned, and a vector occurs only where it has checked that the whole is.
#include "codegen/common/Memory.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Passes.h"
#include "dialects/support/IndexBuilder.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_LOWERDEVICEACCESSES
#include "codegen/gpu/Passes.h.inc"

static Value allocate(BufferOp buffer, SymbolTable &symbols) {
  auto function = buffer->getParentOfType<gpu::GPUFuncOp>();
  IndexBuilder b(&function.getBody().front().front());
  Type type = LLVM::LLVMArrayType::get(b.getI8Type(), isDynamic(buffer) ? 0 : buffer.getBytes());
  if (!buffer.getShared())
    return LLVM::AllocaOp::create(b, b.pointerType(), type, b.integer(b.getI32Type(), 1),
                                  WIDEST_ACCESS);
  OpBuilder detached(b.getContext());
  auto global =
      LLVM::GlobalOp::create(detached, buffer.getLoc(), type, /*isConstant=*/false,
                             isDynamic(buffer) ? LLVM::Linkage::External : LLVM::Linkage::Internal,
                             "tile", Attribute(), WIDEST_ACCESS, sharedSpace);
  symbols.insert(global);
  return LLVM::AddressOfOp::create(b, global);
}

namespace {

class AccessLowering {
public:
  /// `memory` stands for the access's base.
  AccessLowering(const ElementAccess &access, Value memory)
      : access(access), memory(memory), b(access.op), count(access.parts.size()),
        vector(dyn_cast<VectorType>(access.parts[0])),
        width(byteWidth(vector ? vector.getElementType() : access.parts[0])) {}

  void lower() {
    if (auto write = dyn_cast<WriteOp>(access.op); write && access.mask)
      b.when(access.mask, [&] { store(write.getParts()); });
    else if (write)
      store(write.getParts());
    else if (access.mask)
      access.op->replaceAllUsesWith(b.chooseAll(
          access.mask, [&] { return load(); }, SmallVector<Value>(count, b.zero(access.parts[0]))));
    else
      access.op->replaceAllUsesWith(load());
    access.op->erase();
  }

private:
  SmallVector<Value> load() {
    if (!vector)
      return llvm::map_to_vector(llvm::seq(count), [&](int64_t part) -> Value {
        return LLVM::LoadOp::create(b, access.parts[0], addressOf(part), width);
      });
    int64_t length = count * vector.getNumElements();
    Value whole = LLVM::LoadOp::create(b, VectorType::get(length, vector.getElementType()),
                                       addressOf(0), length * width);
    return llvm::map_to_vector(llvm::seq(count), [&](int64_t part) -> Value {
      SmallVector<int64_t> positions;
      for (int64_t at = part; at < length; at += count)
        positions.push_back(at);
      return b.createOrFold<vector::ShuffleOp>(whole, whole, positions);
    });
  }

  static LLVM::AtomicBinOp atomicFor(WriteOp write) {
    using enum LLVM::AtomicBinOp;
    if (write.getAtomic() == Combiner::Add)
      return add;
    if (write.getAtomic() == Combiner::Min)
      return write.getIsUnsigned() ? umin : min;
    return write.getIsUnsigned() ? umax : max;
  }

  void store(ValueRange parts) {
    if (auto write = cast<WriteOp>(access.op); write.getAtomic()) {
      LLVM::AtomicRMWOp::create(b, atomicFor(write), addressOf(0), parts[0],
                                LLVM::AtomicOrdering::monotonic);
      return;
    }
    if (!vector) {
      for (int64_t part = 0; part < count; ++part)
        LLVM::StoreOp::create(b, parts[part], addressOf(part), width);
      return;
    }
    int64_t lanes = vector.getNumElements();
    auto positions = llvm::map_to_vector(
        llvm::seq(count * lanes), [&](int64_t at) { return at % count * lanes + at / count; });
    Value whole = b.createOrFold<vector::ShuffleOp>(parts.front(), parts.back(), positions);
    LLVM::StoreOp::create(b, whole, addressOf(0), count * lanes * width);
  }

  Value addressOf(int64_t part) {
    auto add = [&](Value base, LLVM::GEPArg bytes) -> Value {
      return LLVM::GEPOp::create(b, base.getType(), b.getI8Type(), base, ArrayRef(bytes));
    };
    Value element = add(memory, Value(b(access.offset).to(b.getI64Type())));
    return part ? add(element, static_cast<int32_t>(part * width)) : element;
  }

  const ElementAccess &access;
  Value memory;
  IndexBuilder b;
  int64_t count;
  VectorType vector;
  int64_t width; ///< Of one scalar.
};

} // namespace

static StringRef intrinsicFor(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](math::AbsFOp) { return "llvm.fabs"; })
      .Case([](math::CeilOp) { return "llvm.ceil"; })
      .Case([](math::CtPopOp) { return "llvm.ctpop"; })
      .Case([](math::FloorOp) { return "llvm.floor"; })
      .Case([](math::FmaOp) { return "llvm.fma"; })
      .Case([](math::RoundEvenOp) { return "llvm.roundeven"; })
      .Case([](math::SqrtOp) { return "llvm.sqrt"; })
      .Case([](math::TruncOp) { return "llvm.trunc"; })
      .Default(StringRef());
}

static LogicalResult lowerAccesses(gpu::GPUModuleOp module) {
  SymbolTable symbols(module);
  SmallVector<BufferOp> buffers = collect<BufferOp>(module);
  DenseMap<Value, Value> memories;
  for (BufferOp buffer : buffers)
    memories[buffer] = allocate(buffer, symbols);
  for (Operation *op : collect<Operation *>(module)) {
    IndexBuilder b(op);
    // Upstream would call libdevice for these, which needs the Toolkit.
    if (StringRef name = intrinsicFor(op); !name.empty()) {
      op->replaceAllUsesWith(LLVM::CallIntrinsicOp::create(
          b, op->getResultTypes()[0], b.getStringAttr(name), op->getOperands()));
      op->erase();
    } else if (auto count = dyn_cast<math::CountLeadingZerosOp>(op)) {
      op->replaceAllUsesWith(
          LLVM::CountLeadingZerosOp::create(b, count.getOperand(), /*is_zero_poison=*/false));
      op->erase();
    } else if (auto item = dyn_cast<ItemOp>(op)) {
      Value table = item.getTable();
      lowerItem(item, item.getLength()
                          ? table
                          : LLVM::AddrSpaceCastOp::create(
                                b, b.getType<LLVM::LLVMPointerType>(globalSpace), table)
                                .getResult());
    } else if (auto access = ElementAccess::of(op)) {
      if (access->parts.size() > 2 || !LLVM::isCompatibleType(access->parts[0]) ||
          !access->offset.getType().isIndex() ||
          (access->mask && !access->mask.getType().isInteger(1)))
        return op->emitError() << "a kernel cannot make an access of this type";
      Value memory = access->base.getDefiningOp<SlotAddressOp>() ? access->base
                                                                 : memories.lookup(access->base);
      if (!memory)
        memory = LLVM::AddrSpaceCastOp::create(b, b.getType<LLVM::LLVMPointerType>(globalSpace),
                                               access->base);
      AccessLowering(*access, memory).lower();
    }
  }
  // What is left takes a buffer's address, as `ldmatrix` does.
  for (BufferOp buffer : buffers) {
    IndexBuilder b(buffer);
    if (!buffer.use_empty())
      buffer.replaceAllUsesWith(
          b.createOrFold<LLVM::AddrSpaceCastOp>(b.pointerType(), memories[buffer]));
    buffer.erase();
  }
  return success();
}

namespace {

struct LowerDeviceAccessesPass : impl::LowerDeviceAccessesBase<LowerDeviceAccessesPass> {
  void runOnOperation() override {
    for (auto module : getOperation().getOps<gpu::GPUModuleOp>())
      if (failed(lowerAccesses(module)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
