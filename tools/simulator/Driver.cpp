// A stand-in for libcuda.so.1, so that the runtime's own launch code runs without a GPU. Device
// memory is the host's, and all work is done before the call that queues it returns.
#include "tools/simulator/Control.h"
#include "tools/simulator/Exports.h"
#include "tools/simulator/Module.h"
#include <list>
#include <mutex>
#include <set>

using namespace opsmith::simulator;

namespace {

struct DeviceSize {
  int multiprocessors, widestGrid;
};
/// Device 0 allows only 5 blocks, so that even a small tensor takes several iterations of a
/// grid-stride loop. Device 1 is as large as an H100, and its launches have as many blocks as they
/// would there.
constexpr DeviceSize deviceSizes[] = {{1, 5}, {132, INT32_MAX}};
constexpr int deviceCount = std::size(deviceSizes);
constexpr unsigned mostThreads = 1024;
constexpr size_t mostParameterBytes = 4 << 10, usualSharedBytes = 48 << 10,
                 allocationAlignment = 256;
/// What new memory is filled with, so that a test can tell whether it was ever written.
constexpr uint8_t freshByte = 0xcd;

struct Function {
  Module *module;
  int device;
  std::string name;
  mutable size_t mostDynamicBytes = 0;
  auto key() const { return std::tie(module, device, name); }
  bool operator<(const Function &other) const { return key() < other.key(); }
};

/// It is never destroyed, since a host may unload its ops after the destructors have run.
struct State {
  std::mutex mutex;
  Control control;
  int contexts[deviceCount] = {0, 1};
  Ranges memory;
  std::map<void *, size_t> allocated;
  std::list<std::vector<char>> pinned;
  std::map<Module *, int> modules; ///< With their devices.
  std::set<Function> functions;
  std::string lastKernel;
} &state = *new State;

thread_local std::vector<int *> contextStack;
thread_local int captureMode = 0;
thread_local std::pair<int, std::string> lastError;

int fail(Status status, const llvm::Twine &problem) {
  lastError = {static_cast<int>(status), problem.str()};
  return lastError.first;
}

/// Runs the body of a function that needs a current context, and gives it the device.
int inContext(llvm::function_ref<int(int device)> body) {
  std::scoped_lock lock(state.mutex);
  return contextStack.empty() ? fail(Status::InvalidContext, "no context is current")
                              : body(*contextStack.back());
}

int checkDevice(int device) {
  return device < 0 || device >= deviceCount ? fail(Status::InvalidDevice, "no such device") : 0;
}

int runKernel(const Function &function, const Dimensions &dimensions, void *parameters) {
  llvm::StringRef stem = llvm::StringRef(function.name).drop_back(2);
  int64_t bits = state.control.indexBits;
  state.lastKernel = bits ? stem.str() + std::to_string(bits) : function.name;
  state.control.kernel = state.lastKernel.c_str();
  llvm::Expected<const Kernel *> kernel = function.module->getKernel(state.lastKernel);
  if (!kernel)
    return fail(Status::NotFound, llvm::toString(kernel.takeError()));
  if ((*kernel)->parameterBytes > mostParameterBytes || (*kernel)->sharedBytes > usualSharedBytes ||
      (*kernel)->sharedBytes + dimensions.dynamicBytes >
          std::max(usualSharedBytes, (*kernel)->sharedBytes + function.mostDynamicBytes))
    return fail(Status::OutOfResources, "too many bytes of parameters or of shared memory");
  Outcome outcome = launch(**kernel, parameters, dimensions, state.memory);
  state.control.widestAccess = outcome.widestAccess;
  state.control.blocks += dimensions.blocks;
  state.control.accesses += outcome.accesses;
  state.control.matrixProducts += outcome.matrixProducts;
  state.control.asynchronousCopies += outcome.asynchronousCopies;
  return outcome.status == Status::Success ? 0 : fail(outcome.status, outcome.problem);
}

} // namespace

