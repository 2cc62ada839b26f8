// Tensors for C++17. A `View` describes memory that the program already has, and a `Tensor` owns
// its memory.
//
//   std::vector<float> pixels(6);
//   opsmith::View image(pixels, {2, 3});
//   opsmith::Tensor zeros(opsmith::dtypeOf<float>, {2, 3});
#ifndef OPSMITH_TENSOR_HPP
#define OPSMITH_TENSOR_HPP

#include "opsmith/dtype.hpp"
#include "opsmith/error.hpp"
#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <new>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace opsmith {
inline namespace v1 {

class Op;
class Tensor;
class View;

//===--- Shapes -----------------------------------------------------------===//

namespace detail {

/// An integer of any type, as an int64. A braced list of these can mix `int` and `size_t`, where a
/// list of `int64_t` would be a narrowing error.
struct Index {
  template <typename Integer,
            typename = std::enable_if_t<std::is_convertible_v<const Integer &, int64_t> &&
                                        !std::is_floating_point_v<Integer>>>
  Index(const Integer &integer) : value(static_cast<int64_t>(integer)) {
    if (std::is_unsigned_v<Integer> && value < 0)
      throw Error(OPSMITH_ERROR_OVERFLOW,
                  std::to_string(static_cast<uint64_t>(value)) + " overflows an index");
  }
  int64_t value;
};

template <typename Range>
std::vector<int64_t> toIndices(const Range &range) {
  std::vector<int64_t> indices;
  indices.reserve(std::size(range));
  for (Index index : range)
    indices.push_back(index.value);
  return indices;
}

/// Writes a shape as the runtime's messages do: "(2, 3)".
inline std::string shapeText(const std::vector<int64_t> &shape) {
  std::string text = "(";
  for (size_t dim = 0; dim < shape.size(); ++dim)
    text.append(dim ? ", " : "").append(std::to_string(shape[dim]));
  return text + (shape.size() == 1 ? ",)" : ")");
}

/// The number of elements. Refuses a negative size, and a count that overflows.
inline size_t countElements(const std::vector<int64_t> &shape) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; }))
    throw Error(OPSMITH_ERROR_SHAPE, "the shape " + shapeText(shape) + " has a negative size");
  if (std::find(shape.begin(), shape.end(), 0) != shape.end())
    return 0;
  int64_t count = 1;
  for (int64_t size : shape)
    if (__builtin_mul_overflow(count, size, &count))
      throw Error(OPSMITH_ERROR_OVERFLOW,
                  "the shape " + shapeText(shape) + " has too many elements to count in 64 bits");
  return static_cast<size_t>(count);
}

/// The items of a contiguous container or a C array. They are const if its data is.
template <typename Container>
using ItemOf = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>;

} // namespace detail

/// A shape, strides or a position. Write `{2, 3}` with integers of any types, one integer, or a
/// container of integers.
class Dims {
public:
  Dims() = default;
  Dims(std::initializer_list<detail::Index> list) : items(detail::toIndices(list)) {}
  template <typename Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Dims(Integer only) : items{detail::Index(only).value} {}
  template <typename Container,
            std::enable_if_t<std::is_integral_v<detail::ItemOf<const Container>>, int> = 0>
  Dims(const Container &container) : items(detail::toIndices(container)) {}

private:
  friend class Tensor;
  friend class View;
  std::vector<int64_t> items;
};

//===--- Elements ---------------------------------------------------------===//

/// A `Tensor`'s elements in row-major order. It is like a `std::span`, but keeps the memory alive,
/// so a range `for` can run over the elements of a temporary tensor.
template <typename T>
class Elements {
public:
  using value_type = std::remove_const_t<T>;
  using iterator = T *;
  using const_iterator = const T *;

  T *data() const { return first; }
  size_t size() const { return count; }
  bool empty() const { return count == 0; }
  T *begin() const { return first; }
  T *end() const { return first + count; }
  T &operator[](size_t position) const { return first[position]; }

private:
  friend class Tensor;
  friend class View;
  Elements(T *data, size_t size, std::shared_ptr<void> memory)
      : first(data), count(size), owner(std::move(memory)) {}

  T *first;
  size_t count;
  std::shared_ptr<void> owner;
};

//===--- Views ------------------------------------------------------------===//

