// Fuzzes how the runtime binds a call's arguments, through the standard ops.
//
// Shapes are inferred for any arguments. The op is also called if each tensor is real memory, or
// could not be any. All tensors share one page between two that fault, so they often overlap. A
// refusal must have a message, and must write nothing.
#include "std.h"
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>

namespace {

constexpr int64_t pageBytes = 4096, mostElements = 4096, mostScratch = 1 << 24;

char *fencedPage() {
  void *pages = mmap(nullptr, 3 * pageBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *page = static_cast<char *>(pages) + pageBytes;
  mprotect(page, pageBytes, PROT_READ | PROT_WRITE);
  return page;
}

char *const page = fencedPage();

void expect(bool holds, const char *what, const OpsmithContext &context) {
  if (holds)
    return;
  (void)fprintf(stderr, "%s: %s\n", what, context.message);
  abort();
}

class Arguments : public FuzzedDataProvider {
public:
  using FuzzedDataProvider::FuzzedDataProvider;

  int below(int count) { return ConsumeIntegralInRange(0, count - 1); }
  bool rarely() { return below(32) == 31; }
  OpsmithValue valueFor(const OpsmithParameter &parameter);
  OpsmithValue resultFor(const std::vector<OpsmithShape> &shapes, bool isList);

  DLDataType usual = anyDType();
  bool isCallable = true;

private:
  DLDataType anyDType();
  int64_t integer(int least);
  std::vector<int64_t> &integers(int count, int least);
  DLTensor tensor(DLDataType dtype, std::vector<int64_t> &shape);
  DLTensor tensor(DLDataType dtype) {
    return tensor(dtype, integers(rarely() ? below(70) : below(5), 0));
  }
  void place(DLTensor &tensor);
  OpsmithValue subscript();

  std::deque<std::vector<int64_t>> lists;
  std::deque<std::vector<DLTensor>> tensors;
  std::deque<std::vector<OpsmithSubscriptPart>> subscripts;
};

DLDataType Arguments::anyDType() {
  const uint8_t codes[] = {kDLFloat, kDLInt, kDLUInt, kDLComplex, kDLBfloat, OPSMITH_DL_BOOL, 99};
  const uint8_t widths[] = {32, 64, 16, 8, 128, 1};
  return {PickValueInArray(codes), PickValueInArray(widths), static_cast<uint16_t>(1 + rarely())};
}

int64_t Arguments::integer(int least) {
  const uint64_t edges[] = {0, 64, 1ULL << 31, 1ULL << 32, 1ULL << 61, 1ULL << 62, 1ULL << 63};
  if (below(16) < 15)
    return least + (below(5 - least) + 1 - least) % (5 - least);
  uint64_t near = PickValueInArray(edges) + below(5) - 2;
  return static_cast<int64_t>(below(4) < 3 ? near : -near);
}

std::vector<int64_t> &Arguments::integers(int count, int least) {
  std::vector<int64_t> &list = lists.emplace_back(count);
  std::ranges::generate(list, [&] { return integer(least); });
  return list;
}

/// Puts it at either end of the page, or between.
void Arguments::place(DLTensor &tensor) {
  double width = std::max(tensor.dtype.bits / 8, 1), low = 0, high = width, count = 1;
  for (int i = tensor.ndim - 1; i >= 0; --i) {
    double size = tensor.shape[i],
           reach = (size - 1) * width * (tensor.strides ? tensor.strides[i] : count);
    if (size <= 0)
      return;
    (reach < 0 ? low : high) += reach;
    count *= size;
  }
  if (high - low > pageBytes || count > mostElements) {
    isCallable &= high - low > 0x1.1p63 || count > 0x1.1p63;
    tensor.data = page;
    return;
  }
  int slack = pageBytes - (high - low);
  tensor.byte_offset = (below(2) ? slack * below(2) : below(slack + 1)) - low;
  tensor.data = rarely() ? nullptr : page;
}

DLTensor Arguments::tensor(DLDataType dtype, std::vector<int64_t> &shape) {
  int rank = static_cast<int>(shape.size());
  DLTensor made{nullptr,      {kDLCPU, 0}, rank, rarely() ? anyDType() : dtype,
                shape.data(), nullptr,     0};
  if (below(3) == 2)
    made.strides = integers(rank, -4).data();
  place(made);
  if (rarely())
    made.device = {PickValueInArray({kDLCUDAHost, kDLOpenCL}), below(2)};
  if (rarely())
    made.shape = nullptr;
  if (rarely())
    made.ndim = -1;
  return made;
}

OpsmithValue Arguments::subscript() {
  const DLDataType indices[] = {{kDLInt, 64, 1}, {OPSMITH_DL_BOOL, 8, 1}, {kDLUInt, 8, 1}};
  auto bound = [&] { return below(2) ? integer(-4) : OPSMITH_SLICE_NONE; };
  std::vector<OpsmithSubscriptPart> &parts =
      subscripts.emplace_back(rarely() ? below(140) : below(5));
  for (OpsmithSubscriptPart &part : parts) {
    part = {1 + below(6), rarely(), bound(), bound(), bound(), nullptr};
    if (part.kind == OPSMITH_PART_ARRAY && !rarely())
      part.array = tensors.emplace_back(1, tensor(PickValueInArray(indices))).data();
  }
  return opsmith_subscript(rarely() ? nullptr : parts.data(), rarely() ? -1 : std::ssize(parts));
}

OpsmithValue Arguments::valueFor(const OpsmithParameter &parameter) {
  bool isList = parameter.flags & OPSMITH_PARAMETER_FLAG_OR_LIST && below(3);
  int32_t kind = isList ? OPSMITH_PARAMETER_INDICES : parameter.kind;
  switch (rarely() ? below(9) : kind) {
  case OPSMITH_PARAMETER_TENSOR:
    return opsmith_tensor(rarely() ? nullptr : tensors.emplace_back(1, tensor(usual)).data());
  case OPSMITH_PARAMETER_INDEX:
    return rarely() ? opsmith_uint(integer(0)) : opsmith_int(integer(-3));
  case OPSMITH_PARAMETER_INDICES:
  case OPSMITH_PARAMETER_SIZES: {
    std::vector<int64_t> &list = integers((2 + below(5)) % 5, 0);
    return opsmith_ints(rarely() ? nullptr : list.data(), rarely() ? -1 : std::ssize(list));
  }
  case OPSMITH_PARAMETER_SCALAR:
    return PickValueInArray({opsmith_int(integer(-3)), opsmith_uint(integer(0)),
                             opsmith_float(ConsumeFloatingPoint<double>()), opsmith_complex(1, 2)});
  case OPSMITH_PARAMETER_TENSOR_LIST: {
    std::vector<DLTensor> &items =
        tensors.emplace_back(rarely() ? below(300) : below(5), tensor(usual));
    for (DLTensor &item : items)
      item = below(4) == 3 ? tensor(usual) : item;
    return opsmith_tensor_list(rarely() ? nullptr : items.data(),
                               rarely() ? -1 : std::ssize(items));
  }
  case OPSMITH_PARAMETER_SUBSCRIPT:
    return subscript();
  default:
    return {below(2) * 99, rarely(), {}};
  }
}

OpsmithValue Arguments::resultFor(const std::vector<OpsmithShape> &shapes, bool isList) {
  std::vector<DLTensor> &items = tensors.emplace_back();
  for (const OpsmithShape &shape : shapes)
    items.push_back(
        rarely() ? tensor(usual)
                 : tensor(shape.dtype, lists.emplace_back(shape.dims, shape.dims + shape.rank)));
  return isList ? opsmith_tensor_list(items.data(), std::ssize(items))
                : opsmith_tensor(items.data());
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Arguments given(data, size);
  const OpsmithOp *op = opsmith_library_std()->ops[given.below(opsmith_library_std()->op_count)];
  std::vector<OpsmithValue> arguments, results;
  for (int i = 0; i < op->parameter_count && (!op->parameters[i]->default_text || given.below(4));
       ++i)
    arguments.push_back(given.valueFor(*op->parameters[i]));

  OpsmithContext context = opsmith_context();
  context.threads = 1;
  context.allocate = [](void *, DLDevice, size_t bytes, size_t alignment) {
    return bytes > mostScratch ? nullptr : aligned_alloc(alignment, bytes);
  };
  context.release = [](void *, DLDevice, void *memory) { free(memory); };
  const DLDataType *dtype = op->flags & OPSMITH_OP_FLAG_FREE_DTYPE ? &given.usual : nullptr;
  std::vector<OpsmithShape> shapes(op->result_count);
  OpsmithStatus inferred = opsmith_infer(op, arguments.data(), std::ssize(arguments), dtype,
                                         shapes.data(), op->result_count, &context);
  expect(!inferred == !context.message[0], "a message without a failure, or none with one",
         context);
  for (int i = 0; i < op->result_count; ++i) {
    int64_t count = inferred ? -1 : shapes[i].item_count;
    if (count > 300)
      return 0;
    if (inferred) {
      shapes[i] = {};
      shapes[i].dtype = given.usual;
    }
    std::vector<OpsmithShape> items(count < 0 ? 1 : count, shapes[i]);
    if (count >= 0) {
      OpsmithStatus status = opsmith_infer_items(op, arguments.data(), std::ssize(arguments), dtype,
                                                 i, items.data(), count, &context);
      // `opsmith_infer` has seen only the first item, and a later one may have too many bytes.
      if (status == OPSMITH_ERROR_OVERFLOW && count > 1)
        return 0;
      expect(!status, "the items of a list were refused", context);
    }
    results.push_back(given.resultFor(items, count >= 0));
  }
  if (!given.isCallable)
    return 0;

  std::string before = given.ConsumeRemainingBytesAsString().substr(0, pageBytes);
  before.resize(pageBytes, static_cast<char>(size % 2));
  before.copy(page, pageBytes);
  context.message[0] = 0;
  OpsmithStatus status = opsmith_call(op, arguments.data(), std::ssize(arguments), results.data(),
                                      op->result_count, &context);
  expect(status != OPSMITH_ERROR_INTERNAL && !status == !context.message[0],
         "a wrong status or message", context);
  expect(!status || status >= OPSMITH_ERROR_CHECK || before == std::string_view(page, pageBytes),
         "a refusal wrote", context);
  return 0;
}
