// The dtypes that a def's variables allow, but that it refuses all the same.
//
// `constant 300 : T` cannot run with T as i8, and `exclude S: complex and T: real, "..."` names a
// combination outright. No code is compiled for those, and a call gets the reason as its error.
#ifndef OPSMITH_DIALECTS_ANALYSIS_EXCLUSIONS_H
#define OPSMITH_DIALECTS_ANALYSIS_EXCLUSIONS_H

#include "dialects/analysis/Instances.h"

namespace opsmith {

struct Exclusion {
  /// A set for each type variable. An instance is excluded if each of its dtypes is in its set.
  llvm::SmallVector<DTypeSet, 4> dtypes;
  std::string reason;
  mlir::Operation *op;
  /// The number that does not fit, if that is the reason, and the type that it is written with.
  mlir::Attribute literal = {};
  mlir::Type type = {};
};

std::vector<Exclusion> exclusionsOf(DefOp def);

/// The first exclusion that covers the instance, or null.
const Exclusion *findExclusion(llvm::ArrayRef<Exclusion> exclusions, const Instance &instance);

/// Reports an error if every instance is excluded, as it is by `constant 300 : i8`.
mlir::LogicalResult verifyExclusions(DefOp def);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_EXCLUSIONS_H
