// Calls ops from C++17, whether a library or the JIT holds them. There is nothing to link.
//
//   opsmith::Op pad(opsmith_op_my_pad());
//   opsmith::Tensor padded = pad.run({opsmith::View(pixels, {2, 3}), 1});
//   pad({opsmith::View(pixels, {2, 3}), 1}, {padded});
#ifndef OPSMITH_OP_HPP
#define OPSMITH_OP_HPP

#include "opsmith/tensor.hpp"
#include <algorithm>
#include <array>
#include <complex>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace opsmith {
inline namespace v1 {

/// An argument or a result. It borrows a `DLTensor`, and holds a copy of a view, a list or a
/// subscript. Made from a `Tensor`, it keeps that tensor's memory alive.
class Value {
public:
  /// The parameter's default.
  Value() = default;

  // Tensors.
  Value(const DLTensor &tensor) : value(opsmith_tensor(&tensor)) {}
  Value(View tensor) : view(std::move(tensor)) {}
  Value(Tensor &tensor) : view(tensor) {}
  Value(Tensor &&tensor) : view(tensor) {}
  Value(const Tensor &tensor) : view(tensor) {}

  // Lists of tensors. The first is a template so that `Value({})` is a list of integers.
  template <typename = void>
  Value(std::initializer_list<View> items) : Value(std::vector<View>(items)) {}
  Value(std::vector<DLTensor> items) : tensors(std::move(items)) {}
  Value(std::vector<View> items) : tensors(std::in_place), views(std::move(items)) {
    tensors->reserve(views.size());
    for (const View &item : views)
      tensors->push_back(*item.get());
  }
  Value(std::vector<Tensor> &items) : Value(std::vector<View>(items.begin(), items.end())) {}
  Value(std::vector<Tensor> &&items) : Value(items) {}
  Value(const std::vector<Tensor> &items) : Value(std::vector<View>(items.begin(), items.end())) {}

  // Lists of integers. The second is a template so that `{size, 1}` does not narrow to it.
  Value(std::initializer_list<detail::Index> items) : list(detail::toIndices(items)) {}
  template <typename Int64, typename = std::enable_if_t<std::is_same_v<Int64, int64_t>>>
  Value(std::initializer_list<Int64> items) : list(items) {}
  Value(std::vector<int64_t> items) : list(std::move(items)) {}

  Value(std::vector<OpsmithSubscriptPart> parts) : subscript(std::move(parts)) {}

  // Numbers.
  Value(std::complex<double> number) : value(opsmith_complex(number.real(), number.imag())) {}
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
    if (view)
      return opsmith_tensor(view->get());
    if (list)
      return opsmith_ints(list->data(), static_cast<int64_t>(list->size()));
    if (tensors)
      return opsmith_tensor_list(tensors->data(), static_cast<int64_t>(tensors->size()));
    if (subscript)
      return opsmith_subscript(subscript->data(), static_cast<int64_t>(subscript->size()));
    return value;
  }

private:
  friend class Op;

  OpsmithValue value = opsmith_default();
  std::optional<View> view;
  std::optional<std::vector<int64_t>> list;
  std::optional<std::vector<DLTensor>> tensors;
  std::vector<View> views; // what `tensors` point into, unless the caller made those
  std::optional<std::vector<OpsmithSubscriptPart>> subscript;
};

/// An op of a JIT, which it keeps alive, or of a compiled library.
///
/// `op(arguments, results)` writes to the caller's tensors. `run`, `runList` and `runAll` allocate
/// the results on the CPU, and return them. Their `dtype` is for an op such as `eye`, whose caller
/// chooses the dtype of a result. A `context` supplies options, and may be null.
class Op {
public:
  explicit Op(const OpsmithOp *described, std::shared_ptr<void> keptAlive = nullptr)
      : op(described), owner(std::move(keptAlive)) {}

  const OpsmithOp *get() const { return op; }

  /// `op({x, 3}, {out})`, or `op({x, 3})` for an op that only writes in place.
  void operator()(const std::vector<Value> &arguments, const std::vector<Value> &results = {},
                  OpsmithContext *context = nullptr) const {
    checkNotNull(context);
    checkWritable(arguments, results, context);
    OpsmithContext own = opsmith_context();
    OpsmithContext &used = context ? *context : own;
    check(opsmith_call(op, lower(arguments).data(), static_cast<int32_t>(arguments.size()),
                       lower(results).data(), static_cast<int32_t>(results.size()), &used),
          used);
  }

  /// For an op with one result: `Tensor y = op.run({x, 3})`.
  Tensor run(const std::vector<Value> &arguments, std::optional<DLDataType> dtype = std::nullopt,
             OpsmithContext *context = nullptr) const {
    return std::move(run<1>(arguments, dtype, context)[0]);
  }

