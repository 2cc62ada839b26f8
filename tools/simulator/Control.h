// What the simulator offers beyond the CUDA driver's API.
#ifndef OPSMITH_TOOLS_SIMULATOR_CONTROL_H
#define OPSMITH_TOOLS_SIMULATOR_CONTROL_H

#include <cstdint>

namespace opsmith::simulator {

/// Tests set the first group of fields to change how the simulator behaves, and read the others. Do
/// either only while no call is running.
struct Control {
  int64_t indexBits = 0;   ///< 32 or 64 runs that form of every kernel, whichever was asked for.
  int64_t arch = 0;        ///< The compute capability to report. Only 0 has code that can run.
  int64_t isCapturing = 0; ///< Refuses what the driver refuses while a graph is being captured.
  int64_t launchError = 0; ///< If not 0, each launch fails with it.
  int64_t allocationError = 0; ///< If not 0, each allocation fails with it.

  int64_t launches = 0, modules = 0, allocations = 0, synchronizations = 0, currentContexts = 0;
  int64_t requests = 0; ///< For memory, released or not.
  /// Totals over all launches. `accesses` counts those to global memory, and measures the work.
  int64_t blocks = 0, accesses = 0, matrixProducts = 0, asynchronousCopies = 0;
  /// Totals of the bytes that were requested, and of those that were copied to or from the host.
  int64_t requestedBytes = 0, transferredBytes = 0;
  int64_t unusedRequests = 0; ///< Memory that was released without having been written.
  /// Of the last launch. `widestAccess` is in bytes, of global memory.
  int64_t device = 0, widestAccess = 0;
  void *stream = nullptr;
  const char *kernel = "";
};

/// The name of the exported function that returns a pointer to it.
constexpr const char *controlGetter = "opsmith_simulator_control";

} // namespace opsmith::simulator

#endif // OPSMITH_TOOLS_SIMULATOR_CONTROL_H
