// Emits code that finds all the solutions of a * x + b * y = r, with 0 <= x < n and 0 <= y < m.
#ifndef OPSMITH_COMPILER_LOOPS_LINEAREQUATION_H
#define OPSMITH_COMPILER_LOOPS_LINEAREQUATION_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

class LinearEquation {
public:
  struct Term {
    mlir::Value coefficient, extent;
  };
  /// Solution k is (x + k * xStep, y + k * yStep), and x rises.
  struct Solutions {
    mlir::Value count, x, xStep, y, yStep;
  };

  /// Emits what does not depend on r. If `isUsed` is false the terms may hold anything. Otherwise
  /// the extents are positive, and the difference between any two values of the left side fits.
  LinearEquation(IndexBuilder &builder, mlir::Value isUsed, Term x, Term y);

  /// Every divisor in the code is a value that the constructor emitted.
  Solutions solve(IndexBuilder &builder, mlir::Value r) const;

  /// If b is 0, each solution has y = 0 and stands for m of them. This is that m, or else 1.
  mlir::Value getRepeats() const { return repeats; }
  /// The solving multiplies a remainder below the first of these by the second.
  std::pair<mlir::Value, mlir::Value> getProduct() const { return {period, inverse}; }

private:
  mlir::Value sign, shift, a, aOrOne, bOrOne, lastX, ySpan, greatest, divisor, period, inverse;
  mlir::Value yOrigin, ySign, yStep, repeats;
};

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_LINEAREQUATION_H
