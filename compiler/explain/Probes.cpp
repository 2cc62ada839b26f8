#include "compiler/explain/Probes.h"
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Memory.h"
#include "codegen/common/Passes.h"
#include "codegen/cpu/lockstep/Lockstep.h"
#include "codegen/cpu/vector/RowEnds.h"
#include "compiler/explain/Nests.h"
#include "compiler/explain/Orders.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/OpenMP/OpenMPDialect.h"
#include <chrono>

extern "C" {
#include "runtime/cuda/device.h"
#include "runtime/loops/plan.h"
#include "runtime/loops/threads.h"

int omp_get_num_threads();

void opsmith_rt_probe(int64_t site, int64_t count, const int64_t *words) {
  (*std::bit_cast<const opsmith::explaining::Listener *>(site))(count, words);
}
}

using namespace mlir;

namespace opsmith::explaining {

/// On a root's own nest, and so on each clone of it.
constexpr StringLiteral outermostAttr = "opsmith.outermost";

static std::string textOf(Location location, Tag kind) {
  StringAttr text = findTag(location, kind);
  return text ? text.str() : "";
}

int64_t Probes::keep(Listener listener) {
  return std::bit_cast<int64_t>(&listeners.emplace_back(std::move(listener)));
}

void Probes::emit(IndexBuilder &b, Value count, ValueRange values, Listener listener) {
  Value words = values.empty() ? Value() : allocateWords(b, std::ssize(values));
  for (auto [number, value] : llvm::enumerate(values))
    storeWord(b, words, static_cast<int64_t>(number), value);
  emitProbe(b, count ? count : b.index(1), words, keep(std::move(listener)));
}

Listener Probes::locked(Listener listener) {
  return [this, listener = std::move(listener)](int64_t count, const int64_t *words) {
    std::scoped_lock lock(mutex);
    listener(count, words);
  };
}

Listener Probes::sampled(Tally &tally, Listener listener) {
  return [&tally, sample = locked(std::move(listener))](int64_t count, const int64_t *words) {
    if (tally.add(count))
      sample(count, words);
  };
}

//===--- Roots ------------------------------------------------------------===//

void Probes::watchRoots(ModuleOp module) {
  for (Operation *op : collect<Operation *>(module)) {
    auto call = dyn_cast<RuntimeOp>(op);
    if (isProbe(op))
      watchTemp(call);
    else if ((call && call.getCallee() == "run_routine") ||
             (isa<NestOp, FoldOp>(op) && !op->getParentOfType<NestOp>() &&
              !op->getParentOfType<FoldOp>()))
      addRoot(op);
  }
}

/// The nests that copy a routine's tensors belong to no statement, and count as the routine's time.
void Probes::addRoot(Operation *op) {
  auto statement = findTag<IntegerAttr>(op->getLoc(), Tag::Statement);
  if (!statement)
    return;
  IndexBuilder b(op);
  Attribute number = b.getIndexAttr(std::ssize(trace.roots));
  Root &root = trace.roots.emplace_back();
  root.statement = statement.getInt();
  root.line = lines.find(op->getLoc());
  SmallVector<WriteOp> writes = collect<WriteOp>(op);
  SmallVector<FoldOp> folds = collect<FoldOp>(op);
  root.title = lines.find(folds.size() == 1    ? folds[0].getLoc()
                          : writes.size() == 1 ? writes[0].getLoc()
                                               : op->getLoc());
  root.isRoutine = isa<RuntimeOp>(op);
  op->setDiscardableAttr(outermostAttr, b.getUnitAttr());
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    if (isa<NestOp>(inner))
      for (auto [kind, all] : {std::pair(Tag::Choice, &root.choices), {Tag::Miss, &root.misses}}) {
        SmallVector<Attribute> texts = tagsOf(inner->getLoc(), kind);
        for (Attribute text : llvm::reverse(texts))
          all->insert(cast<StringAttr>(text).str());
      }
    if (StringAttr tensor = findTag(inner->getLoc(), Tag::Tensor);
        tensor && ElementAccess::of(inner))
      (isa<ReadOp>(inner) ? root.inputs : root.outputs).insert(tensor.str());
    tag(inner, Tag::Root, number);
  });

  // The threads of a team run their roots side by side, so each counts for a part of its time.
  using Clock = std::chrono::steady_clock;
  static thread_local Clock::time_point start;
  emit(b, {}, {}, [this, &root](int64_t, const int64_t *) {
    if (counts)
      root.runs.add(1);
    start = Clock::now();
  });
  b.setInsertionPointAfter(op);
  emit(b, {}, {}, [&root](int64_t, const int64_t *) {
    root.seconds +=
        std::chrono::duration<double>(Clock::now() - start).count() / omp_get_num_threads();
  });
}

