// Passes from outside Opsmith, for `opsmith compile`.
#ifndef OPSMITH_TOOLS_OPSMITH_PLUGINS_H
#define OPSMITH_TOOLS_OPSMITH_PLUGINS_H

#include "compiler/driver/Pipeline.h"

namespace opsmith {

/// Loads MLIR's pass plugins from their files, and adds each `STAGE=PIPELINE` to the options.
llvm::Error addExtraPasses(llvm::ArrayRef<std::string> plugins, llvm::ArrayRef<std::string> flags,
                           PipelineOptions &options);

} // namespace opsmith

#endif // OPSMITH_TOOLS_OPSMITH_PLUGINS_H
