#include "codegen/cpu/Target.h"
#include "runtime/generated.h"

using namespace mlir;

namespace opsmith {

bool CpuTarget::canMask(NestOp nest) const {
  int64_t narrowest = vectorBytes;
  nest.walk([&](ReadOp read) { narrowest = std::min(narrowest, byteWidth(read.getType(0))); });
  nest.walk([&](WriteOp write) {
    narrowest = std::min(narrowest, byteWidth(write.getParts()[0].getType()));
  });
  return narrowestMask && narrowest >= narrowestMask;
}

ArrayRef<CpuTarget> cpuTargets() {
  static constexpr CpuTarget targets[] = {
#ifdef __x86_64__
      {"x86-64", 0, 16, 0, false},
      {"x86-64-v2", 1, 16, 0, false},
      {"x86-64-v3", 2, 32, 4, true},
      {"x86-64-v4", 3, 64, 1, true},
#else
      {"generic", 0, 16, 0, false},
#endif
  };
  return targets;
}

const CpuTarget &hostTarget() { return cpuTargets()[opsmith_rt_cpu_level()]; }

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
