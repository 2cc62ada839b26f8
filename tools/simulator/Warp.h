// The instructions that the 32 threads of a warp run together.
#ifndef OPSMITH_TOOLS_SIMULATOR_WARP_H
#define OPSMITH_TOOLS_SIMULATOR_WARP_H

#include "runtime/cuda/kernel.h"
#include "llvm/ADT/StringMap.h"
#include <array>

namespace opsmith::simulator {

/// One thread's part in such an instruction. A pointer takes a whole operand, and any other value
/// has its 32 bits in the low half.
struct Registers {
  static constexpr unsigned mostOperands = 10, mostResults = 4;
  uint64_t operands[mostOperands];
  uint32_t results[mostResults];
};

/// By lane.
using Warp = std::array<Registers *, WARP_THREADS>;
/// It returns null, or else what the threads have done wrong.
using WarpInstruction = const char *(*)(const Warp &);

/// By the name of the NVVM intrinsic, without its "llvm.nvvm.".
const llvm::StringMap<WarpInstruction> &warpInstructions();

} // namespace opsmith::simulator

#endif // OPSMITH_TOOLS_SIMULATOR_WARP_H
