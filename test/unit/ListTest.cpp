// Lists and subscripts, from C.
#include "opsmith/op.hpp"
#include "std.h"
#include "test/unit/Allocator.h"
#include "test/unit/Tensors.h"
#include <gmock/gmock.h>

namespace {

using testing::ElementsAre;

struct ListTest : testing::Test {
  OpsmithContext context = opsmith_context();
};

TEST_F(ListTest, ABasicSetitemAllocatesOnlyForOverlap) {
  Allocator allocator(context);
  Floats x{2, 3}, row{2}, large{1024, 1024}, source{1024, 1024};
  const OpsmithSubscriptPart index[] = {
      opsmith_part_new_axis(), opsmith_part_integer(-1),
      opsmith_part_slice(OPSMITH_SLICE_NONE, OPSMITH_SLICE_NONE, -2)};
  ASSERT_EQ(std_setitem(x, index, 3, opsmith_tensor(row), &context), OPSMITH_OK);
  ASSERT_EQ(std_setitem(x, index, 0, opsmith_tensor(x), &context), OPSMITH_OK);
  const OpsmithSubscriptPart column[] = {opsmith_part_ellipsis(), opsmith_part_integer(1)};
  ASSERT_EQ(std_setitem(x, column, 2, opsmith_float(0.5), &context), OPSMITH_OK);
  EXPECT_THAT(x.values, ElementsAre(1, 0.5, 3, 2, 0.5, 1));
  int64_t transposed[] = {1, 1024};
  source.tensor.strides = transposed;
  ASSERT_EQ(std_setitem(large, nullptr, 0, opsmith_tensor(source), &context), OPSMITH_OK);
  EXPECT_EQ(large.values[1], 1025);
  EXPECT_EQ(allocator.taken, 0);

  ASSERT_EQ(std_setitem(x, &index[2], 1, opsmith_tensor(row), &context), OPSMITH_ERROR_SHAPE);
  const OpsmithSubscriptPart reversed =
      opsmith_part_slice(OPSMITH_SLICE_NONE, OPSMITH_SLICE_NONE, -1);
  ASSERT_EQ(std_setitem(x, &reversed, 1, opsmith_tensor(x), &context), OPSMITH_OK);
  EXPECT_THAT(x.values, ElementsAre(2, 0.5, 1, 1, 0.5, 3));
  EXPECT_EQ(allocator.taken, 1);
}

TEST_F(ListTest, WithoutMemoryForItsTableASubscriptWritesNothing) {
  Allocator allocator(context);
  allocator.grants = 0;
  Floats x{2}, zeros{5000};
  std::ranges::fill(zeros.values, 0);
  zeros.tensor.dtype.code = kDLInt;
  OpsmithSubscriptPart index = opsmith_part_array(zeros);
  EXPECT_EQ(std_setitem(x, &index, 1, opsmith_int(9), &context), OPSMITH_ERROR_MEMORY);
  EXPECT_THAT(x.values, ElementsAre(1, 2));
}

TEST_F(ListTest, ASubscriptOfATensorThatOverflowsIsRefused) {
  Floats x{2, 2};
  const OpsmithSubscriptPart corner[] = {opsmith_part_integer(0), opsmith_part_integer(1)};
  x.shape[0] = x.shape[1] = 1LL << 32;
  for (int64_t repeated[] = {0, 1};
       int64_t *strides : {static_cast<int64_t *>(nullptr), repeated}) {
    x.tensor.strides = strides;
    EXPECT_EQ(std_setitem(x, corner, 2, opsmith_int(9), &context), OPSMITH_ERROR_OVERFLOW);
  }
  EXPECT_THAT(x.values, ElementsAre(1, 2, 3, 4));
}

TEST_F(ListTest, InfersEachItemOfAList) {
  Floats x{2, 3}, left{2, 1}, none{2, 0}, right{2, 2};
  const std::vector<int64_t> sizes{1, 0, 2};
  OpsmithShape shape;
  ASSERT_EQ(std_split_infer(x, sizes.data(), 3, -1, &shape, &context), OPSMITH_OK);
  EXPECT_EQ(shape.item_count, 3);
  std::vector<OpsmithShape> items =
      opsmith::Op(opsmith_op_std_split()).inferItems({x.tensor, sizes, 1});
  EXPECT_THAT((std::vector{items[0].dims[1], items[1].dims[1], items[2].dims[1]}),
              ElementsAre(1, 0, 2));

  const std::vector<DLTensor> parts{left.tensor, none.tensor, right.tensor};
  ASSERT_EQ(std_split(x, sizes.data(), 3, 1, parts.data(), 3, &context), OPSMITH_OK);
  EXPECT_THAT(right.values, ElementsAre(2, 3, 5, 6));
  opsmith::Op{opsmith_op_std_concat()}({std::vector(parts.rbegin(), parts.rend()), 1}, {x.tensor});
  EXPECT_THAT(x.values, ElementsAre(2, 3, 1, 5, 6, 4));
}

TEST_F(ListTest, AnEmptyListHasItemsOfSizeZero) {
  Floats x{2, 3}, none{0, 3};
  const int64_t two = 2;
  OpsmithShape shape;
  ASSERT_EQ(std_split_infer(x, &two, 1, 0, &shape, &context), OPSMITH_OK);
  ASSERT_EQ(std_split_infer(none, nullptr, 0, 0, &shape, &context), OPSMITH_OK);
  EXPECT_THAT((std::vector{shape.item_count, shape.dims[0], shape.dims[1]}), ElementsAre(0, 0, 3));
}

TEST_F(ListTest, SizesMayLieInAnOutput) {
  int64_t x[] = {9, 101, 102}, sizes[] = {1, 2}, rest[12] = {}, three = 3, one = 1, two = 2;
  auto vector = [](int64_t *data, int64_t *size) {
    return DLTensor{data, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, size, nullptr, 0};
  };
  const DLTensor whole = vector(x, &three), parts[] = {vector(&sizes[1], &one), vector(rest, &two)};
  ASSERT_EQ(std_split(&whole, sizes, 2, 0, parts, 2, &context), OPSMITH_OK);
  EXPECT_THAT((std::vector{sizes[1], rest[0], rest[1], rest[2], rest[8]}),
              ElementsAre(9, 101, 102, 0, 0));
}

TEST_F(ListTest, ASliceMayLeaveEverythingOut) {
  Floats x{2};
  const OpsmithSubscriptPart all =
      opsmith_part_slice(OPSMITH_SLICE_NONE, OPSMITH_SLICE_NONE, OPSMITH_SLICE_NONE);
  ASSERT_EQ(std_setitem(x, &all, 1, opsmith_int(7), &context), OPSMITH_OK);
  EXPECT_THAT(x.values, ElementsAre(7, 7));
}

TEST_F(ListTest, MalformedListsAndSubscriptsAreRefused) {
  Floats x{2}, out{2, 2};
  DLTensor items[] = {x.tensor, x.tensor};
  EXPECT_EQ(std_stack(nullptr, 2, 0, out, &context), OPSMITH_ERROR_TYPE);
  EXPECT_EQ(std_stack(items, -1, 0, out, &context), OPSMITH_ERROR_TYPE);
  items[1].data = nullptr;
  EXPECT_EQ(std_stack(items, 2, 0, out, &context), OPSMITH_ERROR_VALUE);
  EXPECT_STREQ(context.message, "stack: 'xs[1]' has shape (2,), but its data is NULL");
  items[1].device = {kDLCUDA, 0};
  EXPECT_EQ(std_stack(items, 2, 0, out, &context), OPSMITH_ERROR_DEVICE);
  EXPECT_STREQ(context.message, "stack: 'xs[0]' is on the CPU, but 'xs[1]' is on cuda:0");
  for (OpsmithSubscriptPart index : {OpsmithSubscriptPart{}, opsmith_part_array(nullptr)})
    EXPECT_EQ(std_setitem(out, &index, 1, opsmith_int(0), &context), OPSMITH_ERROR_TYPE);
  EXPECT_THAT(out.values, ElementsAre(1, 2, 3, 4));
}

} // namespace
