// Takes a product apart. `-(a * b) / (c / d)` has the factors `a`, `b`, `c` and `d`, of which `c`
// divides, and is negated.
#ifndef OPSMITH_COMPILER_LOOPS_FACTORS_H
#define OPSMITH_COMPILER_LOOPS_FACTORS_H

#include "dialects/support/IndexBuilder.h"

namespace opsmith {

struct FactorList {
  struct Factor {
    mlir::Value value;
    bool divides;
  };
  llvm::SmallVector<Factor, 2> list = {};
  bool isNegated = false;

  Values getValues() const;
};

/// The factors of a value, from left to right. It looks through each `mul`, `div`, `neg` and
/// widening of a half for whose result `mayTakeApart` holds, and asks that of each value on the
/// way.
FactorList splitProduct(mlir::Value value, llvm::function_ref<bool(mlir::Value)> mayTakeApart);

/// Whether the op casts a half to f32, which changes nothing, since halves are computed in f32. The
/// op may be null.
bool widensHalf(mlir::Operation *op);

} // namespace opsmith

#endif // OPSMITH_COMPILER_LOOPS_FACTORS_H
