#include "dialects/source/Comments.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace opsmith {

/// Takes a name, a number, a word, an operator or one other character off the text.
static StringRef takeToken(StringRef &text) {
  text = text.ltrim();
  size_t length = 1;
  if (llvm::is_contained({"//", "/*", "**", "<<", ">>"}, text.take_front(2)))
    length = 2;
  else if (!text.empty() && (llvm::isAlnum(text[0]) || text[0] == '%'))
    length = text.find_if_not([](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; }, 1);
  StringRef token = text.take_front(length);
  text = text.drop_front(token.size());
  return token;
}

static bool isAmong(StringRef token, std::initializer_list<StringRef> words) {
  return llvm::is_contained(words, token);
}

static bool isName(StringRef token) { return token.size() > 1 && token[0] == '%'; }

static bool isNumber(StringRef token) {
  double value = 0;
  return !token.empty() && llvm::isDigit(token[0]) && llvm::to_float(token, value);
}

/// Whether the text has a word that is no part of a condition.
static bool hasProse(StringRef text) {
  for (StringRef token; !isAmong(token = takeToken(text), {"", "//", "{", "let", "require"});)
    if (llvm::isAlpha(token[0]) &&
        !isAmong(token, {"and", "or", "not", "floordiv", "ceildiv", "mod", "min", "max", "abs"}))
      return true;
  return false;
}

/// Whether the token, and the text after it, are what a source could have after an expression: the
/// line's end, another comment, the end of a list, or the next clause or op.
static bool endsExpression(StringRef token, StringRef rest) {
  StringRef next = takeToken(rest);
  if (isAmong(token, {")", "]"}))
    return next.empty() || !llvm::isAlpha(next[0]) || next == "else";
  if (token == ",")
    return next.empty() || next == "\"" || isName(next);
  if (isAmong(token, {"let", "require"}))
    return isName(next);
  if (isAmong(token, {"when", "shortcut", "specialize"}))
    return isName(next) && !hasProse(rest);
  if (token == "exclude")
    return takeToken(rest) == ":";
  return isAmong(token, {"", "//", "/*", "#", "{"}) || (token == ";" && next.empty()) ||
         (isName(token) && next == "=");
}

/// Whether the text could be the rest of a formula. Formulas have too many forms to match, so this
/// looks for a sign of prose instead: two operands in a row, a word that is neither a keyword nor
/// called, or an operator with nothing after it.
static bool continuesFormula(StringRef text) {
  bool wantsOperand = true;
  for (StringRef token; !isAmong(token = takeToken(text), {"", "//", "{", "}", ";"});) {
    bool isCalled =
        text.starts_with("(") || (isAmong(token, {"real", "complex"}) && text.starts_with("<"));
    if (wantsOperand && llvm::isAlpha(token[0]) && isCalled) {
      text = text.substr(text.find('('));
    } else if (wantsOperand) {
      wantsOperand = isAmong(token, {"(", "[", "-", "+", "~", "@", "not", "reversed"});
      if (!wantsOperand && !isName(token) && !llvm::isDigit(token[0]) &&
          !isAmong(token, {"pi", "inf", "skip", "]"}))
        return false;
    } else if (!isAmong(token, {")", "]"})) {
      bool compares = isAmong(token, {"<", ">", "=", "!"}) && text.consume_front("=");
      if (!compares && !StringRef("+-*/%&|^<>[,").contains(token[0]) &&
          !isAmong(token,
                   {"floordiv", "ceildiv", "mod", "and", "or", "if", "else", "for", "along"}))
        return false;
      if (isName(token))
        return false;
      wantsOperand = true;
    }
  }
  return !wantsOperand;
}

bool continuesExpression(StringRef text, Before before) {
  // Nobody divides by 0 or -1, so `// 0` and `// -1` are comments that show an index's value.
  if (isAmong(text.trim(), {"0", "-1"}))
    return false;
  if (before == Before::Formula && continuesFormula(text))
    return true;
  llvm::SmallVector<bool> isCall; // for each parenthesis that is open
  bool mayCompare = false;
  while (true) {
    StringRef token = takeToken(text);
    if (isAmong(token, {"min", "max", "abs", "sum"}) && text.consume_front("(")) {
      isCall.push_back(true);
      continue;
    }
    if (token == "(")
      isCall.push_back(false);
    if (isAmong(token, {"(", "-"}) || (mayCompare && isAmong(token, {"not", "="})))
      continue;
    if (!isName(token) && !isNumber(token))
      return false;

    while ((token = takeToken(text)) == ")" && !isCall.empty())
      isCall.pop_back();
    bool joinsConditions = before == Before::Condition && isAmong(token, {"and", "or"});
    mayCompare |= joinsConditions;
    bool isOperator =
        isAmong(token, {"+", "-", "*", "/", "%", "**", "<<", ">>", "floordiv", "ceildiv", "mod"}) ||
        joinsConditions || (mayCompare && isAmong(token, {"<", ">", "="})) ||
        (!isCall.empty() && (token == "//" || (token == "," && isCall.back())));
    if (!isOperator)
      return isCall.empty() && endsExpression(token, text);
  }
}

} // namespace opsmith
