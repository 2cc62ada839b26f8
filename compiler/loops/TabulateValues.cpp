// Computes a costly value beforehand, into a table, if it depends on only some of the axes.
//
//   loop (%i, %j) {                             loop (%j) { set %table[%j], cos(%j * %f) }
//     %c = cos(%j * %f)                    =>   loop (%i, %j) {
//     set %y[%i, %j], %x[%i, %j] * %c             set %y[%i, %j], %x[%i, %j] * %table[%j]
//
// An index that divides counts too, such as the source column of a resize. A value that stays the
// same along the innermost loops is left alone, since LLVM moves it out of those. A table is no
// larger than an output of the statement, or than one dimension of a tensor.
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "compiler/loops/Copying.h"
#include "compiler/loops/Hoisting.h"
#include "compiler/loops/Iterations.h"
#include "dialects/loop/Loops.h"
#include "dialects/source/ScalarFunctions.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_TABULATEVALUES
#include "compiler/Passes.h.inc"

/// In the units of `costOf`: what a value must cost, and what a division of indices does.
constexpr unsigned leastCost = 20, divisionCost = 20;
/// Before AVX-512, vectors convert between floats and 64-bit integers one element at a time.
constexpr unsigned wideConversionCost = 8;
constexpr size_t mostTables = 8;

namespace {

class Tabulator {
public:
  explicit Tabulator(LoopOp root) : root(root), variables(root) {}
  void run();

private:
  bool tabulateValue();
  bool tabulateIndex();
  Expr findCostlyPart(const Expr &expr, Operation *user, Values &axes);
  Values findAxes(ValueRange values, Operation *user);
  Value emitTable(Operation *user, ValueRange axes, ValueRange sources, Type type,
                  function_ref<Value(IndexBuilder &, IRMapping &)> compute);

  LoopOp root;
  Variables variables;
};

} // namespace

/// Whether the expression has a division or a `mod` that depends on the axes. In a subscript, a
/// `mod` by a size does not count, since `opsmith-straighten-indices` makes that linear.
static bool isCostly(const Expr &expr, const Variables &variables, bool isSubscript) {
  bool isStraightened = isSubscript && expr.is(ExprKind::Mod) && !constantOf(expr[1]);
  return variables.occurIn(expr) && ((divides(expr) && !isStraightened) ||
                                     llvm::any_of(expr.getOperands(), [&](const Expr &each) {
                                       return isCostly(each, variables, isSubscript);
                                     }));
}

/// The axes that a table of these values would have, or none if it would not pay or is not
/// possible.
Values Tabulator::findAxes(ValueRange values, Operation *user) {
  Values around = axesAround(user->getParentOp(), root), axes;
  SetVector<Value> used(llvm::from_range, values);
  for (Operation *op : sliceOf(values, root)) {
    auto read = dyn_cast<GetOp>(op);
    if (op->getNumRegions() || isa<ScratchOp, LocateOp>(op) ||
        (read && (mayWrite(root, View(read.getView())) || View(read.getView()).isTabled())))
      return {};
    used.insert_range(op->getOperands());
  }
  bool isRepeated = false;
  for (auto [number, axis] : llvm::enumerate(around))
    if (used.remove(axis)) {
      isRepeated |= number > axes.size();
      axes.push_back(axis);
    }
  auto isCarried = [&](Value value) {
    return isa<BlockArgument>(value) && variables.contains(value);
  };
  auto isOfRoot = [&](Value axis) {
    return llvm::is_contained(root.getAxes(), axis) && root.isParallel();
  };
  auto isOneDimension = [&] {
    Expr end = rangeOf(axes[0]).high;
    auto def = root->getParentOfType<DefOp>();
    auto isSize = [&](Value leaf) {
      return leaf.getParentBlock() == def.getBody() && isa<BlockArgument>(leaf);
    };
    return axes.size() == 1 && !end.isPack() && rangeOf(axes[0]).low.isConstant(0) &&
           llvm::all_of(end.getLeaves(), isSize) && isDimension(def, end);
  };
  if (!isRepeated || llvm::any_of(used, isCarried) || hasRaggedAxis(around, root) ||
      !(llvm::all_of(axes, isOfRoot) || isOneDimension()))
    return {};
  return axes;
}

/// Emits the table before the root, and returns a read of it before `user`.
Value Tabulator::emitTable(Operation *user, ValueRange axes, ValueRange sources, Type type,
                           function_ref<Value(IndexBuilder &, IRMapping &)> compute) {
  remark(root, "tables",
         "a costly value that does not depend on every axis is computed beforehand");
  IndexBuilder b(root);
  Value table = createScratch(b, "tabulated values", type, extentsOf(axes));
  // What a loop reads was checked only if it iterates.
  b.when(valueOf(b, areNonEmpty(axesAround(user->getParentOp(), root))), [&] {
    buildLoop(b, axesLike(axes, AxisKind::Parallel), [&](ValueRange own) {
      IRMapping copies;
      copies.map(axes, own);
      copySlice(b, sources, root, copies);
      createSet(b, table, positionsOf(own), compute(b, copies));
    });
  });
  b.setInsertionPoint(user);
  return createGet(b, table, positionsOf(axes));
}

