// MLIR's lexer reports an error for `!=`, `&` or `.5` as soon as it looks at one, and `OpAsmParser`
// has no way to pass over text. Rewriting a source before MLIR sees it would serve only the tools
// that do so, and not the language server or an author's own `mlir-opt`. So this file, and no
// other, reaches into the lexer. The structs below mirror the first members of its private classes.
#include "dialects/formulas/MlirLexer.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;

namespace opsmith::formulas {
namespace {

static_assert(LLVM_VERSION_MAJOR == 22, "compare the structs below with mlir/lib/AsmParser");

struct Lexer {
  const void *sourceManager;
  MLIRContext *context;
  StringRef text;
  const char *next;
};
struct ParserState {
  const void *config;
  Lexer lexer;
};
struct Parser {
  MLIRContext *builder;
  ParserState *state;
};
struct AsmParserImpl {
  const void *virtuals;
  SMLoc nameLocation;
  Parser *parser;
};

} // namespace

static Lexer &lexerOf(OpAsmParser &parser) {
  Lexer &lexer = reinterpret_cast<AsmParserImpl &>(parser).parser->state->lexer;
  const char *token = parser.getCurrentLocation().getPointer();
  if (lexer.context != parser.getContext() || token < lexer.text.begin() || token > lexer.next)
    llvm::report_fatal_error("this MLIR's lexer is not the one that Opsmith was written for");
  return lexer;
}

StringRef wholeText(OpAsmParser &parser) { return lexerOf(parser).text; }

void resumeAt(OpAsmParser &parser, const char *next) {
  lexerOf(parser).next = next;
  // Taking the current token has the lexer read the next one.
  StringAttr symbol;
  StringRef word;
  if (failed(parser.parseOptionalSymbolName(symbol)))
    (void)parser.parseOptionalKeyword(&word);
}

} // namespace opsmith::formulas
