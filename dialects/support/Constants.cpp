#include "dialects/support/Constants.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace opsmith {

static std::optional<int64_t> applyBinary(ExprKind kind, int64_t lhs, int64_t rhs) {
  switch (kind) {
  case ExprKind::Add:
    return llvm::checkedAdd(lhs, rhs);
  case ExprKind::Sub:
    return llvm::checkedSub(lhs, rhs);
  case ExprKind::Mul:
    return llvm::checkedMul(lhs, rhs);
  case ExprKind::FloorDiv:
    return rhs > 0 ? std::optional(llvm::divideFloorSigned(lhs, rhs)) : std::nullopt;
  case ExprKind::CeilDiv:
    return rhs > 0 ? std::optional(llvm::divideCeilSigned(lhs, rhs)) : std::nullopt;
  case ExprKind::Mod:
    return rhs > 0 ? std::optional(llvm::mod(lhs, rhs)) : std::nullopt;
  case ExprKind::Min:
  case ExprKind::And:
    return std::min(lhs, rhs);
  case ExprKind::Max:
  case ExprKind::Or:
    return std::max(lhs, rhs);
  case ExprKind::Eq:
    return lhs == rhs;
  case ExprKind::Lt:
    return lhs < rhs;
  case ExprKind::Le:
    return lhs <= rhs;
  case ExprKind::Gt:
    return lhs > rhs;
  case ExprKind::Ge:
    return lhs >= rhs;
  default:
    return std::nullopt;
  }
}

std::optional<int64_t> constantOf(const Expr &expr) {
  if (expr.is(ExprKind::Constant))
    return expr.getNumber();
  if (expr.getOperands().empty() || expr.getKind() >= ExprKind::Factors)
    return std::nullopt;
  std::optional<int64_t> result = constantOf(expr[0]);
  if (result && expr.is(ExprKind::Not))
    return !*result;
  if (result && (expr.is(ExprKind::Neg) || (expr.is(ExprKind::Abs) && *result < 0)))
    return llvm::checkedSub<int64_t>(0, *result);
  for (const Expr &operand : expr.getOperands().drop_front()) {
    std::optional<int64_t> next = result ? constantOf(operand) : std::nullopt;
    result = next ? applyBinary(expr.getKind(), *result, *next) : std::nullopt;
  }
  return result;
}

Expr foldConstants(const Expr &expr) {
  if (expr.getOperands().empty() || expr.isPack())
    return expr;
  Exprs operands = llvm::map_to_vector<4>(expr.getOperands(), foldConstants);
  Expr rebuilt = Expr::node(expr.getKind(), operands);
  if (!expr.isIndex())
    return rebuilt;
  if (llvm::all_of(operands, [](const Expr &each) { return each.is(ExprKind::Constant); }))
    if (std::optional<int64_t> value = constantOf(rebuilt))
      return *value;
  if (expr.is(ExprKind::Add))
    return operands[0] + operands[1];
  if (expr.is(ExprKind::Sub))
    return operands[0] - operands[1];
  return expr.is(ExprKind::Mul) ? operands[0] * operands[1] : rebuilt;
}

} // namespace opsmith
