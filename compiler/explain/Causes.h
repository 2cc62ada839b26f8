// Finds the fast paths that a traced call missed, and says what would let it take them.
#ifndef OPSMITH_COMPILER_EXPLAIN_CAUSES_H
#define OPSMITH_COMPILER_EXPLAIN_CAUSES_H

#include "compiler/explain/Trace.h"

namespace opsmith::explaining {

struct Cause {
  std::string why, advice;
  bool operator==(const Cause &) const = default;
};

/// Only causes that weigh on the call count: a scalar loop of ten iterations is none.
std::vector<Cause> findCauses(const Trace &trace, const Root &root);
/// The large temps that were not fused, and the inputs that were copied.
std::vector<Cause> findCausesInMemory(const Trace &trace);

/// The name of the axis that the loop's last axis stands for.
std::string nameOfRow(const Root &root, const Loop &loop);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_CAUSES_H