/// `place-scratch` has left the probe where it reserves the temp's memory.
void Probes::watchTemp(RuntimeOp probe) {
  auto about = findTag<ArrayAttr>(probe.getLoc(), Tag::Temp);
  Temp temp{0, cast<BoolAttr>(about[1]).getValue(), textOf(probe.getLoc(), Tag::Miss)};
  int64_t site =
      keep([this, temp, name = cast<StringAttr>(about[0]).str()](int64_t bytes, const int64_t *) {
        Temp &known = trace.temps[name];
        if (bytes >= known.bytes)
          known = {bytes, temp.isPerThread, temp.miss};
      });
  probe.getArgumentsMutable()[0].set(IndexBuilder(probe).index(site));
}

//===--- Paths ------------------------------------------------------------===//

void Probes::watchPaths(ModuleOp module, const CpuTarget &target) {
  for (Operation *op : collect<Operation *>(module)) {
    if (auto prepare = dyn_cast<PrepareOp>(op))
      watchPrepare(prepare);
    if (!isa<NestOp, PlanOp, WalkOp, RuntimeOp, LaunchOp, omp::ParallelOp, func::CallOp>(op) ||
        op->getParentOfType<gpu::GPUModuleOp>())
      continue;
    auto number = findTag<IntegerAttr>(op->getLoc(), Tag::Root);
    if (!number) {
      if (isa<LaunchOp>(op))
        op->erase();
      continue;
    }
    Root &root = trace.roots[number.getInt()];
    IndexBuilder b(op);
    if (auto nest = dyn_cast<NestOp>(op)) {
      watchNest(nest, root, target);
    } else if (auto plan = dyn_cast<PlanOp>(op)) {
      watchPlan(plan, root);
    } else if (auto launch = dyn_cast<LaunchOp>(op)) {
      watchLaunch(launch, root);
    } else if (auto team = dyn_cast<omp::ParallelOp>(op)) {
      emit(b, b(team.getNumThreads()).to(b.getIndexType()), {},
           locked(
               [&root](int64_t threads, auto) { root.threads = std::max(root.threads, threads); }));
    } else if (isa<RuntimeOp>(op) && findTag<TypeAttr>(op->getLoc(), Tag::Contraction)) {
      watchTiles(cast<RuntimeOp>(op), root);
    } else if (StringAttr tensor = findTag(op->getLoc(), Tag::Tensor);
               tensor && isa<func::CallOp>(op)) {
      emit(b, {}, {},
           locked([&root, tensor](auto, auto) { root.transposed.insert(tensor.str()); }));
    } else if (StringAttr reason = findTag(op->getLoc(), Tag::WhySerial);
               reason && isa<WalkOp>(op)) {
      emit(b, {}, {}, locked([&root, reason](auto, auto) { root.whySerial = reason.str(); }));
    }
  }
  for (gpu::GPUModuleOp kernels : collect<gpu::GPUModuleOp>(module))
    kernels.erase();
}

void Probes::watchPrepare(PrepareOp prepare) {
  IndexBuilder b(prepare);
  b.setInsertionPointAfter(prepare);
  emitProbe(b, b.index(1), b.frame(), keep([this](int64_t, const int64_t *frame) {
              Call *call = call_of(frame);
              trace.threadLimit = opsmith_rt_thread_limit(call);
              for (Operand &operand : trace.operands)
                for (uint64_t left = call->copied; left; left &= left - 1)
                  operand.isCopied |=
                      operand.name == call->table->bindings[llvm::countr_zero(left)].about.name;
            }));
}

