#include "dialects/analysis/Polynomial.h"

using namespace mlir;

namespace opsmith {

/// Subscripts have a handful. A product of many sums would have exponentially many.
constexpr size_t mostPolynomialTerms = 64;

void Polynomial::add(const Product &product, int64_t coefficient) {
  int64_t &total = terms[product];
  valid &= !llvm::AddOverflow(total, coefficient, total) && total != INT64_MIN &&
           terms.size() <= mostPolynomialTerms;
  if (!total)
    terms.erase(product);
  if (!valid)
    terms.clear();
}

Polynomial Polynomial::atom(unsigned number) {
  Polynomial result;
  result.add({number}, 1);
  return result;
}

Polynomial Polynomial::of(const Expr &expr, function_ref<unsigned(const Expr &)> atomOf) {
  auto operand = [&](unsigned number) { return of(expr[number], atomOf); };
  switch (expr.getKind()) {
  case ExprKind::Constant:
    return expr.getNumber();
  case ExprKind::Neg:
    return operand(0) * -1;
  case ExprKind::Pack:
    return operand(0);
  case ExprKind::Add:
  case ExprKind::Sub:
  case ExprKind::Mul: {
    Polynomial lhs = operand(0), rhs = operand(1);
    return expr.is(ExprKind::Add) ? lhs + rhs : expr.is(ExprKind::Sub) ? lhs - rhs : lhs * rhs;
  }
  default:
    return atom(atomOf(expr));
  }
}

Polynomial Polynomial::operator+(const Polynomial &other) const {
  Polynomial sum = *this;
  sum.valid &= other.valid;
  for (const auto &[product, coefficient] : other.terms)
    sum.add(product, coefficient);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial &other) const {
  Polynomial result;
  result.valid = valid && other.valid;
  for (const auto &[own, factor] : terms)
    for (const auto &[its, multiplier] : other.terms) {
      Product both;
      std::ranges::merge(own, its, std::back_inserter(both));
      int64_t coefficient = 0;
      result.valid &= !llvm::MulOverflow(factor, multiplier, coefficient);
      result.add(both, coefficient);
    }
  return result;
}

std::optional<int64_t> Polynomial::getConstant() const {
  if (!valid || terms.size() > terms.count({}))
    return std::nullopt;
  return terms.empty() ? 0 : terms.begin()->second;
}

std::pair<Polynomial, Polynomial> Polynomial::divide(const Polynomial &divisor) const {
  Polynomial quotient, remainder;
  quotient.valid = remainder.valid = valid && divisor.valid && divisor.terms.size() == 1;
  if (!quotient.valid)
    return {quotient, remainder};
  const auto &[atoms, step] = *divisor.terms.begin();
  for (const auto &[product, coefficient] : terms) {
    Product left;
    std::ranges::set_difference(product, atoms, std::back_inserter(left));
    if (left.size() + atoms.size() == product.size() && coefficient % step == 0)
      quotient.add(left, coefficient / step);
    else
      remainder.add(product, coefficient);
  }
  return {quotient, remainder};
}

Polynomial Atoms::expand(const Expr &expr) {
  return Polynomial::of(expr, [&](const Expr &part) {
    if (!llvm::is_contained(parts, part))
      parts.push_back(part);
    return static_cast<unsigned>(llvm::find(parts, part) - parts.begin());
  });
}

/// The constant comes last, and subtracted terms come after added ones.
Expr Atoms::write(const Polynomial &polynomial) const {
  Expr sum = 0;
  for (int64_t sign : {1, -1})
    for (const auto &[product, coefficient] : llvm::reverse(polynomial.getTerms())) {
      if ((coefficient > 0) != (sign > 0))
        continue;
      Expr term = coefficient * sign;
      for (unsigned atom : product)
        term = term * parts[atom];
      sum = sign > 0 ? sum + term : sum - term;
    }
  return polynomial.isValid() ? sum : Expr();
}

} // namespace opsmith
