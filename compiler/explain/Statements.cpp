#include "compiler/explain/Statements.h"
#include "codegen/common/Remarks.h"
#include "dialects/analysis/Statement.h"
#include "dialects/source/ScalarFunctions.h"

using namespace mlir;

namespace opsmith::explaining {

static std::string kindOf(const Statement &statement) {
  llvm::SetVector<StringRef> names;
  for (ParameterAttr output : statement.getOutputs())
    names.insert(output.getName().getValue());
  return statement.getOp()->getName().stripDialect().str() +
         (names.empty() ? "" : " that writes ") + llvm::join(names, ", ");
}

llvm::Expected<std::vector<StatementNotes>> lowerWithRemarks(Program &program, ModuleOp module,
                                                             const PipelineOptions &options,
                                                             Versions versions) {
  Builder b(module);
  module->setAttr(explainsAttr, b.getUnitAttr());
  const SourceLines &lines = program.getLines();
  std::vector<StatementNotes> all;
  for (const Statement &statement : statementsOf(*module.getOps<DefOp>().begin())) {
    Attribute number = b.getIndexAttr(std::ssize(all));
    StatementNotes &notes =
        all.emplace_back(lines.find(statement.getOp()->getLoc()), kindOf(statement), Lines());
    statement.getOp()->walk([&](Operation *op) {
      tag(op, Tag::Statement, number);
      if (!notes.firstDouble.number && findScalarFunction(op) && op->getResult(0).getType().isF64())
        notes.firstDouble = lines.find(op->getLoc());
    });
  }
  // Other threads may compile in this context, but their modules get no remarks.
  ScopedDiagnosticHandler collect(b.getContext(), [&](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() != DiagnosticSeverity::Remark)
      return failure();
    auto number = findTag<IntegerAttr>(diagnostic.getLocation(), Tag::Statement);
    if (number && (versions == Versions::Listed || diagnostic.getMetadata().empty()))
      all[number.getInt()].remarks.insert(diagnostic.str());
    return success();
  });
  if (llvm::Error error = program.lower(module, options))
    return error;
  return all;
}

} // namespace opsmith::explaining