namespace detail {

template <typename T>
using Plain = std::remove_cv_t<std::remove_reference_t<T>>;

template <typename T>
inline constexpr bool isBitVector = false;
template <typename Allocator>
inline constexpr bool isBitVector<std::vector<bool, Allocator>> = true;

/// `std::vector<bool>` counts, although it has no `data()`, so that `View` can say why it is
/// refused.
template <typename T, typename = void>
inline constexpr bool isContainer = isBitVector<Plain<T>>;
template <typename T>
inline constexpr bool
    isContainer<T, std::void_t<ItemOf<T>, decltype(std::size(std::declval<T &>()))>> = true;

template <typename T>
inline constexpr bool isElements = false;
template <typename T>
inline constexpr bool isElements<Elements<T>> = true;

/// Whether a container only points to its items, as `std::span` does, so that they outlive it.
/// C++17 has no trait for that. Such a type has nothing to free, and a const one has the same item
/// type, whereas a const `std::array` has const items.
template <typename T, typename = void>
inline constexpr bool isSpan = false;
template <typename T>
inline constexpr bool isSpan<T, std::enable_if_t<std::is_same_v<ItemOf<T>, ItemOf<const T>>>> =
    std::is_trivially_destructible_v<T> &&
    !std::is_same_v<T, std::initializer_list<Plain<ItemOf<T>>>>;

/// Appends the sizes of a C array type: 2 and 3 for `float[2][3]`, and none for `float`.
template <typename T>
void appendExtents(std::vector<int64_t> &shape) {
  if constexpr (std::is_array_v<T>) {
    shape.push_back(static_cast<int64_t>(std::extent_v<T>));
    appendExtents<std::remove_extent_t<T>>(shape);
  }
}

} // namespace detail

/// A tensor in memory that something else owns. The view holds its own shape and strides, so it can
/// be copied and moved freely. Strides count elements, and none means row-major.
class View {
public:
  /// An empty float32 tensor of shape (0,). A view that was moved from is the same.
  View() = default;

  /// All of a contiguous container, in one dimension. A nested C array keeps its dimensions.
  template <typename Container, typename = std::enable_if_t<detail::isContainer<Container>>>
  explicit View(Container &&container) {
    Memory memory = memoryOf<Container>(container);
    std::vector<int64_t> shape = {static_cast<int64_t>(std::size(container))};
    if constexpr (!detail::isBitVector<detail::Plain<Container>>)
      detail::appendExtents<detail::ItemOf<Container>>(shape);
    describe(std::move(memory), std::move(shape), {});
  }

  /// A container with a shape. Without strides, the shape must have as many elements as the
  /// container. With strides, every element must lie in the container.
  template <typename Container, typename = std::enable_if_t<detail::isContainer<Container>>>
  View(Container &&container, Dims shape, Dims strides = {}) {
    Memory memory = memoryOf<Container>(container);
    size_t available = memory.count;
    describe(std::move(memory), std::move(shape.items), std::move(strides.items));
    checkFits(available);
  }

  /// `data` points to the element whose indices are all 0. It is taken by reference so that a C
  /// array does not decay to it, and is checked as a container.
  template <typename T>
  View(T *const &data, Dims shape, Dims strides = {})
      : View(dtypeOf<T>, data, std::move(shape), std::move(strides)) {}

  /// For a dtype that is known only at run time. `T` may be `void`, and only its constness counts.
  template <typename T>
  View(DLDataType dtype, T *data, Dims shape, Dims strides = {}) {
    describe({data, dtype, std::is_const_v<T>, 0, nullptr}, std::move(shape.items),
             std::move(strides.items));
  }

  /// All of a tensor. The view keeps the tensor's memory alive.
  View(Tensor &tensor);
  View(Tensor &&tensor);
  View(const Tensor &tensor);

  /// The same view, of memory that is on a CUDA device.
  [[nodiscard]] View onCuda(int device = 0) const {
    auto copy =
        std::make_shared<Description>(described().tensor, shape(), strides(), described().owner);
    copy->tensor.device = {kDLCUDA, device};
    View result = *this;
    result.description = std::move(copy);
    return result;
  }

  const std::vector<int64_t> &shape() const { return described().shape; }
  /// As they were given, so empty for a row-major view.
  const std::vector<int64_t> &strides() const { return described().strides; }
  size_t rank() const { return shape().size(); }
  /// The number of elements.
  size_t size() const { return described().count; }
  DLDataType dtype() const { return get()->dtype; }
  DLDevice device() const { return get()->device; }
  /// Whether the data is const, so that no op may write it.
  bool isReadOnly() const { return readOnly; }

  /// For the C API, which does not know of const. It is valid while this view or a copy lives.
  const DLTensor *get() const { return &described().tensor; }

private:
  friend class Tensor;

  struct Memory {
    const void *data;
    DLDataType dtype;
    bool isConst;
    size_t count; // of a container's elements
    std::shared_ptr<void> owner;
  };

