#include "tools/opsmith/Literals.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;

namespace opsmith {

llvm::Error Literal::parse(StringRef text, MLIRContext &context) {
  int64_t integer = 0;
  uint64_t large = 0;
  double real = 0;
  if (text == "true" || text == "false") {
    value = opsmith_int(text == "true");
  } else if (llvm::to_integer(text, integer, 10)) {
    value = opsmith_int(integer);
  } else if (llvm::to_integer(text, large, 10)) {
    value = opsmith_uint(large);
  } else if (!text.empty() && llvm::to_float(text, real)) {
    value = opsmith_float(real);
  } else if (text.starts_with('[') && text.ends_with(']')) {
    for (StringRef item : llvm::split(text.drop_front().drop_back(), ','))
      if (!llvm::to_integer(item.trim(), integers.emplace_back(), 10))
        return llvm::createStringError("'" + text +
                                       "' is not a list of integers; a tensor is "
                                       "written dense<...> : tensor<...>");
    value = opsmith_ints(integers.data(), static_cast<int64_t>(integers.size()));
  } else {
    std::string problem;
    ScopedDiagnosticHandler handler(&context,
                                    [&](Diagnostic &error) { problem = ": " + error.str(); });
    if (auto elements = dyn_cast_or_null<DenseElementsAttr>(parseAttribute(text, &context)))
      return assign(elements);
    return llvm::createStringError("'" + text + "' is not a number, a list or a dense tensor" +
                                   problem);
  }
  return llvm::Error::success();
}

llvm::Error Literal::allocate(DLDataType dtype, ArrayRef<int64_t> dims) {
  integers.assign(dims);
  uint64_t size = dtype.bits / 8;
  for (int64_t dim : dims)
    size = llvm::SaturatingMultiply<uint64_t>(size, dim);
  bytes = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(size);
  if (!bytes)
    return llvm::createStringError("cannot allocate a tensor of " + Twine(size) + " bytes");
  tensor = {bytes->getBufferStart(),
            {kDLCPU, 0},
            static_cast<int>(dims.size()),
            dtype,
            integers.data(),
            nullptr,
            0};
  value = opsmith_tensor(&tensor);
  return llvm::Error::success();
}

llvm::Error Literal::assign(DenseElementsAttr elements) {
  std::optional<DType> dtype = dtypeOf(elements.getElementType());
  if (!dtype)
    return llvm::createStringError("a tensor's elements must have one of Opsmith's dtypes");
  if (llvm::Error error = allocate(dtype_info[*dtype].dlpack, elements.getType().getShape()))
    return error;
  if (dtype == DTYPE_BOOL) {
    llvm::copy(elements.getValues<bool>(), bytes->getBufferStart());
  } else {
    // A splat holds one element, which repeats.
    ArrayRef<char> raw = elements.getRawData();
    for (char *to = bytes->getBufferStart(); to != bytes->getBufferEnd();)
      to = llvm::copy(raw, to);
  }
  return llvm::Error::success();
}

void Literal::printTensor(raw_ostream &stream, MLIRContext &context) const {
  auto type = RankedTensorType::get(integers, typeOf(&context, dtype_number(tensor.dtype)));
  ArrayRef<char> raw = bytes->getBuffer();
  DenseElementsAttr elements = type.getElementType().isInteger(1)
                                   ? DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(raw)))
                                   : DenseElementsAttr::getFromRawBuffer(type, raw);
  AsmState state(&context, OpPrintingFlags().printLargeElementsAttrWithHex(-1));
  elements.print(stream, state);
}

} // namespace opsmith
