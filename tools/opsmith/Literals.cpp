#include "tools/opsmith/Literals.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/AsmState.h"
#include "mlir/IR/Diagnostics.h"
#include "tools/opsmith/Npy.h"
#include "tools/opsmith/RandomArrays.h"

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

llvm::Error Literal::parse(StringRef text, OpsmithParameterKind kind, Reading &reading) {
  if (kind == OPSMITH_PARAMETER_TENSOR_LIST)
    return parseList(text, reading);
  if (kind != OPSMITH_PARAMETER_SUBSCRIPT)
    return parsePlain(text, reading);
  for (StringRef part : splitParts(text))
    if (llvm::Error error = parseIndex(part, reading))
      return error;
  value = opsmith_subscript(parts.data(), static_cast<int64_t>(parts.size()));
  return llvm::Error::success();
}

llvm::Error Literal::parseList(StringRef text, Reading &reading) {
  auto refuse = [&] {
    return llvm::createStringError("'" + text +
                                   "' is not a list of tensors, as in [dense<1> : tensor<2xi32>]");
  };
  if (!text.starts_with('[') || !text.ends_with(']'))
    return refuse();
  for (StringRef item : splitParts(text.drop_front().drop_back())) {
    if (llvm::Error error = items.emplace_back().parsePlain(item, reading))
      return error;
    if (!items.back().array)
      return refuse();
  }
  listItems();
  return llvm::Error::success();
}

llvm::Error Literal::parseIndex(StringRef text, Reading &reading) {
  if (text == "..." || text == "None") {
    parts.push_back(text == "None" ? opsmith_part_new_axis() : opsmith_part_ellipsis());
    return llvm::Error::success();
  }
  if (text.starts_with("dense") || text.ends_with(".npy") || namesRandomArray(text)) {
    if (llvm::Error error = items.emplace_back().parsePlain(text, reading))
      return error;
    parts.push_back(opsmith_part_array(items.back().getValue().as.tensor));
    return llvm::Error::success();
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

llvm::Error Literal::parsePlain(StringRef text, Reading &reading) {
  int64_t integer = 0;
  uint64_t large = 0;
  long double real = 0;
  if (text.ends_with(".npy") || text.ends_with(".npz"))
    return become(readNpy(text));
  if (namesRandomArray(text))
    return become(makeRandomArray(text, reading.seed++));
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
    ScopedDiagnosticHandler handler(&reading.context,
                                    [&](Diagnostic &error) { problem = ": " + error.str(); });
    if (auto elements = dyn_cast_or_null<DenseElementsAttr>(parseAttribute(text, &reading.context)))
      return assign(text, elements);
    return llvm::createStringError("'" + text +
                                   "' is not a number, a list or a dense tensor, nor a .npy file "
                                   "or a shape such as f32[2, 3]" +
                                   problem);
  }
  return llvm::Error::success();
}

llvm::Error Literal::allocate(const OpsmithShape &shape) {
  return become(Array::create(dtype_number(shape.dtype), ArrayRef(shape.dims, shape.rank)));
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
    itemTensors.push_back(item.array->getTensor());
  value = opsmith_tensor_list(itemTensors.data(), static_cast<int64_t>(itemTensors.size()));
}

llvm::Error
Literal::forEachTensor(function_ref<llvm::Error(DLTensor &, MutableArrayRef<char>)> visit) {
  for (auto [listed, item] : llvm::zip(itemTensors, items))
    if (llvm::Error error = visit(listed, item.array->getMemory()))
      return error;
  return array ? visit(array->getTensor(), array->getMemory()) : llvm::Error::success();
}

llvm::Error Literal::become(llvm::Expected<Array> made) {
  if (made)
    value = array.emplace(std::move(*made)).getValue();
  return made.takeError();
}

llvm::Error Literal::assign(StringRef text, DenseElementsAttr elements) {
  std::optional<DType> dtype = dtypeOf(elements.getElementType());
  if (!dtype)
    return llvm::createStringError("a tensor's elements must have one of Opsmith's dtypes");
  if (llvm::Error error = checkElements(text, *dtype))
    return error;
  if (llvm::Error error = become(Array::create(*dtype, elements.getType().getShape())))
    return error;
  if (dtype == DTYPE_BOOL) {
    llvm::copy(elements.getValues<bool>(), array->getMemory().begin());
  } else {
    // A splat holds one element, which repeats.
    ArrayRef<char> raw = elements.getRawData();
    for (char *to = array->getMemory().begin(); to != array->getMemory().end();)
      to = llvm::copy(raw, to);
  }
  return llvm::Error::success();
}

void Literal::print(raw_ostream &stream, MLIRContext &context) const {
  if (!array) {
    llvm::interleaveComma(items, stream << '[',
                          [&](const Literal &item) { item.print(stream, context); });
    stream << ']';
    return;
  }
  auto type = RankedTensorType::get(array->getShape(), typeOf(&context, array->getDType()));
  std::string bytes = array->getElements();
  ArrayRef<char> raw(bytes.data(), bytes.size());
  DenseElementsAttr elements = type.getElementType().isInteger(1)
                                   ? DenseElementsAttr::get(type, ArrayRef(SmallVector<bool>(raw)))
                                   : DenseElementsAttr::getFromRawBuffer(type, raw);
  AsmState state(&context, OpPrintingFlags().printLargeElementsAttrWithHex(-1));
  elements.print(stream, state);
}

llvm::Error Literal::save(StringRef path) const {
  if (array)
    return writeNpy(path, *array);
  for (auto [number, item] : llvm::enumerate(items))
    if (llvm::Error error =
            item.save((path.drop_back(strlen("npy")) + Twine(number) + ".npy").str()))
      return error;
  return llvm::Error::success();
}

} // namespace opsmith
