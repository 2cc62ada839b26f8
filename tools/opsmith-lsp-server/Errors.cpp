// Gives the document to the compiler as a program of one source, and places what it reports.
#include "tools/opsmith-lsp-server/Errors.h"
#include "codegen/library/Embedded.h"
#include "compiler/driver/Program.h"
#include "compiler/frontend/Source.h"
#include "tools/opsmith-lsp-server/Symbols.h"

using namespace mlir;

namespace opsmith::server {

static llvm::Error check(const Document &document) {
  StringRef source = document.getSource(), name = document.getUri().file();
  Program program;
  if (!llvm::is_contained(splitTokens(source), stageAttr))
    return program.addSource(source, name);
  if (llvm::Error error = checkText(source, name))
    return error;
  Stage stage{};
  return program.parseDump(source, name, stage).takeError();
}

/// The rest of the text from the finding's line and column on.
static StringRef textAt(const Finding &finding, StringRef text) {
  for (unsigned line = 1; line < finding.line; ++line)
    text = text.substr(text.find('\n')).substr(1);
  return text.substr(finding.column - 1);
}

/// What to underline at the start of the text: one token, but all of `call @f` or `opsmith.def @f`.
static StringRef chooseUnderline(StringRef text) {
  StringRef line = text.take_front(text.find_first_of("\r\n"));
  if (line.empty() || llvm::isSpace(line[0]) || line.starts_with("//"))
    return line.take_front(0);
  if (!llvm::isASCII(line[0]))
    return line.take_until([](char c) { return llvm::isASCII(c); });
  std::vector<Symbol> symbols = findSymbols(line);
  if (!symbols.empty()) {
    StringRef before = spanOf(line.begin(), symbols[0].span.begin());
    if (llvm::all_of(before, [](char c) { return llvm::isAlpha(c) || c == '.' || c == ' '; }))
      return spanOf(line.begin(), symbols[0].span.end());
  }
  return splitTokens(line).front();
}

/// `opsmith.gradient @g of @lu_factor` is refused at a line of the standard op `lu_factor`. Given
/// such a line, this finds the `@name` in the document that most likely led there.
static StringRef blameUse(const char *inStandardOps, StringRef source) {
  std::vector<Symbol> standard = findStandardSymbols(), uses = findSymbols(source);
  auto op = llvm::find_if(standard,
                          [&](const Symbol &each) { return touches(each.whole, inStandardOps); });
  auto suspicion = [&](const Symbol &use) {
    return std::pair(op != standard.end() && op->isSame(use), use.isDifferentiated);
  };
  auto likeliest = llvm::max_element(
      uses, [&](const Symbol &a, const Symbol &b) { return suspicion(a) < suspicion(b); });
  return likeliest == uses.end() ? source.take_front(0) : likeliest->span;
}

/// A finding about the whole file has no place, and goes at the start.
static lsp::Range place(const Finding &finding, const Document &document) {
  StringRef source = document.getSource();
  if (finding.file == document.getUri().file())
    return document.rangeOf(chooseUnderline(textAt(finding, source)));
  if (finding.file.empty())
    return document.rangeOf(chooseUnderline(source));
  return document.rangeOf(blameUse(textAt(finding, embeddedStandardOps()).begin(), source));
}

/// JSON takes only UTF-8, and a message may quote a part of a character.
static std::string messageOf(const Finding &finding) {
  return llvm::json::isUTF8(finding.message) ? finding.message
                                             : llvm::json::fixUTF8(finding.message);
}

static lsp::Diagnostic convert(const Finding &finding, const Document &document) {
  lsp::Diagnostic diagnostic;
  diagnostic.range = place(finding, document);
  diagnostic.severity = lsp::DiagnosticSeverity::Error;
  diagnostic.source = "opsmith";
  diagnostic.message = messageOf(finding);
  diagnostic.relatedInformation.emplace();
  for (const Finding &note : finding.notes)
    diagnostic.relatedInformation->emplace_back(
        lsp::Location(document.getUri(), place(note, document)), messageOf(note));
  return diagnostic;
}

std::vector<lsp::Diagnostic> findErrors(const Document &document) {
  std::vector<Finding> findings;
  llvm::handleAllErrors(
      check(document), [&](const SourceError &error) { findings = error.findings; },
      [&](const llvm::ErrorInfoBase &error) { findings.emplace_back().message = error.message(); });
  std::vector<lsp::Diagnostic> diagnostics;
  diagnostics.reserve(findings.size());
  for (const Finding &finding : findings)
    diagnostics.push_back(convert(finding, document));
  return diagnostics;
}

} // namespace opsmith::server
