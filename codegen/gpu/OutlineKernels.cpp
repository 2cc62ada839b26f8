// Splits each planned nest into a kernel, and the host code that launches it.
//
//   nest [%m, %n] (%at = %s ...) {      %plan = plan [%m, %n] ...
//     %q = divui %i, %k                 store %s, %x; runtime "divisor"(%words + 30, %k)
//     read %x[%at]                =>    launch "f" %plan, %words
//   }
//                                       gpu.func @f_flat(%words) {
//                                         %x = slot 34
//                                         grid { ^(%at): %q = divide %i by slot 30; read %x[%at] }
//
// A GPU has no instruction for integer division, and takes dozens for one. So a division by a value
// that the host knows becomes a multiplication and a shift. runtime/cuda/kernel.h has the layout of
// the words.
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Remarks.h"
#include "codegen/gpu/Accesses.h"
#include "codegen/gpu/Passes.h"
#include "codegen/gpu/Pieces.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_OUTLINEKERNELS
#include "codegen/gpu/Passes.h.inc"

namespace {

class KernelOutliner {
public:
  explicit KernelOutliner(NestOp nest)
      : nest(nest), kernel(nest.getKernelAttr()), host(nest),
        words(allocateWords(host, PARAMETER_WORDS)),
        wordCount(grid_words(nest.getNumCursors(), kernel.getAxes())) {}

  LogicalResult outline(gpu::GPUModuleOp module, StringRef name);

private:
  void passPack(Value pack, ArrayRef<PackOffsetOp> offsets);
  void multiplyInstead(Operation *division);
  void passTable(ItemOp item);
  gpu::GPUFuncOp createKernel(gpu::GPUModuleOp module, StringRef name);
  void launch(StringRef name, ArrayRef<Value> bases);
  int64_t reserve(int64_t count) { return std::exchange(wordCount, wordCount + count); }

  NestOp nest;
  KernelAttr kernel;
  IndexBuilder host;
  Value words;
  int64_t wordCount;
  DenseMap<Value, int64_t> divisorSlots, tableSlots;
};

} // namespace

LogicalResult KernelOutliner::outline(gpu::GPUModuleOp module, StringRef name) {
  SmallVector<Value> bases;
  for (auto [cursor, width] : llvm::zip(nest.getBody()->getArguments(), nest.getWidths())) {
    Value base = denseBase(cursor, width);
    if (auto item = base ? base.getDefiningOp<ItemOp>() : ItemOp())
      base = item.getBits();
    bases.push_back(base && !isDefinedIn(nest, base) ? base : host.zero(host.pointerType()));
  }
  for (NestOp loop : collect<NestOp>(nest))
    if (loop != nest)
      flattenPacks(loop);
  llvm::MapVector<Value, SmallVector<PackOffsetOp>> packs;
  for (PackOffsetOp offset : collect<PackOffsetOp>(nest))
    packs[offset.getPack()].push_back(offset);
  for (const auto &[pack, offsets] : packs)
    passPack(pack, offsets);
  for (Operation *op : collect<Operation *>(nest)) {
    if (isa<arith::DivUIOp, arith::RemUIOp>(op)) {
      multiplyInstead(op);
    } else if (auto item = dyn_cast<ItemOp>(op)) {
      passTable(item);
    }
  }
  gpu::GPUFuncOp function = createKernel(module, name);
  if (wordCount > PARAMETER_WORDS)
    return nest.emitError() << "this statement needs " << wordCount * wordBytes
                            << " bytes of kernel parameters, and CUDA allows "
                            << PARAMETER_WORDS * wordBytes << "; split it";
  function.setArgAttr(0, LLVM::LLVMDialect::getDereferenceableAttrName(),
                      host.getI64IntegerAttr(wordCount * wordBytes));
  launch(name, bases);
  nest.erase();
  return success();
}

/// Replaces each `pack_offset` of a pack by a look-up in a table that the host puts in the words.
void KernelOutliner::passPack(Value pack, ArrayRef<PackOffsetOp> offsets) {
  llvm::SetVector<Value> columns;
  for (PackOffsetOp offset : offsets)
    columns.insert(offset.getSteps());
  int64_t count = std::ssize(columns);
  Table table{reserve(table_row(count, MOST_PACK_AXES)), MOST_PACK_AXES, count,
              /*usualAxes=*/2};
  for (int64_t column = 0; column < count; ++column)
    host.runtime("pack_table", {wordAddress(host, words, table.slot), host.index(count),
                                host.index(column), pack, columns[column]});
  for (PackOffsetOp offset : offsets) {
    IndexBuilder b(offset);
    Value zero = b.index(0);
    int64_t column = llvm::find(columns, offset.getSteps()) - columns.begin();
    offset.replaceAllUsesWith(locate(b, offset.getNumber(), table, zero, column)[0]);
    offset.erase();
  }
}

