// Says how a call's tensors lie along a loop, and how they should.
#ifndef OPSMITH_COMPILER_EXPLAIN_LAYOUTS_H
#define OPSMITH_COMPILER_EXPLAIN_LAYOUTS_H

#include "compiler/explain/Causes.h"

namespace opsmith::explaining {

/// Whether other memory lies between the operand's rows or elements, as in a slice of a larger
/// tensor. Gaps between long rows cost nothing, and do not count.
bool hasGaps(const Operand &operand);
Cause describeGaps(const Operand &operand);

/// The cursors are those that do not move by one element with each step along `axis`. Tensors that
/// need the same change share one cause, since it helps only if they all get it.
std::vector<Cause> describeSteps(const Trace &trace, llvm::StringRef axis,
                                 llvm::ArrayRef<const Loop::Cursor *> cursors);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_LAYOUTS_H
