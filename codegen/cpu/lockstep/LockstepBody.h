// Emits the body of a lockstep nest, with all the loops in it, for one group of iterations.
#ifndef OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPBODY_H
#define OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPBODY_H

#include "codegen/cpu/lockstep/Lanes.h"

namespace opsmith {

struct LockstepGroup {
  const LaneGroup &lanes;
  mlir::Value first; ///< Its first iteration.
  /// The guards that are known to hold in every lane.
  llvm::ArrayRef<WithinOp> holding;
};

/// The nest has one axis. `scratch` stands in for each `thread_scratch` in it.
void emitLockstepBody(NestOp row, const LockstepGroup &group, mlir::Value scratch);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPBODY_H
