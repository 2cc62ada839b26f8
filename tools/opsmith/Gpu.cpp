#include "tools/opsmith/Gpu.h"
#include "tools/common/Prefix.h"
#include "tools/simulator/Control.h"
#include <dlfcn.h>

using namespace llvm;

namespace opsmith {

Error loadSimulator(unsigned indexBits) {
  std::string path = pathInPrefix("lib/opsmith/simulator/libcuda.so.1");
  void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void *getter = library ? dlsym(library, simulator::controlGetter) : nullptr;
  if (!getter)
    return createStringError(Twine("cannot load the simulator: ") + dlerror());
  reinterpret_cast<simulator::Control *(*)()>(getter)()->indexBits = indexBits;
  return Error::success();
}

Error Gpu::check(int error, const Twine &what) const {
  if (!error)
    return Error::success();
  return createStringError("cuda:0 could not " + what + ": " +
                           opsmith_rt_driver_error(driver, error));
}

Error Gpu::open() {
  char problem[OPSMITH_MESSAGE_SIZE];
  driver = opsmith_rt_open_driver(problem, sizeof problem);
  if (!driver)
    return createStringError(StringRef(problem));
  int device = 0;
  void *context = nullptr;
  int error = driver->cuDeviceGet(&device, 0);
  if (!error)
    error = driver->cuDevicePrimaryCtxRetain(&context, device);
  return check(error ? error : driver->cuCtxPushCurrent_v2(context), "be opened");
}

Error Gpu::upload(DLTensor &tensor, MutableArrayRef<char> bytes) {
  tensor.device = {kDLCUDA, 0};
  tensor.data = nullptr;
  int error = bytes.empty() ? 0 : driver->cuMemAllocAsync(&tensor.data, bytes.size(), nullptr);
  if (tensor.data)
    error = driver->cuMemcpyAsync(tensor.data, bytes.data(), bytes.size(), nullptr);
  copies.emplace_back(tensor.data, bytes);
  return check(error, "take a tensor");
}

Error Gpu::download() {
  int error = 0;
  for (auto [copy, bytes] : copies)
    if (!error && !bytes.empty())
      error = driver->cuMemcpyAsync(bytes.data(), copy, bytes.size(), nullptr);
  return check(error ? error : driver->cuStreamSynchronize(nullptr), "finish the call");
}

} // namespace opsmith
