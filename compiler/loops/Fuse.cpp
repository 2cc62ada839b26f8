// Computes a temp's elements where they are read, so that it is never stored.
//
//   map %t[%i] { %v = load %x[%i]; %w = mul %v, %v; yield %w }
//   map %y[] { reduce add over (%j < %n) { %s = load %t[%j]; yield %s } }
//
//   =>   map %y[] { reduce add over (%j < %n) { %v = load %x[%j]; %w = mul %v, %v; yield %w } }
//
// That pays if the temp's map is cheap, or if each element is read just once. A map that reduces
// goes only into a map that does not, which becomes its epilogue: anywhere else a contraction would
// be hidden. A temp that is read at computed indices is left alone, and keeps its range check.
#include "codegen/common/Passes.h"
#include "compiler/Passes.h"
#include "compiler/frontend/SourceCopier.h"
#include "dialects/analysis/Statement.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_FUSE
#include "compiler/Passes.h.inc"

/// About what storing an element and loading it back cost.
constexpr size_t mostCheapOps = 8;
/// A chain of temps that are each read twice would otherwise double with every link.
constexpr size_t mostReads = 32;

namespace {

struct Use {
  const Statement *statement;
  const Access *access;
};

struct FusePass : impl::FuseBase<FusePass> {
  void runOnOperation() override { fuseTemps(getOperation()); }
};

} // namespace

static bool reduces(Operation *op) { return !op->getRegion(0).getOps<ReduceOp>().empty(); }

static bool isCheap(MapOp map) {
  return map.getBody()->getOperations().size() <= mostCheapOps &&
         llvm::none_of(*map.getBody(), [](Operation &op) {
           return isa<ReduceOp, DivOp, SqrtOp, ExpOp, Expm1Op, LogOp, Log1pOp, TanhOp>(op);
         });
}

static bool readsByAxes(const Use &read, const Use &write) {
  return isa<LoadOp>(read.access->op) && !read.access->guarded &&
         llvm::equal(read.access->subscripts, write.access->subscripts,
                     [&](const Subscript &own, const Subscript &its) {
                       return read.statement->spans(own) && own.extent == its.extent;
                     });
}

static bool readsEachOnce(const Use &read) {
  llvm::SmallDenseSet<unsigned> axes(llvm::from_range,
                                     read.statement->getAxesIn(read.access->op->getParentOp()));
  if (read.access->tensor.is(ParameterKind::PrivateTemp))
    for (unsigned own : read.statement->getAxes())
      axes.erase(own);
  for (const Subscript &subscript : read.access->subscripts)
    axes.erase(subscript.index.getPosition());
  return axes.empty();
}

/// `all` has the def's accesses in order, and the temp's first is a write.
static bool shouldFuse(ArrayRef<Use> all, const Use &write, ArrayRef<Use> reads) {
  auto map = dyn_cast<MapOp>(write.access->op->getParentOp());
  if (!map || map.getOutputs().size() > 1 || reads.size() > mostReads ||
      (isa<ForOp>(map->getParentOp()) && !write.access->tensor.is(ParameterKind::PrivateTemp)) ||
      write.statement->getItemAxis() ||
      !llvm::all_of(reads, [&](const Use &read) { return readsByAxes(read, write); }))
    return false;
  auto later = all.drop_until([&](const Use &use) { return use.access == write.access; });
  for (const Use &source : all)
    if (map->isAncestor(source.access->op) && !source.access->writes &&
        llvm::any_of(later, [&](const Use &use) {
          return use.access->writes && use.access->tensor == source.access->tensor;
        }))
      return false;
  if (reads.empty() || isCheap(map))
    return true;
  Operation *reader = reads[0].access->op->getParentOp();
  return reads.size() == 1 && readsEachOnce(reads[0]) &&
         (!reduces(map) || (isa<MapOp>(reader) && !reduces(reader)));
}

static Value axisAt(const Statement &statement, unsigned position) {
  for (Operation *scope : statement.getScopes())
    if (auto axes = statement.getAxesOf(scope); llvm::is_contained(axes, position))
      return scope->getRegion(0).getArgument(position - *axes.begin());
  llvm_unreachable("not an axis");
}

static void fuse(DefOp def, TempOp temp) {
  std::vector<Statement> statements = statementsOf(def);
  SmallVector<Use> all, uses;
  ParameterAttr tensor = def.getTensor(temp);
  for (const Statement &statement : statements)
    for (const Access &access : statement.getAccesses())
      if (all.push_back({&statement, &access}); access.tensor == tensor)
        uses.push_back(all.back());
  if (uses.empty() || !shouldFuse(all, uses[0], ArrayRef(uses).drop_front()))
    return;
  auto map = cast<MapOp>(uses[0].access->op->getParentOp());
  for (const Use &read : llvm::drop_begin(uses)) {
    SourceCopier copier(def, read.access->op);
    for (auto [own, its] : llvm::zip(read.access->subscripts, uses[0].access->subscripts))
      copier.bindAxis(axisAt(*uses[0].statement, its.index.getPosition()),
                      axisAt(*read.statement, own.index.getPosition()));
    copier.copyBody(*map.getBody());
    read.access->op->getResult(0).replaceAllUsesWith(
        copier.scalarFor(uses[0].access->op->getOperand(0)));
    read.access->op->erase();
  }
  map.erase();
  temp.erase();
}

// The last temp goes first, so that a producer is judged by what its readers have become.
void fuseTemps(ModuleOp module) {
  for (DefOp def : module.getOps<DefOp>()) {
    SmallVector<TempOp> temps = collect<TempOp>(def);
    for (TempOp temp : llvm::reverse(temps))
      fuse(def, temp);
  }
}

} // namespace opsmith
