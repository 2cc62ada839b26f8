#include "compiler/explain/Alternatives.h"
#include "compiler/explain/Statements.h"

using namespace mlir;

namespace opsmith {
using explaining::Lines;

static void addRefusals(ModuleOp module, Lines &lines) {
  module.walk([&](RefuseIfOp refusal) {
    // Every op has many of these.
    if (refusal.getMessage().ends_with(" overflows") ||
        refusal.getMessage().contains(" must not be negative, got") ||
        refusal.getMessage().ends_with("a number that is not positive"))
      return;
    std::string text = refusal.getMessage().str();
    for (auto [mark, shown] :
         {std::pair("{}", "_"), {"{@}", "_"}, {"{#}", ""}, {"{*}", ""}, {"{^}", ""}, {"{{", "{"}})
      text = llvm::join(llvm::split(text, mark), shown);
    lines.insert(text);
  });
}

/// A line of Python is named with its file, which is not the source that the compiler has read.
static std::string nameLine(const SourceLine &line) {
  return StringRef(line.file).ends_with(".py") ? line.file + ":" + std::to_string(line.number)
                                               : "Line " + std::to_string(line.number);
}

llvm::Expected<std::string> explainAlternatives(Program &program, DefOp def,
                                                const Instance &instance, PipelineOptions options) {
  OwningOpRef<ModuleOp> solver = program.solversOf(def),
                        module = program.instancesOf(def, instance);
  options.first = Stage::Entry;
  options.last = Stage::Schedule;
  if (llvm::Error error = program.lower(*solver, options))
    return error;
  auto statements = lowerWithRemarks(program, *module, options, explaining::Versions::Listed);
  if (!statements)
    return statements.takeError();
  Lines refusals;
  addRefusals(*solver, refusals);
  addRefusals(*module, refusals);

  std::string text;
  auto print = [&](StringRef title, const Lines &lines) {
    text += "\n" + title.str() + ":\n";
    for (const std::string &line : lines)
      text += "  " + line + "\n";
  };
  refusals.insert("a wrong kind, dtype, rank or pack; overlap; a size that is negative or "
                  "overflows; a divisor below 1");
  print("It refuses a call with", refusals);
  Lines loops;
  for (const auto &[location, verdict] : program.getVerdicts(def))
    loops.insert(nameLine(program.getLines().find(location)) + ": " + verdict);
  if (!loops.empty())
    print("Its loops", loops);
  for (const explaining::StatementNotes &statement : *statements)
    print(nameLine(statement.line) + ", " + statement.kind, statement.remarks);
  return text;
}

} // namespace opsmith
