// The statements of an instance that is being explained, and what the passes remark on each.
#ifndef OPSMITH_COMPILER_EXPLAIN_STATEMENTS_H
#define OPSMITH_COMPILER_EXPLAIN_STATEMENTS_H

#include "compiler/driver/Program.h"
#include <set>

namespace opsmith::explaining {

/// One statement becomes many nests, about which passes say the same things.
using Lines = llvm::SetVector<std::string, std::vector<std::string>, std::set<std::string>>;

struct StatementNotes {
  SourceLine line;
  std::string kind; ///< As in "map to out".
  Lines remarks;
  /// The first line at which the author's own arithmetic is in f64. Its number is 0 if none is.
  SourceLine firstDouble = {};
};

enum class Versions : uint8_t { Listed, LeftOut };

/// Marks the module as being explained, tags the ops of each statement with its number, and runs
/// the stages of `options`. `versions` says whether the notes get what `remarkOnVersion` says.
llvm::Expected<std::vector<StatementNotes>> lowerWithRemarks(Program &program,
                                                             mlir::ModuleOp module,
                                                             const PipelineOptions &options,
                                                             Versions versions);

} // namespace opsmith::explaining

#endif // OPSMITH_COMPILER_EXPLAIN_STATEMENTS_H
