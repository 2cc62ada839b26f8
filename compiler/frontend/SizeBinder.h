// Solves a callee's sizes at compile time, in terms of its caller's.
#ifndef OPSMITH_COMPILER_FRONTEND_SIZEBINDER_H
#define OPSMITH_COMPILER_FRONTEND_SIZEBINDER_H

#include "compiler/frontend/CallMatch.h"

namespace opsmith {

/// Gives each of the callee's sizes a value in the caller, by the size's position.
llvm::DenseMap<unsigned, Dims> bindSizes(DefOp caller, CallMatch &match);

} // namespace opsmith

#endif // OPSMITH_COMPILER_FRONTEND_SIZEBINDER_H