extern "C" {

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators.
#define OPSMITH_DECLARE(name, parameters) int name parameters OPSMITH_PRIVATE_SYMBOL(name);
OPSMITH_SIMULATED_FUNCTIONS(OPSMITH_DECLARE)
#undef OPSMITH_DECLARE
Control *opsmith_simulator_control() OPSMITH_PRIVATE_SYMBOL(opsmith_simulator_control);

Control *opsmith_simulator_control() { return &state.control; }

int cuInit(unsigned) { return 0; }

int cuGetErrorString(int error, const char **text) {
  *text = error == lastError.first ? lastError.second.c_str() : nullptr;
  return 0;
}

//===--- Devices and contexts ---------------------------------------------===//

int cuDeviceGetCount(int *count) {
  *count = deviceCount;
  return 0;
}

int cuDeviceGet(int *device, int ordinal) { return checkDevice(*device = ordinal); }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  if (int error = checkDevice(device))
    return error;
  auto arch = static_cast<int>(state.control.arch);
  const std::map<int, int> attributes = {
      {ATTRIBUTE_MAX_GRID_DIM_X, deviceSizes[device].widestGrid},
      {ATTRIBUTE_MULTIPROCESSOR_COUNT, deviceSizes[device].multiprocessors},
      {ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, arch / 10},
      {ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, arch % 10}};
  if (!attributes.contains(attribute))
    return fail(Status::InvalidValue, "the simulator has no such attribute");
  *value = attributes.at(attribute);
  return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  if (int error = checkDevice(device))
    return error;
  *context = &state.contexts[device];
  return 0;
}

int cuCtxPushCurrent_v2(void *context) {
  std::scoped_lock lock(state.mutex);
  if (llvm::none_of(state.contexts, [&](int &each) { return &each == context; }))
    return fail(Status::InvalidContext, "that is not a context");
  contextStack.push_back(static_cast<int *>(context));
  ++state.control.currentContexts;
  return 0;
}

int cuCtxPopCurrent_v2(void **context) {
  return inContext([&](int) {
    *context = contextStack.back();
    contextStack.pop_back();
    --state.control.currentContexts;
    return 0;
  });
}

int cuStreamIsCapturing(void *, int *status) {
  return inContext([&](int) {
    *status = state.control.isCapturing != 0;
    return 0;
  });
}

int cuStreamSynchronize(void *) {
  return inContext([](int) {
    ++state.control.synchronizations;
    return state.control.isCapturing ? fail(Status::UnsupportedInCapture, "waiting in a capture")
                                     : 0;
  });
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
  std::swap(*mode, captureMode);
  return 0;
}

//===--- Kernels ----------------------------------------------------------===//

int cuModuleLoadDataEx(void **module, const void *image, unsigned option_count, int *options,
                       void **values) {
  return inContext([&](int device) {
    if (state.control.isCapturing && captureMode != STREAM_CAPTURE_MODE_RELAXED)
      return fail(Status::UnsupportedInCapture, "loading a module in a capture");
    auto loaded = std::make_unique<Module>(static_cast<const char *>(image));
    if (llvm::Error error = loaded->check()) {
      std::map<int, void *> given;
      for (unsigned i = 0; i < option_count; ++i)
        given[options[i]] = values[i];
      (void)snprintf(static_cast<char *>(given[JIT_ERROR_LOG_BUFFER]),
                     reinterpret_cast<size_t>(given[JIT_ERROR_LOG_BUFFER_SIZE_BYTES]), "%s",
                     llvm::toString(std::move(error)).c_str());
      return fail(Status::InvalidImage, "the image is not valid LLVM IR");
    }
    state.modules[loaded.get()] = device;
    *module = loaded.release();
    ++state.control.modules;
    return 0;
  });
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
  return inContext([&](int) {
    auto loaded = state.modules.find(static_cast<Module *>(module));
    if (loaded == state.modules.end())
      return fail(Status::InvalidHandle, "that module is not loaded");
    *function = const_cast<Function *>(
        &*state.functions.insert({loaded->first, loaded->second, name}).first);
    return 0;
  });
}

