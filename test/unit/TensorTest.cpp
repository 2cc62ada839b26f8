// Views, tensors and the calls that allocate their results, on the runtime's headers alone. What
// must not compile is in test/tools/cpp-errors.test.
#include "opsmith/op.hpp"
#include "std.h"
#include <gmock/gmock.h>
#include <string_view>
#if __cplusplus >= 202002L
#include <span>
#endif

namespace {
struct MyHalf {
  uint16_t bits;
};
} // namespace

template <>
inline constexpr DLDataType opsmith::dtypeOf<MyHalf> = opsmith::dtypeOf<opsmith::Float16>;

namespace {

using opsmith::dtypeOf;
using opsmith::Tensor;
using opsmith::Value;
using opsmith::View;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

opsmith::Op standard(const char *name) {
  return opsmith::Op(opsmith_find(opsmith_library_std(), name));
}

template <typename Message>
auto refuses(OpsmithStatus status, const Message &message) {
  return testing::Throws<opsmith::Error>(testing::AllOf(
      testing::Property(&opsmith::Error::status, status),
      testing::Property(&opsmith::Error::what, testing::SafeMatcherCast<std::string>(message))));
}

/// A view's elements in row-major order, as an op reads them.
std::vector<float> valuesOf(const View &view) {
  Tensor copy(dtypeOf<float>, view.shape());
  standard("copy")({copy, view});
  return {copy.data<float>(), copy.data<float>() + copy.size()};
}

template <typename T>
std::string nameOf() {
  T item[1] = {};
  return opsmith::dtypeName(View(item).dtype());
}

//===--- Views ------------------------------------------------------------===//

TEST(ViewTest, DeducesEveryDType) {
  EXPECT_EQ(nameOf<bool>(), "bool");
  EXPECT_EQ(nameOf<char>(), std::is_signed_v<char> ? "int8" : "uint8");
  EXPECT_EQ(nameOf<signed char>(), "int8");
  EXPECT_EQ(nameOf<unsigned char>(), "uint8");
  EXPECT_EQ(nameOf<short>(), "int16");
  EXPECT_EQ(nameOf<char16_t>(), "uint16");
  EXPECT_EQ(nameOf<const int>(), "int32");
  EXPECT_EQ(nameOf<unsigned>(), "uint32");
  EXPECT_EQ(nameOf<long>(), "int64");
  EXPECT_EQ(nameOf<long long>(), "int64");
  EXPECT_EQ(nameOf<unsigned long long>(), "uint64");
  EXPECT_EQ(nameOf<opsmith::Float16>(), "float16");
  EXPECT_EQ(nameOf<opsmith::BFloat16>(), "bfloat16");
  EXPECT_EQ(nameOf<float>(), "float32");
  EXPECT_EQ(nameOf<double>(), "float64");
  EXPECT_EQ(nameOf<std::complex<float>>(), "complex64");
  EXPECT_EQ(nameOf<std::complex<double>>(), "complex128");
  EXPECT_EQ(nameOf<const MyHalf>(), "float16");
#ifdef OPSMITH_HAS_FLOAT16
  EXPECT_EQ(nameOf<_Float16>(), "float16");
#endif
}

TEST(ViewTest, OpsReadTheHalfTypesAsTheirBitsSay) {
  opsmith::Float16 half[] = {{0x3E00}};
  opsmith::BFloat16 brain[] = {{0x3FC0}};
  uint16_t bits = 0x3E00;
  EXPECT_THAT(valuesOf(View(half)), ElementsAre(1.5));
  EXPECT_THAT(valuesOf(View(brain)), ElementsAre(1.5));
  EXPECT_THAT(valuesOf(View(dtypeOf<opsmith::Float16>, &bits, {})), ElementsAre(1.5));
}

TEST(ViewTest, TakesAnyContiguousContainer) {
  std::vector<float> vector = {1, 2, 3};
  std::array<double, 2> array = {4, 5};
  int nested[2][3] = {{1, 2, 3}, {4, 5, 6}};
  EXPECT_THAT(View(vector).shape(), ElementsAre(3));
  EXPECT_THAT(valuesOf(View(array)), ElementsAre(4, 5));
  EXPECT_THAT(View(nested).shape(), ElementsAre(2, 3));
  EXPECT_THAT(valuesOf(View(nested, 6)), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(valuesOf(View(std::string_view("ab"))), ElementsAre(97, 98));
#if __cplusplus >= 202002L
  EXPECT_THAT(valuesOf(View(std::span(vector).subspan(1))), ElementsAre(2, 3));
  EXPECT_FALSE(View(std::span(vector)).isReadOnly());
  EXPECT_TRUE(View(std::span<const float>(vector)).isReadOnly());
#endif
  vector.clear();
  EXPECT_THAT(valuesOf(View(vector, {0, 5})), IsEmpty());
}

TEST(ViewTest, TakesShapesOfAnyIntegers) {
  float values[6] = {};
  float *data = values;
  size_t two = 2;
  int three = 3;
  EXPECT_THAT(View(data, {two, three, 1U}).shape(), ElementsAre(2, 3, 1));
  EXPECT_THAT(View(data, std::vector<size_t>{3, 2}).shape(), ElementsAre(3, 2));
  EXPECT_THAT(View(data, std::array<int, 1>{6}).shape(), ElementsAre(6));
  EXPECT_THAT(View(data, two).shape(), ElementsAre(2));
  EXPECT_THAT(View(data, {two}).shape(), ElementsAre(2));
  EXPECT_EQ(View(data, {}).rank(), 0U);
  EXPECT_EQ(View(data, {}).size(), 1U);
  EXPECT_EQ(View(data, {INT64_MAX, INT64_MAX, 0}).size(), 0U);
}

TEST(ViewTest, RefusesAShapeThatDoesNotFit) {
  std::vector<float> vector(5);
  float array[7] = {};
  EXPECT_THAT(
      [&] { return View(vector, {2, 3}); },
      refuses(OPSMITH_ERROR_SHAPE, "the shape (2, 3) has 6 element(s), but the container has 5"));
  EXPECT_THAT(
      [&] { return View(array, {2, 3}); },
      refuses(OPSMITH_ERROR_SHAPE, "the shape (2, 3) has 6 element(s), but the container has 7"));
  EXPECT_THAT([&] { return View(vector, {-1, -5}); },
              refuses(OPSMITH_ERROR_SHAPE, "the shape (-1, -5) has a negative size"));
  EXPECT_THAT([&] { return View(vector, {SIZE_MAX}); },
              refuses(OPSMITH_ERROR_OVERFLOW, "18446744073709551615 overflows an index"));
  EXPECT_THAT([&] { return View(vector.data(), {INT64_MAX, 2}); },
              refuses(OPSMITH_ERROR_OVERFLOW, testing::HasSubstr("too many elements")));
}

TEST(ViewTest, StridesCountElements) {
  std::vector<float> x = {1, 2, 3, 4, 5, 6};
  EXPECT_THAT(valuesOf(View(x, {3, 2}, {1, 3})), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(valuesOf(View(x, {2, 2}, {0, 2})), ElementsAre(1, 3, 1, 3));
  EXPECT_THAT(valuesOf(View(&x.back(), {3}, {-2})), ElementsAre(6, 4, 2));
  EXPECT_THAT(valuesOf(View(x, {0, 9}, {9, 9})), IsEmpty());
}

TEST(ViewTest, RefusesStridesThatLeaveTheContainer) {
  std::vector<float> x(6);
  EXPECT_THAT(
      [&] { return View(x, {2, 3}, {4, 1}); },
      refuses(OPSMITH_ERROR_SHAPE,
              "the shape (2, 3) with strides (4, 1) spans 7 element(s), but the container has 6"));
  EXPECT_THAT(
      [&] { return View(x, {2}, {-1}); },
      refuses(OPSMITH_ERROR_SHAPE, StartsWith("the shape (2,) with strides (-1,) runs off")));
  EXPECT_THAT([&] { return View(x, {3}, {INT64_MAX}); },
              refuses(OPSMITH_ERROR_OVERFLOW, testing::HasSubstr("overflow")));
  EXPECT_THAT([&] { return View(x.data(), {2, 3}, {1}); },
              refuses(OPSMITH_ERROR_SHAPE, "the shape (2, 3) needs 2 stride(s), got 1"));
}

TEST(ViewTest, CopiesOutliveTheOriginal) {
  std::vector<float> x = {1, 2, 3, 4};
  auto original = std::make_unique<View>(View(x, {2, 2}, {1, 2}));
  View copied = *original;
  std::vector<Value> arguments = {*original, {*original, *original}};
  View moved = std::move(*original);
  EXPECT_THAT(original->shape(), ElementsAre(0));
  original.reset();
  EXPECT_THAT(valuesOf(copied), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(valuesOf(moved), ElementsAre(1, 3, 2, 4));
  copied = moved = View();
  EXPECT_EQ(arguments[0].get().as.tensor->strides[1], 2);
  EXPECT_EQ(arguments[1].get().as.tensor_list.items[1].strides[1], 2);
}

TEST(ViewTest, CanBeOnACudaDevice) {
  const float x[2] = {};
  float y[2] = {};
  View host(x, {2}, {1}), device = host.onCuda(1);
  EXPECT_EQ(host.device().device_type, kDLCPU);
  EXPECT_TRUE(device.isReadOnly());
  EXPECT_THAT(device.strides(), ElementsAre(1));
  EXPECT_THAT([&] { standard("flip")({device}, {View(y)}); },
              refuses(OPSMITH_ERROR_DEVICE, "flip: 'x' is on cuda:1, but 'out' is on the CPU"));
  EXPECT_THAT([&] { standard("flip").run({device}); },
              refuses(OPSMITH_ERROR_DEVICE, StartsWith("flip: 'x' is on a GPU, and results are")));
  EXPECT_THAT([&] { standard("stack").run({{device, device}}); },
              refuses(OPSMITH_ERROR_DEVICE, StartsWith("stack: 'xs' is on a GPU")));
}

TEST(ViewTest, ServesTheTypedFunctions) {
  float x[3] = {};
  int picks[] = {0, 2};
  ASSERT_EQ(std_fill(View(x).get(), opsmith_int(1), nullptr), OPSMITH_OK);
  View index(picks);
  standard("setitem")({View(x), std::vector{opsmith_part_array(index.get())}, 7});
  EXPECT_THAT(x, ElementsAre(7, 1, 7));
}

//===--- Const data -------------------------------------------------------===//

TEST(ConstTest, IsRefusedAsAResultOrInOut) {
  std::vector<float> x = {1, 2}, y = {0, 0};
  const std::vector<float> &constant = y;
  const Tensor tensor(dtypeOf<float>, 2);
  const void *untyped = y.data();
  for (const View &view : {View(constant), View(constant.data(), 2), View(tensor),
                           View(tensor.elements<float>()), View(dtypeOf<float>, untyped, 2)}) {
    EXPECT_THAT([&] { standard("flip")({View(x)}, {view}); },
                refuses(OPSMITH_ERROR_VALUE, "flip: 'out' is written, but its data is const"));
    EXPECT_THAT([&] { standard("fill")({view, 1}); },
                refuses(OPSMITH_ERROR_VALUE, "fill: 'x' is written, but its data is const"));
    EXPECT_THAT(valuesOf(view), ElementsAre(0, 0));
  }
  EXPECT_THROW(standard("fill")({tensor, 1}), opsmith::Error);
  EXPECT_THROW(standard("fill").runAll({tensor, 1}), opsmith::Error);
}

TEST(ConstTest, OneConstItemRefusesAWholeList) {
  float x[2] = {1, 2}, first = 0;
  const float second = 0;
  OpsmithContext context = opsmith_context();
  const char *message = "unstack: 'parts[1]' is written, but its data is const";
  EXPECT_THAT(
      [&] { standard("unstack")({View(x)}, {{View(&first, {}), View(&second, {})}}, &context); },
      refuses(OPSMITH_ERROR_VALUE, message));
  EXPECT_STREQ(context.message, message);
  EXPECT_EQ(first, 0);
  const std::vector<Tensor> parts = standard("unstack").runList({View(x)});
  EXPECT_THROW(standard("unstack")({View(x)}, {parts}), opsmith::Error);
}

TEST(ConstTest, AConstViewOfMutableDataIsWritable) {
  float x[2] = {};
  const View view(x);
  standard("fill")({view, 3});
  EXPECT_THAT(x, ElementsAre(3, 3));
}

TEST(ConstTest, SurplusValuesAreLeftToTheRuntime) {
  const float x[1] = {};
  EXPECT_THAT([&] { standard("fill")({View(), 1, View(x)}, {View(x)}); },
              refuses(OPSMITH_ERROR_TYPE, "fill: expected 0 result(s), got 1"));
}

//===--- Tensors ----------------------------------------------------------===//

TEST(TensorTest, StartsAsAlignedZeros) {
  Tensor x(dtypeOf<int16_t>, {2, 3});
  EXPECT_THAT(x.shape(), ElementsAre(2, 3));
  EXPECT_EQ(x.size(), 6U);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(x.data<int16_t>()) % Tensor::alignment, 0U);
  x.at<int16_t>({1, 0}) = 7;
  EXPECT_THAT(x.elements<int16_t>(), ElementsAre(0, 0, 0, 7, 0, 0));
  EXPECT_THAT(Tensor(dtypeOf<float>, {3, 0}).elements<float>(), IsEmpty());
}

TEST(TensorTest, RefusesAByteCountThatOverflows) {
  EXPECT_THAT([] { return Tensor(dtypeOf<double>, INT64_MAX / 2); },
              refuses(OPSMITH_ERROR_OVERFLOW, StartsWith("a tensor of float64 with shape")));
}

TEST(TensorTest, ChecksEachAccess) {
  Tensor x(dtypeOf<int64_t>, {2, 3});
  EXPECT_TRUE(x.holds<long long>());
  EXPECT_FALSE(x.holds<uint64_t>());
  EXPECT_THAT([&] { x.data<double>(); },
              refuses(OPSMITH_ERROR_TYPE, "the tensor holds int64, not float64"));
  EXPECT_THROW(std::as_const(x).elements<int>(), opsmith::Error);
  EXPECT_THAT([&] { x.at<int64_t>({0, 3}); },
              refuses(OPSMITH_ERROR_INDEX, "a tensor of shape (2, 3) has no element (0, 3)"));
  EXPECT_THROW(x.at<int64_t>({-1, 0}), opsmith::Error);
  EXPECT_THROW(x.at<int64_t>(1), opsmith::Error);
}

TEST(TensorTest, MovesAndClones) {
  static_assert(!std::is_copy_constructible_v<Tensor> &&
                std::is_nothrow_move_constructible_v<Tensor>);
  std::vector<Tensor> tensors(1);
  tensors[0] = Tensor(dtypeOf<float>, 2);
  tensors[0].at<float>(0) = 1;
  Tensor clone = tensors[0].clone(), moved = std::move(tensors[0]);
  moved.at<float>(1) = 2;
  EXPECT_THAT(clone.elements<float>(), ElementsAre(1, 0));
  EXPECT_THAT(moved.elements<float>(), ElementsAre(1, 2));
  EXPECT_THAT(tensors.front().clone().shape(), ElementsAre(0));
}

TEST(TensorTest, WhatIsMadeFromATemporaryKeepsItsMemory) {
  opsmith::Op eye = standard("eye");
  View whole = eye.run({2}, dtypeOf<float>);
  View reshaped(eye.run({2}, dtypeOf<float>).elements<float>(), {4, 1});
  std::vector<Value> arguments = {eye.run({3}, dtypeOf<float>)};
  float sum = 0;
  for (float element : eye.run({4}, dtypeOf<float>).elements<float>())
    sum += element;
  EXPECT_EQ(sum, 4);
  EXPECT_THAT(valuesOf(whole), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(valuesOf(reshaped), ElementsAre(1, 0, 0, 1));
  EXPECT_EQ(standard("sum").run(arguments).at<float>(), 3);
}

//===--- Calls that allocate ----------------------------------------------===//

TEST(RunTest, AResultCanBePassedOn) {
  const std::vector<float> a = {1, 2, 3, 4, 5, 6};
  size_t one = 1;
  Tensor gram = standard("matmul").run(
      {View(a, {2, 3}), standard("permute").run({View(a, {2, 3}), {one, 0}})});
  EXPECT_THAT(gram.shape(), ElementsAre(2, 2));
  EXPECT_THAT(gram.elements<float>(), ElementsAre(14, 32, 32, 77));
  standard("flip")({gram}, {gram});
  EXPECT_THAT(gram.elements<float>(), ElementsAre(77, 32, 32, 14));
  standard("fill")({gram, 1});
  EXPECT_THAT(gram.elements<float>(), testing::Each(1));
}

TEST(RunTest, ReturnsSeveralResults) {
  const double a[2][2] = {{0, 1}, {1, 0}};
  auto [sign, logarithm] = standard("slogdet").run<2>({View(a)});
  EXPECT_EQ(sign.at<double>(), -1);
  EXPECT_EQ(logarithm.at<double>(), 0);
  std::vector<std::vector<Tensor>> all = standard("slogdet").runAll({View(a)});
  ASSERT_THAT(all, ElementsAre(testing::SizeIs(1), testing::SizeIs(1)));
  EXPECT_EQ(all[0][0].at<double>(), -1);
}

TEST(RunTest, TakesAndReturnsLists) {
  const int x[] = {1, 2, 3};
  opsmith::Op split = standard("split"), concat = standard("concat");
  std::vector<Tensor> parts = split.runList({View(x), {1, 0, 2}});
  ASSERT_EQ(parts.size(), 3U);
  EXPECT_THAT(parts[1].shape(), ElementsAre(0));
  EXPECT_THAT(parts[2].elements<int>(), ElementsAre(2, 3));
  EXPECT_THAT(concat.run({parts}).elements<int>(), ElementsAre(1, 2, 3));
  EXPECT_THAT(concat.run({{parts[2], View(x)}}).elements<int>(), ElementsAre(2, 3, 1, 2, 3));
  EXPECT_THAT(concat.run({{View(x)}}).elements<int>(), ElementsAre(1, 2, 3));
  EXPECT_EQ(concat.run({std::vector<View>(4, View(x))}).size(), 12U);
  EXPECT_EQ(concat.run({split.runList({View(x), {2, 1}})}).size(), 3U);
  split({View(x, 3, 0), {1, 0, 2}}, {parts});
  EXPECT_THAT(parts[2].elements<int>(), ElementsAre(1, 1));
  EXPECT_THAT(standard("unstack").runList({View(&x[0], {0, 2})}), IsEmpty());
}

TEST(RunTest, TheCallerMayChooseADType) {
  const int8_t x[] = {100, 100};
  EXPECT_THAT(standard("eye").run({1, 2}, dtypeOf<bool>).elements<bool>(),
              ElementsAre(true, false));
  EXPECT_EQ(standard("sum").run({View(x)}).at<int64_t>(), 200);
  EXPECT_EQ(standard("sum").run({View(x)}, dtypeOf<int8_t>).at<int8_t>(), -56);
  EXPECT_THAT([&] { standard("flip").run({View(x)}, dtypeOf<float>); },
              refuses(OPSMITH_ERROR_TYPE, StartsWith("flip: a dtype was given, but")));
}

TEST(RunTest, NamesTheMethodThatFitsAndRunsNothing) {
  float x[1] = {};
  EXPECT_THAT([&] { standard("fill").run({View(x), 1}); },
              refuses(OPSMITH_ERROR_TYPE, "fill: it has no results, so call it as op(arguments)"));
  EXPECT_EQ(x[0], 0);
  EXPECT_THAT([&] { standard("svd").run<2>({}); },
              refuses(OPSMITH_ERROR_TYPE, "svd: it has 3 results, so use run<3>"));
  EXPECT_THAT([&] { standard("unstack").run({}); },
              refuses(OPSMITH_ERROR_TYPE, "unstack: its result is a list, so use runList"));
  EXPECT_THAT([&] { standard("flip").runList({}); },
              refuses(OPSMITH_ERROR_TYPE, "flip: its result is one tensor, so use run"));
}

TEST(RunTest, ReportsFailuresInTheContextToo) {
  OpsmithContext context = opsmith_context();
  EXPECT_THAT([&] { standard("flip").run({}, {}, &context); },
              refuses(OPSMITH_ERROR_TYPE, "flip: 'x' is missing"));
  EXPECT_STREQ(context.message, "flip: 'x' is missing");
}

TEST(RunTest, RefusesANullOp) {
  auto refusal = refuses(OPSMITH_ERROR_VALUE, "the op is NULL");
  EXPECT_THAT([] { standard("absent")({}); }, refusal);
  EXPECT_THAT([] { standard("absent").run({}); }, refusal);
  EXPECT_THAT([] { standard("absent").runAll({}); }, refusal);
  EXPECT_THAT([] { standard("absent").infer({}); }, refusal);
}

TEST(ValueTest, BracesChooseTheKind) {
  enum { Three = 3 };
  DLTensor tensor = {};
  std::initializer_list<int64_t> named = {1, 2};
  for (const Value &value : {Value{1, 2}, Value({1, 2}), Value{3}, Value({}), Value{Three, 1L},
                             Value(named), Value{sizeof tensor, 1}})
    EXPECT_EQ(value.get().kind, OPSMITH_VALUE_INTS);
  EXPECT_EQ(Value{}.get().kind, OPSMITH_VALUE_DEFAULT);
  EXPECT_EQ(Value{tensor}.get().as.tensor, &tensor);
  EXPECT_EQ(Value({tensor, tensor}).get().kind, OPSMITH_VALUE_TENSOR_LIST);
  EXPECT_EQ(Value(std::complex<double>(1, 2)).get().kind, OPSMITH_VALUE_COMPLEX);
}

} // namespace
