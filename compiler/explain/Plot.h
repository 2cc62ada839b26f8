#ifndef OPSMITH_COMPILER_EXPLAIN_PLOT_H
#define OPSMITH_COMPILER_EXPLAIN_PLOT_H

#include "compiler/explain/Bench.h"

namespace opsmith::explaining {

/// An SVG of the time and of both limits over the sizes, on logarithmic axes. A size of 0 is left
/// out.
std::string plot(llvm::ArrayRef<Measurement> sweep, llvm::StringRef title,
                 llvm::StringRef sizeName);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_PLOT_H
