// The tokens of a def, as people type them.
//
// A `Scanner` is an `OpAsmParser`, so the parsers of the signature and of the explicit ops run on
// it unchanged. It differs from that of MLIR in reading `1e-5`, `.5`, `%h-1`, `!=` and trailing
// commas.
//
// Whatever MLIR can read, MLIR does read: its parser also knows the other dialects, and serves the
// language server. So the scanner stays silent until the def is *claimed*, at the first thing that
// only a formula can have. An unclaimed def is handed back, whether or not it had an error.
#ifndef OPSMITH_DIALECTS_FORMULAS_SCANNER_H
#define OPSMITH_DIALECTS_FORMULAS_SCANNER_H

#include "dialects/source/Syntax.h"

namespace opsmith::formulas {

class Scanner : public mlir::OpAsmParser {
public:
  using ParseResult = mlir::ParseResult;
  using OptionalParseResult = mlir::OptionalParseResult;
  using SMLoc = llvm::SMLoc;
  using StringRef = llvm::StringRef;

  /// Starts at the current token of MLIR's parser.
  explicit Scanner(mlir::OpAsmParser &host);

  void claim() { claimed |= !hasFailed; }
  bool isClaimed() const { return claimed; }
  bool isOk() const { return !hasFailed; }

  /// Only the first error is reported. After it, the text is at its end, so that every loop ends.
  mlir::InFlightDiagnostic emitError(SMLoc where, const llvm::Twine &message = {}) override;
  /// Stops reading, after an error that was reported in another way.
  ParseResult giveUp() { return mlir::failure(hasFailed = true); }
  /// Reports that the next token is not `expected`.
  ParseResult refuse(const llvm::Twine &expected);

  /// The text from the next token on.
  StringRef rest() const { return hasFailed ? "" : place.text; }
  /// Whether the next token is the first on its line.
  bool startsLine() const;
  bool at(StringRef symbols) const { return rest().starts_with(symbols); }
  bool accept(StringRef symbols);
  ParseResult expect(StringRef symbols);
  /// These are empty if the next token is something else. A name comes with its `%`.
  StringRef peekWord() const { return wordAt(rest()); }
  StringRef peekName() const { return nameAt(rest()); }
  bool acceptWord(StringRef word) { return peekWord() == word && accept(word); }
  bool atNumber() const;

  /// For looking ahead: takes the next token off a text, with the comments and spaces after it.
  static StringRef takeToken(StringRef &text);
  static StringRef nameAt(StringRef text);

  /// Where the scanner is. A call of a function leaves for the function's text, and comes back.
  struct Place {
    StringRef text;
    const char *previousEnd;
  };
  Place getPlace() const { return place; }
  void goTo(Place other) { place = other; }
  void goTo(StringRef text);

  // The interface of MLIR's parser. Whatever no source op needs is an error, and so is left to
  // MLIR.
  SMLoc getNameLoc() const override { return nameLocation; }
  mlir::Builder &getBuilder() const override { return host.getBuilder(); }
  SMLoc getCurrentLocation() override {
    return SMLoc::getFromPointer(hasFailed ? "" : place.text.data());
  }
  /// Text of another file has the location of the call that led there.
  mlir::Location getEncodedSourceLoc(SMLoc where) override;

#define OPSMITH_PUNCTUATION(Name, symbols)                                                         \
  ParseResult parse##Name() override { return expect(symbols); }                                   \
  ParseResult parseOptional##Name() override { return mlir::success(accept(symbols)); }
  OPSMITH_PUNCTUATION(Arrow, "->")
  OPSMITH_PUNCTUATION(LBrace, "{")
  OPSMITH_PUNCTUATION(RBrace, "}")
  OPSMITH_PUNCTUATION(LParen, "(")
  OPSMITH_PUNCTUATION(RParen, ")")
  OPSMITH_PUNCTUATION(LSquare, "[")
  OPSMITH_PUNCTUATION(RSquare, "]")
  OPSMITH_PUNCTUATION(Colon, ":")
  OPSMITH_PUNCTUATION(Comma, ",")
  OPSMITH_PUNCTUATION(Equal, "=")
  OPSMITH_PUNCTUATION(Less, "<")
  OPSMITH_PUNCTUATION(Greater, ">")
  OPSMITH_PUNCTUATION(Question, "?")
  OPSMITH_PUNCTUATION(Plus, "+")
  OPSMITH_PUNCTUATION(Minus, "-")
  OPSMITH_PUNCTUATION(Slash, "/")
  OPSMITH_PUNCTUATION(Star, "*")
  OPSMITH_PUNCTUATION(VerticalBar, "|")
  OPSMITH_PUNCTUATION(Ellipsis, "...")
#undef OPSMITH_PUNCTUATION

  using OpAsmParser::parseCommaSeparatedList;
  using OpAsmParser::parseKeyword;
  ParseResult parseCommaSeparatedList(Delimiter delimiter,
                                      llvm::function_ref<ParseResult()> parseOne,
                                      StringRef context = {}) override;
  ParseResult parseKeyword(StringRef keyword, const llvm::Twine &message) override;
  ParseResult parseOptionalKeyword(StringRef keyword) override;
  ParseResult parseOptionalKeyword(StringRef *keyword) override;
  ParseResult parseOptionalKeyword(StringRef *keyword, llvm::ArrayRef<StringRef> allowed) override;
  ParseResult parseOptionalString(std::string *string) override;
  ParseResult parseOptionalSymbolName(mlir::StringAttr &name) override;
  ParseResult parseFloat(double &number) override;
  OptionalParseResult parseOptionalInteger(llvm::APInt &number) override;
  OptionalParseResult parseOptionalType(mlir::Type &type) override;
  ParseResult parseOperand(Name &name, bool allowsNumber = true) override;
  OptionalParseResult parseOptionalOperand(Name &name, bool allowsNumber = true) override;
  ParseResult parseOperandList(llvm::SmallVectorImpl<Name> &names,
                               Delimiter delimiter = Delimiter::None, bool allowsNumber = true,
                               int count = -1) override;
  ParseResult parseKeywordOrCompletion(StringRef *keyword) override {
    return parseOptionalKeyword(keyword);
  }
  ParseResult parseOptionalAttrDict(mlir::NamedAttrList &) override { return mlir::success(); }
  ParseResult parseOptionalAttrDictWithKeyword(mlir::NamedAttrList &) override {
    return peekWord() == "attributes" ? unsupported() : mlir::success();
  }
  void codeCompleteExpectedTokens(llvm::ArrayRef<StringRef>) override {}
  void popCyclicParsing() override {}

#include "dialects/formulas/Unsupported.inc"

protected:
  /// The whole source that MLIR is parsing.
  StringRef source;
  SMLoc nameLocation;
  /// The last call of a function that stands in `source`.
  SMLoc callInSource;

private:
  static StringRef wordAt(StringRef text);
  static StringRef numberAt(StringRef text);
  void advance(size_t length);
  ParseResult unsupported();

  mlir::OpAsmParser &host;
  Place place;
  bool claimed = false, hasFailed = false;
};

} // namespace opsmith::formulas

#endif // OPSMITH_DIALECTS_FORMULAS_SCANNER_H
