#ifndef OPSMITH_COMPILER_EXPLAIN_NESTS_H
#define OPSMITH_COMPILER_EXPLAIN_NESTS_H

#include "compiler/explain/Trace.h"

namespace opsmith::explaining {

/// Fills in what the IR of a scheduled nest tells: its axes, lanes and cursors, and the work of one
/// iteration. Probes fill in the rest.
void describe(NestOp nest, Loop &loop);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_NESTS_H
