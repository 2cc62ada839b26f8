// The instruction sets that code is generated for.
#ifndef OPSMITH_CODEGEN_CPU_TARGET_H
#define OPSMITH_CODEGEN_CPU_TARGET_H

#include "dialects/support/Ops.h"
#include "llvm/Support/Error.h"

namespace opsmith {

struct CpuTarget {
  llvm::StringRef name;
  llvm::StringRef architecture; ///< As a triple starts.
  int level;                    ///< The runtime's number for it.
  int64_t vectorBytes, vectorRegisters;
  /// Whether masked loads and stores are cheap. AVX2 has them for 32 and 64 bits, but on Zen 4 its
  /// masked store makes short rows four times slower than overlapping vectors do.
  bool hasMasks;
  /// Whether masked loads are cheap, for elements of at least 32 bits.
  bool masksWideLoads;
  bool convertsF16, fusesProducts;

  /// Whether it has instructions for `floor` and the like. On x86 they came with SSE4.1.
  bool roundsToWhole() const { return name != "x86-64"; }
  /// Whether its architecture is not this machine's.
  bool isForeign() const;
  std::string getTriple() const { return (architecture + "-linux-gnu").str(); }
  /// The target that every CPU of its architecture runs.
  const CpuTarget &getBaseline() const;
};

/// The targets of this machine's architecture, by level.
llvm::SmallVector<CpuTarget> cpuTargets();
/// The best that this machine can run.
const CpuTarget &hostTarget();
/// For the host code that launches a GPU's kernels: the baseline, at a level of its own.
CpuTarget launcherTarget(const CpuTarget &cpu = hostTarget());
/// Takes a target's name, or "native".
llvm::Expected<CpuTarget> findTarget(llvm::StringRef name);
/// The same for a pass's option, with the error reported on `op`.
mlir::FailureOr<CpuTarget> findTarget(llvm::StringRef name, mlir::Operation *op);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_TARGET_H
