// In a channels-last depthwise convolution the lanes are channels, and the weight `w[c, i, j]` is
// strided across them. So a strip of it is transposed into a buffer, `[i, j, c]`, which then serves
// every pixel. A recurrence along the rows of a matrix is packed in the same way, one strip of rows
// after another, and its output is transposed back.
//
//   nest [%planes, %rows, %columns] {        for each strip of %columns {
//     nest [%k] { read %w[%at] }        =>     if %packed { call @tile_copy.4(%buffer, %w, ...) }
//   }                                          nest [%planes, %rows, %strip] {
//                                                nest [%k] { read (%packed ? %buffer : %w)[%at] }
//
// An access is left alone if it has a mask, or if a loop around it is ragged.
#include "codegen/cpu/lockstep/Packing.h"
#include "codegen/common/ElementAccess.h"
#include "codegen/common/Memory.h"
#include "codegen/common/NestEditing.h"
#include "codegen/common/Passes.h"
#include "codegen/common/Remarks.h"
#include "codegen/cpu/schedule/TileCopy.h"
#include "codegen/cpu/vector/Dependences.h"
#include "runtime/generated.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace opsmith {

/// A strip stays in the first cache, unless it must be larger to hold one group of lanes.
constexpr int64_t stripBytes = 24 << 10, bufferBytes = 128 << 10;
/// The most operands that one nest packs, since each adds the code that copies it.
constexpr size_t mostOperands = 8;

namespace {

/// An axis of an inner nest along which an operand moves.
struct MovingAxis {
  NestOp nest;
  unsigned cursor, axis;
  Value getExtent() { return nest.getExtents()[axis]; }
  Value getStep() { return nest.getSteps(cursor)[axis]; }
};

} // namespace

static NestOp ownerOf(BlockArgument cursor) {
  return cast<NestOp>(cursor.getOwner()->getParentOp());
}

static SmallVector<MovingAxis> movingAxesOf(const PackedOperand &operand) {
  SmallVector<MovingAxis> axes;
  for (BlockArgument cursor : llvm::drop_begin(operand.chain))
    for (auto [axis, step] : llvm::enumerate(ownerOf(cursor).getSteps(cursor.getArgNumber())))
      if (!isZeroStep(step))
        axes.push_back({ownerOf(cursor), cursor.getArgNumber(), static_cast<unsigned>(axis)});
  return axes;
}

static SmallVector<NestOp> nestsAround(Operation *access, NestOp outermost) {
  SmallVector<NestOp> nests;
  for (auto each = access->getParentOfType<NestOp>(); each != outermost;
       each = each->getParentOfType<NestOp>())
    nests.push_back(each);
  return nests;
}

/// Whether the access runs for all iterations of the loops around it, and nothing else in the nest
/// writes what it reads, or touches what it writes.
static bool canBuffer(NestOp nest, Operation *op, Value base) {
  std::optional<ElementAccess> access = ElementAccess::of(op);
  auto isOutside = [&](Value value) { return !isDefinedIn(nest, value); };
  auto isRegular = [&](NestOp inner) { return llvm::all_of(inner.getExtents(), isOutside); };
  auto conflicts = [&](Operation *other) {
    std::optional<ElementAccess> its = ElementAccess::of(other);
    return its && other != op && (isa<WriteOp>(op) || isa<WriteOp>(other)) &&
           mayAlias(its->base, base);
  };
  return access && !access->mask && access->base == base && isOutside(base) &&
         llvm::all_of(nestsAround(op, nest), isRegular) &&
         llvm::none_of(collect<Operation *>(nest), conflicts);
}

static std::optional<PackedOperand> follow(NestOp nest, BlockArgument cursor) {
  PackedOperand operand{{cursor}, {}, nest.getCursor(cursor.getArgNumber()).getWidth()};
  while (cursor.hasOneUse() && isa<NestOp>(*cursor.user_begin())) {
    auto inner = cast<NestOp>(*cursor.user_begin());
    cursor = operand.chain.emplace_back(
        inner.getBody()->getArgument(cursor.use_begin()->getOperandNumber() - inner.getRank()));
  }
  for (Operation *user : cursor.getUsers())
    if (auto sum = dyn_cast<arith::AddIOp>(user);
        sum && !isDefinedIn(nest, sum.getRhs()) && sum->hasOneUse())
      operand.accesses.push_back(*sum->user_begin());
    else
      operand.accesses.push_back(user);
  std::optional<ElementAccess> first =
      operand.accesses.empty() ? std::nullopt : ElementAccess::of(operand.accesses[0]);
  if (!first || !hasTileCopy(operand.width) || first->bytes() != operand.width ||
      !llvm::all_of(operand.accesses, [&](Operation *op) {
        return canBuffer(nest, op, first->base) && op->getBlock() == first->op->getBlock();
      }))
    return std::nullopt;
  // What is accessed once in an iteration takes little of the time, if the iteration has loops.
  bool isHot = nest.isInnermost() ? isa<ReadOp>(first->op) : !movingAxesOf(operand).empty();
  return isHot ? std::optional(operand) : std::nullopt;
}

