// Forwards the stores to a small scratch to its loads.
//
//   %t = scratch [2]
//   set %t[0], %a
//   set %t[1], %b if %c      =>    %v = select %c, %b, %old
//   %v = get %t[1]
//
// A scratch stays if a loop writes it, or if some subscript is not known until the op runs.
#include "compiler/loops/SmallScratch.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "dialects/support/Constants.h"

using namespace mlir;

namespace opsmith {

constexpr int64_t mostElements = 64;
/// The position of an access that is out of range, which its mask must then keep from happening.
constexpr int64_t nowhere = -1;

bool isSmallScratch(ScratchOp scratch) {
  Expr elements = 1;
  for (const Expr &dim : View(scratch).getDims())
    elements = elements * extentOf(dim);
  return constantOf(elements).value_or(INT64_MAX) <= mostElements;
}

/// The row-major number of the element, if the subscripts are constants.
static std::optional<int64_t> positionOf(Operation *op) {
  if (!isa<GetOp, SetOp>(op))
    return std::nullopt;
  int64_t position = 0;
  for (const Subscript &subscript : ViewAccess(op).getSubscripts()) {
    std::optional<int64_t> index = constantOf(subscript.index),
                           extent = constantOf(subscript.extent);
    if (!index || !extent)
      return std::nullopt;
    if (*index < 0 || *index >= *extent || *extent > mostElements)
      return nowhere;
    position = position * *extent + *index;
  }
  return position;
}

/// Replaces the read by a value, which is null for an element that holds none.
static void replaceRead(GetOp read, Value value) {
  IndexBuilder b(read);
  if (!value || read.getMask()) {
    Value zero = emitIdentity(b, Combiner::Add, read.getType());
    value = value ? SelectOp::create(b, read.getMask(), value, zero) : zero;
  }
  read.replaceAllUsesWith(value);
  read.erase();
}

/// The accesses to the scratch, in the order in which they are written.
static SmallVector<ViewAccess> accessesTo(ScratchOp scratch) {
  return llvm::filter_to_vector(accessesIn(scratch->getParentOp()), [&](ViewAccess access) {
    return Value(access.getView()) == scratch.getResult();
  });
}

static void forwardValues(ScratchOp scratch) {
  if (!isSmallScratch(scratch) || !llvm::all_of(scratch->getUsers(), [&](Operation *user) {
        return positionOf(user) && (isa<GetOp>(user) || user->getBlock() == scratch->getBlock());
      }))
    return;
  DenseMap<int64_t, Value> held;
  for (ViewAccess access : accessesTo(scratch)) {
    int64_t position = positionOf(access.getOp()).value_or(nowhere);
    auto set = dyn_cast<SetOp>(access.getOp());
    if (!set) {
      replaceRead(cast<GetOp>(access.getOp()), held.lookup(position));
      continue;
    }
    IndexBuilder b(set);
    Value value = set.getValue(), old = held.lookup(position);
    if (position != nowhere)
      held[position] =
          set.getMask() && old ? SelectOp::create(b, set.getMask(), value, old) : value;
    set.erase();
  }
  scratch.erase();
}

/// Whether a loop follows the store in its block, or a read of its view.
static bool hasLaterWork(SetOp set) {
  for (Operation *op = set->getNextNode(); op; op = op->getNextNode())
    if (op->getNumRegions() || (isa<GetOp, UpdateOp>(op) && op->getOperand(0) == set.getView()))
      return true;
  return false;
}

void replaceSmallScratch(LoopOp root) {
  for (LoopOp loop : collect<LoopOp>(root))
    if (loop != root && loop.getAxes().empty() && loop.isParallel() &&
        collect<UpdateOp>(loop).empty()) {
      IndexBuilder b(loop);
      inlineBody(b, loop, {});
      loop.erase();
    }
  llvm::for_each(collect<ScratchOp>(root), forwardValues);
  eraseUnused(root);
  // A nest does its writes last. So a store that later work depends on gets a loop to itself.
  SmallVector<SetOp> stores = collect<SetOp>(root);
  for (SetOp set : llvm::reverse(stores))
    if (hasLaterWork(set)) {
      IndexBuilder b(set);
      buildLoop(b, {}, [&](ValueRange) { moveHere(b, set); });
    }
}

static void forwardTable(ScratchOp table) {
  if (!isSmallScratch(table) || !llvm::all_of(table->getUsers(), llvm::IsaPred<GetOp, SetOp>))
    return;
  SmallVector<ViewAccess> accesses = accessesTo(table);
  auto reads = ArrayRef(accesses).drop_while(std::mem_fn(&ViewAccess::writes));
  auto isConstant = [](Operation *op) { return isa<ConstantOp, NegOp>(op); };
  DenseMap<int64_t, SetOp> entries;
  for (ViewAccess access : ArrayRef(accesses).drop_back(reads.size())) {
    auto set = cast<SetOp>(access.getOp());
    int64_t position = positionOf(set).value_or(nowhere);
    if (position == nowhere || set.getMask() || !axesAround(set).empty() ||
        !set.getValue().getDefiningOp() ||
        !llvm::all_of(sliceOf(set.getValue(), table->getParentOp()), isConstant))
      return;
    entries[position] = set;
  }
  if (llvm::any_of(reads, std::mem_fn(&ViewAccess::writes)))
    return;
  for (ViewAccess read : reads)
    if (SetOp set = entries.lookup(positionOf(read.getOp()).value_or(nowhere))) {
      IndexBuilder b(read.getOp());
      IRMapping copies;
      replaceRead(cast<GetOp>(read.getOp()),
                  copySlice(b, set.getValue(), table->getParentOp(), copies)[0]);
    }
  if (llvm::any_of(table->getUsers(), llvm::IsaPred<GetOp>))
    return;
  for (Operation *set : llvm::to_vector(table->getUsers()))
    set->erase();
  table.erase();
}

void replaceTables(DefOp def) {
  llvm::for_each(llvm::to_vector(def.getBody()->getOps<ScratchOp>()), forwardTable);
  // The statement that filled a table has nothing left to do.
  for (LoopOp root : rootsIn(def))
    if (root.getAxes().empty() && root.isParallel() && !writes(root) &&
        collect<FailIfOp>(root).empty())
      root.erase();
}

} // namespace opsmith
