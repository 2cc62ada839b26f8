#ifndef OPSMITH_COMPILER_DRIVER_EXPLAIN_H
#define OPSMITH_COMPILER_DRIVER_EXPLAIN_H

#include "compiler/driver/Program.h"

namespace opsmith {

/// Compiles one instance of the def, and tells what it checks, and what the passes chose for each
/// of its statements.
llvm::Expected<std::string> explain(Program &program, DefOp def, const Instance &instance,
                                    PipelineOptions options);

} // namespace opsmith

#endif // OPSMITH_COMPILER_DRIVER_EXPLAIN_H