  /// For an op with `Count` results: `auto [q, r] = op.run<2>({a})`.
  template <size_t Count>
  std::array<Tensor, Count> run(const std::vector<Value> &arguments,
                                std::optional<DLDataType> dtype = std::nullopt,
                                OpsmithContext *context = nullptr) const {
    checkResults(Count, OPSMITH_PARAMETER_TENSOR, context);
    std::vector<std::vector<Tensor>> all = runAll(arguments, dtype, context);
    std::array<Tensor, Count> results;
    std::transform(all.begin(), all.end(), results.begin(),
                   [](std::vector<Tensor> &only) { return std::move(only[0]); });
    return results;
  }

  /// For an op whose one result is a list.
  std::vector<Tensor> runList(const std::vector<Value> &arguments,
                              std::optional<DLDataType> dtype = std::nullopt,
                              OpsmithContext *context = nullptr) const {
    checkResults(1, OPSMITH_PARAMETER_TENSOR_LIST, context);
    return std::move(runAll(arguments, dtype, context)[0]);
  }

  /// For any op. Returns a vector for each result, which holds a list's items or the one tensor.
  std::vector<std::vector<Tensor>> runAll(const std::vector<Value> &arguments,
                                          std::optional<DLDataType> dtype = std::nullopt,
                                          OpsmithContext *context = nullptr) const {
    Results results = allocateResults(arguments, dtype, context);
    (*this)(arguments, results.values, context);
    return std::move(results.tensors);
  }

  std::vector<OpsmithShape> infer(const std::vector<Value> &arguments,
                                  std::optional<DLDataType> dtype = std::nullopt) const {
    OpsmithContext context = opsmith_context();
    checkNotNull(nullptr);
    return inferShapes(lower(arguments), dtype, context);
  }

  /// The shapes of the items of a result that is a list.
  std::vector<OpsmithShape> inferItems(const std::vector<Value> &arguments, int32_t result = 0,
                                       std::optional<DLDataType> dtype = std::nullopt) const {
    OpsmithContext context = opsmith_context();
    int64_t count = infer(arguments, dtype).at(static_cast<size_t>(result)).item_count;
    return inferItemShapes(lower(arguments), dtype, result, count, context);
  }

  /// Tells what really runs in this call, and which fast paths it misses. It allocates the results,
  /// unless they are given. It is for the ops of a JIT, and `opsmith/jit.hpp` defines it.
  std::string explain(const std::vector<Value> &arguments, const std::vector<Value> &results = {},
                      OpsmithContext *context = nullptr) const;

private:
  //===--- Allocating results ---------------------------------------------===//

  struct Results {
    std::vector<std::vector<Tensor>> tensors; // as `runAll` returns them
    std::vector<Value> values;                // the same memory, as a call takes it
  };

  /// Infers the results of a call, and allocates them uninitialized. It does not run the op.
  Results allocateResults(const std::vector<Value> &arguments,
                          std::optional<DLDataType> dtype = std::nullopt,
                          OpsmithContext *context = nullptr) const {
    checkNotNull(context);
    if (dtype && !(op->flags & OPSMITH_OP_FLAG_FREE_DTYPE))
      refuse(OPSMITH_ERROR_TYPE,
             "a dtype was given, but the op has no result whose dtype the caller chooses", context);
    OpsmithContext own = opsmith_context();
    OpsmithContext &used = context ? *context : own;
    std::vector<OpsmithValue> lowered = lower(arguments);
    std::vector<OpsmithShape> shapes = inferShapes(lowered, dtype, used);
    if (!shapes.empty())
      checkNoneOnGpu(lowered, context);

    Results results;
    for (int32_t i = 0; i < op->result_count; ++i) {
      const OpsmithShape &shape = shapes[static_cast<size_t>(i)];
      std::vector<Tensor> &tensors = results.tensors.emplace_back();
      if (shape.item_count < 0) {
        results.values.emplace_back(tensors.emplace_back(allocate(shape, i, context)));
        continue;
      }
      for (const OpsmithShape &item : inferItemShapes(lowered, dtype, i, shape.item_count, used))
        tensors.push_back(allocate(item, i, context));
      results.values.emplace_back(tensors);
    }
    return results;
  }

  Tensor allocate(const OpsmithShape &shape, int32_t result, OpsmithContext *context) const {
    try {
      return Tensor::uninitialized(shape.dtype, {shape.dims, shape.dims + shape.rank});
    } catch (const Error &error) {
      refuse(error.status(), "for " + quoted(op->results[result]->name) + ", " + error.what(),
             context);
    }
  }

  std::vector<OpsmithShape> inferShapes(const std::vector<OpsmithValue> &arguments,
                                        std::optional<DLDataType> dtype,
                                        OpsmithContext &context) const {
    std::vector<OpsmithShape> shapes(static_cast<size_t>(op->result_count));
    check(opsmith_infer(op, arguments.data(), static_cast<int32_t>(arguments.size()),
                        dtype ? &*dtype : nullptr, shapes.data(), op->result_count, &context),
          context);
    return shapes;
  }

