#include "tools/opsmith/Invocation.h"
#include "tools/opsmith/RandomArrays.h"

using namespace llvm;

namespace opsmith {

std::pair<StringRef, StringRef> splitName(StringRef word) {
  StringRef name = word.take_while([](char c) { return isAlnum(c) || c == '_'; });
  return word.drop_front(name.size()).starts_with('=') ? word.split('=')
                                                       : std::pair(StringRef(), word);
}

Error Invocation::prepare(ArrayRef<std::string> words, bool onGpu) {
  for (const std::string &word : words)
    if (Error error = addArgument(word))
      return error;
  auto valueOf = [](const Literal &literal) { return literal.getValue(); };
  append_range(values, map_range(arguments, valueOf));
  if (Error error = results.empty() ? Error::success() : allocateResults())
    return error;
  append_range(values, map_range(results, valueOf));
  return onGpu ? upload() : Error::success();
}

Error Invocation::addArgument(StringRef word) {
  auto [name, text] = splitName(word);
  if (name == "dtype") {
    std::optional<DType> chosen = parseDType(text);
    if (!chosen)
      return fail("unknown dtype '" + text + "'");
    if (!(op.flags & OPSMITH_OP_FLAG_FREE_DTYPE))
      return fail("its arguments decide the dtype");
    dtype = &dtype_info[*chosen].dlpack;
    return Error::success();
  }
  // A random tensor gives a result another layout than the row-major one.
  for (auto [about, result] : zip(ArrayRef(op.results, op.result_count), results))
    if (Literal::Reading reading{context, 0}; about->name == name && namesRandomArray(text))
      return result.parse(text, OPSMITH_PARAMETER_TENSOR, reading);
  size_t position = nextPosition;
  if (name.empty())
    ++nextPosition;
  else
    position =
        find_if(parameters, [&](auto *each) { return each->name == name; }) - parameters.begin();
  if (position >= parameters.size() && name.empty())
    return fail("too many arguments");
  if (position >= parameters.size())
    return fail("there is no parameter '" + name + "'" +
                (text.ends_with(".npy") ? "; to save a result, write -o " + word.str() : ""));
  if (arguments[position].getValue().kind != OPSMITH_VALUE_DEFAULT)
    return fail("'" + Twine(parameters[position]->name) + "' is given twice");
  Literal::Reading reading{context, /*seed=*/position << 32};
  return arguments[position].parse(
      text, static_cast<OpsmithParameterKind>(parameters[position]->kind), reading);
}

Error Invocation::allocateResults() {
  OpsmithContext status = opsmith_context();
  std::vector<OpsmithShape> shapes(results.size());
  if (opsmith_infer(&op, values.data(), op.parameter_count, dtype, shapes.data(), op.result_count,
                    &status))
    return createStringError(StringRef(status.message));
  for (auto [number, result, shape] : enumerate(results, shapes)) {
    if (result.getValue().kind != OPSMITH_VALUE_DEFAULT)
      continue;
    std::vector<OpsmithShape> items(std::max<int64_t>(shape.item_count, 0));
    if (shape.item_count >= 0 &&
        opsmith_infer_items(&op, values.data(), op.parameter_count, dtype,
                            static_cast<int32_t>(number), items.data(), shape.item_count, &status))
      return createStringError(StringRef(status.message));
    if (Error error = shape.item_count < 0 ? result.allocate(shape) : result.allocateList(items))
      return error;
  }
  return Error::success();
}

Error Invocation::upload() {
  Gpu &device = gpu.emplace();
  if (Error error = device.open())
    return error;
  for (Literal &literal : concat<Literal>(arguments, results))
    if (Error error = literal.forEachTensor([&](DLTensor &tensor, MutableArrayRef<char> bytes) {
          return device.upload(tensor, bytes);
        }))
      return error;
  return Error::success();
}

explaining::CallSite Invocation::getCall() const {
  return {&op, ArrayRef(values).take_front(arguments.size()),
          ArrayRef(values).drop_front(arguments.size())};
}

Error Invocation::run() {
  if (Error error = getCall().run())
    return error;
  return gpu ? gpu->download() : Error::success();
}

SmallVector<std::pair<StringRef, const Literal *>> Invocation::getOutputs() const {
  SmallVector<std::pair<StringRef, const Literal *>> outputs;
  for (auto [about, argument] : zip(parameters, arguments))
    if (about->flags & OPSMITH_PARAMETER_FLAG_MUTATED)
      outputs.emplace_back(about->name, &argument);
  for (auto [number, result] : enumerate(results))
    outputs.emplace_back(op.results[number]->name, &result);
  return outputs;
}

} // namespace opsmith
