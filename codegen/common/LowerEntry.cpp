// Lowers the ops that use the frame or the runtime, which are the last of the dialect.
//
//   refuse_if %bad, shape "..."   =>     cond_br %bad, ^refuse, ^next
//                                      ^refuse:
//                                        return call @opsmith_rt_refuse(%frame, 3, "...", ...)
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "dialects/nest/RuntimeFunctions.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_LOWERENTRY
#include "codegen/common/Passes.h.inc"

namespace {

class EntryLowering {
public:
  explicit EntryLowering(ModuleOp module) : module(module), symbols(module), b(module) {}
  LogicalResult run();

private:
  using Results = SmallVector<Value, 2>;
  Results lower(SlotOp op);
  Results lower(SlotAddressOp op) { return {slotAddress(op.getNumber())}; }
  Results lower(SetSlotOp op);
  Results lower(CheckedOp op);
  Results lower(RefuseIfOp op);
  Results lower(PrintOp op);
  Results lower(PrepareOp op) {
    std::string inPlace;
    for (int8_t parameter : op.getInPlace())
      inPlace += static_cast<char>(parameter + 1);
    orReturn(call("prepare", {frame, text(inPlace)}));
    return {};
  }
  Results lower(ThreadScratchOp op) { return call("thread_scratch", frame); }
  Results lower(RuntimeOp op) {
    Results results = call(op.getCallee(), op.getArguments());
    return op.getFallible() ? orReturn(results) : results;
  }

  Value slotAddress(uint64_t number) { return wordAddress(b, frame, static_cast<int64_t>(number)); }
  Results call(StringRef name, ValueRange arguments);
  Results orReturn(Results status);
  Value text(StringRef characters);
  Value storeWords(ValueRange values);
  void returnIf(Value condition, function_ref<Value()> status);

  ModuleOp module;
  SymbolTable symbols;
  IndexBuilder b;
  Value frame;
  llvm::StringMap<LLVM::GlobalOp> texts;
};

struct LowerEntryPass : impl::LowerEntryBase<LowerEntryPass> {
  void runOnOperation() override {
    if (failed(EntryLowering(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace

/// An op that can refuse the call becomes an early `return`. So it must stand directly in a
/// function that takes a frame and returns a status.
LogicalResult EntryLowering::run() {
  Type status = b.getI32Type();
  for (Operation *op : collect<Operation *>(module)) {
    if (!isa_and_present<OpsmithDialect>(op->getDialect()))
      continue;
    auto function = op->getParentOfType<func::FuncOp>();
    auto runtime = dyn_cast<RuntimeOp>(op);
    bool returns = isa<RefuseIfOp, PrepareOp>(op) || (runtime && runtime.getFallible());
    frame = function && function.getNumArguments() ? function.getArgument(0) : Value();
    bool hasFrame = frame && frame.getType() == b.pointerType();
    if (returns ? op->getParentOp() != function || !hasFrame ||
                      !llvm::equal(function.getResultTypes(), TypeRange(status))
                : !hasFrame && !(runtime && function))
      return op->emitOpError() << "must be in a function of a frame, and a refusal directly so";
    b = IndexBuilder(op);
    auto results =
        TypeSwitch<Operation *, std::optional<Results>>(op)
            .Case<SlotOp, SlotAddressOp, SetSlotOp, CheckedOp, RefuseIfOp, PrintOp, PrepareOp,
                  ThreadScratchOp, RuntimeOp>([&](auto known) { return lower(known); })
            .Default(std::nullopt);
    if (!results)
      return op->emitOpError() << "should have been lowered by an earlier pass";
    op->replaceAllUsesWith(*results);
    op->erase();
  }
  return success();
}

EntryLowering::Results EntryLowering::lower(SlotOp op) {
  if (op.getType().isIndex())
    return {loadWord(b, slotAddress(op.getNumber()), 0)};
  return {LLVM::LoadOp::create(b, op.getType(), slotAddress(op.getNumber()))};
}

EntryLowering::Results EntryLowering::lower(SetSlotOp op) {
  storeWord(b, slotAddress(op.getNumber()), 0, op.getValue());
  return {};
}

EntryLowering::Results EntryLowering::lower(CheckedOp op) {
  Value lhs = b(op.getLhs()).to(b.getI64Type()), rhs = b(op.getRhs()).to(b.getI64Type()), pair;
  Type type = LLVM::LLVMStructType::getLiteral(b.getContext(), {b.getI64Type(), b.getI1Type()});
  if (op.getKind() == CheckedKind::Add)
    pair = LLVM::SAddWithOverflowOp::create(b, type, lhs, rhs);
  else if (op.getKind() == CheckedKind::Sub)
    pair = LLVM::SSubWithOverflowOp::create(b, type, lhs, rhs);
  else
    pair = LLVM::SMulWithOverflowOp::create(b, type, lhs, rhs);
  return {b(LLVM::ExtractValueOp::create(b, pair, 0)).to(b.getIndexType()),
          LLVM::ExtractValueOp::create(b, pair, 1)};
}

EntryLowering::Results EntryLowering::lower(RefuseIfOp op) {
  returnIf(op.getCondition(), [&] {
    Value values = storeWords(op.getValues());
    uint64_t blamed = 0;
    for (int32_t parameter : op.getBlamed())
      blamed |= uint64_t{1} << (parameter & 63);
    return call("refuse",
                {frame, b.integer(b.getI32Type(), statusOf(op.getReason())), text(op.getMessage()),
                 values, b.index(static_cast<int64_t>(blamed))})[0];
  });
  return {};
}

EntryLowering::Results EntryLowering::lower(PrintOp op) {
  Value holds = op.getCondition() ? b(op.getCondition()).select(b.index(1), 0) : b.index(1);
  return call("print", {holds, text(op.getText()), storeWords(op.getValues())});
}

Value EntryLowering::storeWords(ValueRange values) {
  Value words = values.empty() ? b.zero(b.pointerType()) : allocateWords(b, std::ssize(values));
  for (auto [number, value] : llvm::enumerate(values))
    storeWord(b, words, static_cast<int64_t>(number), value);
  return words;
}

EntryLowering::Results EntryLowering::orReturn(Results status) {
  returnIf(b(status[0]) != 0, [&] { return status[0]; });
  return status;
}

EntryLowering::Results EntryLowering::call(StringRef name, ValueRange arguments) {
  FunctionType type = findRuntimeFunction(b.getContext(), name);
  std::string symbol = ("opsmith_rt_" + name).str();
  if (!symbols.lookup(symbol)) {
    auto declaration = func::FuncOp::create(module.getLoc(), symbol, type);
    declaration.setPrivate();
    symbols.insert(declaration);
  }
  return func::CallOp::create(b, symbol, type.getResults(), arguments).getResults();
}

Value EntryLowering::text(StringRef characters) {
  LLVM::GlobalOp &global = texts[characters];
  if (!global)
    global = defineBytes(symbols, "message", characters.str() + '\0');
  return LLVM::AddressOfOp::create(b, global);
}

void EntryLowering::returnIf(Value condition, function_ref<Value()> status) {
  constexpr int32_t rarely = 1, usually = 2000;
  Block *before = b.getBlock(), *after = before->splitBlock(b.getInsertionPoint());
  Block *exit = b.createBlock(after);
  func::ReturnOp::create(b, status());
  b.setInsertionPointToEnd(before);
  cf::CondBranchOp::create(b, condition, exit, after).setWeights({rarely, usually});
}

} // namespace opsmith
