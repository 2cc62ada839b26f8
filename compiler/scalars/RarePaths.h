// Branches and loops in elementwise code. A condition may be a vector, and the code then runs for
// all lanes if any lane needs it. A lane's result never depends on the other lanes.
#ifndef OPSMITH_COMPILER_SCALARS_RAREPATHS_H
#define OPSMITH_COMPILER_SCALARS_RAREPATHS_H

#include "compiler/scalars/Float.h"

namespace opsmith {

/// `select(isRare, rare(), usual)`, but it skips the code of `rare` if no lane needs it.
Float rarely(Index isRare, Float usual, llvm::function_ref<Float()> rare);

/// Like `rarely`, for several results, and for code that suits only scalars. `rare` is given one
/// lane of x at a time. `isRare` must take both x and a lane of it.
Values rarelyByLane(Float x, llvm::function_ref<Index(Float)> isRare, mlir::ValueRange usual,
                    llvm::function_ref<Values(Float)> rare);

/// Applies `step` to the state while `goesOn` holds for any lane. So a step must not change the
/// result of a lane that has finished.
Values repeatWhile(IndexBuilder &builder, mlir::ValueRange state,
                   llvm::function_ref<Index(mlir::ValueRange)> goesOn,
                   llvm::function_ref<Values(mlir::ValueRange)> step);

} // namespace opsmith

#endif // OPSMITH_COMPILER_SCALARS_RAREPATHS_H
