#include "compiler/explain/SavedTensors.h"
#include "compiler/jit/Array.h"

extern "C" {
#include "runtime/core/tensor.h"
}

using namespace llvm;

namespace opsmith::explaining {

static bool meetsArgument(const CallSite &call, const DLTensor &result) {
  Span own, other;
  opsmith_rt_span(&result, &own);
  return any_of(call.arguments, [&](const OpsmithValue &argument) {
    return any_of(tensorsIn(argument), [&](const DLTensor &tensor) {
      return opsmith_rt_span(&tensor, &other) && own.begin < other.end && other.begin < own.end;
    });
  });
}

Error SavedTensors::save(const CallSite &call) {
  SmallVector<const DLTensor *> written;
  for (auto [number, argument] : enumerate(call.arguments))
    if (call.op->parameters[number]->flags & OPSMITH_PARAMETER_FLAG_MUTATED)
      append_range(written, make_pointer_range(tensorsIn(argument)));
  for (const OpsmithValue &result : call.results)
    for (const DLTensor &tensor : tensorsIn(result))
      if (meetsArgument(call, tensor))
        written.push_back(&tensor);
  for (const DLTensor *tensor : written) {
    size_t bytes = 0;
    forEachDenseRun(*tensor, [&](char *, size_t size) { bytes += size; });
    auto copy = WritableMemoryBuffer::getNewUninitMemBuffer(bytes);
    if (!copy)
      return createStringError(std::errc::not_enough_memory,
                               "there is no memory to save a tensor of %zu bytes", bytes);
    char *to = copy->getBufferStart();
    forEachDenseRun(*tensor, [&](char *from, size_t size) { to = std::copy_n(from, size, to); });
    copies.emplace_back(tensor, std::move(copy));
  }
  return Error::success();
}

/// What lies between the elements may belong to another tensor, and is left alone.
void SavedTensors::restore() const {
  for (const auto &[tensor, copy] : copies) {
    const char *from = copy->getBufferStart();
    forEachDenseRun(*tensor, [&](char *to, size_t size) {
      std::copy_n(from, size, to);
      from += size;
    });
  }
}

} // namespace opsmith::explaining