int cuFuncSetAttribute(void *function, int attribute, int value) {
  return inContext([&](int) {
    if (attribute != FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > MOST_SHARED_BYTES)
      return fail(Status::InvalidValue, "no such attribute, or too many bytes of shared memory");
    static_cast<const Function *>(function)->mostDynamicBytes = value;
    return 0;
  });
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **parameters, void **extra) {
  return inContext([&](int device) {
    const auto &launched = *static_cast<const Function *>(function);
    if (launched.device != device)
      return fail(Status::InvalidHandle, "the kernel was loaded on another device");
    if (!grid_x || std::cmp_greater(grid_x, deviceSizes[device].widestGrid) || !block_x ||
        block_x > mostThreads)
      return fail(Status::InvalidValue, "the grid or the block is empty, or too large");
    if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || extra)
      return fail(Status::InvalidValue, "the simulator's grids and blocks have one axis");
    if (state.control.launchError)
      return fail(static_cast<Status>(state.control.launchError), "a simulated failure");
    ++state.control.launches;
    state.control.device = device;
    state.control.stream = stream;
    return runKernel(launched, {grid_x, block_x, shared_bytes}, parameters[0]);
  });
}

//===--- Memory -----------------------------------------------------------===//

int cuMemAllocAsync(void **memory, size_t bytes, void *) {
  return inContext([&](int) {
    if (state.control.allocationError)
      return fail(static_cast<Status>(state.control.allocationError), "a simulated failure");
    if (posix_memalign(memory, allocationAlignment, bytes))
      return fail(Status::OutOfMemory, "out of memory");
    state.memory.add(*memory, bytes);
    state.allocated[std::memset(*memory, freshByte, bytes)] = bytes;
    state.control.requestedBytes += static_cast<int64_t>(bytes);
    ++state.control.allocations;
    ++state.control.requests;
    return 0;
  });
}

int cuMemFreeAsync(void *memory, void *) {
  return inContext([&](int) {
    auto allocation = state.allocated.extract(memory);
    if (!allocation || !state.memory.remove(memory))
      return fail(Status::InvalidValue, "that memory was not allocated");
    state.control.unusedRequests +=
        llvm::all_of(llvm::ArrayRef(static_cast<const uint8_t *>(memory), allocation.mapped()),
                     [](uint8_t byte) { return byte == freshByte; });
    free(memory);
    --state.control.allocations;
    return 0;
  });
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *) {
  return inContext([&](int) {
    int onDevice = state.memory.contains(to, bytes) + state.memory.contains(from, bytes);
    if (!onDevice)
      return fail(Status::InvalidValue, "neither side of the copy is in the device's memory");
    state.control.transferredBytes += onDevice == 1 ? static_cast<int64_t>(bytes) : 0;
    std::memcpy(to, from, bytes);
    return 0;
  });
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned) {
  return inContext([&](int) {
    if (state.control.isCapturing && captureMode != STREAM_CAPTURE_MODE_RELAXED)
      return fail(Status::UnsupportedInCapture, "pinning memory in a capture");
    *memory = state.pinned.emplace_back(bytes).data();
    state.memory.add(*memory, bytes);
    return 0;
  });
}

/// Lets kernels touch exactly those bytes of the host's memory.
int cuMemHostRegister_v2(void *memory, size_t bytes, unsigned) {
  std::scoped_lock lock(state.mutex);
  state.memory.add(memory, bytes);
  return 0;
}

int cuMemHostUnregister(void *memory) {
  std::scoped_lock lock(state.mutex);
  return state.memory.remove(memory) ? 0 : fail(Status::InvalidValue, "that is not registered");
}

} // extern "C"