  /// Copies of a view share this. It never moves, so its `DLTensor` can point to its vectors.
  struct Description {
    Description(DLTensor base, std::vector<int64_t> sizes, std::vector<int64_t> steps,
                std::shared_ptr<void> memory)
        : tensor(base), shape(std::move(sizes)), strides(std::move(steps)),
          count(detail::countElements(shape)), owner(std::move(memory)) {
      tensor.ndim = static_cast<int>(shape.size());
      tensor.shape = shape.data();
      tensor.strides = strides.empty() ? nullptr : strides.data();
    }
    Description(const Description &) = delete;
    Description &operator=(const Description &) = delete;

    DLTensor tensor;
    std::vector<int64_t> shape, strides;
    size_t count;
    std::shared_ptr<void> owner; // null unless the memory is a `Tensor`'s
  };

  /// `Container` is a reference type, unless the caller passed a temporary.
  template <typename Container>
  static Memory memoryOf([[maybe_unused]] std::remove_reference_t<Container> &container) {
    using Plain = detail::Plain<Container>;
    static_assert(!detail::isBitVector<Plain>,
                  "std::vector<bool> packs its bits, and a bool tensor needs a byte for each: "
                  "use std::array<bool, N>, bool[] or opsmith::Tensor");
    if constexpr (detail::isBitVector<Plain>) {
      return {};
    } else {
      static_assert(
          std::is_reference_v<Container> || detail::isSpan<Plain> || detail::isElements<Plain>,
          "a view of a temporary container would dangle: put the container in a variable");
      using Item = detail::ItemOf<Container>;
      using Element = std::remove_all_extents_t<Item>;
      constexpr size_t itemBytes = sizeof(Item), elementBytes = sizeof(Element);
      Memory memory = {std::data(container), dtypeOf<Element>, std::is_const_v<Element>,
                       static_cast<size_t>(std::size(container)) * (itemBytes / elementBytes),
                       nullptr};
      if constexpr (detail::isElements<Plain>)
        memory.owner = container.owner;
      return memory;
    }
  }

  void describe(Memory memory, std::vector<int64_t> shape, std::vector<int64_t> strides) {
    if (!strides.empty() && strides.size() != shape.size())
      throw Error(OPSMITH_ERROR_SHAPE, "the shape " + detail::shapeText(shape) + " needs " +
                                           std::to_string(shape.size()) + " stride(s), got " +
                                           std::to_string(strides.size()));
    description = std::make_shared<Description>(onCpu(memory.data, memory.dtype), std::move(shape),
                                                std::move(strides), std::move(memory.owner));
    readOnly = memory.isConst;
  }

  /// Refuses a view that does not match a container of `available` elements.
  void checkFits(size_t available) const {
    if (strides().empty() && size() != available)
      throw Error(OPSMITH_ERROR_SHAPE,
                  "the shape " + detail::shapeText(shape()) + " has " + std::to_string(size()) +
                      " element(s), but the container has " + std::to_string(available));
    if (strides().empty() || size() == 0)
      return;
    auto refuse = [&](OpsmithStatus status, const std::string &problem) {
      throw Error(status, "the shape " + detail::shapeText(shape()) + " with strides " +
                              detail::shapeText(strides()) + problem);
    };
    int64_t needed = 1;
    for (size_t dim = 0; dim < rank(); ++dim) {
      int64_t span = 0;
      if (__builtin_mul_overflow(shape()[dim] - 1, strides()[dim], &span) ||
          __builtin_add_overflow(needed, span, &needed))
        refuse(OPSMITH_ERROR_OVERFLOW, " has offsets that overflow 64 bits");
      if (span < 0)
        refuse(OPSMITH_ERROR_SHAPE, " runs off the front of the container; for a negative stride, "
                                    "pass a pointer to the view's first element");
    }
    if (static_cast<size_t>(needed) > available)
      refuse(OPSMITH_ERROR_SHAPE, " spans " + std::to_string(needed) +
                                      " element(s), but the container has " +
                                      std::to_string(available));
  }

  static DLTensor onCpu(const void *data, DLDataType dtype) {
    return {const_cast<void *>(data), {kDLCPU, 0}, 0, dtype, nullptr, nullptr, 0};
  }

  const Description &described() const {
    if (description)
      return *description;
    static const Description empty(onCpu(nullptr, dtypeOf<float>), {0}, {}, nullptr);
    return empty;
  }

  std::shared_ptr<const Description> description;
  bool readOnly = false;
};

//===--- Tensors ----------------------------------------------------------===//

/// A row-major tensor that owns its memory, on the CPU. It can be moved, and `clone` copies it.
/// Each accessor that takes an element type throws unless that is the tensor's dtype.
class Tensor {
public:
  /// Of the first element, in bytes: a cache line, and the widest vector.
  static constexpr size_t alignment = 64;

