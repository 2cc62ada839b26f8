// Tells a real comment from Python's floor division, which also starts with `//`.
#ifndef OPSMITH_DIALECTS_SOURCE_COMMENTS_H
#define OPSMITH_DIALECTS_SOURCE_COMMENTS_H

#include "llvm/ADT/StringRef.h"

namespace opsmith {

/// What the operand before a comment is part of. That decides which words could go on with it.
enum class Before : uint8_t { Index, Condition, Formula };

/// `text` is what follows `//` on a line, right after an operand of an expression. Returns
/// whether it reads as a divisor and the rest of that expression, as `2 + %k` does, and not as
/// prose, as `2 for each row` does.
bool continuesExpression(llvm::StringRef text, Before before);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_COMMENTS_H
