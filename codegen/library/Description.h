// What a library tells hosts about an op, with all of its overloads.
#ifndef OPSMITH_CODEGEN_LIBRARY_DESCRIPTION_H
#define OPSMITH_CODEGEN_LIBRARY_DESCRIPTION_H

#include "dialects/support/Ops.h"

namespace opsmith {

/// "pad(x: T[*batch, h, w], ...) -> (out: ...)", on a line for each overload.
std::string describeSignature(DefOp def);
std::string describeDoc(DefOp def);
/// Returns JSON in the format of docs/reference/c.md. Libraries that were compiled earlier hold it
/// too, so the format may only gain keys.
std::string describeAsJson(DefOp def);

} // namespace opsmith

#endif // OPSMITH_CODEGEN_LIBRARY_DESCRIPTION_H
