// Estimates of what one iteration of an outermost nest takes, by which a call chooses between the
// nest as it is and its lockstep versions. The unit is an instruction, or about a quarter of a
// cycle.
#ifndef OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPCOST_H
#define OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPCOST_H

#include "codegen/cpu/Target.h"
#include "codegen/cpu/schedule/Variants.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "dialects/support/IndexBuilder.h"

namespace opsmith {

/// What transposing one element into a buffer or out of it takes.
constexpr int64_t packingCost = 2;

/// With vectors along the rows of its innermost nests, where their variants match.
Index costAsWritten(IndexBuilder &builder, NestOp nest, const CpuTarget &target);

/// For a whole group of so many `lanes`, whose values vary as the analysis says.
Index costInLockstep(IndexBuilder &builder, NestOp nest, const LaneAnalysis &analysis,
                     int64_t lanes, const CpuTarget &target);

/// Whether the nest writes a tensor in a loop whose length differs among the lanes. That goes one
/// lane at a time, under a branch, and is slower than scalar code.
bool writesWhileDiverging(NestOp nest, const LaneAnalysis &analysis);

/// How many iterations to run at once.
int64_t lockstepLanesFor(NestOp nest, const LaneAnalysis &analysis, const CpuTarget &target);

/// The steps for which a nest around loops, which is itself inside another, can run in lockstep.
std::optional<Variant> findInnerVersion(NestOp nest);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_CPU_LOCKSTEP_LOCKSTEPCOST_H
