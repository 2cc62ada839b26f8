// Lowers an `extern` to the description in runtime/routine.h.
//
//   prepare                                 prepare
//   loop ...                                %routine = ... stores ...
//   extern "f" (%n, inout %x)        =>     runtime "plan_routine"(%routine)
//                                           loop ...
//                                           runtime "run_routine"(%routine)
//
// All that can refuse the call is in planning, which comes before any statement.
#include "compiler/nests/Routines.h"
#include "codegen/common/Memory.h"
#include "compiler/entry/Entry.h"
#include "compiler/nests/Addresses.h"
#include "compiler/nests/RoutineFunctions.h"
#include "runtime/routine.h"

using namespace mlir;

namespace opsmith {

namespace {

class RoutineEmitter {
public:
  RoutineEmitter(IndexBuilder &builder, ExternOp routine, const FrameLayout &layout)
      : b(builder), layout(layout), routine(routine),
        symbols(routine->getParentOfType<ModuleOp>()) {}

  Value describe(StringRef lapack);

private:
  void describeArgument(Value argument, PassedAttr passed);
  void describeTensors(Value argument, PassedAttr passed);
  Value describeTensor(View tensor);
  Value valueOf(PassedAttr passed);
  Value allocateZeros(size_t bytes);
  Value text(StringRef characters) {
    return LLVM::AddressOfOp::create(b, defineBytes(symbols, "text", characters.str() + '\0'));
  }
  Value pointerTo(func::FuncOp function) {
    Value constant = func::ConstantOp::create(b, function.getFunctionType(), function.getSymName());
    return UnrealizedConversionCastOp::create(b, b.pointerType(), constant).getResult(0);
  }
  void set(Value record, size_t offset, Value value) {
    storeWord(b, record, static_cast<int64_t>(offset) / wordBytes, value);
  }
  void set(Value record, size_t offset, int64_t number) { set(record, offset, b.index(number)); }

