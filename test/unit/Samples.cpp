#include "test/unit/Samples.h"
#include <bit>
#include <numeric>

using Ints = std::vector<int64_t>;

const std::vector<Sample> &samples() {
  static const Dims tall{{301, 167}}, wide{{167, 70}, true}, product{{301, 70}}, row{{167}},
      column{{301}}, images{{2, 5, 33, 41}}, lefts{{3, 35, 67}}, rights{{3, 67, 49}};
  static const std::vector<Sample> all = {
      {"eye", {300, 290, -1}},
      {"fill", {tall, 3}},
      {"copy", {Dims{{270, 270}}, Dims{{270, 270}, true, true}}},
      {"im2col", {images, Ints{3, 2}, 1, 1, Ints{1, 2}}},
      {"col2im", {Dims{{2, 45, 31L * 39}}, Ints{33, 41}, 3}},
      {"setitem", {tall, Picks{}, Dims{{84}}}},
      {"stack", {std::vector<Dims>(300, Dims{{3, 70}}), -1}},
      {"unstack", {tall, 1}},
      {"concat", {std::vector{tall, Dims{{301, 0}}, product}, 1}},
      {"split", {tall, Ints{100, 0, 201}}},
      {"sum", {Dims{{300'000}}, 0}},
      {"sum", {images, Ints{0, 3}}},
      {"amax", {tall, 0}},
      {"argmax", {tall, 0}},
      {"cumsum", {tall, 1}},
      {"permute", {images, Ints{3, 0, 2, 1}}},
      {"flip", {tall, -1}},
      {"roll", {tall, Ints{5, -9}}},
      {"pad", {tall, Ints{1, 0}, 2}},
      {"softmax", {tall}},
      {"layer_norm", {tall, row, row}},
      {"dot", {Dims{{100'003}}, Dims{{100'003}}}},
      {"mv", {tall, row}},
      {"outer", {column, row}},
      {"matmul", {tall, wide}},
      {"addmm", {product, tall, wide}},
      {"addmv", {column, tall, row}},
      {"addr", {tall, column, row}},
      {"addbmm", {Dims{{49}}, lefts, rights}},
      {"baddbmm", {Dims{{35, 1}}, lefts, rights}},
      {"conv2d", {images, Dims{{9, 5, 3, 3}}, Dims{{9}}, 1, 1}},
  };
  return all;
}

/// The bits of 0, 1 or 2, or of a complex number's part.
static uint64_t bitsOf(uint32_t number, int code, int bits) {
  if (code != kDLFloat && code != kDLBfloat && code != kDLComplex)
    return code == OPSMITH_DL_BOOL ? number % 2 : number;
  if (code == kDLFloat && bits == 16)
    return number ? 0x3800 + 0x400 * number : 0;
  return bits == 64 ? std::bit_cast<uint64_t>(static_cast<double>(number))
                    : std::bit_cast<uint32_t>(static_cast<float>(number)) >> (32 - bits);
}

SampleCall::SampleCall(const Sample &sample, const OpsmithLibrary *library, DLDataType dtype)
    : op(opsmith_find(library, sample.op)), dtype(dtype) {
  for (const auto &argument : sample.arguments) {
    if (const auto *dims = std::get_if<Dims>(&argument))
      arguments.push_back(opsmith_tensor(makeList({*dims}).as.tensor_list.items));
    else if (const auto *items = std::get_if<std::vector<Dims>>(&argument))
      arguments.push_back(makeList(*items));
    else if (const auto *ints = std::get_if<Ints>(&argument))
      arguments.push_back(opsmith_ints(ints->data(), std::ssize(*ints)));
    else if (const auto *number = std::get_if<int64_t>(&argument))
      arguments.push_back(opsmith_int(*number));
    else
      arguments.push_back(makeSubscript());
  }
  if (op->result_count)
    makeResult();
}

DLTensor SampleCall::makeTensor(const Dims &dims) {
  Ints &shape = integers.emplace_back(dims.sizes);
  int64_t *strides = dims.isTransposed ? integers.emplace_back(Ints{1, shape[0]}).data() : nullptr;
  if (!dims.overlaps) {
    int64_t count = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    std::string &bytes = buffers.emplace_back(count * dtype.bits / 8, '\0');
    int bits = dtype.code == kDLComplex ? dtype.bits / 2 : dtype.bits;
    const uint64_t values[] = {0, bitsOf(1, dtype.code, bits), bitsOf(2, dtype.code, bits)};
    for (size_t at = 0, state = buffers.size(); at < bytes.size(); at += bits / 8) {
      state = state * 6364136223846793005 + 1;
      memcpy(bytes.data() + at, &values[(state >> 40) % 3], bits / 8);
    }
  }
  return {buffers.back().data(),
          {kDLCPU, 0},
          static_cast<int>(shape.size()),
          dtype,
          shape.data(),
          strides,
          0};
}

OpsmithValue SampleCall::makeList(const std::vector<Dims> &items) {
  std::vector<DLTensor> &list = tensors.emplace_back();
  for (const Dims &dims : items)
    list.push_back(makeTensor(dims));
  return opsmith_tensor_list(list.data(), std::ssize(list));
}

OpsmithValue SampleCall::makeSubscript() {
  Ints &rows = integers.emplace_back(2000, 5), &shape = integers.emplace_back(1, 2000);
  rows[1] = 1;
  DLTensor array{rows.data(), {kDLCPU, 0}, 1, {kDLInt, 64, 1}, shape.data(), nullptr, 0};
  parts = {opsmith_part_array(tensors.emplace_back(1, array).data()),
           opsmith_part_slice(OPSMITH_SLICE_NONE, OPSMITH_SLICE_NONE, 2)};
  return opsmith_subscript(parts.data(), 2);
}

void SampleCall::makeResult() {
  const DLDataType *chosen = op->flags & OPSMITH_OP_FLAG_FREE_DTYPE ? &dtype : nullptr;
  std::vector<OpsmithShape> shapes(1);
  if (opsmith_infer(op, arguments.data(), std::ssize(arguments), chosen, shapes.data(), 1, nullptr))
    return;
  int64_t count = shapes[0].item_count;
  if (count >= 0) {
    shapes.resize(count);
    opsmith_infer_items(op, arguments.data(), std::ssize(arguments), chosen, 0, shapes.data(),
                        count, nullptr);
  }
  std::vector<Dims> items;
  items.reserve(shapes.size());
  for (const OpsmithShape &shape : shapes)
    items.push_back({Ints(shape.dims, shape.dims + shape.rank)});
  // It may differ from the inputs', as that of `argmax` does.
  dtype = shapes.empty() ? dtype : shapes[0].dtype;
  OpsmithValue list = makeList(items);
  results.push_back(count >= 0 ? list : opsmith_tensor(list.as.tensor_list.items));
}

OpsmithStatus SampleCall::run(OpsmithContext *context) {
  return opsmith_call(op, arguments.data(), std::ssize(arguments), results.data(),
                      std::ssize(results), context);
}
