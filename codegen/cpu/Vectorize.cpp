// Turns the last axis of each nest that has `lanes` into vector loops.
//
//   nest [%n] {lanes = 16}   =>   for %i = 0 to %whole step 16 { vector body }
//                                 if %whole < %n { vector body, under a mask }
//
// Without masks the rest of the row runs as scalars. Running a last whole vector that overlaps the
// one before would be wrong for an op that works in place. A `brief` nest is one loop under masks.
// A long row whose write may stream begins with a partial vector too, which aligns the stores.
#include "codegen/cpu/LaneAnalysis.h"
#include "codegen/cpu/Memory.h"
#include "codegen/cpu/NestEditing.h"
#include "codegen/cpu/Passes.h"
#include "codegen/cpu/Target.h"
#include "codegen/cpu/VectorBody.h"

using namespace mlir;

namespace opsmith {
#define GEN_PASS_DEF_VECTORIZE
#include "codegen/cpu/Passes.h.inc"

/// The shortest row, in vectors, that repays the partial vector which aligns it.
constexpr int64_t alignedVectors = 16;

namespace {

class RowEmitter {
public:
  RowEmitter(NestOp nest, bool masks)
      : nest(nest), b(nest), masks(masks), lanes(static_cast<int64_t>(*nest.getLanes())),
        n(b(nest.getExtents()[0])) {}

  void emit() {
    if (nest.getBrief() && masks) {
      b.loop(b.index(0), n, b.index(lanes),
             [&](Index at) { emitVectorBody(b, nest, at, (n - at).min(lanes)); });
      return;
    }
    Index end = n & -lanes;
    if (WriteOp write = findStreamingWrite())
      end = emitAligned(write);
    else
      emitWhole(b.index(0), end, /*nontemporal=*/false);
    emitPartial(end, n - end);
  }

private:
  WriteOp findStreamingWrite() {
    for (WriteOp write : nest.getBody()->getOps<WriteOp>())
      if (write.getStreaming() && !write.getMask() && nest.getNumCursors() &&
          write.getOffset() == nest.getBody()->getArgument(0) &&
          LaneAnalysis(nest).elementStep(write.getOffset(), write.getParts().getTypes()) == 1)
        return write;
    return {};
  }

  /// Returns where the whole vectors end.
  Index emitAligned(WriteOp write) {
    int64_t width = LaneAnalysis(nest).stepOf(write.getOffset());
    Index address = addressOf(b, write.getBase()) + nest.getStarts()[0];
    Index aligns = (n >= alignedVectors * lanes) & ((address & (width - 1)) == 0);
    Index head = aligns.select((address * -1 & (lanes * width - 1)).unsignedDiv(width), 0);
    Index end = head + ((n - head) & -lanes);
    emitPartial(b.index(0), head);
    b.when(
        aligns & write.getStreaming(), [&] { emitWhole(head, end, /*nontemporal=*/true); },
        [&] { emitWhole(head, end, /*nontemporal=*/false); });
    return end;
  }

  void emitWhole(Value begin, Value end, bool nontemporal) {
    b.loop(begin, end, b.index(lanes),
           [&](Index at) { emitVectorBody(b, nest, at, Value(), nontemporal); });
  }

  void emitPartial(Value begin, Index count) {
    if (masks)
      return b.when(count != 0, [&] { emitVectorBody(b, nest, begin, count); });
    auto scalar = cast<NestOp>(b.clone(*nest));
    scalar.removeLanesAttr();
    sliceAxis(scalar, 0, begin, count);
  }

  NestOp nest;
  IndexBuilder b;
  bool masks;
  int64_t lanes;
  Index n;
};

} // namespace

static LogicalResult vectorize(NestOp nest, const CpuTarget &target) {
  if (!llvm::isPowerOf2_64(*nest.getLanes()) || *nest.getLanes() > 128)
    return nest.emitError() << "lanes must be a power of two, up to 128";
  if (!LaneAnalysis(nest).canVectorize(/*masks=*/true))
    return nest.emitError() << "a nest with lanes may hold only arithmetic, reads, and writes that "
                               "advance by a small constant";
  peelOuterAxes(nest, nest.getRank() - 1);
  // A scatter's row does nothing where its guard is false.
  if (!nest.getBody()->getOps<WriteOp>().empty())
    RowEmitter(nest, target.canMask(nest)).emit();
  nest.erase();
  return success();
}

namespace {

struct VectorizePass : impl::VectorizeBase<VectorizePass> {
  using VectorizeBase::VectorizeBase;

  void runOnOperation() override {
    FailureOr<CpuTarget> target = findTarget(cpu, getOperation());
    if (failed(target))
      return signalPassFailure();
    for (NestOp nest : collect<NestOp>(getOperation()))
      if (nest.getLanes() && !nest.getVariants() && failed(vectorize(nest, *target)))
        return signalPassFailure();
  }
};

} // namespace
} // namespace opsmith
