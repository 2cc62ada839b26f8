// Finds each `@name` in a source, and tells whether it defines or uses an op or a function.
//
//   opsmith.func @half(%x) = %x / 2         defines the function half
//   opsmith.def @f(...) -> (...) {          defines the op f
//     %y[%i] = @half(%x[%i])                uses the function half
//     call @copy(%y) -> (%z)                uses the op copy
//   }
//   opsmith.gradient @f_grad of @f          defines the op f_grad, and uses the op f
//
// It looks only at the words before the name. So unlike the parser, it treats formulas and explicit
// ops alike, and goes on after an error.
#ifndef OPSMITH_TOOLS_OPSMITH_LSP_SERVER_SYMBOLS_H
#define OPSMITH_TOOLS_OPSMITH_LSP_SERVER_SYMBOLS_H

#include "llvm/ADT/StringRef.h"
#include <vector>

namespace opsmith::server {

/// One `@name`. Each `StringRef` is a part of the source.
struct Symbol {
  /// An op and a function may have the same name, and are then unrelated.
  enum Kind : uint8_t { Op, Function };

  Kind kind = Op;
  llvm::StringRef name; ///< Without the `@` and any quotes.
  llvm::StringRef span; ///< As it is written.
  /// Whether it is the `@f` of `of @f`.
  bool isDifferentiated = false;

  // The rest is only for a definition.
  bool isPrivate = false;
  llvm::StringRef whole;  ///< From the keyword to the end of the body.
  llvm::StringRef header; ///< The same without a body in braces: the signature and the clauses.

  bool isDefinition() const { return !whole.empty(); }
  bool defines(const Symbol &other) const { return isDefinition() && isSame(other); }
  bool isSame(const Symbol &other) const { return kind == other.kind && name == other.name; }
};

/// The words, names, numbers, strings and single other characters of a source, without comments.
std::vector<llvm::StringRef> splitTokens(llvm::StringRef source);

/// In the order of the text. A name that has not been typed yet after its `@` is empty.
std::vector<Symbol> findSymbols(llvm::StringRef source);

/// The definitions of the standard ops and functions that any source can call.
std::vector<Symbol> findStandardSymbols();

} // namespace opsmith::server

#endif // OPSMITH_TOOLS_OPSMITH_LSP_SERVER_SYMBOLS_H
