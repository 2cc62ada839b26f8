#include "compiler/nests/RoutineFunctions.h"
#include "codegen/common/Linkage.h"
#include "compiler/entry/Entry.h"
#include "dialects/loop/Views.h"
#include "runtime/routine.h"

using namespace mlir;

namespace opsmith {

static IndexBuilder addFunction(SymbolTable &symbols, Location location, const Twine &name) {
  func::FuncOp function = createEntry(location, name);
  makeInternal(function);
  symbols.insert(function);
  return IndexBuilder(&function.front().front());
}

static func::FuncOp functionOf(IndexBuilder &b) {
  return cast<func::FuncOp>(b.getBlock()->getParentOp());
}

/// A narrow integer goes as a whole word, which suits every way in which a callee may read it.
static Value readByValue(IndexBuilder &b, PassedAttr passed, Value pointer) {
  Type type = passed.is(Passing::Scalar) ? passed.getType() : b.getI64Type();
  Value value = ReadOp::create(b, type, pointer, b.index(0), Value()).getResult(0);
  return isa<FloatType>(type) ? value : CastOp::create(b, b.getI64Type(), value);
}

static Type returnedType(ExternOp routine, PassedAttr returned) {
  if (returned.is(Passing::Status))
    return routine.getInteger();
  Type type = View(routine.getTarget(returned)).getElementType();
  return isa<FloatType>(type) ? type : IntegerType::get(type.getContext(), 8 * byteWidth(type));
}

func::FuncOp addInvoker(SymbolTable &symbols, ExternOp routine) {
  IndexBuilder b = addFunction(symbols, routine.getLoc(), "routine.invoke");
  auto pointerAt = [&](size_t slot) -> Value { return SlotOp::create(b, b.pointerType(), slot); };
  SmallVector<PassedAttr> all = routine.getPassed();
  PassedAttr returned = routine.getReturns() ? all.pop_back_val() : PassedAttr();
  SmallVector<Value> operands{pointerAt(INVOKE_ADDRESS)};
  for (auto [number, passed] : llvm::enumerate(all)) {
    Value pointer = pointerAt(INVOKE_ARGUMENTS + number);
    bool isNumber = llvm::is_contained(
        {Passing::Size, Passing::Scalar, Passing::Leading, Passing::Length}, passed.getPassing());
    operands.push_back(isNumber && !routine.getFortran() ? readByValue(b, passed, pointer)
                                                         : pointer);
  }
  // Fortran takes the length of each text after all that it declares.
  for (PassedAttr passed : all)
    if (passed.is(Passing::Text) && routine.getFortran())
      operands.push_back(b.integer(b.getI64Type(), std::ssize(passed.getTexts()[0])));
  Type result = returned ? returnedType(routine, returned) : b.getType<LLVM::LLVMVoidType>();
  auto call = LLVM::CallOp::create(
      b,
      LLVM::LLVMFunctionType::get(result,
                                  llvm::to_vector(ValueRange(operands).drop_front().getTypes())),
      operands);
  if (returned)
    WriteOp::create(b, call.getResult(), pointerAt(INVOKE_ARGUMENTS + all.size()), b.index(0),
                    Value());
  return functionOf(b);
}

func::FuncOp findCopier(SymbolTable &symbols, int64_t width) {
  std::string name = "routine.copy" + std::to_string(width);
  if (auto known = symbols.lookup<func::FuncOp>(name))
    return known;
  IndexBuilder b = addFunction(symbols, symbols.getOp()->getLoc(), name);
  auto address = [&](int64_t slot) -> Value {
    return SlotAddressOp::create(b, b.pointerType(), slot);
  };
  Value to = SlotOp::create(b, b.pointerType(), COPY_TO), zero = b.index(0);
  Value from = SlotOp::create(b, b.pointerType(), COPY_FROM);
  Value toSteps = address(COPY_TO_STRIDES), fromSteps = address(COPY_FROM_STRIDES);
  auto nest = NestOp::create(b, address(COPY_PACK), /*ordered=*/false);
  auto facts = b.getAttr<CursorAttr>(width, Pace::Fixed, 1);
  Value toAt = nest.addCursor(zero, toSteps, facts, named("to_at", b.getLoc()));
  Value fromAt = nest.addCursor(zero, fromSteps, facts, named("from_at", b.getLoc()));

  IndexBuilder inside(b.getLoc(), OpBuilder::atBlockBegin(nest.getBody()));
  Type element = width > 8 ? typeOf(b.getContext(), DTYPE_C128) : b.getIntegerType(8 * width);
  WriteOp::create(inside, ReadOp::create(inside, element, from, fromAt, Value()).getResults(), to,
                  toAt, Value());
  return functionOf(b);
}

} // namespace opsmith