Packing::Packing(IndexBuilder &b, NestOp nest, ValueRange steps, int64_t lanes,
                 const CpuTarget &target)
    : nest(nest), lanes(lanes) {
  for (BlockArgument cursor : nest.getBody()->getArguments())
    if (std::optional<PackedOperand> operand = follow(nest, cursor);
        operand && operands.size() < mostOperands)
      operands.push_back(*operand);
  Index bytes = b.index(0);
  for (PackedOperand &operand : operands) {
    ValueRange own = steps.slice(size_t{operand.getCursor()} * BLOCK_RANK, BLOCK_RANK);
    CursorAttr facts = nest.getCursor(operand.getCursor());
    // A stride that the op asks for, as a pooling does, has a variant of its own.
    int64_t near = facts.getPace() == Pace::Parameter ? 2 : std::max<int64_t>(1, facts.getStep());
    Index isPacked = b(own[Columns]).abs() > near * operand.width;
    Index terms = b.index(std::ssize(operand.accesses));
    operand.isShared = (b(own[Planes]) | own[Rows]) == 0;
    if (nest.isInnermost())
      isPacked = isPacked & operand.isShared;
    for (NestOp inner : nestsAround(operand.accesses[0], nest))
      for (Value extent : inner.getExtents())
        isPacked = isPacked & (b(extent) > 0);
    SmallVector<MovingAxis> axes = movingAxesOf(operand);
    for (MovingAxis axis : axes)
      terms = (terms * b(axis.getExtent()).min(bufferBytes)).min(bufferBytes);
    // A tile copy writes only dense rows, and past the end of one that is shorter than a vector.
    if (isa<WriteOp>(operand.accesses[0])) {
      isPacked = isPacked & (b(axes.back().getStep()).abs() == operand.width);
      isPacked = isPacked & (b(axes.back().getExtent()) >= target.vectorBytes / operand.width);
    }
    operand.isPacked = isPacked;
    operand.terms = terms;
    bytes = bytes + isPacked.select(terms * operand.width, 0);
  }
  Value fits = bytes * lanes <= bufferBytes;
  for (PackedOperand &operand : operands)
    operand.isPacked = b(operand.isPacked) & fits;
}

namespace {

/// Emits the copy of one operand, and points its accesses at the copy.
class OperandCopy {
public:
  OperandCopy(NestOp nest, const PackedOperand &operand, Value buffer, Index pitch)
      : nest(nest), b(nest), operand(operand), axes(movingAxesOf(operand)), buffer(buffer),
        pitch(pitch), isPacked(b(operand.isPacked)) {}
  void run(func::FuncOp tileCopy);

private:
  void copyAll(func::FuncOp tileCopy);
  void copyFrom(size_t axis, Index inTensor, Index inBuffer, func::FuncOp tileCopy);
  void redirect();
  Value gapOf(Operation *access) {
    auto sum = ElementAccess::of(access)->offset.getDefiningOp<arith::AddIOp>();
    return sum ? sum.getRhs() : b.index(0);
  }

  NestOp nest;
  IndexBuilder b;
  const PackedOperand &operand;
  SmallVector<MovingAxis> axes;
  Value buffer;
  Index pitch, isPacked;
  Values units; ///< The buffer's stride along each axis, after the one from a gap to the next.
};

} // namespace

void OperandCopy::run(func::FuncOp tileCopy) {
  units = {pitch};
  for (MovingAxis axis : llvm::reverse(axes))
    units.insert(units.begin(), b(units.front()) * axis.getExtent());
  if (isa<WriteOp>(operand.accesses[0]))
    b.setInsertionPointAfter(nest);
  b.when(isPacked, [&] { copyAll(tileCopy); });
  b.setInsertionPoint(nest);
  redirect();
}

void OperandCopy::copyAll(func::FuncOp tileCopy) {
  Value gaps = allocateWords(b, std::ssize(operand.accesses));
  for (auto [number, access] : llvm::enumerate(operand.accesses))
    storeWord(b, gaps, static_cast<int64_t>(number), gapOf(access));
  Value first = b.index(0), end = b.index(std::ssize(operand.accesses));
  b.loop(first, end, b.index(1), [&](Index number) {
    Index gap = loadWord(b, addBytes(b, gaps, number * wordBytes), 0);
    copyFrom(0, gap + nest.getStarts()[operand.getCursor()], number * units[0], tileCopy);
  });
}