  /// An empty float32 tensor of shape (0,). A tensor that was moved from is the same.
  Tensor() = default;
  /// A tensor of zeros.
  Tensor(DLDataType dtype, Dims shape) : Tensor(uninitialized(dtype, std::move(shape.items))) {
    std::fill_n(bytes(), byteCount(), 0);
  }
  Tensor(Tensor &&) = default;
  Tensor &operator=(Tensor &&) = default;

  [[nodiscard]] Tensor clone() const {
    Tensor copy = uninitialized(dtype(), shape());
    std::copy_n(bytes(), byteCount(), copy.bytes());
    return copy;
  }

  const std::vector<int64_t> &shape() const { return whole.shape(); }
  size_t rank() const { return whole.rank(); }
  /// The number of elements.
  size_t size() const { return whole.size(); }
  DLDataType dtype() const { return whole.dtype(); }
  /// Whether `T` is the element type.
  template <typename T>
  bool holds() const {
    return detail::isSameDType(dtype(), dtypeOf<T>);
  }

  template <typename T>
  T *data() {
    return checkedData<T>();
  }
  template <typename T>
  const T *data() const {
    return checkedData<T>();
  }

  template <typename T>
  Elements<T> elements() {
    return {data<T>(), size(), whole.described().owner};
  }
  template <typename T>
  Elements<const T> elements() const {
    return {data<T>(), size(), whole.described().owner};
  }

  /// One element, as in `at<float>({i, j})`, or `at<float>()` for rank 0. Checks the indices.
  template <typename T>
  T &at(const Dims &position = {}) {
    return data<T>()[offsetOf(position.items)];
  }
  template <typename T>
  const T &at(const Dims &position = {}) const {
    return data<T>()[offsetOf(position.items)];
  }

  /// For the C API. It is valid while the tensor lives.
  const DLTensor *get() const { return whole.get(); }

private:
  friend class Op;
  friend class View;

  static size_t elementBytes(DLDataType dtype) {
    return (size_t{dtype.bits} * dtype.lanes + 7) / 8;
  }

  static Tensor uninitialized(DLDataType dtype, std::vector<int64_t> shape) {
    auto refuse = [&](OpsmithStatus status, const std::string &problem) {
      throw Error(status, "a tensor of " + dtypeName(dtype) + " with shape " +
                              detail::shapeText(shape) + problem);
    };
    int64_t needed = 0;
    if (__builtin_mul_overflow(detail::countElements(shape), elementBytes(dtype), &needed))
      refuse(OPSMITH_ERROR_OVERFLOW, " has too many bytes to count in 64 bits");
    void *memory =
        ::operator new(static_cast<size_t>(needed), std::align_val_t(alignment), std::nothrow);
    if (!memory)
      refuse(OPSMITH_ERROR_MEMORY,
             " needs " + std::to_string(needed) + " bytes, which could not be allocated");
    std::shared_ptr<void> owner(
        memory, [](void *freed) { ::operator delete(freed, std::align_val_t(alignment)); });
    Tensor tensor;
    tensor.whole.describe({memory, dtype, false, 0, std::move(owner)}, std::move(shape), {});
    return tensor;
  }

  unsigned char *bytes() const { return static_cast<unsigned char *>(get()->data); }
  size_t byteCount() const { return size() * elementBytes(dtype()); }

  template <typename T>
  T *checkedData() const {
    if (!holds<T>())
      throw Error(OPSMITH_ERROR_TYPE,
                  "the tensor holds " + dtypeName(dtype()) + ", not " + dtypeName(dtypeOf<T>));
    return static_cast<T *>(get()->data);
  }

  int64_t offsetOf(const std::vector<int64_t> &position) const {
    auto isInRange = [](int64_t index, int64_t size) { return index >= 0 && index < size; };
    if (!std::equal(position.begin(), position.end(), shape().begin(), shape().end(), isInRange))
      throw Error(OPSMITH_ERROR_INDEX, "a tensor of shape " + detail::shapeText(shape()) +
                                           " has no element " + detail::shapeText(position));
    int64_t offset = 0;
    for (size_t dim = 0; dim < rank(); ++dim)
      offset = offset * shape()[dim] + position[dim];
    return offset;
  }

  View whole;
};

inline View::View(Tensor &tensor) : View(tensor.whole) {}
inline View::View(Tensor &&tensor) : View(tensor.whole) {}
inline View::View(const Tensor &tensor) : View(tensor.whole) { readOnly = true; }

} // namespace v1
} // namespace opsmith

#endif // OPSMITH_TENSOR_HPP
