// Fuzzes the reader of formulas, the dialect's parser and verifiers, and the inliner.
//
// Any text must be refused with a message, or else print as a source that prints the same. Some of
// those that are admitted also go through the passes up to nests, which must succeed.
#include "compiler/frontend/Source.h"
#include "compiler/driver/Program.h"
#include "dialects/formulas/Library.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/xxhash.h"
#include <random>

using namespace mlir;
using namespace opsmith;

static void lower(StringRef text) {
  Program program;
  if (llvm::errorToBool(program.addSource(text, "fuzz")))
    return;
  PipelineOptions options;
  options.first = Stage::Entry;
  options.last = Stage::Nests;
  for (DefOp def : program.getDefs()) {
    // Only reference code may print.
    options.optimizes = !def.walk([](PrintOp) { return WalkResult::interrupt(); }).wasInterrupted();
    auto instances = instancesOf(def, dtypes::any);
    llvm::cantFail(program.lower(*program.solversOf(def), options));
    if (llvm::Error error = program.lower(*program.instancesOf(def, instances.back()), options))
      llvm::report_fatal_error(std::move(error));
  }
}

static std::string textOf(ModuleOp module) {
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

/// A context keeps every attribute that it has seen, so it is replaced now and then.
static MLIRContext &recentContext() {
  static std::optional<MLIRContext> context;
  static int uses = 0;
  if (uses++ % 2000 == 0)
    context.emplace(MLIRContext::Threading::DISABLED).loadDialect<OpsmithDialect>();
  formulas::Library::of(&*context).startSource();
  return *context;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  std::string text(data, size);
  if (llvm::errorToBool(checkText(text, "fuzz")))
    return 0;
  MLIRContext &context = recentContext();
  bool hasSpoken = false;
  ScopedDiagnosticHandler handler(&context,
                                  [&](Diagnostic &said) { hasSpoken = !said.str().empty(); });
  ParserConfig config(&context, /*verifyAfterParse=*/false);
  OwningOpRef<ModuleOp> earlier = ModuleOp::create(UnknownLoc::get(&context));
  OwningOpRef<ModuleOp> parsed = parseSourceString<ModuleOp>(text, config);
  Inliner inliner(&context);
  if (!parsed || failed(admitSource(*parsed, *earlier, inliner))) {
    if (!hasSpoken)
      llvm::report_fatal_error("refused without a message");
    return 0;
  }
  std::string printed = textOf(*parseSourceString<ModuleOp>(text, config));
  OwningOpRef<ModuleOp> again = parseSourceString<ModuleOp>(printed, config);
  if (!again || textOf(*again) != printed)
    llvm::report_fatal_error("no round trip through\n" + Twine(printed));
  if (llvm::xxh3_64bits(printed) % 16 == 0)
    lower(text);
  return 0;
}

extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t capacity);

/// Changed bytes seldom get past the parser. A word or a line from elsewhere in the text often
/// does.
extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t capacity, unsigned seed) {
  std::minstd_rand random(seed);
  bool takesLines = random() % 4 == 0;
  SmallVector<StringRef> pieces;
  llvm::SplitString(StringRef(data, size), pieces, takesLines ? "\n" : " \n,:()[]<>{}");
  if (pieces.empty() || random() % 4 == 0)
    return LLVMFuzzerMutate(data, size, capacity);
  StringRef old = pieces[random() % pieces.size()], fresh;
  for (int i = 0; i < 8 && (fresh.empty() || (fresh[0] == '%') != (old[0] == '%')); ++i)
    fresh = pieces[random() % pieces.size()];
  const std::string choices[] = {fresh.str(), fresh.str(), fresh.str(), "",
                                 (old + (takesLines ? "\n" : ", ") + fresh).str()};
  std::string text(data, size);
  text.replace(old.data() - data, old.size(), choices[random() % std::size(choices)]);
  return text.copy(data, capacity);
}
