// Prints a def as formulas, for people to read and edit. `opsmith-opt` prints explicit ops instead.
#ifndef OPSMITH_DIALECTS_PRINTER_PRINTER_H
#define OPSMITH_DIALECTS_PRINTER_PRINTER_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// Prints a source that computes what the def does. Its calls must have been inlined.
void printAsFormulas(DefOp def, llvm::raw_ostream &stream);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_PRINTER_PRINTER_H
