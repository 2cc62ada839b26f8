// The text of `explain` for one call.
#ifndef OPSMITH_COMPILER_EXPLAIN_REPORT_H
#define OPSMITH_COMPILER_EXPLAIN_REPORT_H

#include "compiler/explain/Trace.h"

namespace opsmith::explaining {

std::string report(const Trace &trace);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_REPORT_H
