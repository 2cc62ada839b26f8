#include "dialects/formulas/Terms.h"
#include "dialects/source/Limits.h"
#include "dialects/source/ScalarFunctions.h"

using namespace mlir;

namespace opsmith::formulas {

struct Term::Recipe {
  TermBuilder::Maker make;
  bool isWhole;
  Operation *marker; ///< An unused op at the place where the formula stands.
  llvm::SmallDenseMap<Type, Value, 1> made = llvm::SmallDenseMap<Type, Value, 1>();
};

Term::Term(Value value) : kind(Typed), value(value) {
  if (value.getType().isIndex())
    *this = Term(Expr(value));
}

bool Term::isCondition() const { return kind == Index && expr.isCondition(); }

bool Term::isWhole() const {
  return kind == Open ? recipe->isWhole : kind != Literal || isa<IntegerAttr>(literal);
}

Type Term::getType() const { return kind == Typed ? value.getType() : Type(); }

bool isIndexLike(const Term &term) {
  auto number = dyn_cast_or_null<IntegerAttr>(term.literal);
  return number ? number.getValue().isSignedIntN(64)
                : term.kind == Term::Index && !term.isCondition();
}

std::optional<ExprKind> indexOperatorOf(StringRef function) {
  std::optional<ExprKind> kind = symbolizeExprKind(function);
  return kind >= ExprKind::Add && kind < ExprKind::Eq ? kind : std::nullopt;
}

Value TermBuilder::placeholder(Type type) {
  return UnrealizedConversionCastOp::create(b, b.getUnknownLoc(), type, ValueRange()).getResult(0);
}

bool TermBuilder::isInteger(const Term &term) {
  DTypeSet possible = term.kind == Term::Typed ? def.getPossible(term.getType()) : 0;
  return possible && !(possible & ~dtypes::integer);
}

Type TermBuilder::commonType(ArrayRef<Term> terms, SMLoc where) {
  Type common;
  for (const Term &term : terms) {
    Type own = term.isCondition() ? b.getI1Type() : term.getType();
    if (common && own && own != common) {
      bool losesMore = common.isInteger(1) || !(def.getPossible(own) & ~dtypes::complex);
      scanner.emitError(where) << "one side is " << typeText(common) << " and the other "
                               << typeText(own) << "; convert one, as in "
                               << typeText(losesMore ? own : common) << "(...)";
    }
    common = common ? common : own;
  }
  return common;
}

//===--- Meeting a dtype --------------------------------------------------===//

Expr TermBuilder::withPositions(const Expr &expr, SMLoc where) {
  return expr.substitute([&](Value leaf) {
    if (!packAxes.contains(leaf))
      return Expr();
    Value position = CastOp::create(b, at(where), b.getI64Type(), leaf);
    return Expr(Value(CastOp::create(b, at(where), b.getIndexType(), position)));
  });
}

Value TermBuilder::valueOf(const Expr &index, SMLoc where) {
  if (index.is(ExprKind::Operand))
    return index.getValue();
  SmallVector<Value> operands;
  ExprAttr stored = index.store(b.getContext(), operands);
  if (index.isCondition())
    return TestOp::create(b, at(where), operands, stored);
  return EvalOp::create(b, at(where), operands, stored);
}

Value TermBuilder::coerce(const Term &term, Type type, SMLoc where) {
  if (type.isIndex())
    return valueOf(asIndex(term, where), where);
  // If a signature says `real<T>` where that is always T, the def's verifier reports it.
  if (auto derived = dyn_cast<DerivedType>(type))
    type = def.getDerived(derived.getVariable(), derived.getIsComplex());
  Type own = term.isCondition() ? b.getI1Type() : term.getType();
  if (term.kind == Term::Array) {
    scanner.emitError(where, "this is a tensor, and needs subscripts, as in %x[%i] or %x[]");
  } else if (own == type) {
    return term.isCondition() ? valueOf(withPositions(term.expr, where), where) : term.value;
  } else if (type.isInteger(1) && term.kind != Term::Literal && term.kind != Term::Open) {
    scanner.emitError(where, "expected a condition, such as %x != 0");
  } else if (own) {
    scanner.emitError(where) << "this is " << typeText(own) << ", where " << typeText(type)
                             << " is needed; convert it with " << typeText(type) << "(...)";
  } else if (term.kind == Term::Literal) {
    return ConstantOp::create(b, at(where), type, term.literal);
  } else if (term.shadow && !(def.getPossible(type) & ~dtypes::inexact)) {
    return type.isF64() ? term.shadow : CastOp::create(b, at(where), type, term.shadow);
  } else if (term.kind == Term::Index) {
    Value index =
        valueOf(term.expr.getValue() ? term.expr : withPositions(term.expr, where), where);
    auto reopened = index.getDefiningOp<CastOp>();
    return reopened && reopened.getInput().getType() == type
               ? reopened.getInput()
               : CastOp::create(b, at(where), type, index);
  } else if (term.kind == Term::Open && scanner.isOk()) {
    return coerceOpen(term, type, where);
  }
  return placeholder(type);
}

/// Emits an open term's ops, once for each dtype. Beside a complex number, `sqrt(2)` is computed as
/// a real one, and then converted.
Value TermBuilder::coerceOpen(const Term &term, Type type, SMLoc where) {
  Term::Recipe &recipe = *term.recipe;
  if (!recipe.isWhole && !(def.getPossible(type) & dtypes::inexact)) {
    if (!isOnTrial)
      scanner.emitError(where) << "this need not be a whole number, where " << typeText(type)
                               << " is needed; convert the other side to a float, or this with "
                               << typeText(type) << "(...)";
    return placeholder(type);
  }
  if (Value made = recipe.made.lookup(type))
    return made;
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(recipe.marker);
  Type real = def.getDerived(type, /*isComplex=*/false);
  Value made = recipe.make(real);
  return recipe.made[type] = real == type ? made : CastOp::create(b, at(where), type, made);
}

Term TermBuilder::defer(Maker make, bool isWhole, ArrayRef<Term> operands, SMLoc where) {
  Term term;
  for (const Term &operand : operands)
    if (operand.kind == Term::Open)
      term.size = std::max(term.size, operand.size + 1);
  if (term.size > mostNesting) {
    scanner.emitError(where)
        << "over " << mostNesting
        << " operations in a row have no dtype; give one to the first, as in T(...)";
    return {};
  }
  term.kind = Term::Open;
  term.recipe = std::make_shared<Term::Recipe>(
      Term::Recipe{std::move(make), isWhole, placeholder(b.getI1Type()).getDefiningOp()});
  return term;
}

Value TermBuilder::settle(const Term &term, SMLoc where) {
  Type type = commonType(term, where);
  if (!type)
    type = term.isWhole() ? Type(b.getI64Type()) : b.getF64Type();
  return coerce(term, type, where);
}

Term TermBuilder::reopen(Value settled, SMLoc where, Value shadow) {
  if (settled.getType().isInteger(64)) {
    Term index(Value(CastOp::create(b, at(where), b.getIndexType(), settled)));
    index.shadow = shadow;
    return index;
  }
  return defer([=, this](Type type) { return convert(Term(settled), type, where).value; },
               /*isWhole=*/false, {}, where);
}

Term TermBuilder::convert(const Term &term, Type type, SMLoc where) {
  if (type.isIndex()) {
    bool isWhole =
        isInteger(term) || (term.kind != Term::Typed && term.isWhole() && !term.isCondition());
    return Term(asIndex(isWhole ? term : convert(term, b.getI64Type(), where), where));
  }
  bool holdsIt = term.isWhole() || !(def.getPossible(type) & ~dtypes::inexact);
  if (term.kind != Term::Typed && !term.isCondition() &&
      (term.kind == Term::Literal || (holdsIt && !type.isInteger(1))))
    return Term(coerce(term, type, where));
  Value value = settle(term, where);
  return Term(value.getType() == type ? value : CastOp::create(b, at(where), type, value));
}

Expr TermBuilder::asIndex(const Term &term, SMLoc where, bool keepsPacks) {
  if (isIndexLike(term) && term.literal)
    return cast<IntegerAttr>(term.literal).getValue().getSExtValue();
  if (isIndexLike(term))
    return keepsPacks ? term.expr : withPositions(term.expr, where);
  if (isInteger(term) || (term.kind == Term::Open && term.isWhole()))
    return Expr(Value(CastOp::create(b, at(where), b.getIndexType(), settle(term, where))));
  if (term.kind == Term::Array)
    coerce(term, b.getI64Type(), where);
  else if (term.kind == Term::Literal && term.isWhole())
    scanner.emitError(where, "the number does not fit in an index");
  else
    scanner.emitError(where, "an index must be an integer; divide with 'floordiv', and convert a "
                             "float or a condition with index(...)");
  return 0;
}

//===--- Operations -------------------------------------------------------===//

Term TermBuilder::indexNode(ExprKind kind, ArrayRef<Term> operands, SMLoc where) {
  unsigned size = 1;
  Exprs exprs;
  for (const Term &operand : operands) {
    size += operand.size;
    exprs.push_back(operand.isCondition() ? operand.expr
                                          : asIndex(operand, where, /*keepsPacks=*/true));
  }
  if (size <= maxExprNodes)
    return Term(Expr::node(kind, exprs), size);
  scanner.emitError(where) << "the index expression is too long: the limit is about "
                           << maxExprNodes / 2 << " terms";
  return {};
}

Value TermBuilder::emit(StringRef function, ArrayRef<Term> operands, Type type, SMLoc where) {
  OperationState state(at(where), ("opsmith." + function).str());
  for (const Term &operand : operands)
    state.addOperands(coerce(operand, type, where));
  state.addTypes(findScalarFunction(function)->isPredicate ? b.getI1Type() : type);
  return b.create(state)->getResult(0);
}

Term TermBuilder::applyUntyped(StringRef function, const Terms &operands, SMLoc where) {
  if (Attribute folded = foldLiterals(function, operands))
    return Term(folded);
  std::optional<ExprKind> kind = indexOperatorOf(function);
  if (kind && llvm::all_of(operands, isIndexLike)) {
    Term index = indexNode(*kind, operands, where);
    if (llvm::is_contained({"add", "sub", "mul", "neg"}, function) &&
        llvm::any_of(operands, [](const Term &term) { return term.shadow != nullptr; }))
      index.shadow = emit(function, operands, b.getF64Type(), where);
    return index;
  }
  const ScalarFunction &about = *findScalarFunction(function);
  bool isNegativePower =
      function == "pow" && operands[1].literal && literalValue(operands[1].literal) < 0;
  bool isWhole = llvm::all_of(operands, std::mem_fn(&Term::isWhole)) &&
                 about.dtypes & dtypes::integer && !isNegativePower;
  if (about.isPredicate)
    return Term(emit(function, operands, b.getF64Type(), where));
  if (!(about.dtypes & dtypes::floating))
    return reopen(emit(function, operands, b.getI64Type(), where), where);
  return defer([=, this](Type type) { return emit(function, operands, type, where); }, isWhole,
               operands, where);
}

Term TermBuilder::apply(StringRef function, Terms operands, SMLoc where) {
  // `%x ** 2` becomes `%x * %x`, which can be a contraction's term, and takes complex numbers.
  if (function == "pow" && operands[1].literal && literalValue(operands[1].literal) == 2 &&
      operands[1].isWhole())
    return apply("mul", {operands[0], operands[0]}, where);
  // In `min(%k[%i], %n)`, `%n` may not fit the dtype of `%k`, so both operands become indices.
  bool meetsIndex =
      llvm::any_of(operands, [](const Term &term) { return term.kind == Term::Index; });
  if (function == "ceildiv" ||
      (meetsIndex && llvm::is_contained({"min", "max", "floordiv", "mod"}, function) &&
       llvm::all_of(operands, [&](const Term &term) {
         return isIndexLike(term) || (isInteger(term) && !term.getType().isUnsignedInteger(64));
       })))
    return indexNode(*indexOperatorOf(function), operands, where);
  for (const Term &operand : operands)
    if (operand.kind == Term::Array || operand.kind == Term::Invalid)
      return Term(coerce(operand, b.getI64Type(), where));
  Type type = commonType(operands, where);
  if (!type)
    return applyUntyped(function, operands, where);
  if (!(def.getPossible(type) & findScalarFunction(function)->dtypes) && def.getPossible(type)) {
    InFlightDiagnostic error = scanner.emitError(where)
                               << "'" << (function == "div" ? "/" : function)
                               << "' is not defined for " << typeText(type);
    if (function == "div")
      error << "; divide with 'floordiv', or convert to a float first";
    if (function == "exp" && def.getPossible(type) & dtypes::complex)
      error << "; for an angle a, write complex(cos(a), sin(a))";
    if (function == "and" || function == "or")
      error
          << "; '&' and '|' bind tighter than a comparison, so join conditions with 'and' or 'or'";
    if (function == "xor")
      error << "; write '**' for a power";
  }
  return Term(emit(function, operands, type, where));
}

Term TermBuilder::compare(Comparison comparison, Terms operands, SMLoc where) {
  // In the order of `Comparison`.
  static constexpr ExprKind kinds[] = {ExprKind::Eq, ExprKind::Eq, ExprKind::Lt,
                                       ExprKind::Le, ExprKind::Gt, ExprKind::Ge};
  bool meetsIndex =
      llvm::any_of(operands, [](const Term &term) { return term.kind == Term::Index; });
  if (llvm::all_of(operands, [&](const Term &term) {
        return isIndexLike(term) ||
               (meetsIndex && isInteger(term) && !term.getType().isUnsignedInteger(64));
      })) {
    Term test = indexNode(kinds[static_cast<int>(comparison)], operands, where);
    return comparison == Comparison::Ne ? negate(test, where) : test;
  }
  Type type = commonType(operands, where);
  if (!type)
    type =
        llvm::all_of(operands, std::mem_fn(&Term::isWhole)) ? Type(b.getI64Type()) : b.getF64Type();
  Value lhs = coerce(operands[0], type, where), rhs = coerce(operands[1], type, where);
  return Term(Value(CompareOp::create(b, at(where), comparison, lhs, rhs)));
}

/// Negates a condition without `not` where it can: `%i < %n` gives `%i >= %n`. Later passes
/// recognize only plain comparisons as guards.
static Expr oppositeOf(const Expr &condition) {
  using enum ExprKind;
  if (condition.is(Not))
    return condition[0];
  if (condition.is(And) || condition.is(Or))
    return Expr::node(condition.is(And) ? Or : And,
                      {oppositeOf(condition[0]), oppositeOf(condition[1])});
  for (auto [own, other] : {std::pair(Lt, Ge), {Le, Gt}, {Gt, Le}, {Ge, Lt}})
    if (condition.is(own))
      return Expr::node(other, condition.getOperands());
  return Expr::node(Not, condition);
}

Term TermBuilder::negate(const Term &condition, SMLoc where) {
  if (condition.isCondition())
    return Term(oppositeOf(condition.expr), condition.size);
  return Term(emit("not", condition, b.getI1Type(), where));
}

Term TermBuilder::join(ExprKind kind, const Term &lhs, const Term &rhs, SMLoc where) {
  if (lhs.isCondition() && rhs.isCondition() && lhs.size + rhs.size < maxExprNodes)
    return indexNode(kind, {lhs, rhs}, where);
  return Term(emit(stringifyExprKind(kind), {lhs, rhs}, b.getI1Type(), where));
}

Term TermBuilder::select(const Term &condition, const Term &ifTrue, const Term &ifFalse,
                         SMLoc where) {
  Value holds = coerce(condition, b.getI1Type(), where);
  auto make = [=, this](Type type) -> Value {
    Value first = coerce(ifTrue, type, where), second = coerce(ifFalse, type, where);
    return SelectOp::create(b, at(where), holds, first, second);
  };
  if (Type type = commonType({ifTrue, ifFalse}, where))
    return Term(make(type));
  bool isWhole = ifTrue.isWhole() && ifFalse.isWhole();
  if (isWhole && (ifTrue.kind == Term::Index || ifFalse.kind == Term::Index))
    return reopen(make(b.getI64Type()), where,
                  ifTrue.shadow || ifFalse.shadow ? make(b.getF64Type()) : Value());
  return defer(make, isWhole, {ifTrue, ifFalse}, where);
}

} // namespace opsmith::formulas
