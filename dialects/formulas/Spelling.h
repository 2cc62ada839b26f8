// Advice for a name or a character that is probably not what its author meant to type.
#ifndef OPSMITH_DIALECTS_FORMULAS_SPELLING_H
#define OPSMITH_DIALECTS_FORMULAS_SPELLING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace opsmith::formulas {

/// "; did you mean 'exp'?" for the known name that is nearest, or nothing if none is near. `sigil`
/// goes before the name.
std::string suggest(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> known,
                    llvm::StringRef sigil = "");

/// What to write in place of the way that the text starts, such as a curly quote, or nothing.
llvm::StringRef explainStray(llvm::StringRef text);

} // namespace opsmith::formulas

#endif // OPSMITH_DIALECTS_FORMULAS_SPELLING_H
