// Compares the conditions of accesses by a truth table. The branches of `if a ... else if b ...`
// have the conditions `a`, `not a and b` and `not a and not b`, of which one always holds.
#include "compiler/ordering/Steps.h"
#include "dialects/source/Numbers.h"

using namespace mlir;

namespace opsmith::ordering {
namespace {

/// A bit for each row of a table over six atoms. An atom is a condition that is not taken apart.
using Column = uint64_t;

class TruthTable {
public:
  Column of(Value condition) { return condition ? of(Expr(condition)) : ~Column{0}; }
  bool isComplete() const { return atoms.size() <= std::size(columns) && stepsLeft >= 0; }

private:
  static constexpr Column columns[] = {0xAAAAAAAAAAAAAAAA, 0xCCCCCCCCCCCCCCCC, 0xF0F0F0F0F0F0F0F0,
                                       0xFF00FF00FF00FF00, 0xFFFF0000FFFF0000, 0xFFFFFFFF00000000};
  Column of(const Expr &condition);

  Exprs atoms;
  int stepsLeft = 100;
};

} // namespace

Column TruthTable::of(const Expr &condition) {
  if (--stepsLeft < 0)
    return 0;
  switch (condition.getKind()) {
  case ExprKind::And:
    return of(condition[0]) & of(condition[1]);
  case ExprKind::Or:
    return of(condition[0]) | of(condition[1]);
  case ExprKind::Not:
    return ~of(condition[0]);
  case ExprKind::Ge:
    return ~of(Expr::node(ExprKind::Lt, condition.getOperands()));
  case ExprKind::Gt:
    return ~of(Expr::node(ExprKind::Le, condition.getOperands()));
  default:
    break;
  }
  Operation *op = condition.getValue() ? condition.getValue().getDefiningOp() : nullptr;
  if (isa_and_present<AndOp>(op))
    return of(op->getOperand(0)) & of(op->getOperand(1));
  if (isa_and_present<OrOp>(op))
    return of(op->getOperand(0)) | of(op->getOperand(1));
  if (isa_and_present<NotOp>(op))
    return ~of(op->getOperand(0));
  if (auto select = dyn_cast_or_null<SelectOp>(op)) {
    Column holds = of(select.getCondition());
    return (holds & of(select.getIfTrue())) | (~holds & of(select.getIfFalse()));
  }
  if (isa_and_present<ConstantOp>(op))
    return isZero(op->getResult(0)) ? 0 : ~Column{0};
  if (!llvm::is_contained(atoms, condition))
    atoms.push_back(condition);
  return isComplete() ? columns[llvm::find(atoms, condition) - atoms.begin()] : 0;
}

bool implies(Value premise, ArrayRef<Value> alternatives) {
  if (llvm::is_contained(alternatives, premise) || llvm::is_contained(alternatives, Value()))
    return true;
  TruthTable table;
  Column exceptions = table.of(premise);
  for (Value each : alternatives)
    exceptions &= ~table.of(each);
  return table.isComplete() && !exceptions;
}

bool excludes(Value first, Value second) {
  TruthTable table;
  return !(table.of(first) & table.of(second)) && table.isComplete();
}

} // namespace opsmith::ordering
