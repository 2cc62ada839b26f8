#include "dialects/formulas/Spelling.h"
#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace opsmith::formulas {
namespace {

struct Pair {
  llvm::StringLiteral typed, advice;
};

/// What NumPy, PyTorch and C call things.
constexpr Pair synonyms[] = {
    {"arcsin", "asin"},
    {"arccos", "acos"},
    {"arctan", "atan"},
    {"arctan2", "atan2"},
    {"arcsinh", "asinh"},
    {"arccosh", "acosh"},
    {"arctanh", "atanh"},
    {"ln", "log"},
    {"power", "pow"},
    {"fabs", "abs"},
    {"rint", "round"},
    {"maximum", "max"},
    {"minimum", "min"},
    {"amax", "max"},
    {"amin", "min"},
    {"product", "prod"},
    {"cumsum", "scan"},
    {"sqr", "sqrt"},
    {"square", "** 2"},
    {"clip", "@clamp"},
    {"mean", "sum(...) / %n"},
    {"len", "%n"},
    {"hypot", "abs(complex(a, b))"},
    {"cumprod", "scan"},
    {"bit_count", "popcount"},
    {"int", "i64"},
    {"float", "T"},
    {"elif", "else if"},
    {"def", "opsmith.def"},
    {"func", "opsmith.func"},
};

constexpr llvm::StringLiteral plainQuotes =
    "this is a curly quote; a text goes between plain ones, \"";
constexpr llvm::StringLiteral plainMinus = "this is a dash, and not the minus sign '-'";
constexpr llvm::StringLiteral plainTimes = "write '*' to multiply";
constexpr Pair strays[] = {
    {"#", "'#' does not start a comment here; write '//'"},
    {"/*", "'/*' does not start a comment here; write '//' on each line"},
    {"&&", "write 'and'"},
    {"||", "write 'or'"},
    {"\u201C", plainQuotes},
    {"\u201D", plainQuotes},
    {"\u2018", plainQuotes},
    {"\u2019", plainQuotes},
    {"'", "a text goes between double quotes, and a character is written as its code"},
    {"\u2212", plainMinus},
    {"\u2013", plainMinus},
    {"\u2014", plainMinus},
    {"\u00D7", plainTimes},
    {"\u00B7", plainTimes},
    {"\u2264", "write '<='"},
    {"\u2265", "write '>='"},
    {"\u2260", "write '!='"},
    {"\u2192", "write '->'"},
    {"\u03C0", "write 'pi'"},
    {"\u00A0", "this is a no-break space, and not a plain one"},
    {"\u200B", "this is a space of no width"},
    {"\uFEFF", "this is a byte order mark, which can only start a file"},
    {"\f", "this is a form feed"},
    {"`", "a backquote is no part of a source; leave out Markdown's fences"},
    {"\u00B2", "write '** 2'"},
    {"?", "write 'a if condition else b'"},
};

} // namespace

std::string suggest(StringRef name, llvm::ArrayRef<StringRef> known, StringRef sigil) {
  StringRef nearest;
  // Exchanging two letters counts as two edits.
  unsigned least = name.size() < 3 ? 2 : 3;
  for (StringRef each : known) {
    bool isShuffled =
        name.size() == each.size() && name.size() < 32 && std::ranges::is_permutation(name, each);
    unsigned distance = name.edit_distance_insensitive(each, true, least + 1);
    distance -= isShuffled && distance > 1;
    if (distance < std::max(name.size(), each.size()) &&
        (distance < least || (distance == least && !nearest.empty() && each < nearest))) {
      least = distance;
      nearest = each;
    }
  }
  for (const Pair &synonym : synonyms)
    if (sigil.empty() && synonym.typed == name)
      nearest = synonym.advice;
  return nearest.empty() ? "" : ("; did you mean '" + sigil + nearest + "'?").str();
}

StringRef explainStray(StringRef text) {
  for (const Pair &stray : strays)
    if (text.starts_with(stray.typed))
      return stray.advice;
  return {};
}

} // namespace opsmith::formulas
