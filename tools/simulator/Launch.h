// Runs a kernel's threads on the calling thread, and checks what they do.
#ifndef OPSMITH_TOOLS_SIMULATOR_LAUNCH_H
#define OPSMITH_TOOLS_SIMULATOR_LAUNCH_H

#include "tools/simulator/Memory.h"
#include "tools/simulator/Warp.h"
#include "llvm/ADT/StringMap.h"
#include <string>

namespace opsmith::simulator {

/// The driver's numbers for the errors that the simulator gives.
enum class Status : int {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  InvalidHandle = 400,
  NotFound = 500,
  IllegalAddress = 700,
  OutOfResources = 701,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  UnsupportedInCapture = 900,
};

struct Outcome {
  Status status = Status::Success;
  std::string problem = {};
  int64_t widestAccess = 0, accesses = 0, matrixProducts = 0, asynchronousCopies = 0;
};

struct Kernel {
  std::string name;
  void (*run)(const void *parameters) = nullptr;
  size_t parameterBytes = 0, sharedBytes = 0;
  bool hasBarrier = false;
  Ranges shared = {};
  void *dynamicShared = nullptr; ///< Has room for the most that a launch can ask for.
};

struct Dimensions {
  uint32_t blocks, threads, dynamicBytes;
};

/// Runs blocks and threads first to last, undoes that, and runs them last to first. It fails if
/// the two leave different results.
Outcome launch(const Kernel &kernel, const void *parameters, const Dimensions &dimensions,
               const Ranges &global);

enum AccessFlags : uint32_t { Writes = 1, IsShared = 2 };
/// A kernel passes each address to `void *(void *address, i32 bytes, i32 alignment, i32 flags)`,
/// which has this name, and accesses the address that it returns.
constexpr const char *accessHook = "simulator.access";
/// For an instruction of a whole warp, a kernel calls the function of this name: `void (Registers
/// *, WarpInstruction, i32 multiplies)`.
constexpr const char *warpHook = "simulator.in_warp";

/// The functions that kernels call, by name: those two, and NVVM's other intrinsics without their
/// "llvm.".
llvm::StringMap<void *> kernelServices();

} // namespace opsmith::simulator

#endif // OPSMITH_TOOLS_SIMULATOR_LAUNCH_H
