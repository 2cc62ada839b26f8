// Gives the kernels of a list's runs a *mixed* form, which runs several launches as one.
//
//   gpu.func @f_flat_32(%words) {      gpu.func @f_mixed_32(%packed) {
//     ... block_id, grid_dim      =>     find the launch that this block belongs to
//   }                                    unpack that launch's words to shared memory
//                                        ... with that launch's block_id and grid_dim
//
// So a step of Adam over hundreds of tensors of different sizes takes a few launches.
// runtime/cuda/mixing.c gathers them, and runtime/cuda/kernel.h has the layout of the parameter.
// The pass leaves a list alone unless its runs are independent, and share no scratch memory.
#include "codegen/common/Memory.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_MIXRUNS
#include "codegen/gpu/Passes.h.inc"

static int64_t countWords(gpu::GPUFuncOp kernel) {
  return kernel.getArgAttrOfType<IntegerAttr>(0, LLVM::LLVMDialect::getDereferenceableAttrName())
             .getInt() /
         wordBytes;
}

namespace {

/// Emits the start of a mixed form. All its numbers are 32-bit.
class Unpacker {
public:
  explicit Unpacker(gpu::GPUFuncOp kernel)
      : b(&kernel.front().front()), i32(b.getI32Type()), packed(kernel.getArgument(0)) {}
  /// Replaces the kernel's words and its place in the grid by those of the block's own launch.
  void unpack(gpu::GPUFuncOp kernel, SymbolTable &symbols);

private:
  Index number(int64_t value) { return b.integer(i32, value); }
  Value addressOf(Value base, Type element, Value place) {
    return LLVM::GEPOp::create(b, base.getType(), element, base, place);
  }
  Value load(Type as, Type element, Value place) {
    return LLVM::LoadOp::create(b, as, addressOf(packed, element, place));
  }
  Index count(Value word) { return b(load(i32, b.getI64Type(), word)); }
  Index findLaunch(Index block, Index launches);

  IndexBuilder b;
  Type i32;
  Value packed;
};

} // namespace

/// A binary search for the number of launches that end at or before the block.
Index Unpacker::findLaunch(Index block, Index launches) {
  Index found = number(0);
  for (int64_t stride = MOST_MIXED_LAUNCHES / 2; stride; stride /= 2) {
    Index next = (found + stride).min(launches);
    found = (count(next + (MIXED_ENDS - 1)) <= block).select(next, found);
  }
  return found;
}

void Unpacker::unpack(gpu::GPUFuncOp kernel, SymbolTable &symbols) {
  auto uses = llvm::to_vector(llvm::make_pointer_range(packed.getUses()));
  SmallVector<gpu::BlockIdOp> blockIds = collect<gpu::BlockIdOp>(kernel);
  SmallVector<gpu::GridDimOp> gridSizes = collect<gpu::GridDimOp>(kernel);
  Type i64 = b.getI64Type(), i16 = b.getI16Type();
  int64_t length = countWords(kernel);
  OpBuilder detached(b.getContext());
  auto global = LLVM::GlobalOp::create(detached, b.getLoc(), LLVM::LLVMArrayType::get(i64, length),
                                       /*isConstant=*/false, LLVM::Linkage::Internal, "words",
                                       Attribute(), WIDEST_ACCESS, sharedSpace);
  symbols.insert(global);
  Value words = LLVM::AddressOfOp::create(b, global);

  Index thread = threadInBlock(b).to(i32), threads = number(BLOCK_THREADS);
  Index block = b(gpu::BlockIdOp::create(b, gpu::Dimension::x)).to(i32);
  Index launches = count(number(MIXED_LAUNCHES)), common = count(number(MIXED_COMMON)),
        varying = count(number(MIXED_VARYING)), launch = findLaunch(block, launches);
  b.loop(thread, number(length), threads, [&](Index place) {
    Value zero = b.integer(i64, 0);
    LLVM::StoreOp::create(b, zero, addressOf(words, i64, place));
  });
  gpu::BarrierOp::create(b);
  Index values = launches + MIXED_ENDS, places = values + common;
  places = (places + launches * varying) * (wordBytes / byteWidth(i16));
  b.loop(thread, common + varying, threads, [&](Index i) {
    Index isVarying = i >= common, skipped = isVarying.select(launch * varying, 0);
    Value word = load(i64, i64, values + i + skipped);
    LLVM::StoreOp::create(b, word, addressOf(words, i64, b(load(i16, i16, places + i)).to(i32)));
  });
  gpu::BarrierOp::create(b);

  Index isLater = launch > 0, first = isLater.select(count(launch + (MIXED_ENDS - 1)), 0);
  Value ownBlock = (block - first).to(b.getIndexType());
  Value ownGrid = (count(launch + MIXED_ENDS) - first).to(b.getIndexType());
  Value generic = LLVM::AddrSpaceCastOp::create(b, b.pointerType(), words);
  for (OpOperand *use : uses)
    use->set(generic);
  for (gpu::BlockIdOp op : blockIds)
    op.replaceAllUsesWith(ownBlock);
  for (gpu::GridDimOp op : gridSizes)
    op.replaceAllUsesWith(ownGrid);
  kernel.setArgAttr(0, LLVM::LLVMDialect::getDereferenceableAttrName(),
                    b.getI64IntegerAttr(PARAMETER_WORDS * wordBytes));
}

/// Adds the 32-bit and the 64-bit mixed form of a launch's kernel. The host now zeroes the words
/// first: the runtime compares the words of launches, also those that a launch does not set.
static void addMixedForms(LaunchOp launch, SymbolTable &kernels) {
  int64_t length = 0;
  for (int form : {0, int{FORM_WIDE}}) {
    auto flat = kernels.lookup<gpu::GPUFuncOp>((launch.getName() + form_suffixes[form]).str());
    auto mixed = cast<gpu::GPUFuncOp>(OpBuilder(flat).clone(*flat));
    mixed.setName((launch.getName() + form_suffixes[form | FORM_MIXED]).str());
    length = countWords(flat);
    Unpacker(mixed).unpack(mixed, kernels);
  }
  launch.setMixedWords(length);
  IndexBuilder b(launch);
  b.setInsertionPointAfterValue(launch.getWords());
  Value zero = b.integer(b.getI8Type(), 0);
  LLVM::MemsetOp::create(b, launch.getWords(), zero, b.integer(b.getI64Type(), length * wordBytes),
                         /*isVolatile=*/false);
}

namespace {

struct MixRunsPass : impl::MixRunsBase<MixRunsPass> {
  void runOnOperation() override {
    auto modules = getOperation().getOps<gpu::GPUModuleOp>();
    if (modules.empty())
      return;
    SymbolTable functions(getOperation()), kernels(*modules.begin());
    for (RuntimeOp runs : collect<RuntimeOp>(getOperation())) {
      if (runs.getCallee() != "runs" || !matchPattern(runs.getArguments().back(), m_One()))
        continue;
      Operation *body =
          functions.lookup(runs.getArguments()[1].getDefiningOp<func::ConstantOp>().getValue());
      SmallVector<LaunchOp> launches = collect<LaunchOp>(body);
      auto waits = [](RuntimeOp call) { return call.getCallee() == "await_flag"; };
      if (launches.empty() || llvm::any_of(collect<RuntimeOp>(body), waits))
        continue;
      runs.setCallee("mixed_runs");
      for (LaunchOp launch : launches)
        if (launch.getKernel().getTeam() <= WARP_THREADS &&
            !launch->getParentOfType<LoopLikeOpInterface>())
          addMixedForms(launch, kernels);
    }
  }
};

} // namespace
} // namespace opsmith
