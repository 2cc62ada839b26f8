// Lets the middle of a clamped, reflected or wrapped row be read as dense vectors.
//
//   get %x[max(%i - 1, 0)]   =>   %inside = within %i - 1, 0 to the greatest index
//                                 %beyond = select %inside, 0, max(%i - 1, 0) - (%i - 1)
//                                 get %x[%i - 1 + %beyond]
//
// The *main branch* of an index is where each `abs`, `min`, `max` and `mod` in it leaves its
// operand as it is. There the index is linear, so a cursor can follow it, and
// `opsmith-split-guards` cuts the row at the branch's ends. A `mod` by a constant, and a clamp of a
// loaded index, are left alone.
#include "compiler/Passes.h"
#include "dialects/loop/Loops.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_STRAIGHTENINDICES
#include "compiler/Passes.h.inc"

/// Returns the linear expression that the index equals wherever all the guards hold, or null.
static Expr straighten(const Variables &variables, const Expr &index,
                       SmallVectorImpl<Guard> &guards) {
  if (variables.linearize(index))
    return index;
  Exprs operands, fixed;
  Expr moving;
  for (const Expr &operand : index.getOperands()) {
    if (!operands.emplace_back(straighten(variables, operand, guards)))
      return {};
    if (variables.occurIn(operand))
      moving = operands.back();
    else
      fixed.push_back(operand);
  }
  if (Expr rebuilt = Expr::node(index.getKind(), operands); variables.linearize(rebuilt))
    return rebuilt;
  if (fixed.size() + 1 != operands.size())
    return {};

  if (index.is(ExprKind::Abs)) {
    // `abs(a - i)` means `abs(i - a)`. Around another `abs`, it folds the far end back.
    auto falls = [](const auto &term) {
      return term.second.is(ExprKind::Constant) && term.second.getNumber() < 0;
    };
    if (moving == index[0] && llvm::all_of(variables.linearize(moving)->coefficients, falls))
      moving = Expr(0) - moving;
    guards.push_back({moving, 0, INT64_MAX});
  } else if (index.is(ExprKind::Min) || index.is(ExprKind::Max)) {
    for (const Expr &bound : fixed)
      guards.push_back(index.is(ExprKind::Min) ? Guard{moving, INT64_MIN, bound}
                                               : Guard{moving, bound, INT64_MAX});
  } else if (index.is(ExprKind::Mod) && moving == operands[0] && !fixed[0].is(ExprKind::Constant)) {
    guards.push_back({moving, 0, fixed[0] - 1});
  } else {
    return {};
  }
  return moving;
}

/// Returns the index as its main branch plus what it differs from that by, or else as it is.
static Expr rewrite(IndexBuilder &b, const Variables &variables, const Expr &index) {
  SmallVector<Guard> guards;
  Expr linear = variables.hasLoaded(index) ? Expr() : straighten(variables, index, guards);
  if (!linear)
    return index;
  Value value = valueOf(b, index);
  Index beyond = b(value) - valueOf(b, linear), inside = b.boolean(true);
  for (const Guard &guard : guards) {
    Value moving = valueOf(b, guard.moving), low = valueOf(b, guard.low);
    inside = inside & Value(WithinOp::create(b, moving, low, valueOf(b, guard.high)));
  }
  return linear + Expr(Value(inside.select(b.index(0), beyond)));
}

static void straightenIndices(LoopOp root) {
  Variables variables(root);
  // The rows of a sequential loop are vectorized only if they are a scatter's.
  auto mayBeVectorized = [&](Value leaf) {
    return isAxis(leaf) && variables.contains(leaf) &&
           (axesLike(leaf)[0].kind != AxisKind::Sequential ||
            !leaf.getParentBlock()->getOps<UpdateOp>().empty());
  };
  for (ViewAccess access : accessesIn(root)) {
    IndexBuilder b(access.getOp());
    Subscripts subscripts = access.getSubscripts();
    for (Subscript &subscript : llvm::reverse(subscripts)) {
      if (!variables.linearize(subscript.index) && subscript.index.hasLeaf(mayBeVectorized))
        subscript.index = rewrite(b, variables, subscript.index);
      // A row runs along the last subscript that moves, unless that is a pack of no dimensions.
      if (variables.occurIn(subscript.index) && !subscript.extent.isPack())
        break;
    }
    access.setIndices(indicesOf(subscripts));
  }
}

namespace {

struct StraightenIndicesPass : impl::StraightenIndicesBase<StraightenIndicesPass> {
  void runOnOperation() override { llvm::for_each(rootsIn(getOperation()), straightenIndices); }
};

} // namespace
} // namespace opsmith