void KernelOutliner::multiplyInstead(Operation *division) {
  Value dividend = division->getOperand(0), divisor = division->getOperand(1);
  if (!divisor.getType().isIndex() || isDefinedIn(nest, divisor) ||
      matchPattern(divisor, m_Constant()))
    return;
  auto [known, isNew] = divisorSlots.try_emplace(divisor, wordCount);
  if (isNew)
    host.runtime("divisor", {wordAddress(host, words, reserve(DIVISOR_WORDS)), divisor});
  IndexBuilder b(division);
  Index quotient = divide(b, dividend, known->second);
  division->getResult(0).replaceAllUsesWith(
      isa<arith::DivUIOp>(division) ? quotient : b(dividend) - quotient * divisor);
  division->erase();
}

/// Copies an item's table of pointers into the words, if it is in the host's frame.
void KernelOutliner::passTable(ItemOp item) {
  if (item.getLength()) {
    auto length = static_cast<int64_t>(*item.getLength());
    auto [known, isNew] = tableSlots.try_emplace(item.getTable(), wordCount);
    if (isNew)
      LLVM::MemcpyOp::create(host, wordAddress(host, words, reserve(length)), item.getTable(),
                             host.integer(host.getI64Type(), length * wordBytes),
                             /*isVolatile=*/false);
    IndexBuilder b(item);
    item.getTableMutable().set(SlotAddressOp::create(b, b.pointerType(), known->second));
  }
  // Only the launch uses the bits, to test alignment. Replacing them saves the kernel a word.
  item.getBitsMutable().set(item.getTable());
}

/// Moves the nest's body to a new kernel. The kernel declares no block size: given one, ptxas
/// spills registers to fit more blocks.
gpu::GPUFuncOp KernelOutliner::createKernel(gpu::GPUModuleOp module, StringRef name) {
  llvm::SetVector<Value> captured;
  getUsedValuesDefinedAbove(nest.getRegion(), captured);

  IndexBuilder b(nest.getLoc(), OpBuilder::atBlockEnd(module.getBody()));
  auto function =
      gpu::GPUFuncOp::create(b, (name + flatSuffix).str(), b.getFunctionType(b.pointerType(), {}));
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  b.setInsertionPointToStart(&function.getBody().front());
  for (Value value : captured) {
    Value own;
    if (matchPattern(value, m_Constant())) {
      own = b.clone(*value.getDefiningOp())->getResult(0);
    } else {
      storeWord(host, words, wordCount, value);
      own = SlotOp::create(b, value.getLoc(), value.getType(), reserve(1));
    }
    replaceAllUsesInRegionWith(value, own, nest.getRegion());
  }
  GridOp::create(b, kernel).getRegion().takeBody(nest.getRegion());
  gpu::ReturnOp::create(b);
  return function;
}

void KernelOutliner::launch(StringRef name, ArrayRef<Value> bases) {
  for (auto [cursor, start] : llvm::enumerate(nest.getStarts()))
    storeWord(host, words, GRID_STARTS + static_cast<int64_t>(cursor), start);
  auto plan = PlanOp::create(host, nest);
  nameAxes(plan, axisNamesOf(nest));
  LaunchOp::create(host, name, kernel, plan.getPlan(), words, bases);
}

/// PTX allows few characters in a name. The number keeps the names apart.
static std::string kernelName(NestOp nest, unsigned number) {
  std::string name = nest->getParentOfType<func::FuncOp>().getSymName().str();
  std::ranges::replace_if(name, [](char c) { return !llvm::isAlnum(c); }, '_');
  return "opsmith_" + name + "_" + std::to_string(number);
}

namespace {

struct OutlineKernelsPass : impl::OutlineKernelsBase<OutlineKernelsPass> {
  void runOnOperation() override {
    SmallVector<NestOp> nests = collect<NestOp>(getOperation());
    llvm::erase_if(nests, [](NestOp nest) {
      return !nest.getKernel() || nest->getParentOfType<NestOp>() ||
             !nest->getParentOfType<func::FuncOp>();
    });
    if (nests.empty())
      return;
    IndexBuilder b(getOperation().getLoc(), OpBuilder(&getContext()));
    auto module = gpu::GPUModuleOp::create(b, "kernels");
    SymbolTable(getOperation()).insert(module);
    for (auto [number, nest] : llvm::enumerate(nests))
      if (failed(KernelOutliner(nest).outline(module, kernelName(nest, number))))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
