// Tells a real comment from Python's floor division, which also starts with `//`.
#ifndef OPSMITH_DIALECTS_SOURCE_COMMENTS_H
#define OPSMITH_DIALECTS_SOURCE_COMMENTS_H

#include "llvm/ADT/StringRef.h"

namespace opsmith {

/// The kind of expression that stands before the `//`. It decides which words could continue that
/// expression: `and` continues a condition, but not an index.
enum class Before : uint8_t { Index, Condition, Formula };

/// `text` is what follows `//` on a line, right after an operand of an expression. Returns
/// whether it reads as a divisor and the rest of that expression, as `2 + %k` does, and not as
/// prose, as `2 for each row` does.
bool continuesExpression(llvm::StringRef text, Before before);

} // namespace opsmith

#endif // OPSMITH_DIALECTS_SOURCE_COMMENTS_H
