#include "tools/opsmith/Literals.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;

namespace opsmith {

/// Splits at the commas that are outside brackets. Blank text has no parts.
static SmallVector<StringRef> splitParts(StringRef text) {
  SmallVector<StringRef> parts;
  size_t begin = 0;
  int depth = 0;
  for (auto [at, c] : llvm::enumerate(text)) {
    depth += StringRef("[<(").contains(c) - StringRef("]>)").contains(c);
    if (c == ',' && depth == 0)
      parts.push_back(text.slice(std::exchange(begin, at + 1), at).trim());
  }
  if (!text.trim().empty())
    parts.push_back(text.drop_front(begin).trim());
  return parts;
}

llvm::Error Literal::parse(StringRef text, OpsmithParameterKind kind, MLIRContext &context) {
  if (kind == OPSMITH_PARAMETER_TENSOR_LIST)
    return parseList(text, context);
  if (kind != OPSMITH_PARAMETER_SUBSCRIPT)
    return parsePlain(text, context);
  for (StringRef part : splitParts(text))
    if (llvm::Error error = parseIndex(part, context))
      return error;
  value = opsmith_subscript(parts.data(), static_cast<int64_t>(parts.size()));
  return llvm::Error::success();
}

llvm::Error Literal::parseList(StringRef text, MLIRContext &context) {
  auto refuse = [&] {
    return llvm::createStringError("'" + text +
                                   "' is not a list of tensors, as in [dense<1> : tensor<2xi32>]");
  };
  if (!text.starts_with('[') || !text.ends_with(']'))
    return refuse();
  for (StringRef item : splitParts(text.drop_front().drop_back())) {
    if (llvm::Error error = items.emplace_back().parsePlain(item, context))
      return error;
    if (!items.back().bytes)
      return refuse();
  }
  listItems();
  return llvm::Error::success();
}

llvm::Error Literal::parseIndex(StringRef text, MLIRContext &context) {
  if (text == "..." || text == "None") {
    parts.push_back(text == "None" ? opsmith_part_new_axis() : opsmith_part_ellipsis());
    return llvm::Error::success();
  }
  if (text.starts_with("dense")) {
    parts.push_back(opsmith_part_array(&items.emplace_back().tensor));
    return items.back().parsePlain(text, context);
  }
  int64_t bounds[] = {OPSMITH_SLICE_NONE, OPSMITH_SLICE_NONE, 1};
  bool isValid = !text.empty() && text.count(':') < std::size(bounds);
  for (auto [digits, bound] : llvm::zip(llvm::to_vector(llvm::split(text, ':')), bounds))
    isValid &= digits.trim().empty() || llvm::to_integer(digits.trim(), bound, 10);
  if (!isValid)
    return llvm::createStringError("'" + text +
                                   "' is not an integer, a slice, '...', 'None' or a dense tensor");
  parts.push_back(text.contains(':') ? opsmith_part_slice(bounds[0], bounds[1], bounds[2])
                                     : opsmith_part_integer(bounds[0]));
  return llvm::Error::success();
}

/// MLIR reads `dense<200> : tensor<i8>` as -56, and a float that is too large as infinity. It
/// reads a hexadecimal number as the bits of an element, and `opsmith run` prints a NaN that way.
static llvm::Error checkElements(StringRef text, DType dtype) {
  SmallVector<StringRef> words;
  llvm::SplitString(text.rsplit(':').first, words, "<>[](), \t\r\n");
  for (StringRef word : words)
    if (long double number = 0;
        !word.contains('x') && llvm::to_float(word, number) && !number_fits(number, dtype))
      return llvm::createStringError("the element " + word + " does not fit in " +
                                     dtype_info[dtype].name);
  return llvm::Error::success();
}

llvm::Error Literal::parseFloat(StringRef text, long double number) {
  if (text.contains_insensitive('x') && !text.contains_insensitive('p'))
    return llvm::createStringError("'" + text +
                                   "' could be an integer or the bits of a float; write it in "
                                   "decimal, or as inf or nan");
  if (!number_fits(number, DTYPE_F64) || (std::isinf(number) && !text.contains_insensitive("inf")))
    return llvm::createStringError("'" + text + "' does not fit in any dtype");
  // An integer just below the least of 64 bits must not be rounded to one that fits.
  double real = 0;
  llvm::to_float(text, real);
  value = opsmith_float(real == -0x1p63 && number < real ? std::nextafter(real, -HUGE_VAL) : real);
  return llvm::Error::success();
}

llvm::Error Literal::parsePlain(StringRef text, MLIRContext &context) {
  int64_t integer = 0;
  uint64_t large = 0;
  long double real = 0;
  if (text == "true" || text == "false") {
    value = opsmith_int(text == "true");
  } else if (llvm::to_integer(text, integer, 10)) {
    value = opsmith_int(integer);
  } else if (llvm::to_integer(text, large, 10)) {
    value = opsmith_uint(large);
  } else if (!text.empty() && llvm::to_float(text, real)) {
    return parseFloat(text, real);
  } else if (text.starts_with('[') && text.ends_with(']')) {
    for (StringRef item : splitParts(text.drop_front().drop_back()))
      if (!llvm::to_integer(item, integers.emplace_back(), 10))
        return llvm::createStringError("'" + text +
                                       "' is not a list of integers; a tensor is "
                                       "written dense<...> : tensor<...>");
    value = opsmith_ints(integers.data(), static_cast<int64_t>(integers.size()));
  } else {
    std::string problem;
    ScopedDiagnosticHandler handler(&context,
                                    [&](Diagnostic &error) { problem = ": " + error.str(); });
    if (auto elements = dyn_cast_or_null<DenseElementsAttr>(parseAttribute(text, &context)))
      return assign(text, elements);
    return llvm::createStringError("'" + text + "' is not a number, a list or a dense tensor" +
                                   problem);
  }
  return llvm::Error::success();
}

llvm::Error Literal::allocate(const OpsmithShape &shape) {
  return allocate(shape.dtype, ArrayRef(shape.dims, shape.rank));
}

llvm::Error Literal::allocateList(ArrayRef<OpsmithShape> shapes) {
  for (const OpsmithShape &shape : shapes)
    if (llvm::Error error = items.emplace_back().allocate(shape))
      return error;
  listItems();
  return llvm::Error::success();
}

void Literal::listItems() {
  for (const Literal &item : items)
    itemTensors.push_back(item.tensor);
  value = opsmith_tensor_list(itemTensors.data(), static_cast<int64_t>(itemTensors.size()));
}

llvm::Error
Literal::forEachTensor(function_ref<llvm::Error(DLTensor &, MutableArrayRef<char>)> visit) {
  for (auto [listed, item] : llvm::zip(itemTensors, items))
    if (llvm::Error error = visit(listed, item.bytes->getBuffer()))
      return error;
  return bytes ? visit(tensor, bytes->getBuffer()) : llvm::Error::success();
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

llvm::Error Literal::assign(StringRef text, DenseElementsAttr elements) {
  std::optional<DType> dtype = dtypeOf(elements.getElementType());
  if (!dtype)
    return llvm::createStringError("a tensor's elements must have one of Opsmith's dtypes");
  if (llvm::Error error = checkElements(text, *dtype))
    return error;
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

void Literal::print(raw_ostream &stream, MLIRContext &context) const {
  if (!bytes) {
    llvm::interleaveComma(items, stream << '[',
                          [&](const Literal &item) { item.print(stream, context); });
    stream << ']';
    return;
  }
  auto type = RankedTensorType::get(integers, typeOf(&context, dtype_number(tensor.dtype)));
  ArrayRef<char> raw = bytes->getBuffer();
  DenseElementsAttr elements = type.getElementType().isInteger(1)
                                   ? DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(raw)))
                                   : DenseElementsAttr::getFromRawBuffer(type, raw);
  AsmState state(&context, OpPrintingFlags().printLargeElementsAttrWithHex(-1));
  elements.print(stream, state);
}

} // namespace opsmith
