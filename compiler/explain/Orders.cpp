#include "compiler/explain/Orders.h"
#include "compiler/explain/Probes.h"
#include "runtime/loops/plan.h"

using namespace mlir;

namespace opsmith::explaining {
namespace {

/// An axis as the planner got it, or one dimension of a pack.
struct Given {
  AxisName name;
  int64_t extent;
  SmallVector<int64_t> steps;
};

} // namespace

/// `split-reductions` puts its axes in front of the author's.
PlanReader::PlanReader(PlanOp plan) : names(axisNamesOf(plan)) {
  for (Value extent : plan.getExtents())
    isPack.push_back(!extent.getType().isIndex());
  while (names.size() < isPack.size())
    names.insert(names.begin(), {"pieces of the reduction", ""});
}

Values PlanReader::wordsOf(PlanOp plan) {
  Values words{plan.getPlan()};
  llvm::append_range(words, plan.getExtents());
  llvm::append_range(words, plan.getSteps());
  return words;
}

/// Whether the steps are `times` those of a plan's row, forwards or backwards.
static bool isMultiple(ArrayRef<int64_t> steps, const int64_t *row, int64_t times) {
  return llvm::any_of(ArrayRef<int64_t>{times, -times}, [&](int64_t factor) {
    return llvm::all_of(llvm::enumerate(steps), [&](auto step) {
      return step.value() == wrapping_product(row[1 + step.index()], factor);
    });
  });
}

Order PlanReader::read(const int64_t *words) const {
  const int64_t *plan = pointerIn(words[0]), *extents = words + 1;
  int64_t rank = std::ssize(isPack), cursors = plan[PLAN_CURSORS];
  SmallVector<Given> given;
  for (int64_t axis = rank; axis-- > 0;) {
    const int64_t *pack = isPack[axis] ? pointerIn(extents[axis]) : nullptr;
    for (int64_t dim = pack ? pack[PACK_RANK] : 1; dim-- > 0;) {
      Given &own = given.emplace_back(names[axis], pack ? pack[PACK_DIMS + dim] : extents[axis]);
      if (pack && pack[PACK_RANK] > 1)
        own.name.axis += "[" + std::to_string(dim) + "]";
      for (int64_t cursor = 0; cursor < cursors; ++cursor) {
        int64_t step = extents[rank + cursor * rank + axis];
        own.steps.push_back(pack && step ? pointerIn(step)[dim] : step);
      }
    }
  }
  Order order;
  for (int64_t number = 0; number < plan[PLAN_RANK]; ++number) {
    const int64_t *row = plan_row(plan, number);
    PlannedAxis planned{{}, row[0], cursors ? row[1] : 0};
    for (int64_t covered = 1; covered < row[0];) {
      Given *next = llvm::find_if(given, [&](const Given &each) {
        return each.extent > 1 && row[0] / covered % each.extent == 0 &&
               isMultiple(each.steps, row, covered);
      });
      if (next == given.end())
        break;
      planned.names.insert(planned.names.begin(), next->name);
      covered *= next->extent;
      given.erase(next);
    }
    if (row[0] > 1)
      order.insert(order.begin(), planned);
  }
  return order;
}

} // namespace opsmith::explaining
