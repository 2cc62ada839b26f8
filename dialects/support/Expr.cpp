#include "dialects/support/Expr.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;

namespace opsmith {

struct Expr::Node {
  ExprKind kind;
  int64_t number;
  Value value;
  SmallVector<Expr, 2> operands;
  size_t hash;
};

Expr::Expr(ExprKind kind, int64_t number, Value value, ArrayRef<Expr> operands) {
  llvm::hash_code hash = llvm::hash_combine(kind, number, value);
  for (const Expr &operand : operands)
    hash = llvm::hash_combine(hash, operand.getHash());
  root = std::make_shared<Node>(Node{kind, number, value, SmallVector<Expr, 2>(operands), hash});
}

Expr::Expr(Value value) {
  if (auto constant = value.getDefiningOp<arith::ConstantIndexOp>())
    *this = constant.value();
  else if (Operation *op = value.getDefiningOp(); isa_and_present<EvalOp, TestOp, ExprOp>(op))
    *this = TypeSwitch<Operation *, Expr>(op).Case<EvalOp, TestOp, ExprOp>(
        [](auto named) { return Expr(named.getExpr(), named.getIndices()); });
  else
    *this = Expr(ExprKind::Operand, 0, value, {});
}

Expr::Expr(ExprAttr stored, ValueRange operands) {
  if (stored.is(ExprKind::Constant))
    *this = stored.getValue();
  else if (stored.is(ExprKind::Operand))
    *this = Expr(operands[stored.getPosition()]);
  else
    *this = node(stored.getKind(), llvm::map_to_vector(stored.getOperands(), [&](ExprAttr each) {
                   return Expr(each, operands);
                 }));
}

bool Expr::operator==(const Expr &other) const {
  if (root == other.root || !root || !other.root)
    return root == other.root;
  const Node &own = *root, &its = *other.root;
  return own.hash == its.hash && own.kind == its.kind && own.number == its.number &&
         own.value == its.value && own.operands == its.operands;
}

size_t Expr::getHash() const { return root->hash; }
ExprKind Expr::getKind() const { return root->kind; }
int64_t Expr::getNumber() const { return root->number; }
Value Expr::getValue() const { return isPack() ? (*this)[0].getValue() : root->value; }
ArrayRef<Expr> Expr::getOperands() const { return root->operands; }

Exprs Expr::getFactors() const {
  return Exprs(is(ExprKind::Factors) ? getOperands() : ArrayRef(*this));
}

SmallVector<Value> Expr::getLeaves() const {
  llvm::SmallSetVector<Value, 6> leaves;
  hasLeaf([&](Value leaf) {
    leaves.insert(leaf);
    return false;
  });
  return leaves.takeVector();
}

bool Expr::hasLeaf(function_ref<bool(Value)> test) const {
  if (is(ExprKind::Operand))
    return test(getValue());
  return llvm::any_of(getOperands(), [&](const Expr &operand) { return operand.hasLeaf(test); });
}

Expr Expr::substitute(function_ref<Expr(Value)> replace) const {
  if (getOperands().empty()) {
    Expr own = is(ExprKind::Operand) ? replace(getValue()) : Expr();
    return own ? own : *this;
  }
  return node(getKind(), llvm::map_to_vector(getOperands(), [&](const Expr &operand) {
                return operand.substitute(replace);
              }));
}

/// Builds the attribute in which each leaf is the operand that `numberOf` gives.
static ExprAttr number(MLIRContext *context, const Expr &expr,
                       function_ref<unsigned(Value)> numberOf) {
  if (expr.is(ExprKind::Constant))
    return ExprAttr::constant(context, expr.getNumber());
  if (expr.is(ExprKind::Operand))
    return ExprAttr::operand(context, numberOf(expr.getValue()));
  return ExprAttr::node(expr.getKind(),
                        llvm::map_to_vector(expr.getOperands(), [&](const Expr &operand) {
                          return number(context, operand, numberOf);
                        }));
}

ExprAttr Expr::store(MLIRContext *context, SmallVectorImpl<Value> &operands) const {
  return number(context, *this, [&](Value leaf) {
    size_t position = llvm::find(operands, leaf) - operands.begin();
    if (position == operands.size())
      operands.push_back(leaf);
    return position;
  });
}

static Expr fold(ExprKind kind, const Expr &lhs, const Expr &rhs,
                 std::optional<int64_t> (*apply)(int64_t, int64_t)) {
  if (lhs.is(ExprKind::Constant) && rhs.is(ExprKind::Constant))
    if (std::optional<int64_t> value = apply(lhs.getNumber(), rhs.getNumber()))
      return *value;
  return Expr::node(kind, {lhs, rhs});
}

Expr operator+(const Expr &lhs, const Expr &rhs) {
  if (lhs.isConstant(0) || rhs.isConstant(0))
    return lhs.isConstant(0) ? rhs : lhs;
  return fold(ExprKind::Add, lhs, rhs, llvm::checkedAdd<int64_t>);
}

Expr operator-(const Expr &lhs, const Expr &rhs) {
  return rhs.isConstant(0) ? lhs : fold(ExprKind::Sub, lhs, rhs, llvm::checkedSub<int64_t>);
}

Expr operator*(const Expr &lhs, const Expr &rhs) {
  if (lhs.isConstant(0) || rhs.isConstant(1))
    return lhs;
  if (rhs.isConstant(0) || lhs.isConstant(1))
    return rhs;
  return fold(ExprKind::Mul, lhs, rhs, llvm::checkedMul<int64_t>);
}

static Expr join(ExprKind kind, const Expr &lhs, const Expr &rhs) {
  if (lhs && rhs)
    return Expr::node(kind, {lhs, rhs});
  return lhs ? lhs : rhs;
}

Expr operator&(const Expr &lhs, const Expr &rhs) { return join(ExprKind::And, lhs, rhs); }
Expr operator|(const Expr &lhs, const Expr &rhs) { return join(ExprKind::Or, lhs, rhs); }

Exprs exprsOf(Attribute stored, ValueRange operands) {
  return llvm::map_to_vector<4>(cast<ArrayAttr>(stored).getAsRange<ExprAttr>(),
                                [&](ExprAttr each) { return Expr(each, operands); });
}

ArrayAttr storeAll(MLIRContext *context, ArrayRef<Expr> exprs, SmallVectorImpl<Value> &operands) {
  return arrayOf(context, llvm::map_to_vector(exprs, [&](const Expr &each) {
                   return each.store(context, operands);
                 }));
}

Expr extentOf(const Expr &dim) {
  if (dim.isPack())
    return dim[0];
  Expr product = 1;
  for (const Expr &factor : dim.getFactors())
    product = product * factor;
  return product;
}

bool divides(const Expr &expr) {
  return expr.is(ExprKind::FloorDiv) || expr.is(ExprKind::CeilDiv) || expr.is(ExprKind::Mod);
}

Expr fromSignature(DefOp def, ExprAttr expr) { return {expr, def.getBody()->getArguments()}; }

bool isPackSize(Value value) {
  auto size = dyn_cast_or_null<BlockArgument>(value);
  auto def = size ? dyn_cast_or_null<DefOp>(size.getOwner()->getParentOp()) : DefOp();
  return def && def.isPack(size.getArgNumber());
}

bool isDimension(DefOp def, const Expr &expr) {
  ExprAttr own = toSignature(def, expr);
  auto has = [&](ParameterAttr tensor) {
    return tensor.isTensor() && llvm::any_of(tensor.getDims(), [&](ExprAttr dim) {
             return extentOf(dim) == own || llvm::is_contained(dim.getFactors(), own);
           });
  };
  return expr.isPack() || llvm::any_of(def.getParameters(), has) ||
         llvm::any_of(def.getTemps(), has);
}

ExprAttr toSignature(DefOp def, const Expr &expr) {
  return number(def.getContext(), expr,
                [](Value size) { return cast<BlockArgument>(size).getArgNumber(); });
}

} // namespace opsmith
