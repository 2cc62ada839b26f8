// What one pass of a back end decides about a nest, for a later pass to carry out.
#include "dialects/support/Ops.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {

Attribute VariantAttr::parse(AsmParser &parser, Type) {
  SmallVector<KnownStep> steps;
  auto parseStep = [&]() -> ParseResult {
    KnownStep &step = steps.emplace_back();
    return succeeded(parser.parseOptionalQuestion()) ? success()
                                                     : parser.parseInteger(step.emplace());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, parseStep))
    return {};
  return get(parser.getContext(), steps);
}

void VariantAttr::print(AsmPrinter &printer) const {
  llvm::interleaveComma(getSteps(), printer << '<',
                        [&](KnownStep step) { printer << (step ? std::to_string(*step) : "?"); });
  printer << '>';
}

LogicalResult UnrollAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t lanes,
                                 bool) {
  if (lanes > WIDEST_ACCESS || lanes < 1 || !llvm::isPowerOf2_64(lanes))
    return emitError() << "a thread unrolls 1, 2, 4, 8 or 16 lanes";
  return success();
}

LogicalResult KernelAttr::verify(function_ref<InFlightDiagnostic()> emitError, int64_t lanes,
                                 int64_t axes, DenseI64ArrayAttr roles, DenseI64ArrayAttr widths,
                                 int64_t team, int64_t) {
  if (lanes > WIDEST_ACCESS || !llvm::isPowerOf2_64(lanes) || axes < 1 || axes > MOST_GRID_AXES ||
      roles.size() != widths.size())
    return emitError() << "a kernel has 1, 2, 4, 8 or 16 lanes, 1 to " << int{MOST_GRID_AXES}
                       << " axes, and a role for each width";
  return verifyTeam(emitError, team);
}

LogicalResult KernelAttr::verifyTeam(function_ref<InFlightDiagnostic()> emitError, uint64_t team) {
  if (team > BLOCK_THREADS || !llvm::isPowerOf2_64(team))
    return emitError() << "a team is a power of two of a block's threads";
  return success();
}

bool KernelAttr::hasRole(int64_t role) const {
  return llvm::any_of(getRoles().asArrayRef(), [&](int64_t roles) { return roles & role; });
}

LogicalResult KernelAttr::verifyCursors(Operation *op, size_t cursors) const {
  if (getRoles().asArrayRef().size() != cursors)
    return op->emitOpError() << "needs a role in its kernel for each cursor";
  return success();
}

} // namespace opsmith
