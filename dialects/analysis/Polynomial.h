// An index expression, multiplied out. `(%g + 1) * %c - %g * %c` is just `%c`.
#ifndef OPSMITH_DIALECTS_ANALYSIS_POLYNOMIAL_H
#define OPSMITH_DIALECTS_ANALYSIS_POLYNOMIAL_H

#include "dialects/support/Expr.h"
#include <map>

namespace opsmith {

/// A sum of products of *atoms*, which are numbered by whoever makes it. One that has overflowed or
/// grown too long is invalid, and so is all that is computed from it.
class Polynomial {
public:
  /// The atoms of a product, in ascending order.
  using Product = llvm::SmallVector<unsigned, 2>;

  Polynomial(int64_t number = 0) { add({}, number); }
  static Polynomial atom(unsigned number);
  /// `atomOf` numbers each part that is no sum, product or constant.
  static Polynomial of(const Expr &expr, llvm::function_ref<unsigned(const Expr &)> atomOf);

  Polynomial operator+(const Polynomial &other) const;
  Polynomial operator-(const Polynomial &other) const { return *this + other * -1; }
  Polynomial operator*(const Polynomial &other) const;

  bool isValid() const { return valid; }
  const std::map<Product, int64_t> &getTerms() const { return terms; }
  std::optional<int64_t> getConstant() const;
  /// Returns `q` and `r` with `q * divisor + r` equal to this, where `r` has the terms that the
  /// divisor does not divide. The divisor must be one term.
  std::pair<Polynomial, Polynomial> divide(const Polynomial &divisor) const;

private:
  void add(const Product &product, int64_t coefficient);

  std::map<Product, int64_t> terms;
  bool valid = true;
};

/// Converts between expressions and polynomials, with one atom for each part that it meets.
class Atoms {
public:
  Polynomial expand(const Expr &expr);
  /// Null for an invalid polynomial.
  Expr write(const Polynomial &polynomial) const;
  bool areEqual(const Expr &lhs, const Expr &rhs) { return expand(lhs - rhs).getConstant() == 0; }

private:
  Exprs parts;
};

} // namespace opsmith

#endif // OPSMITH_DIALECTS_ANALYSIS_POLYNOMIAL_H
