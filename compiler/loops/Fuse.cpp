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
#include "dialects/support/Walks.h"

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
  return isWhole && !writesMore && !containsOp<PrintOp>(producer) && !set.getMask() &&
                 producer.isParallel() &&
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

/// Why the temp stays, and on a second line what its author can do about it. It is empty if the
/// temp can be fused.
static StringRef findObstacle(ScratchOp scratch, SetOp set, ArrayRef<GetOp> reads) {
  LoopOp producer = set ? findProducer(scratch, set) : LoopOp();
  if (!producer)
    return "it is written in parts, or by a scan or a scatter\nif you can, write it with one plain "
           "assignment. Or declare it inside a 'for', so that only one row of it exists at a time";
  if (!llvm::all_of(reads, [&](GetOp read) { return readsByAxes(read, set); }))
    return "it is read at shifted or computed subscripts\nif its formula is cheap, make that a "
           "function, and call it where the temp is read";
  if (readsWhatChanges(producer))
    return "the op later overwrites a tensor that it is computed from\nwrite to a result in place "
           "of that tensor";
  if (reads.size() <= mostReads && (reads.empty() || isCheap(producer)))
    return "";
  auto reader = reads[0]->getParentOfType<LoopOp>();
  if (reads.size() == 1 && readsEachOnce(reads[0], scratch) &&
      (!reduces(producer) || (reader.isParallel() && !reduces(reader))))
    return "";
  return "its elements are costly, and are read several times or inside a reduction\nput its "
         "statements in one 'for' over the axes that they share, and declare it there";
}

static void fuse(ScratchOp scratch) {
  SmallVector<GetOp> reads;
  SmallVector<Operation *> writes;
  for (Operation *user : scratch->getUsers())
    if (auto read = dyn_cast<GetOp>(user))
      reads.push_back(read);
    else
      writes.push_back(user);
  SetOp set = writes.size() == 1 ? dyn_cast<SetOp>(writes[0]) : SetOp();
  if (StringRef obstacle = findObstacle(scratch, set, reads); !obstacle.empty())
    return tag(scratch, Tag::Miss, obstacle);

  auto producer = cast<LoopOp>(set->getParentOp());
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