static bool isWideConversion(Operation *op) {
  return isa<CastOp>(op) && op->getOperand(0).getType().isFloat() &&
         op->getResult(0).getType().isInteger(64);
}

/// Moves one costly value into a table, and returns whether there was one. It searches from the
/// last op back, so that it finds a value before those that it is computed from.
bool Tabulator::tabulateValue() {
  SmallVector<Operation *> ops = collect<Operation *>(root);
  for (Operation *op : llvm::reverse(ops)) {
    if (!op->hasTrait<SourceOp>() || op->getNumResults() != 1 || op->use_empty() ||
        !isLoop(op->getParentOp()) || op->getParentRegion()->getRegionNumber() ||
        !dtypeOf(op->getResult(0).getType()))
      continue;
    Value value = op->getResult(0);
    Values axes = findAxes(value, op);
    unsigned cost = 0;
    for (Operation *source : axes.empty() ? SetVector<Operation *>() : sliceOf(value, root))
      cost += isa<ExprOp>(source)
                  ? divisionCost * isCostly(Expr(source->getResult(0)), variables, false)
                  : costOf(source) - isa<ConstantOp, GetOp>(source) +
                        wideConversionCost * isWideConversion(source);
    if (cost < leastCost)
      continue;
    value.replaceAllUsesWith(
        emitTable(op, axes, value, value.getType(),
                  [&](IndexBuilder &, IRMapping &copies) { return copies.lookup(value); }));
    return true;
  }
  return false;
}

/// Returns the largest part of an index that is worth a table, and sets the table's axes.
Expr Tabulator::findCostlyPart(const Expr &expr, Operation *user, Values &axes) {
  if (!isCostly(expr, variables, /*isSubscript=*/true))
    return {};
  axes = expr.isIndex() ? findAxes(expr.getLeaves(), user) : Values();
  if (!axes.empty())
    return expr;
  for (const Expr &operand : expr.getOperands())
    if (Expr part = findCostlyPart(operand, user, axes))
      return part;
  return {};
}

static Expr replacePart(const Expr &expr, const Expr &part, const Expr &replacement) {
  if (expr == part || expr.getOperands().empty())
    return expr == part ? replacement : expr;
  return Expr::node(expr.getKind(), llvm::map_to_vector(expr.getOperands(), [&](const Expr &each) {
                      return replacePart(each, part, replacement);
                    }));
}

/// Moves one costly part of a subscript into a table, and returns whether there was one. Later
/// accesses in the same block that have that part share the read of the table.
bool Tabulator::tabulateIndex() {
  for (ViewAccess access : accessesIn(root))
    for (const Expr &index : access.getIndices()) {
      Values axes;
      Expr part = findCostlyPart(index, access.getOp(), axes);
      if (!part)
        continue;
      Type word = Builder(root).getI64Type();
      Value stored = emitTable(
          access.getOp(), axes, part.getLeaves(), word, [&](IndexBuilder &b, IRMapping &copies) {
            return CastOp::create(b, word, valueOf(b, remap(part, copies))).getResult();
          });
      IndexBuilder b(access.getOp());
      Expr loaded(Value(CastOp::create(b, b.getIndexType(), stored)));
      for (Operation *op = access.getOp(); op; op = op->getNextNode())
        for (ViewAccess later : accessesIn(op))
          later.setIndices(llvm::map_to_vector<4>(later.getIndices(), [&](const Expr &each) {
            return replacePart(each, part, loaded);
          }));
      return true;
    }
  return false;
}

void Tabulator::run() {
  if (collect<ContractOp>(root).empty())
    hoistReads(root);
  for (size_t tables = 0; tables < mostTables && (tabulateValue() || tabulateIndex()); ++tables)
    eraseUnused(root);
}

namespace {

struct TabulateValuesPass : impl::TabulateValuesBase<TabulateValuesPass> {
  void runOnOperation() override {
    constexpr size_t mostOps = 2000;
    for (LoopOp root : rootsIn(getOperation()))
      if (collect<FailIfOp>(root).empty() && isa<DefOp, scf::IfOp, LoopOp>(root->getParentOp()) &&
          !root->getParentOfType<RunsOp>() && !root->getParentOfType<scf::WhileOp>() &&
          collect<Operation *>(root).size() <= mostOps)
        Tabulator(root).run();
  }
};

} // namespace
} // namespace opsmith
