#include "compiler/driver/Explain.h"
#include "codegen/common/Remarks.h"
#include "dialects/analysis/Statement.h"
#include <set>

using namespace mlir;

namespace opsmith {

/// One statement becomes many nests, about which passes say the same things.
using Lines = llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>;

static void addRefusals(ModuleOp module, Lines &lines) {
  module.walk([&](RefuseIfOp refusal) {
    // Every op has many of these.
    if (refusal.getMessage().ends_with(" overflows") ||
        refusal.getMessage().contains(" must not be negative, got") ||
        refusal.getMessage().ends_with("a number that is not positive"))
      return;
    std::string text = refusal.getMessage().str();
    for (auto [mark, shown] :
         {std::pair("{}", "_"), {"{@}", "_"}, {"{#}", ""}, {"{*}", ""}, {"{{", "{"}})
      text = llvm::join(llvm::split(text, mark), shown);
    lines.insert(text);
  });
}

static unsigned lineOf(Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  return place ? place.getLine() : 0;
}

static std::string describe(const Statement &statement, LineNamer nameLine) {
  llvm::SetVector<StringRef> names;
  for (ParameterAttr output : statement.getOutputs())
    names.insert(output.getName().getValue());
  return nameLine(lineOf(statement.getOp()->getLoc())) + ", " +
         statement.getOp()->getName().stripDialect().str() + (names.empty() ? "" : " to ") +
         llvm::join(names, ", ");
}

llvm::Expected<std::string> explain(Program &program, DefOp def, const Instance &instance,
                                    PipelineOptions options, LineNamer nameLine) {
  MLIRContext *context = def.getContext();
  OwningOpRef<ModuleOp> module = program.instancesOf(def, instance);
  module.get()->setAttr(explainsAttr, UnitAttr::get(context));
  // The statements of a call share its location, so each gets one of its own.
  llvm::MapVector<Location, std::pair<std::string, Lines>> statements;
  for (const Statement &statement : statementsOf(*module->getOps<DefOp>().begin())) {
    Location own = named(Twine(statements.size()), statement.getOp()->getLoc());
    statements[own].first = describe(statement, nameLine);
    statement.getOp()->setLoc(own);
  }
  ScopedDiagnosticHandler collect(context, [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Remark)
      return failure();
    if (auto *found = statements.find(diagnostic.getLocation()); found != statements.end())
      found->second.second.insert(diagnostic.str());
    return success();
  });

  Lines refusals;
  OwningOpRef<ModuleOp> solver = program.solversOf(def);
  for (ModuleOp each : {*solver, *module}) {
    options.first = Stage::Entry;
    options.last = Stage::Nests;
    if (llvm::Error error = program.lower(each, options))
      return error;
    addRefusals(each, refusals);
  }
  options.first = options.last = Stage::Schedule;
  if (llvm::Error error = program.lower(*module, options))
    return error;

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
    loops.insert(nameLine(lineOf(location)) + ": " + verdict);
  if (!loops.empty())
    print("Its loops", loops);
  for (const auto &[title, remarks] : llvm::make_second_range(statements))
    print(title, remarks);
  return text;
}

} // namespace opsmith