/// A plan without names is that of a nest which a pass has made, such as one that fills a tile.
void Probes::watchPlan(PlanOp plan, Root &root) {
  auto group = findTag<IntegerAttr>(plan.getLoc(), Tag::Group);
  if (!group && axisNamesOf(plan).empty())
    return;
  PlanReader reader(plan);
  IndexBuilder b(plan);
  b.setInsertionPointAfter(plan);
  auto inner = findTag<IntegerAttr>(plan.getLoc(), Tag::Inner);
  Tally &tally = group || inner ? tallies.emplace_back() : root.orderTally;
  emit(b, plan.getElements(), PlanReader::wordsOf(plan),
       sampled(tally, [&root, reader, group, inner](int64_t, const int64_t *words) {
         if (group) {
           (root.tiles ? *root.tiles : root.tiles.emplace()).groups[group.getInt()] =
               reader.read(words);
         } else if (inner) {
           root.innerOrders[inner.getInt()] = reader.read(words);
         } else {
           root.order = reader.read(words);
           root.shares = pointerIn(words[0])[PLAN_SHARES];
         }
       }));
}

void Probes::watchTiles(RuntimeOp cut, Root &root) {
  Type type = findTag<TypeAttr>(cut.getLoc(), Tag::Contraction).getValue();
  IndexBuilder b(cut);
  b.setInsertionPointAfter(cut);
  auto listen = [&root, type, most = 0.0](int64_t parts, const int64_t *words) mutable {
    Tiles &about = root.tiles ? *root.tiles : root.tiles.emplace();
    auto products = static_cast<double>(parts * parts);
    for (int group = 0; group < GROUPS; ++group)
      products *= static_cast<double>(pointerIn(words[TILES_PLANS + group])[PLAN_ELEMENTS]);
    about.operations.add(type, 2 * products);
    if (products <= most)
      return;
    most = products;
    about.tiling = words[TILES_TILING];
    for (int64_t group = 0; group < GROUPS; ++group) {
      const int64_t *own = words + TILES_CUTS + group * CUT_WORDS;
      about.sizes[group] = own[CUT_SIZE];
      for (int64_t axis = 0; axis < own[CUT_AXIS]; ++axis)
        about.sizes[group] *= plan_row(pointerIn(words[TILES_PLANS + group]), axis)[0];
    }
  };
  emitProbe(b, /*count=*/cut.getArguments()[3], /*words=*/cut.getArguments()[1],
            keep(locked(listen)));
}

static Listener addTo(Tally &tally) {
  return [&tally](int64_t count, const int64_t *) { tally.add(count); };
}

/// In lockstep a probe has no words, and its count is added up over the lanes.
void Probes::watchNest(NestOp nest, Root &root, const CpuTarget &target) {
  Loop &loop = root.loops.emplace_back();
  loop.line = lines.find(nest.getLoc());
  loop.isInLockstep = isInLockstep(nest->getParentOfType<NestOp>());
  describe(nest, loop);
  loop.isOutermost = !loop.axes.empty() && nest->hasAttr(outermostAttr);
  IndexBuilder b(nest);
  emit(b, {}, {}, addTo(loop.entries));
  if (!nest.getBody()->getOps<RepeatIfOp>().empty()) {
    loop.axes = {{"while", ""}};
    b.setInsertionPointToStart(nest.getBody());
    return emit(b, {}, {}, addTo(loop.iterations));
  }
  Value count = countOf(b, nest.getExtents());
  if (loop.isInLockstep || !nest.getRank() || nest.hasPack())
    return emit(b, count, {}, addTo(loop.iterations));
  if (nest.getLanes() && nest.isInnermost() && loop.role != NestRole::Lockstep) {
    loop.shortestVectorRow = shortestVectorRow(nest, target);
    // Its rows may yet be cut at their guards, so the vectorizer itself emits this probe.
    tag(nest, Tag::ShortRows, b.getIndexAttr(keep(addTo(loop.inShortRows))));
  }
  Values words{nest.getExtents().back(), b.index(0)};
  for (WriteOp write : nest.getBody()->getOps<WriteOp>())
    if (write.getStreaming() && !isDefinedIn(nest, write.getStreaming()))
      words[1] = b(write.getStreaming()).select(b.index(1), 0);
  for (unsigned cursor = 0; cursor < nest.getNumCursors(); ++cursor)
    words.push_back(nest.getSteps(cursor).back());
  emit(b, count, words, sampled(loop.iterations, [&loop](int64_t, const int64_t *sample) {
         loop.rowLength = *sample++;
         loop.streams = *sample++;
         for (Loop::Cursor &cursor : loop.cursors)
           cursor.step = *sample++;
       }));
}

} // namespace opsmith::explaining
