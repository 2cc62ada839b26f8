// What the passes that choose and emit lockstep code have in common. In a *lockstep* nest, each
// lane of a vector runs one whole iteration, with all the loops in it.
#ifndef OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEP_H
#define OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEP_H

#include "codegen/cpu/Target.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// Whether the nest's iterations are independent, and vector code can run all that is in them.
bool canRunInLockstep(NestOp nest);
/// Whether the nest, or one around it, has the role `lockstep`.
bool isInLockstep(NestOp nest);

/// The lanes in a segment, and so the shortest row that a nest with so many `lanes` can run.
int64_t segmentLanesFor(NestOp nest, int64_t lanes, const CpuTarget &target);

/// Roughly how many instructions an op takes, and one iteration without the nests in it.
int64_t costOfLowered(mlir::Operation *op);
int64_t countOperations(NestOp nest);

/// Gives the nest a lockstep clone, which runs in its place if the condition holds and its rows
/// fill a segment. Returns the clone.
NestOp peelLockstep(NestOp nest, mlir::Value condition, int64_t lanes, const CpuTarget &target);

/// Whether an innermost nest computes so much that vectors pay even if they must be gathered.
bool gainsFromGathers(NestOp nest);
/// Gives the nest a lockstep clone that serves any steps.
void peelGeneralLockstep(NestOp nest, const CpuTarget &target);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEP_H
