#include "compiler/loops/MainPiece.h"

using namespace mlir;

namespace opsmith {

/// Returns null if the index has no such piece.
static ExprAttr straighten(const Statement &statement, ExprAttr index,
                           SmallVectorImpl<Guard> &guards) {
  if (statement.linearize(index))
    return index;
  SmallVector<ExprAttr> operands, fixed;
  ExprAttr moving;
  for (ExprAttr operand : index.getOperands()) {
    if (!operands.emplace_back(straighten(statement, operand, guards)))
      return {};
    if (statement.mentionsAxis(operand))
      moving = operands.back();
    else
      fixed.push_back(operand);
  }
  if (ExprAttr rebuilt = ExprAttr::node(index.getKind(), operands); statement.linearize(rebuilt))
    return rebuilt;
  if (fixed.size() + 1 != operands.size())
    return {};

  auto constant = [&](int64_t value) { return ExprAttr::constant(index.getContext(), value); };
  if (index.is(ExprKind::Abs)) {
    // `abs(a - i)` means `abs(i - a)`. Around another `abs`, it folds the far end back.
    auto falls = [](auto term) {
      return term.second.is(ExprKind::Constant) && term.second.getValue() < 0;
    };
    if (moving == index[0] && llvm::all_of(statement.linearize(moving)->coefficients, falls))
      moving = constant(0) - moving;
    guards.push_back({moving, constant(0), constant(INT64_MAX)});
  } else if (index.is(ExprKind::Min) || index.is(ExprKind::Max)) {
    for (ExprAttr bound : fixed)
      guards.push_back(index.is(ExprKind::Min) ? Guard{moving, constant(INT64_MIN), bound}
                                               : Guard{moving, bound, constant(INT64_MAX)});
  } else if (index.is(ExprKind::Mod) && moving == operands[0] && !fixed[0].is(ExprKind::Constant)) {
    guards.push_back({moving, constant(0), fixed[0] - constant(1)});
  } else {
    return {};
  }
  return moving;
}

std::optional<MainPiece> findMainPiece(const Statement &statement, ExprAttr index) {
  MainPiece piece;
  piece.linear = straighten(statement, index, piece.guards);
  if (!piece.linear || (!piece.guards.empty() && statement.mentionsLoaded(index)))
    return std::nullopt;
  return piece;
}

} // namespace opsmith
