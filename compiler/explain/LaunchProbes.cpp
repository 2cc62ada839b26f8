// The probes that stand in for a GPU's launches. Each asks the runtime for the grid that the launch
// would have had.
#include "codegen/common/Passes.h"
#include "codegen/gpu/Launches.h"
#include "compiler/explain/Probes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "runtime/cuda/grid.h"

extern "C" {
#include "runtime/cuda/device.h"
#include "runtime/loops/plan.h"
}

using namespace mlir;

namespace opsmith::explaining {

/// What the kernel's own code does, whatever its grid.
static Lines featuresOf(LaunchOp launch) {
  Lines features;
  int64_t team = launch.getKernel().getTeam();
  if (team > 1)
    features.insert(std::to_string(team) + " threads share each iteration");
  launch->getParentOfType<ModuleOp>().walk([&](gpu::GPUFuncOp kernel) {
    if (kernel.getName() != launch.getName().str() + form_suffixes[0])
      return;
    kernel.walk([&](Operation *op) {
      if (auto buffer = dyn_cast<BufferOp>(op); buffer && buffer.getShared())
        features.insert("shared memory");
      else if (op->getName().getStringRef().starts_with("nvvm.mma"))
        features.insert("tensor cores");
      else if (auto write = dyn_cast<WriteOp>(op); write && write.getAtomic())
        features.insert("atomics");
    });
  });
  return features;
}

void Probes::watchLaunch(LaunchOp launch, Root &root) {
  Launch &about = root.launches.emplace_back();
  about.features = featuresOf(launch);
  IndexBuilder b(launch);
  Values values{b.frame(), launch.getWords(), describeKernel(b, launch, 0), launch.getPlan()};
  emit(b, {}, values, [&about](int64_t, const int64_t *words) {
    const Call *call = call_of(pointerIn(words[0]));
    auto *parameter = std::bit_cast<int64_t *>(words[1]);
    const int64_t *kernel = pointerIn(words[2]), *plan = pointerIn(words[3]);
    if (!plan[PLAN_ELEMENTS])
      return;
    Grid grid;
    opsmith_rt_lay_out_grid(&grid, parameter, kernel, plan, call->reach, call->gpu->most_blocks);
    ++about.count;
    about.blocks = std::max(about.blocks, grid.blocks);
    about.threads = block_threads(kernel[KERNEL_TEAM]);
    if (grid.blocks == call->gpu->most_blocks)
      about.features.insert("the blocks fill the device, and loop over the work");
    if (grid.form & FORM_TILED)
      about.features.insert("a read is transposed through shared memory");
    else if (kernel[KERNEL_LANES] > 1)
      about.features.insert(
          "a thread takes " + std::to_string(kernel[KERNEL_LANES]) + " iterations" +
          (parameter[GRID_IS_DENSE] ? " in one access" : ", each with its own access"));
    about.features.insert(grid.form & FORM_WIDE ? "64-bit indices" : "32-bit indices");
  });
  launch.erase();
}

} // namespace opsmith::explaining
