// Explains one call of a JIT's op: what really ran, and which fast paths it missed.
//
// Tracer.h runs the call, with the probes of Probes.h in its kernel. They fill in a trace, which
// Report.h and Causes.h put into words.
#ifndef OPSMITH_COMPILER_EXPLAIN_EXPLAIN_H
#define OPSMITH_COMPILER_EXPLAIN_EXPLAIN_H

#include "compiler/explain/Call.h"

namespace opsmith::explaining {

/// On a CPU, it runs the call several times. The results are written, and `inout` tensors end as
/// they began. On a GPU it launches none of the op's kernels.
llvm::Expected<std::string> explain(const CallSite &call);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_EXPLAIN_H
