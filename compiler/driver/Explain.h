#ifndef OPSMITH_COMPILER_DRIVER_EXPLAIN_H
#define OPSMITH_COMPILER_DRIVER_EXPLAIN_H

#include "compiler/driver/Program.h"

namespace opsmith {

using LineNamer = llvm::function_ref<std::string(unsigned line)>;

/// Compiles one instance of the def, and tells what it checks, and what the passes chose for each
/// of its loops and statements. `nameLine` says where a line of the source stands: "Line 12".
llvm::Expected<std::string> explain(Program &program, DefOp def, const Instance &instance,
                                    PipelineOptions options, LineNamer nameLine);

} // namespace opsmith

#endif // OPSMITH_COMPILER_DRIVER_EXPLAIN_H
