// A C++17 wrapper of the JIT's C API. It reports failures as `opsmith::Error`.
#ifndef OPSMITH_JIT_HPP
#define OPSMITH_JIT_HPP

#include "opsmith/jit.h"
#include <complex>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace opsmith {
inline namespace v1 {

class Error : public std::runtime_error {
public:
  Error(OpsmithStatus status, const std::string &message) : runtime_error(message), code(status) {}
  OpsmithStatus status() const { return code; }

private:
  OpsmithStatus code;
};

/// An argument or a result. It borrows a tensor, and owns a list or a subscript.
class Value {
public:
  /// The parameter's default.
  Value() = default;
  Value(const DLTensor &tensor) : value(opsmith_tensor(&tensor)) {}
  Value(std::complex<double> number) : value(opsmith_complex(number.real(), number.imag())) {}
  Value(std::initializer_list<int64_t> items) : Value(std::vector<int64_t>(items)) {}
  Value(std::vector<int64_t> items) : list(std::move(items)) {}
  Value(std::vector<DLTensor> items) : tensors(std::move(items)) {}
  Value(std::vector<OpsmithSubscriptPart> parts) : subscript(std::move(parts)) {}
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Value(Number number) {
    if constexpr (std::is_floating_point_v<Number>)
      value = opsmith_float(static_cast<double>(number));
    else if constexpr (std::is_signed_v<Number>)
      value = opsmith_int(number);
    else
      value = opsmith_uint(number);
  }

  OpsmithValue get() const {
    if (list)
      return opsmith_ints(list->data(), static_cast<int64_t>(list->size()));
    if (tensors)
      return opsmith_tensor_list(tensors->data(), static_cast<int64_t>(tensors->size()));
    if (subscript)
      return opsmith_subscript(subscript->data(), static_cast<int64_t>(subscript->size()));
    return value;
  }

private:
  OpsmithValue value = opsmith_default();
  std::optional<std::vector<int64_t>> list;
  std::optional<std::vector<DLTensor>> tensors;
  std::optional<std::vector<OpsmithSubscriptPart>> subscript;
};

/// An op of a JIT, which it keeps alive, or of a compiled library.
class Op {
public:
  explicit Op(const OpsmithOp *op, std::shared_ptr<void> owner = nullptr)
      : op(op), owner(std::move(owner)) {}

  const OpsmithOp *get() const { return op; }

  /// `op({x, 3}, {out})`. `context` supplies options, and may be null.
  void operator()(const std::vector<Value> &arguments, const std::vector<Value> &results = {},
                  OpsmithContext *context = nullptr) const {
    OpsmithContext own = opsmith_context();
    OpsmithContext &used = context ? *context : own;
    check(opsmith_call(op, lower(arguments).data(), static_cast<int32_t>(arguments.size()),
                       lower(results).data(), static_cast<int32_t>(results.size()), &used),
          used);
  }

  std::vector<OpsmithShape> infer(const std::vector<Value> &arguments,
                                  std::optional<DLDataType> dtype = std::nullopt) const {
    OpsmithContext context = opsmith_context();
    std::vector<OpsmithShape> shapes(op->result_count);
    check(opsmith_infer(op, lower(arguments).data(), static_cast<int32_t>(arguments.size()),
                        dtype ? &*dtype : nullptr, shapes.data(), op->result_count, &context),
          context);
    return shapes;
  }

  /// The shapes of the items of a result that is a list.
  std::vector<OpsmithShape> inferItems(const std::vector<Value> &arguments, int32_t result = 0,
                                       std::optional<DLDataType> dtype = std::nullopt) const {
    OpsmithContext context = opsmith_context();
    int64_t count = infer(arguments, dtype).at(result).item_count;
    std::vector<OpsmithShape> items(count < 0 ? 0 : count);
    check(opsmith_infer_items(op, lower(arguments).data(), static_cast<int32_t>(arguments.size()),
                              dtype ? &*dtype : nullptr, result, items.data(), count, &context),
          context);
    return items;
  }

private:
  static std::vector<OpsmithValue> lower(const std::vector<Value> &values) {
    std::vector<OpsmithValue> lowered;
    lowered.reserve(values.size());
    for (const Value &value : values)
      lowered.push_back(value.get());
    return lowered;
  }

  static void check(OpsmithStatus status, const OpsmithContext &context) {
    if (status != OPSMITH_OK)
      throw Error(status, context.message);
  }

  const OpsmithOp *op;
  std::shared_ptr<void> owner;
};

struct JitOptions {
  bool reference = false;
  std::string cpu = "native";
};

class Jit {
public:
  static Jit fromSource(std::string_view source, const JitOptions &options = {}) {
    OpsmithJitOptions lowered = lower(options);
    OpsmithJit *jit = nullptr;
    OpsmithStatus status =
        opsmith_jit_from_source(source.data(), source.size(), nullptr, &lowered, &jit);
    return {status, jit};
  }

  static Jit fromFile(const std::string &path, const JitOptions &options = {}) {
    OpsmithJitOptions lowered = lower(options);
    OpsmithJit *jit = nullptr;
    OpsmithStatus status = opsmith_jit_from_file(path.c_str(), &lowered, &jit);
    return {status, jit};
  }

  Op operator[](const std::string &name) const {
    const OpsmithOp *op = opsmith_find(opsmith_jit_library(jit.get()), name.c_str());
    if (!op)
      throw Error(OPSMITH_ERROR_VALUE, "there is no op named '" + name + "'");
    return Op(op, jit);
  }

  std::string warning() const { return opsmith_jit_warning(jit.get()); }
  int64_t kernelCount() const { return opsmith_jit_kernel_count(jit.get()); }

private:
  Jit(OpsmithStatus status, OpsmithJit *created) : jit(created, opsmith_jit_destroy) {
    if (status != OPSMITH_OK)
      throw Error(status, opsmith_jit_error(created));
  }

  static OpsmithJitOptions lower(const JitOptions &options) {
    return {sizeof(OpsmithJitOptions), options.reference, options.cpu.c_str()};
  }

  std::shared_ptr<OpsmithJit> jit;
};

} // namespace v1
} // namespace opsmith

#endif // OPSMITH_JIT_HPP
