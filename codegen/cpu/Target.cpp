#include "codegen/cpu/Target.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

ArrayRef<CpuTarget> cpuTargets() {
  static constexpr CpuTarget targets[] = {
#ifdef __x86_64__
      {"x86-64", 0, 16, 16, false, false, false, false},
      {"x86-64-v2", 1, 16, 16, false, false, false, false},
      {"x86-64-v3", 2, 32, 16, false, true, true, true},
      {"x86-64-v4", 3, 64, 32, true, true, true, true},
#else
      {"generic", 0, 16, 32, false, false, false, true},
#endif
  };
  return targets;
}

const CpuTarget &hostTarget() { return cpuTargets()[opsmith_rt_cpu_level()]; }

CpuTarget launcherTarget() {
  CpuTarget target = cpuTargets().front();
  target.level = CUDA_LEVEL;
  return target;
}

llvm::Expected<CpuTarget> findTarget(StringRef name) {
  if (name == "native")
    return hostTarget();
  std::string known;
  for (const CpuTarget &target : cpuTargets()) {
    if (target.name == name)
      return target;
    known.append(target.name).append(", ");
  }
  return llvm::createStringError("unknown CPU '" + name + "'; choose from " + known + "native");
}

FailureOr<CpuTarget> findTarget(StringRef name, Operation *op) {
  llvm::Expected<CpuTarget> target = findTarget(name);
  if (!target)
    return emitError(op->getLoc(), llvm::toString(target.takeError()));
  return *target;
}

} // namespace opsmith
