// The C ABI, through the standard library's header.
#include "std.h"
#include "test/unit/Allocator.h"
#include "test/unit/Tensors.h"
#include <filesystem>
#include <gmock/gmock.h>
#include <thread>

extern "C" void omp_set_num_threads(int threads);

namespace {

using testing::ElementsAre;

struct CallTest : testing::Test {
  void expectRefusal(OpsmithStatus actual, OpsmithStatus expected, const char *message) const {
    EXPECT_EQ(actual, expected);
    EXPECT_THAT(context.message, testing::HasSubstr(message));
  }

  OpsmithContext context = opsmith_context();
};

TEST_F(CallTest, EmptyTensorsMayHaveNullData) {
  Floats images{0, 3, 4, 4}, columns{0, 12, 9}, none{0, 0};
  const int64_t kernel[] = {2, 2}, size[] = {4, 4};
  ASSERT_EQ(images.tensor.data, nullptr);
  EXPECT_EQ(std_im2col(images, kernel, nullptr, nullptr, nullptr, columns, nullptr), OPSMITH_OK);
  EXPECT_EQ(std_col2im(columns, size, kernel, nullptr, nullptr, nullptr, images, nullptr),
            OPSMITH_OK);
  EXPECT_EQ(std_eye(0, 0, 0, none, nullptr), OPSMITH_OK);
  expectRefusal(std_eye(0, 1, 0, none, &context), OPSMITH_ERROR_SHAPE,
                "eye: 'out' must have shape (0, 1), got (0, 0)");
}

TEST_F(CallTest, AnEmptyProductIsZerosAndABiasMayBeNull) {
  Floats a{2, 0}, b{0, 1}, out{2, 1};
  ASSERT_EQ(std_matmul(a, b, out, nullptr), OPSMITH_OK);
  EXPECT_THAT(out.values, ElementsAre(0, 0));
  Floats image{1, 1, 3}, weight{1, 1, 1, 2}, row{1, 1, 2};
  ASSERT_EQ(std_conv2d(image, weight, nullptr, nullptr, nullptr, nullptr, 1, row, nullptr),
            OPSMITH_OK);
  EXPECT_THAT(row.values, ElementsAre(5, 8));
}

TEST_F(CallTest, WithoutScratchProductsAndLongSumsWriteNothing) {
  Allocator allocator(context);
  Floats square{64, 64}, out{64, 64}, many{1 << 20}, total{};
  std::vector<float> before = out.values;
  allocator.grants = 0;
  expectRefusal(std_matmul(square, square, out, &context), OPSMITH_ERROR_MEMORY,
                "matmul: could not allocate");
  expectRefusal(std_sum(many, 0, total, &context), OPSMITH_ERROR_MEMORY, "sum: could not allocate");
  EXPECT_EQ(out.values, before);
  EXPECT_THAT(total.values, ElementsAre(1));
  allocator.grants = INT32_MAX;
  EXPECT_EQ(std_matmul(square, square, out, &context), OPSMITH_OK);
  EXPECT_EQ(allocator.taken, 1);
  EXPECT_EQ(allocator.returned, 1);
}

TEST_F(CallTest, AnEmptyImageIsStillPadded) {
  Floats image{1, 0, 0}, columns{1, 4};
  const int64_t one[] = {1, 1};
  ASSERT_EQ(std_im2col(image, one, nullptr, one, nullptr, columns, nullptr), OPSMITH_OK);
  EXPECT_THAT(columns.values, ElementsAre(0, 0, 0, 0));
}

TEST_F(CallTest, OmittedArgumentsTakeTheirDefaults) {
  Floats out{2, 2};
  OpsmithValue n = opsmith_int(2), result = opsmith_tensor(out);
  const OpsmithOp *eye = opsmith_find(opsmith_library_std(), "eye");
  ASSERT_EQ(opsmith_call(eye, &n, 1, &result, 1, nullptr), OPSMITH_OK);
  EXPECT_THAT(out.values, ElementsAre(1, 0, 0, 1));
  expectRefusal(opsmith_call(eye, &n, 0, &result, 1, &context), OPSMITH_ERROR_TYPE,
                "'n' is missing");
  expectRefusal(opsmith_call(eye, &n, 4, &result, 1, &context), OPSMITH_ERROR_TYPE,
                "expected at most 3 argument(s), got 4");
  expectRefusal(opsmith_call(eye, &n, 1, nullptr, 0, &context), OPSMITH_ERROR_TYPE,
                "expected 1 result(s), got 0");
  expectRefusal(opsmith_call(eye, &result, 1, &result, 1, &context), OPSMITH_ERROR_TYPE,
                "'n' must be an integer, got a tensor");
  expectRefusal(opsmith_call(nullptr, &n, 1, &result, 1, &context), OPSMITH_ERROR_VALUE,
                "op is NULL");
  n.flags = 1;
  expectRefusal(opsmith_call(eye, &n, 1, &result, 1, &context), OPSMITH_ERROR_TYPE,
                "the flags of 'n' must be zero");
  n = opsmith_uint(UINT64_MAX);
  expectRefusal(opsmith_call(eye, &n, 1, &result, 1, &context), OPSMITH_ERROR_OVERFLOW,
                "'n' = 18446744073709551615 overflows an index");
}

TEST_F(CallTest, InferReadsNoData) {
  Floats images{2, 3, 5, 5};
  images.tensor.data = nullptr;
  const int64_t kernel[] = {2, 3};
  OpsmithShape shape;
  ASSERT_EQ(std_im2col_infer(images, kernel, nullptr, nullptr, nullptr, &shape, nullptr),
            OPSMITH_OK);
  EXPECT_THAT(std::vector(shape.dims, shape.dims + shape.rank), ElementsAre(2, 18, 12));

  const DLDataType bytes = {kDLUInt, 8, 1};
  ASSERT_EQ(std_eye_infer(1, 1, 0, nullptr, &shape, nullptr), OPSMITH_OK);
  EXPECT_EQ(shape.dtype.bits, 32);
  ASSERT_EQ(std_eye_infer(1, 1, 0, &bytes, &shape, nullptr), OPSMITH_OK);
  EXPECT_EQ(shape.dtype.bits, 8);
}

TEST_F(CallTest, HonoursByteOffsetsAndStrides) {
  Floats memory{6}, out{2};
  int64_t length = 2, stride = -3;
  DLTensor view = memory.tensor;
  view.shape = &length;
  view.strides = &stride;
  view.byte_offset = 4 * sizeof(float);
  ASSERT_EQ(std_copy(out, &view, nullptr), OPSMITH_OK);
  EXPECT_THAT(out.values, ElementsAre(5, 2));
}

TEST_F(CallTest, RefusesMalformedTensorsAndWritesNothing) {
  Floats out{2}, in{2};
  int64_t negative = -2, huge = INT64_MAX;
  auto check = [&](auto spoil, OpsmithStatus status, const char *message) {
    DLTensor bad = in.tensor;
    spoil(bad);
    expectRefusal(std_copy(out, &bad, &context), status, message);
  };
  in.values = {7, 7};
  check([](DLTensor &t) { t.data = nullptr; }, OPSMITH_ERROR_VALUE, "its data is NULL");
  check([](DLTensor &t) { t.shape = nullptr; }, OPSMITH_ERROR_SHAPE, "its shape is NULL");
  check([](DLTensor &t) { t.ndim = 65; }, OPSMITH_ERROR_SHAPE, "rank from 0 to 64, got 65");
  check([&](DLTensor &t) { t.shape = &negative; }, OPSMITH_ERROR_SHAPE, "negative size: (-2,)");
  check([&](DLTensor &t) { t.strides = &huge; }, OPSMITH_ERROR_OVERFLOW, "the address space");
  check([](DLTensor &t) { t.dtype.lanes = 4; }, OPSMITH_ERROR_TYPE, "'src' has an unknown dtype");
  check([](DLTensor &t) { t.device.device_type = kDLCUDA; }, OPSMITH_ERROR_DEVICE, "on the CPU");
  expectRefusal(std_copy(out, nullptr, &context), OPSMITH_ERROR_TYPE, "must be a tensor, got NULL");
  EXPECT_THAT(out.values, ElementsAre(1, 2));

  int64_t vast[] = {INT64_MAX, 2};
  in.tensor.ndim = 2;
  in.tensor.shape = vast;
  expectRefusal(std_fill(in, opsmith_int(0), &context), OPSMITH_ERROR_OVERFLOW,
                "the element count of 'x' overflows");
  context.size = 0;
  EXPECT_EQ(std_fill(out, opsmith_int(0), &context), OPSMITH_ERROR_VALUE);
}

TEST_F(CallTest, CopiesOnlyAnInputThatNeedsIt) {
  Allocator allocator(context);
  Floats x{2, 2}, y{2, 2};
  ASSERT_EQ(std_copy(x, y, &context), OPSMITH_OK);
  ASSERT_EQ(std_copy(x, x, &context), OPSMITH_OK);
  int64_t two = 2;
  DLTensor left = {y.values.data(), {kDLCPU, 0}, 1, y.tensor.dtype, &two, &two, 0}, right = left;
  right.byte_offset = sizeof(float);
  ASSERT_EQ(std_copy(&left, &right, &context), OPSMITH_OK);
  EXPECT_THAT(y.values, ElementsAre(2, 2, 4, 4));
  EXPECT_EQ(allocator.taken, 0);

  int64_t strides[] = {1, 2};
  DLTensor transposed = x.tensor;
  transposed.strides = strides;
  allocator.grants = 0;
  expectRefusal(std_copy(x, &transposed, &context), OPSMITH_ERROR_MEMORY, "scratch memory");
  EXPECT_THAT(x.values, ElementsAre(1, 2, 3, 4));
  allocator.grants = INT32_MAX;
  ASSERT_EQ(std_copy(x, &transposed, &context), OPSMITH_OK);
  EXPECT_THAT(x.values, ElementsAre(1, 3, 2, 4));
  EXPECT_EQ(allocator.taken, 1);
  EXPECT_EQ(allocator.returned, 1);
}

TEST_F(CallTest, DescribesItsOps) {
  const OpsmithOp *fill = opsmith_op_std_fill(), *eye = opsmith_op_std_eye();
  EXPECT_STREQ(fill->signature, "fill(x: inout T[*shape], value: T)");
  EXPECT_EQ(fill->parameters[0]->flags, OPSMITH_PARAMETER_FLAG_MUTATED);
  EXPECT_STREQ(eye->parameters[1]->default_text, "n");
  EXPECT_STREQ(eye->results[0]->type, "T[n, m]");
  EXPECT_EQ(opsmith_find(opsmith_library_std(), "absent"), nullptr);
}

auto threads() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

/// Exits with a digit for the process's thread count after each call.
void countThreads() {
  omp_set_num_threads(3);
  Floats small{64, 64}, large{1024, 1024};
  OpsmithContext serial = opsmith_context();
  serial.threads = 1;
  std_eye(64, 64, 0, small, nullptr);
  auto digits = threads();
  std_eye(1024, 1024, 0, large, &serial);
  digits = 10 * digits + threads();
  std_eye(1024, 1024, 0, large, nullptr);
  _Exit(static_cast<int>(10 * digits + threads()));
}

/// Exits with the thread count after 256 KB calls that come seldom, and after many in a row.
void countThreadsOverTime() {
  omp_set_num_threads(3);
  Floats x{256, 256};
  for (int call = 0; call < 20; ++call) {
    std_eye(256, 256, 0, x, nullptr);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  auto digits = threads();
  for (int call = 0; call < 2000; ++call)
    std_eye(256, 256, 0, x, nullptr);
  _Exit(static_cast<int>(10 * digits + threads()));
}

TEST(ThreadsDeathTest, SmallCallsWakeThreadsOnlyIfTheyComeOften) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(countThreadsOverTime(), testing::ExitedWithCode(13), "");
}

TEST(ThreadsDeathTest, OnlyALargeCallWakesThreads) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(countThreads(), testing::ExitedWithCode(113), "");
}

} // namespace