  IndexBuilder &b;
  const FrameLayout &layout;
  ExternOp routine;
  SymbolTable symbols;
};

} // namespace

void formRoutine(Operation *first, ExternOp routine, const FrameLayout &layout, StringRef lapack) {
  IndexBuilder planner(routine.getLoc(), OpBuilder(first));
  Value record;
  planner.when(hasWork(planner, routine), [&] {
    record = RoutineEmitter(planner, routine, layout)
                 .describe(lapack.empty() ? OPSMITH_DEFAULT_LAPACK : lapack);
    planner.runtimeOrReturn("plan_routine", {planner.frame(), record});
  });
  IndexBuilder b(routine);
  b.runtimeOrReturn("run_routine", {b.frame(), record});
  routine.erase();
}

Value RoutineEmitter::allocateZeros(size_t bytes) {
  Value memory = allocateWords(b, static_cast<int64_t>(bytes) / wordBytes);
  LLVM::MemsetOp::create(b, memory, b.integer(b.getI8Type(), 0),
                         b.integer(b.getI64Type(), static_cast<int64_t>(bytes)),
                         /*isVolatile=*/false);
  return memory;
}

Value RoutineEmitter::describe(StringRef lapack) {
  SmallVector<PassedAttr> all = routine.getPassed();
  Value record = allocateZeros(sizeof(Routine) + all.size() * sizeof(RoutineArgument));
  auto argumentAt = [&](size_t number) {
    return wordAddress(b, record,
                       static_cast<int64_t>(sizeof(Routine) + number * sizeof(RoutineArgument)) /
                           wordBytes);
  };
  LLVM::GlobalOp address = defineBytes(symbols, "address", std::string(wordBytes, '\0'));
  address.setConstant(false);
  address.setUnnamedAddr(std::nullopt);
  address.setAlignment(wordBytes);

  set(record, offsetof(Routine, symbol), text(routine.getSymbol()));
  if (routine.getLapack() || routine.getLibrary())
    set(record, offsetof(Routine, library), text(routine.getLibrary().value_or(lapack)));
  set(record, offsetof(Routine, is_lapack), routine.getLapack());
  set(record, offsetof(Routine, address), LLVM::AddressOfOp::create(b, address));
  set(record, offsetof(Routine, invoke), pointerTo(addInvoker(symbols, routine)));
  set(record, offsetof(Routine, integer_bits), routine.getInteger().getIntOrFloatBitWidth());
  set(record, offsetof(Routine, is_column_major), routine.getColumnMajor());
  set(record, offsetof(Routine, threading), static_cast<int64_t>(routine.getThreading()));
  if (routine.getSkip())
    set(record, offsetof(Routine, is_skipped),
        emitExpr(b, {*routine.getSkip(), routine.getIndices()}).select(b.index(1), 0));
  set(record, offsetof(Routine, count), std::ssize(all));
  set(record, offsetof(Routine, arguments), argumentAt(0));
  for (auto [number, passed] : llvm::enumerate(all)) {
    describeArgument(argumentAt(number), passed);
    if (!passed.is(Passing::Status))
      continue;
    set(record, offsetof(Routine, message), text(passed.getTexts()[0]));
    set(record, offsetof(Routine, failure),
        static_cast<Failure>(passed.getNumber()) == Failure::LinAlg ? OPSMITH_ERROR_LINALG
                                                                    : OPSMITH_ERROR_CHECK);
  }
  return record;
}

static RoutineRole roleOf(PassedAttr passed) {
  switch (passed.getPassing()) {
  case Passing::Leading:
    return ROLE_LEADING;
  case Passing::Scratch:
    return ROLE_SCRATCH;
  case Passing::Workspace:
    return ROLE_WORKSPACE;
  case Passing::Length:
    return ROLE_LENGTH;
  case Passing::Status:
    return ROLE_STATUS;
  case Passing::Text:
    return ROLE_TEXT;
  default:
    return passed.isTensor() ? ROLE_TENSOR : ROLE_VALUE;
  }
}

void RoutineEmitter::describeArgument(Value argument, PassedAttr passed) {
  set(argument, offsetof(RoutineArgument, role), roleOf(passed));
  if (passed.getType())
    set(argument, offsetof(RoutineArgument, dtype), *dtypeOf(passed.getType()));
  if (passed.isTensor())
    describeTensors(argument, passed);
  else if (passed.is(Passing::Scalar))
    WriteOp::create(b, valueOf(passed), argument, b.index(offsetof(RoutineArgument, value)),
                    Value());
  else if (passed.getType() || passed.is(Passing::Size) || passed.is(Passing::Text))
    set(argument, offsetof(RoutineArgument, value), valueOf(passed));
}

/// A scalar, a text's address, a size, or the element count of scratch.
Value RoutineEmitter::valueOf(PassedAttr passed) {
  if (passed.is(Passing::Scalar))
    return passed.getLiteral() ? ConstantOp::create(b, passed.getType(), passed.getLiteral())
                               : routine.getValues()[passed.getValue()];
  Exprs exprs = exprsOf(passed.getExprList(), routine.getIndices());
  if (passed.is(Passing::Text)) {
    auto texts = llvm::map_to_vector(passed.getTexts(), [&](StringRef each) { return text(each); });
    return exprs.empty() ? texts[0] : emitExpr(b, exprs[0]).select(texts[0], texts[1]);
  }
  Index product = b.index(1);
  for (const Expr &expr : exprs)
    product = product * emitExpr(b, expr);
  return product;
}

void RoutineEmitter::describeTensors(Value argument, PassedAttr passed) {
  Value source = routine.getSource(passed), target = routine.getTarget(passed), described;
  View tensor(target ? target : source);
  if (source)
    set(argument, offsetof(RoutineArgument, source), described = describeTensor(View(source)));
  if (target)
    set(argument, offsetof(RoutineArgument, target),
        target == source ? described : describeTensor(tensor));
  set(argument, offsetof(RoutineArgument, dtype), *dtypeOf(tensor.getElementType()));
  set(argument, offsetof(RoutineArgument, item_rank), itemRank(routine, passed));
  set(argument, offsetof(RoutineArgument, is_overwritten), passed.is(Passing::Overwrite));
  set(argument, offsetof(RoutineArgument, copy),
      pointerTo(findCopier(symbols, byteWidth(tensor.getElementType()))));
}

Value RoutineEmitter::describeTensor(View tensor) {
  Memory memory = findMemory(b, tensor, layout);
  Value record = allocateWords(b, sizeof(Strided) / wordBytes);
  set(record, offsetof(Strided, name), text(tensor.getName()));
  set(record, offsetof(Strided, data), addBytes(b, memory.base, memory.start));
  set(record, offsetof(Strided, rank), 0);
  ArrayRef<Value> strides = memory.strides, packStrides = memory.packStrides;
  for (const Expr &dim : tensor.getDims())
    if (dim.isPack())
      b.runtimeOrReturn("add_pack", {b.frame(), record, addressOfPack(b, dim, layout),
                                     packStrides.consume_front()});
    else
      b.runtimeOrReturn("add_dim",
                        {b.frame(), record, emitExpr(b, extentOf(dim)), strides.consume_front()});
  return record;
}

} // namespace opsmith
