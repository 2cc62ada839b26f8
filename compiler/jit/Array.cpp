#include "compiler/jit/Array.h"
#include <sys/mman.h>

extern "C" {
#include "runtime/core/tensor.h"
}

using namespace llvm;

namespace opsmith {

/// From this size on, NumPy asks for huge pages. Doing the same keeps times comparable with
/// Python's.
constexpr uint64_t hugeBytes = 4 << 20;
constexpr uint64_t pageBytes = 4096, lineBytes = 64;

Expected<Array> Array::create(DType dtype, ArrayRef<int64_t> shape, ArrayRef<int64_t> strides) {
  Array array;
  array.shape = shape;
  array.strides = strides;
  uint64_t width = dtype_info[dtype].dlpack.bits / 8, elements = 1, before = 0;
  for (auto [dim, size] : enumerate(shape)) {
    if (strides.empty()) {
      elements = SaturatingMultiply<uint64_t>(elements, size);
    } else if (size > 0) {
      uint64_t reach = SaturatingMultiply<uint64_t>(size - 1, AbsoluteValue(strides[dim]));
      elements = SaturatingAdd(elements, reach);
      before += strides[dim] < 0 ? reach : 0;
    }
  }
  uint64_t bytes = is_contained(shape, 0) ? 0 : SaturatingMultiply(elements, width);
  if (bytes <= INT64_MAX)
    array.memory = WritableMemoryBuffer::getNewUninitMemBuffer(
        bytes, "", Align(bytes < hugeBytes ? lineBytes : pageBytes));
  if (!array.memory)
    return createStringError(std::make_error_code(std::errc::not_enough_memory),
                             "cannot allocate a tensor of " + Twine(bytes) + " bytes");
  if (bytes >= hugeBytes)
    madvise(array.memory->getBufferStart(), bytes, MADV_HUGEPAGE);
  array.tensor = std::make_unique<DLTensor>(
      array.memory->getBufferStart(), DLDevice{kDLCPU, 0}, static_cast<int>(shape.size()),
      dtype_info[dtype].dlpack, array.shape.data(),
      strides.empty() ? nullptr : array.strides.data(), bytes ? before * width : 0);
  return array;
}

std::string Array::getElements() const {
  DLTensor own = *tensor;
  own.data = memory->getBufferStart();
  std::string elements;
  forEachDenseRun(own, [&](char *run, size_t bytes) { elements.append(run, bytes); });
  return elements;
}

void forEachDenseRun(const DLTensor &tensor, function_ref<void(char *, size_t)> visit) {
  if (is_contained(ArrayRef(tensor.shape, tensor.ndim), 0))
    return;
  int64_t storage[OPSMITH_MAX_RANK], width = tensor.dtype.bits / 8, run = 1;
  const int64_t *strides = opsmith_rt_strides(&tensor, storage);
  int32_t outer = tensor.ndim;
  for (; outer > 0 && (strides[outer - 1] == run || tensor.shape[outer - 1] == 1); --outer)
    run *= tensor.shape[outer - 1];
  std::function<void(char *, int32_t)> walk = [&](char *at, int32_t dim) {
    if (dim == outer)
      return visit(at, run * width);
    for (int64_t index = 0; index < tensor.shape[dim]; ++index)
      walk(at + index * strides[dim] * width, dim + 1);
  };
  walk(first_element(&tensor), 0);
}

} // namespace opsmith
