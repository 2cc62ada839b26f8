// Tells a real comment from Python's floor division, which also starts with `//`.
#ifndef OPSMITH_DIALECTS_SOURCE_COMMENTS_H
#define OPSMITH_DIALECTS_SOURCE_COMMENTS_H

#include "llvm/ADT/StringRef.h"

namespace opsmith {

/// `text` is what follows `//` on a line, right after an operand of an index expression. Returns
/// whether it reads as a divisor and the rest of that expression, as `2 + %k` does, and not as
/// prose, as `2 for each row` does. Only a condition, and no index, can go on with `and` or `or`.
bool continuesExpression(llvm::StringRef text, bool isCondition);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_COMMENTS_H
