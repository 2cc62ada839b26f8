// Explains an op without a call: what it checks, and every version that the passes have made.
#ifndef OPSMITH_COMPILER_EXPLAIN_ALTERNATIVES_H
#define OPSMITH_COMPILER_EXPLAIN_ALTERNATIVES_H

#include "compiler/driver/Program.h"

namespace opsmith {

/// Compiles one instance of the def as far as its schedule, and returns the text.
llvm::Expected<std::string> explainAlternatives(Program &program, DefOp def,
                                                const Instance &instance, PipelineOptions options);

} // namespace opsmith

#endif // OPSMITH_COMPILER_EXPLAIN_ALTERNATIVES_H
