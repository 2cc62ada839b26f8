// Which dtypes an op is compiled for, and which of them can share code.
#ifndef OPSMITH_DIALECTS_ANALYSIS_INSTANCES_H
#define OPSMITH_DIALECTS_ANALYSIS_INSTANCES_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// A dtype for each of a def's type variables.
using Instance = llvm::SmallVector<DType, 4>;

/// Every instance that the def allows and does not exclude, and that uses only the `wanted` dtypes.
std::vector<Instance> instancesOf(DefOp def, DTypeSet wanted);

/// What a type of the def's stands for in the instance.
mlir::Type concreteType(DefOp def, const Instance &instance, mlir::Type type);

/// The instance whose code serves this one. A dtype whose values are only moved is replaced by one
/// dtype of its width, which also keeps every bit of a NaN. So is a signed integer whose sign does
/// not matter.
Instance representativeOf(DefOp def, const Instance &instance);

/// "copy.f32.i8", or "name.only" for a def without type variables. An overload after the first
/// has its number too: "matmul.1.f32".
std::string instanceName(DefOp def, const Instance &instance);

/// "copy.solve", the function that serves all instances.
std::string solverName(DefOp def);

/// Clones the def with concrete dtypes, outside any block.
DefOp instantiate(DefOp def, const Instance &instance);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_INSTANCES_H