/// The last axis is that of the tiles. If it runs backwards, it does so in the buffer too.
void OperandCopy::copyFrom(size_t axis, Index inTensor, Index inBuffer, func::FuncOp tileCopy) {
  Index zero = b.index(0), one = b.index(1);
  if (axis + 1 < axes.size())
    return b.loop(zero, axes[axis].getExtent(), one, [&](Index at) {
      copyFrom(axis + 1, inTensor + at * axes[axis].getStep(), inBuffer + at * units[axis + 1],
               tileCopy);
    });
  Index length = axes.empty() ? one : b(axes.back().getExtent());
  Index step = axes.empty() ? b.index(operand.width) : b(axes.back().getStep());
  Value across = nest.getSteps(operand.getCursor())[Columns], columns = nest.getExtents()[Columns];
  TileSide tensor{
      allocateWords(b, 1), inTensor + ((length - 1) * step).min(0), step.abs(), zero, across, zero};
  TileSide packed{allocateWords(b, 1), inBuffer, pitch, zero, b.index(operand.width), zero};
  storeWord(b, tensor.table, 0, ElementAccess::of(operand.accesses[0])->base);
  storeWord(b, packed.table, 0, buffer);
  auto call = [&](const TileCopy &tile) {
    Operation *copy = callTileCopy(b, tileCopy, tile);
    if (StringAttr name = findTag(operand.accesses[0]->getLoc(), Tag::Tensor))
      tag(copy, Tag::Tensor, name);
  };
  if (isa<ReadOp>(operand.accesses[0])) {
    Value ahead = b(operand.isShared).select(zero, b(across) * columns);
    return call({packed, tensor, length, columns, ahead, zero, zero});
  }
  for (TileSide *side : {&tensor, &packed})
    std::swap(side->rowStep, side->columnStep);
  call({tensor, packed, columns, length, zero, zero, zero});
}

/// The values that the inner nests take from outside are emitted before the outermost.
void OperandCopy::redirect() {
  Index start = b.index(0);
  for (auto [number, axis] : llvm::enumerate(axes)) {
    Index unit = b(units[number + 1]);
    if (number + 1 == axes.size()) {
      Index isReversed = b(axis.getStep()) < 0;
      start = isReversed.select((b(axis.getExtent()) - 1) * unit, 0);
      unit = isReversed.select(unit * -1, unit);
    }
    axis.nest.setStep(axis.cursor, axis.axis, isPacked.select(unit, axis.getStep()));
  }
  unsigned cursor = operand.getCursor();
  nest.getStartsMutable()[cursor].set(isPacked.select(start, nest.getStarts()[cursor]));
  nest.setStep(cursor, Columns,
               isPacked.select(b.index(operand.width), nest.getSteps(cursor)[Columns]));
  Value base = isPacked.select(buffer, ElementAccess::of(operand.accesses[0])->base);
  for (auto [number, access] : llvm::enumerate(operand.accesses)) {
    Value gap = isPacked.select(b(units[0]) * static_cast<int64_t>(number), gapOf(access));
    Value offset = IndexBuilder(access)(operand.chain.back()) + gap;
    TypeSwitch<Operation *>(access).Case<ReadOp, WriteOp>([&](auto own) {
      own.getBaseMutable().set(base);
      own.getOffsetMutable().set(offset);
    });
  }
}

void Packing::apply(function_ref<func::FuncOp(int64_t)> copyFor) {
  if (operands.empty())
    return;
  IndexBuilder b(nest);
  Index bytes = b.index(0), staysPacked = b.boolean(true);
  Values starts;
  for (PackedOperand &operand : operands) {
    starts.push_back(bytes);
    bytes = bytes + b(operand.isPacked).select(b(operand.terms) * operand.width, 0);
    staysPacked = staysPacked & (!b(operand.isPacked) | operand.isShared);
  }
  Index columns = b(nest.getExtents()[Columns]);
  Index fitting = (b.index(stripBytes).unsignedDiv(bytes.max(1)) & -lanes).max(lanes);
  Index strip = (bytes == 0).select(columns, fitting.min((columns + (lanes - 1)) & -lanes));
  Value planes = staysPacked.select(nest.getExtents()[Planes], 1);
  Value rows = staysPacked.select(nest.getExtents()[Rows], 1);
  stripMine(nest, Planes, planes);
  stripMine(nest, Rows, rows);
  stripMine(nest, Columns, strip);
  b.setInsertionPoint(nest);
  // A tile copy may write past its operand's part of the buffer. That is harmless: the next operand
  // is copied there afterwards, and the last one is followed by slack.
  Value buffer = allocateWords(b, (bufferBytes + tileCopySlack) / wordBytes, lineBytes);
  for (auto [operand, start] : llvm::zip(operands, starts))
    OperandCopy(nest, operand, addBytes(b, buffer, strip * start), strip * operand.width)
        .run(copyFor(operand.width));
}

} // namespace opsmith
