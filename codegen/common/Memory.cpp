#include "codegen/common/Memory.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

Value allocateWords(IndexBuilder &b, int64_t count, unsigned alignment) {
  Region *scope = b.getBlock()->getParent();
  while (!isa<omp::ParallelOp, func::FuncOp, DefOp, RunsOp>(scope->getParentOp()))
    scope = scope->getParentRegion();
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(&scope->front());
  return LLVM::AllocaOp::create(b, b.pointerType(), LLVM::LLVMArrayType::get(b.getI64Type(), count),
                                b.integer(b.getI64Type(), 1), alignment);
}

Type storedAs(Type type) {
  Builder b(type.getContext());
  return type.isIndex() ? b.getI64Type() : type.isInteger(1) ? b.getI8Type() : type;
}

Value wordAddress(IndexBuilder &b, Value base, int64_t number) {
  if (number == 0)
    return base;
  return LLVM::GEPOp::create(b, b.pointerType(), b.getI64Type(), base,
                             ArrayRef<LLVM::GEPArg>{static_cast<int32_t>(number)});
}

Index loadWord(IndexBuilder &b, Value base, int64_t number) {
  Value word = LLVM::LoadOp::create(b, b.getI64Type(), wordAddress(b, base, number));
  return b(word).to(b.getIndexType());
}

void storeWord(IndexBuilder &b, Value base, int64_t number, Value value) {
  if (value.getType().isIndex())
    value = b(value).to(b.getI64Type());
  LLVM::StoreOp::create(b, value, wordAddress(b, base, number));
}

Value denseStrides(IndexBuilder &b, Value pack, Value unit) {
  Value strides = allocateWords(b, OPSMITH_MAX_RANK);
  b.runtime("dense_strides", {strides, pack, unit});
  return strides;
}

Index bitWidthOf(IndexBuilder &b, Value greatest) {
  Value word = b(greatest).to(b.getI64Type());
  Value zeros =
      LLVM::CountLeadingZerosOp::create(b, word.getType(), word, /*is_zero_poison=*/false);
  return (b.integer(b.getI64Type(), 64) - zeros).to(b.getIndexType());
}

Index countOf(IndexBuilder &b, Value extent) {
  return extent.getType().isIndex() ? b(extent) : loadWord(b, extent, PACK_COUNT);
}

Index countOf(IndexBuilder &b, ValueRange extents) {
  Index count = b.index(1);
  for (Value extent : extents)
    count = count * countOf(b, extent);
  return count;
}

/// The word at which one of a plan's rows starts. It holds an extent, and then each cursor's step.
static int64_t planRow(PlanOp plan, int64_t row) {
  int64_t cursors = std::ssize(plan.getWidths());
  return PLAN_ORIGIN + cursors + row * (1 + cursors);
}

Index loadPlanned(IndexBuilder &b, Value plan, OpResult result) {
  auto op = cast<PlanOp>(result.getOwner());
  if (result == op.getElements())
    return loadWord(b, plan, PLAN_ELEMENTS);
  int64_t number =
      result.getResultNumber() - cast<OpResult>(op.getElements()).getResultNumber() - 1;
  int64_t row = BLOCK_RANK - 1 - number % BLOCK_RANK;
  return loadWord(b, plan, planRow(op, row) + 1 + number / BLOCK_RANK);
}

Index loadPlannedExtent(IndexBuilder &b, PlanOp plan, int64_t row) {
  return loadWord(b, plan.getPlan(), planRow(plan, row));
}

LLVM::GlobalOp defineBytes(SymbolTable &symbols, StringRef name, StringRef bytes) {
  OpBuilder b(symbols.getOp()->getContext());
  auto global = LLVM::GlobalOp::create(
      b, symbols.getOp()->getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), bytes.size()),
      /*isConstant=*/true, LLVM::Linkage::Private, name, b.getStringAttr(bytes));
  global.setUnnamedAddr(LLVM::UnnamedAddr::Global);
  symbols.insert(global);
  return global;
}

Value addBytes(IndexBuilder &b, Value base, Value offset) {
  auto vector = dyn_cast<VectorType>(offset.getType());
  auto shaped = [&](Type element) -> Type { return vector ? vector.clone(element) : element; };
  Value bytes = b(offset).to(shaped(b.getI64Type()));
  return LLVM::GEPOp::create(b, shaped(b.pointerType()), b.getI8Type(), base, ValueRange{bytes});
}

Index addressOf(IndexBuilder &b, Value pointer) {
  return b(LLVM::PtrToIntOp::create(b, b.getI64Type(), pointer)).to(b.getIndexType());
}

void prefetch(IndexBuilder &b, Value address) {
  LLVM::Prefetch::create(b, address, /*rw=*/0, /*hint=*/3, /*cache=*/1);
}

void lowerItem(ItemOp item, Value table) {
  IndexBuilder b(item);
  Value bytes = b(item.getOffset()).to(b.getI64Type());
  Value entry = LLVM::GEPOp::create(b, table.getType(), b.getI8Type(), table, ValueRange{bytes});
  Value data = LLVM::LoadOp::create(b, b.pointerType(), entry, alignof(void *));
  item.replaceAllUsesWith(ValueRange{
      data, LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, data, b.zero(b.pointerType()))});
  item.erase();
}

} // namespace opsmith
