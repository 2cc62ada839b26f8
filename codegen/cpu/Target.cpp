#include "codegen/cpu/Target.h"
#include "runtime/generated.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;

namespace opsmith {

constexpr CpuTarget allTargets[] = {
    {"x86-64", "x86_64", 0, 16, 16, false, false, false, false},
    {"x86-64-v2", "x86_64", 1, 16, 16, false, false, false, false},
    {"x86-64-v3", "x86_64", 2, 32, 16, false, true, true, true},
    {"x86-64-v4", "x86_64", 3, 64, 32, true, true, true, true},
    {"aarch64", "aarch64", 0, 16, 32, false, false, false, true},
};

bool CpuTarget::isForeign() const {
  return architecture != StringRef(LLVM_HOST_TRIPLE).split('-').first;
}

const CpuTarget &CpuTarget::getBaseline() const {
  return *llvm::find_if(allTargets,
                        [&](const CpuTarget &each) { return each.architecture == architecture; });
}

SmallVector<CpuTarget> cpuTargets() {
  return llvm::filter_to_vector(allTargets, std::not_fn(&CpuTarget::isForeign));
}

const CpuTarget &hostTarget() {
  return llvm::find_if_not(allTargets, std::mem_fn(&CpuTarget::isForeign))[opsmith_rt_cpu_level()];
}

CpuTarget launcherTarget(const CpuTarget &cpu) {
  CpuTarget target = cpu.getBaseline();
  target.level = CUDA_LEVEL;
  return target;
}

llvm::Expected<CpuTarget> findTarget(StringRef name) {
  if (name == "native")
    return hostTarget();
  std::string known;
  for (const CpuTarget &target : allTargets) {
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
