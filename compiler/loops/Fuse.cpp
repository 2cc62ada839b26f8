// Computes the elements of a scratch where they are read, so that it is never stored.
//
//   loop parallel(%i < %n) { %v = get %x[%i]; %w = mul %v, %v; set %t[%i], %w }
//   ... loop reduce(%j < %n) { %s = get %t[%j]; yield %s }
//
//   =>   ... loop reduce(%j < %n) { %v = get %x[%j]; %w = mul %v, %v; yield %w }
//
// That pays if the producer is cheap, or if each element is read just once. A producer that reduces
// goes only into a parallel loop that does not, which becomes its epilogue: anywhere else its sums
// would have to be stored again to be tiled. A scratch that is read at computed indices is left
// alone.
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "compiler/Passes.h"
#include "dialects/loop/Loops.h"
#include "dialects/source/ScalarFunctions.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FUSE
#include "compiler/Passes.h.inc"

/// About what storing an element and loading it back cost.
constexpr size_t mostCheapOps = 8;
/// A chain of temps that are each read twice would otherwise double with every link.
constexpr size_t mostReads = 32;

static bool reduces(LoopOp loop) {
  return llvm::any_of(*loop.getBody(), [](Operation &op) { return isLoop(&op); });
}

/// Indices and masks become cursors and guards, which cost little.
static bool isCheap(LoopOp producer) {
  size_t cost = 0;
  for (Operation &op : *producer.getBody()) {
    if (isa<LoopOp>(op))
      return false;
    if (isa<GetOp, SetOp>(op) || op.hasTrait<SourceOp>())
      cost += costOf(&op);
  }
  return cost <= mostCheapOps;
}

/// The loop that writes the scratch in one go, with its axes as the subscripts.
static LoopOp findProducer(ScratchOp scratch, SetOp set) {
  auto producer = cast<LoopOp>(set->getParentOp());
  Values axes = llvm::map_to_vector(ViewAccess(set).getSubscripts(),
                                    [](const Subscript &each) { return each.index.getValue(); });
  bool isWhole = std::ranges::is_permutation(axes, Values(producer.getAxes()));
  bool writesMore = llvm::any_of(accessesIn(producer), [&](ViewAccess access) {
    return access.writes() && access.getOp() != set;
  });
  return isWhole && !writesMore && !set.getMask() && producer.isParallel() &&
                 producer->getParentOfType<LoopOp>() == scratch->getParentOfType<LoopOp>() &&
                 !producer->getParentOfType<RunsOp>()
             ? producer
             : LoopOp();
}

/// Whether the read is by bare axes, and of an element that the producer wrote.
static bool readsByAxes(GetOp read, SetOp set) {
  auto fits = [&](const Subscript &own, const Subscript &its) {
    Value axis = own.index.getValue();
    return own.index.is(ExprKind::Operand) && isAxis(axis) && own.extent == its.extent &&
           (its.spans() || rangeOf(axis) == rangeOf(its.index.getValue()));
  };
  return !read.getMask() &&
         llvm::equal(ViewAccess(read).getSubscripts(), ViewAccess(set).getSubscripts(), fits);
}

static bool readsEachOnce(GetOp read, ScratchOp scratch) {
  return llvm::all_of(llvm::drop_begin(axesAround(read), axesAround(scratch).size()),
                      [&](Value axis) { return llvm::is_contained(read.getIndices(), axis); });
}

/// Whether an op from the producer on may write something that the producer reads.
static bool readsWhatChanges(LoopOp producer) {
  llvm::SmallSetVector<Value, 4> inputs;
  producer.walk([&](GetOp read) { inputs.insert(read.getView()); });
  for (Operation *level = producer; !isa<DefOp>(level); level = level->getParentOp())
    for (Operation *op = level == producer ? level : level->getNextNode(); op;
         op = op->getNextNode())
      if (llvm::any_of(inputs, [&](Value input) { return mayWrite(op, View(input)); }))
        return true;
  return false;
}

static bool pays(LoopOp producer, ArrayRef<GetOp> reads, ScratchOp scratch) {
  if (reads.empty() || isCheap(producer))
    return true;
  auto reader = reads[0]->getParentOfType<LoopOp>();
  return reads.size() == 1 && readsEachOnce(reads[0], scratch) &&
         (!reduces(producer) || (reader.isParallel() && !reduces(reader)));
}

static void fuse(ScratchOp scratch) {
  SmallVector<GetOp> reads;
  SetOp set;
  for (Operation *user : scratch->getUsers())
    if (auto read = dyn_cast<GetOp>(user))
      reads.push_back(read);
    else if (std::exchange(set, dyn_cast<SetOp>(user)) || !set)
      return;
  LoopOp producer = set ? findProducer(scratch, set) : LoopOp();
  if (!producer || reads.size() > mostReads ||
      !llvm::all_of(reads, [&](GetOp read) { return readsByAxes(read, set); }) ||
      !pays(producer, reads, scratch) || readsWhatChanges(producer))
    return;

  remark(rootOf(producer), "fusion",
         "'" + scratch.getLabel() +
             "' is not stored: its elements are computed where they are read");
  for (GetOp read : reads) {
    IndexBuilder b(read);
    IRMapping copies;
    for (auto [own, its] :
         llvm::zip(ViewAccess(read).getSubscripts(), ViewAccess(set).getSubscripts()))
      copies.map(its.index.getValue(), own.index.getValue());
    read.replaceAllUsesWith(copySlice(b, set.getValue(), producer, copies)[0]);
    read.erase();
  }
  producer.erase();
  scratch.erase();
}

namespace {

struct FusePass : impl::FuseBase<FusePass> {
  // The last scratch goes first, so that a producer is judged by what its readers have become.
  void runOnOperation() override {
    SmallVector<ScratchOp> all = collect<ScratchOp>(getOperation());
    for (ScratchOp scratch : llvm::reverse(all))
      fuse(scratch);
  }
};

} // namespace
} // namespace opsmith