  std::vector<OpsmithShape> inferItemShapes(const std::vector<OpsmithValue> &arguments,
                                            std::optional<DLDataType> dtype, int32_t result,
                                            int64_t count, OpsmithContext &context) const {
    std::vector<OpsmithShape> items(count < 0 ? 0 : static_cast<size_t>(count));
    check(opsmith_infer_items(op, arguments.data(), static_cast<int32_t>(arguments.size()),
                              dtype ? &*dtype : nullptr, result, items.data(), count, &context),
          context);
    return items;
  }

  //===--- Checks that the runtime cannot make ----------------------------===//

  void checkNotNull(OpsmithContext *context) const {
    if (!op)
      fail(OPSMITH_ERROR_VALUE, "the op is NULL", context);
  }

  /// A `DLTensor` cannot say that its data is const. Surplus values are left to the runtime.
  void checkWritable(const std::vector<Value> &arguments, const std::vector<Value> &results,
                     OpsmithContext *context) const {
    for (size_t i = 0; i < std::min(arguments.size(), static_cast<size_t>(op->parameter_count));
         ++i)
      if (op->parameters[i]->flags & OPSMITH_PARAMETER_FLAG_MUTATED)
        checkWritable(arguments[i], op->parameters[i]->name, context);
    for (size_t i = 0; i < std::min(results.size(), static_cast<size_t>(op->result_count)); ++i)
      checkWritable(results[i], op->results[i]->name, context);
  }

  void checkWritable(const Value &value, const char *name, OpsmithContext *context) const {
    const char *problem = " is written, but its data is const";
    if (value.view && value.view->isReadOnly())
      refuse(OPSMITH_ERROR_VALUE, quoted(name) + problem, context);
    for (size_t i = 0; i < value.views.size(); ++i)
      if (value.views[i].isReadOnly())
        refuse(OPSMITH_ERROR_VALUE, quoted(name + ('[' + std::to_string(i)) + ']') + problem,
               context);
  }

  /// Refuses an op unless it has `count` results, all of that kind. Names the method that fits it.
  void checkResults(size_t count, OpsmithParameterKind kind, OpsmithContext *context) const {
    checkNotNull(context);
    auto actual = static_cast<size_t>(op->result_count);
    auto allAre = [&](int32_t wanted) {
      return std::all_of(op->results, op->results + actual,
                         [&](const OpsmithParameter *result) { return result->kind == wanted; });
    };
    if (actual == count && allAre(kind))
      return;
    std::string number = std::to_string(actual), problem;
    if (actual == 0)
      problem = "it has no results, so call it as op(arguments)";
    else if (!allAre(OPSMITH_PARAMETER_TENSOR))
      problem = actual == 1 ? "its result is a list, so use runList"
                            : "its " + number + " results include a list, so use runAll";
    else
      problem = actual == 1 ? "its result is one tensor, so use run"
                            : "it has " + number + " results, so use run<" + number + ">";
    refuse(OPSMITH_ERROR_TYPE, problem, context);
  }

  /// The runtime would only say that a result, which the caller never saw, is on the CPU.
  void checkNoneOnGpu(const std::vector<OpsmithValue> &arguments, OpsmithContext *context) const {
    auto isOnGpu = [](const DLTensor &tensor) {
      return tensor.device.device_type == kDLCUDA || tensor.device.device_type == kDLCUDAManaged;
    };
    for (size_t i = 0; i < arguments.size(); ++i) {
      const OpsmithValue &value = arguments[i];
      if ((value.kind == OPSMITH_VALUE_TENSOR && isOnGpu(*value.as.tensor)) ||
          (value.kind == OPSMITH_VALUE_TENSOR_LIST &&
           std::any_of(value.as.tensor_list.items,
                       value.as.tensor_list.items + value.as.tensor_list.count, isOnGpu)))
        refuse(OPSMITH_ERROR_DEVICE,
               quoted(op->parameters[i]->name) +
                   " is on a GPU, and results are allocated only on the CPU; allocate them "
                   "yourself, and pass them after the arguments",
               context);
    }
  }

  //===--- Helpers --------------------------------------------------------===//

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

  static std::string quoted(const std::string &name) { return '\'' + name + '\''; }

  [[noreturn]] void refuse(OpsmithStatus status, const std::string &problem,
                           OpsmithContext *context) const {
    fail(status, std::string(op->name) + ": " + problem, context);
  }

  /// Throws, and leaves the message in the caller's context too, as the runtime does.
  [[noreturn]] static void fail(OpsmithStatus status, const std::string &message,
                                OpsmithContext *context) {
    if (context)
      context->message[message.copy(context->message, OPSMITH_MESSAGE_SIZE - 1)] = '\0';
    throw Error(status, message);
  }

  const OpsmithOp *op;
  std::shared_ptr<void> owner;
};

} // namespace v1
} // namespace opsmith

#endif // OPSMITH_OP_HPP
