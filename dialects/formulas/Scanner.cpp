#include "dialects/formulas/Scanner.h"
#include "dialects/formulas/MlirLexer.h"
#include "dialects/formulas/Spelling.h"
#include "llvm/Support/Error.h"

using namespace mlir;

namespace opsmith::formulas {

static bool isInWord(char c) { return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.'; }

static StringRef skipSpaces(StringRef text) {
  while ((text = text.ltrim(" \t\r\n")).starts_with("//"))
    text = text.substr(text.find_first_of("\r\n"));
  return text;
}

/// The string that the text starts with, quotes included. It is empty if its line ends first.
static StringRef stringAt(StringRef text) {
  for (size_t i = 1; text.starts_with("\"") && i < text.size() && text[i] != '\n'; ++i)
    if (text[i] == '\\')
      ++i;
    else if (text[i] == '"')
      return text.take_front(i + 1);
  return {};
}

StringRef Scanner::wordAt(StringRef text) {
  return !text.empty() && (llvm::isAlpha(text[0]) || text[0] == '_') ? text.take_while(isInWord)
                                                                     : "";
}

StringRef Scanner::nameAt(StringRef text) {
  size_t length = text.starts_with("%") ? text.drop_front().take_while(isInWord).size() : 0;
  return text.take_front(length ? length + 1 : 0);
}

/// The number that the text starts with, and any letters after it. So `2x` and `1.0f` are one token
/// each, which is refused as a number.
StringRef Scanner::numberAt(StringRef text) {
  StringRef digits = text.starts_with(".") ? text.drop_front() : text;
  if (digits.empty() || !llvm::isDigit(digits[0]))
    return {};
  size_t length = text.take_while(isInWord).size();
  if (!text.starts_with("0x") && llvm::toLower(text[length - 1]) == 'e' && length < text.size() &&
      (text[length] == '-' || text[length] == '+'))
    length += 1 + text.drop_front(length + 1).take_while(isInWord).size();
  return text.take_front(length);
}

StringRef Scanner::takeToken(StringRef &text) {
  StringRef token = text.take_front(1);
  for (auto *match : {wordAt, nameAt, numberAt, stringAt})
    if (StringRef found = match(text); !found.empty())
      token = found;
  text = skipSpaces(text.drop_front(token.size()));
  return token;
}

Scanner::Scanner(OpAsmParser &host)
    : source(wholeText(host)), nameLocation(host.getNameLoc()), callInSource(nameLocation),
      host(host), place() {
  goTo(source.drop_front(host.getCurrentLocation().getPointer() - source.begin()));
}

void Scanner::goTo(StringRef text) { place = {skipSpaces(text), text.begin()}; }

void Scanner::advance(size_t length) { goTo(place.text.drop_front(length)); }

bool Scanner::startsLine() const {
  return StringRef(place.previousEnd, place.text.begin() - place.previousEnd)
             .find_first_of("\r\n") != StringRef::npos;
}

bool Scanner::atNumber() const { return !numberAt(rest()).empty(); }

bool Scanner::accept(StringRef symbols) {
  if (!at(symbols) || (symbols == "-" && at("->")))
    return false;
  // MLIR reads `%h-1` as one name.
  if (symbols == "-" && place.previousEnd == place.text.begin() && isInWord(place.previousEnd[-1]))
    claim();
  advance(symbols.size());
  return true;
}

ParseResult Scanner::expect(StringRef symbols) {
  return accept(symbols) ? success() : refuse("'" + symbols + "'");
}

Location Scanner::getEncodedSourceLoc(SMLoc where) {
  bool isInSource = std::less_equal()(source.begin(), where.getPointer()) &&
                    std::less_equal()(where.getPointer(), source.end());
  return host.getEncodedSourceLoc(isInSource ? where : callInSource);
}

InFlightDiagnostic Scanner::emitError(SMLoc where, const Twine &message) {
  bool isHere = where == getCurrentLocation();
  StringRef stray = isHere ? explainStray(rest()) : "";
  // After a name, a `#` numbers an op's results, and in a clause it starts an attribute.
  if (!stray.empty() && (!at("#") || startsLine() || at("# ")))
    claim();
  InFlightDiagnostic error = mlir::emitError(getEncodedSourceLoc(where));
  if (std::exchange(hasFailed, true) || !claimed) {
    error.abandon();
  } else if (!stray.empty()) {
    error << stray;
    error.report();
    return emitError(where);
  }
  return std::move(error) << message;
}

ParseResult Scanner::refuse(const Twine &expected) {
  StringRef text = rest(), token = takeToken(text);
  SMLoc where = getCurrentLocation();
  if (token.empty() || !llvm::isPrint(token[0]))
    return emitError(where) << "expected " << expected;
  return emitError(where) << "expected " << expected << ", but found '" << token.take_front(40)
                          << "'";
}

ParseResult Scanner::unsupported() {
  return emitError(getCurrentLocation(),
                   "this syntax of MLIR's cannot be used in an op with formulas");
}

ParseResult Scanner::parseCommaSeparatedList(Delimiter delimiter,
                                             function_ref<ParseResult()> parseOne, StringRef) {
  // In the order of `Delimiter`, whose last four are optional.
  static constexpr StringLiteral brackets[] = {"", "()", "[]", "<>", "{}", "()", "[]", "<>", "{}"};
  StringRef both = brackets[static_cast<int>(delimiter)];
  StringRef open = both.take_front(1), close = both.take_back(1);
  if (delimiter >= Delimiter::OptionalParen && !at(open))
    return success();
  if (!both.empty() && expect(open))
    return failure();
  for (bool isFirst = true; both.empty() || !accept(close); isFirst = false) {
    if (!isFirst && !accept(","))
      return both.empty() ? success() : refuse("',' or '" + close + "'");
    if (!isFirst && !both.empty() && at(close))
      claim();
    else if (parseOne() || !isOk())
      return failure();
  }
  return success();
}

ParseResult Scanner::parseKeyword(StringRef keyword, const Twine &message) {
  return acceptWord(keyword) ? success() : refuse("'" + keyword + "'" + message);
}

/// `ExprParser` asks for `!=` and `%` as keywords, since `OpAsmParser` has no method for either.
/// MLIR cannot read them, so accepting one claims the def.
ParseResult Scanner::parseOptionalKeyword(StringRef keyword) {
  if (!wordAt(keyword).empty())
    return success(acceptWord(keyword));
  if (!peekName().empty() || !accept(keyword))
    return failure();
  claim();
  return success();
}

ParseResult Scanner::parseOptionalKeyword(StringRef *keyword) {
  StringRef word = peekWord();
  if (word.empty())
    return failure();
  *keyword = word;
  return success(accept(word));
}

ParseResult Scanner::parseOptionalKeyword(StringRef *keyword, ArrayRef<StringRef> allowed) {
  return llvm::is_contained(allowed, peekWord()) ? parseOptionalKeyword(keyword) : failure();
}

ParseResult Scanner::parseOptionalString(std::string *string) {
  StringRef token = stringAt(rest());
  if (token.empty())
    return failure();
  std::string value;
  for (StringRef left = token.drop_front().drop_back(); !left.empty(); left = left.drop_front()) {
    unsigned code = 0;
    if (!left.consume_front("\\") || left[0] == '"' || left[0] == '\\') {
      value += left[0];
    } else if (left[0] == 'n' || left[0] == 't') {
      value += left[0] == 'n' ? '\n' : '\t';
    } else if (left.size() > 1 && !left.take_front(2).getAsInteger(16, code)) {
      value += static_cast<char>(code);
      left = left.drop_front();
    } else {
      return emitError(SMLoc::getFromPointer(left.data() - 1), "write '\\\\' for a backslash");
    }
  }
  advance(token.size());
  if (string)
    *string = value;
  return success();
}

ParseResult Scanner::parseOptionalSymbolName(StringAttr &name) {
  StringRef word = at("@") ? wordAt(rest().drop_front()) : "";
  if (word.empty())
    return failure();
  name = getBuilder().getStringAttr(word);
  advance(1 + word.size());
  return success();
}

ParseResult Scanner::parseFloat(double &number) {
  StringRef token = numberAt(rest());
  APFloat value(0.0);
  bool isPlain = token.find_first_not_of("0123456789.eE+-") == StringRef::npos && !token.empty() &&
                 (llvm::isDigit(token.back()) || token.back() == '.');
  if (!isPlain || token.starts_with(".") || !token.contains('.'))
    claim();
  if (!isPlain ||
      llvm::errorToBool(value.convertFromString(token, APFloat::rmNearestTiesToEven).takeError()))
    return refuse("a number, such as 2, 0.5, 1e-5 or 0xFF");
  number = value.convertToDouble();
  advance(token.size());
  return success();
}

OptionalParseResult Scanner::parseOptionalInteger(APInt &number) {
  // A number with this many significant digits is too large for 64 bits, whatever follows them.
  constexpr size_t mostDigits = 80;
  if (StringRef word = peekWord(); word == "true" || word == "false") {
    number = APInt(2, word == "true");
    return success(accept(word));
  }
  StringRef text = rest();
  bool isNegative = text.consume_front("-");
  StringRef token = numberAt(text), digits = token;
  unsigned radix = digits.consume_front("0x") ? 16 : 10;
  if (digits.empty() || !llvm::all_of(digits, radix == 16 ? llvm::isHexDigit : llvm::isDigit))
    return std::nullopt;
  digits = digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
  if (digits.take_front(mostDigits).getAsInteger(radix, number))
    return failure();
  number = number.zext(number.getBitWidth() + 1);
  if (isNegative)
    number.negate();
  advance(isNegative + token.size());
  return success();
}

OptionalParseResult Scanner::parseOptionalType(Type &type) {
  SmallVector<Type> known{getBuilder().getIndexType()};
  for (DType dtype : membersOf(dtypes::any))
    known.push_back(typeOf(getContext(), dtype));
  StringRef word = peekWord();
  if (word.empty() || llvm::isUpper(word[0]))
    return std::nullopt;
  for (Type each : known)
    if (std::string text = typeText(each); wordAt(text) == word && accept(text)) {
      type = each;
      return success();
    }
  return std::nullopt;
}

ParseResult Scanner::parseOperand(Name &name, bool) {
  name = {getCurrentLocation(), peekName(), 0};
  if (name.name.empty())
    return refuse("a name, which starts with '%'");
  return success(accept(name.name));
}

OptionalParseResult Scanner::parseOptionalOperand(Name &name, bool) {
  return peekName().empty() ? OptionalParseResult() : parseOperand(name);
}

ParseResult Scanner::parseOperandList(SmallVectorImpl<Name> &names, Delimiter delimiter, bool,
                                      int) {
  if (delimiter == Delimiter::None && peekName().empty())
    return success();
  return parseCommaSeparatedList(delimiter, [&] { return parseOperand(names.emplace_back()); });
}

} // namespace opsmith::formulas
