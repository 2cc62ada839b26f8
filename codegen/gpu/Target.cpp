#include "codegen/gpu/Target.h"
#include "runtime/cuda/kernel.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace opsmith {

constexpr int32_t knownArchs[] = {
    SIMULATOR_ARCH, 70, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};
constexpr int32_t defaultArchs[] = {90, 80};
/// The kernels use nothing newer, and older drivers can read its PTX.
constexpr int32_t newestPtxArch = 90;

int32_t CudaTarget::ptxArch() const {
  auto real = make_filter_range(archs, [](int32_t arch) { return arch != SIMULATOR_ARCH; });
  return real.empty() ? *min_element(defaultArchs) : std::min(*min_element(real), newestPtxArch);
}

std::string archName(int32_t arch) {
  return arch == SIMULATOR_ARCH ? "simulator" : "sm_" + std::to_string(arch);
}

Expected<CudaTarget> findCudaTarget(ArrayRef<std::string> archNames) {
  CudaTarget target;
  for (const std::string &name : archNames) {
    const auto *found = find_if(knownArchs, [&](int32_t arch) { return archName(arch) == name; });
    if (found == std::end(knownArchs))
      return createStringError("unknown CUDA architecture '" + name + "'; choose from " +
                               join(map_range(knownArchs, archName), ", "));
    if (!is_contained(target.archs, *found))
      target.archs.push_back(*found);
  }
  if (target.archs.empty())
    append_range(target.archs, defaultArchs);
  sort(target.archs, std::greater());
  return target;
}

// Without a device any target will do, since the call goes on to report why there is none.
CudaTarget localCudaTarget() {
  int32_t oldest = opsmith_rt_oldest_arch();
  if (oldest == SIMULATOR_ARCH)
    return {{oldest}, false};
  const auto *newer = std::upper_bound(knownArchs + 2, std::end(knownArchs), oldest);
  return {{newer[-1]}, false};
}

} // namespace opsmith
