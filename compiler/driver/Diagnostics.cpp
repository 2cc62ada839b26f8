#include "compiler/driver/Diagnostics.h"
#include "dialects/formulas/Spelling.h"

using namespace mlir;

namespace opsmith {
namespace {

/// Advice for errors that MLIR's lexer and parser report before the dialect has a say.
struct Hint {
  StringLiteral source;  ///< How the text at the caret starts.
  StringLiteral message; ///< Part of MLIR's message.
  StringLiteral advice;
};

constexpr Hint hints[] = {
    {"/ ", "expected", "write 'floordiv' or 'ceildiv'"},
    {"* ", "expected ':'", "leave out the op's name and its type, and write a formula"},
    {"+ ", "expected ':'", "leave out the op's name and its type, and write a formula"},
    {"", "region entry argument",
     "an axis needs a new name; a map names the axis of its 'for' as in [at %i]"},
    {"Opsmith.", "", "write 'opsmith', in lower case"},
    {"}", "expected operation name", "this brace closes nothing"},
    {"", "expects a non-empty block", "end it with 'yield'"},
    {"", "custom op '", "a source holds only 'opsmith.def', 'opsmith.func' and 'opsmith.gradient'"},
    {"", "cannot name an operation with no results",
     "statements write to tensors, as in call @op(%x) -> (%y)"},
    {"", "'index' vs '!opsmith.tensor'",
     "a tensor is no index, and a routine takes one after 'in' or 'out'"},
    {"", "invalid kind attribute",
     "a kind of failure, 'value' or 'linalg', goes before the message"},
    {"->", "expected operation name", "an extern's '->' goes before its other clauses"},
    {"", "expected SSA operand",
     "a name starts with '%', and a number goes in a formula, as in %y = %x + 1"},
    {"", "expects different type", "convert with 'cast'; indices go in 'eval' and 'test'"},
    {"", "expected operation name", "a closing brace may be missing"},
    {"", "to begin a region",
     "the clauses are 'doc', and then any 'let', 'require', 'when' and 'exclude'"},
};

} // namespace

char SourceError::ID;

Diagnostics::Diagnostics(MLIRContext &context) : printer(files, &context, stream) {
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) { report(diagnostic); });
}

const llvm::MemoryBuffer &Diagnostics::addFile(StringRef text, StringRef name) {
  return *files.getMemoryBuffer(
      files.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, name), {}));
}

llvm::Error Diagnostics::take() {
  std::scoped_lock lock(mutex);
  return llvm::make_error<SourceError>(StringRef(std::exchange(reported, {})).rtrim().str(),
                                       std::exchange(upgrade, {}), std::exchange(findings, {}));
}

/// Syntax errors are always in the last file.
StringRef Diagnostics::textAt(Location location) {
  auto place = dyn_cast<FileLineColLoc>(location);
  if (!place || !files.getNumBuffers())
    return "";
  SMLoc at =
      files.FindLocForLineAndColumn(files.getNumBuffers(), place.getLine(), place.getColumn());
  return at.isValid() ? at.getPointer() : "";
}

/// `offerUpgrade` has left the two texts in the metadata.
void Diagnostics::noteUpgrade(Diagnostic &diagnostic) {
  ArrayRef<DiagnosticArgument> texts = diagnostic.getMetadata();
  StringRef rest = textAt(diagnostic.getLocation());
  if (texts.size() != 2 || upgrade || rest.empty())
    return;
  const char *start = files.getMemoryBuffer(files.getNumBuffers())->getBufferStart();
  upgrade = {static_cast<size_t>(rest.data() - start),
             cast<StringAttr>(texts[0].getAsAttribute()).str(),
             cast<StringAttr>(texts[1].getAsAttribute()).str()};
}

static Finding makeFinding(const Diagnostic &diagnostic, std::string message) {
  Finding finding;
  finding.message = std::move(message);
  if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>()) {
    finding.file = place.getFilename().str();
    finding.line = place.getLine();
    finding.column = place.getColumn();
  }
  for (const Diagnostic &note : diagnostic.getNotes())
    finding.notes.push_back(makeFinding(note, note.str()));
  return finding;
}

void Diagnostics::report(Diagnostic &diagnostic) {
  std::scoped_lock lock(mutex);
  noteUpgrade(diagnostic);
  std::string text = diagnostic.str();
  // MLIR starts a syntax error with "custom op 'opsmith.load' ", which the caret makes needless.
  if (text.starts_with("custom op 'opsmith.") && !StringRef(text).contains("is unknown"))
    text = StringRef(text).split("' ").second.str();
  const Hint *hint = llvm::find_if(hints, [&](const Hint &each) {
    return textAt(diagnostic.getLocation()).ltrim(" \t\r\n").starts_with(each.source) &&
           StringRef(text).contains(each.message);
  });
  // MLIR may point at the end of the line before a stray character.
  StringRef stray = formulas::explainStray(textAt(diagnostic.getLocation()).ltrim(" \t\r\n"));
  if (!stray.empty() && text != stray && !StringRef(text).contains('%'))
    text.append("; ").append(stray);
  else if (hint != std::end(hints))
    text.append("; ").append(hint->advice);
  printer.emitDiagnostic(diagnostic.getLocation(), text, diagnostic.getSeverity());
  for (Diagnostic &note : diagnostic.getNotes())
    printer.emitDiagnostic(note.getLocation(), note.str(), note.getSeverity());
  if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
    findings.push_back(makeFinding(diagnostic, std::move(text)));
}

} // namespace opsmith
