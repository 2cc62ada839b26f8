// Moves each innermost nest to a function of its own.
//
//   if %matches { nest [%n] (...) {...} }   =>   if %matches { call @f.nest(%n, ...) }
//
// Within one function, LLVM hoists whatever is invariant out of the walk, for every variant at
// once, and spills it. A small call would pay for all that, and each hot loop would reload from the
// stack. A nest that uses the frame, or a fold around it, is left alone.
#include "codegen/cpu/Passes.h"
#include "dialects/ir/IndexBuilder.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_OUTLINENESTS
#include "codegen/cpu/Passes.h.inc"

static bool usesSurroundings(NestOp nest) {
  return llvm::any_of(*nest.getBody(), [](Operation &op) {
    return isa<SlotOp, SlotAddressOp, SetSlotOp, RefuseIfOp, ScratchOp, RuntimeOp, TakeOp>(op);
  });
}

static void outline(NestOp nest, SymbolTable &symbols) {
  llvm::SetVector<Value> used(nest->operand_begin(), nest->operand_end());
  getUsedValuesDefinedAbove(nest.getRegion(), used);
  auto isConstant = [](Value value) { return matchPattern(value, m_Constant()); };
  SmallVector<Value> arguments = llvm::filter_to_vector(used, std::not_fn(isConstant));

  IndexBuilder b(nest);
  auto parent = nest->getParentOfType<func::FuncOp>();
  auto function = func::FuncOp::create(nest.getLoc(), parent.getSymName().str() + ".nest",
                                       b.getFunctionType(ValueRange(arguments).getTypes(), {}));
  makeInternal(function);
  symbols.insert(function, Block::iterator(parent));
  func::CallOp::create(b, function, arguments);

  b.setInsertionPointToStart(function.addEntryBlock());
  IRMapping values;
  values.map(arguments, function.getArguments());
  for (Value constant : llvm::make_filter_range(used, isConstant))
    b.clone(*constant.getDefiningOp(), values);
  b.clone(*nest, values);
  func::ReturnOp::create(b);
  nest.erase();
}

namespace {

struct OutlineNestsPass : impl::OutlineNestsBase<OutlineNestsPass> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<NestOp> nests = collect<NestOp>(getOperation());
    llvm::erase_if(nests, [](NestOp nest) {
      return !nest.isInnermost() || !nest->getParentOfType<func::FuncOp>() ||
             usesSurroundings(nest);
    });
    for (NestOp nest : nests)
      outline(nest, symbols);
  }
};

} // namespace
} // namespace opsmith
