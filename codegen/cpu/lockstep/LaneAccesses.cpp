// An access takes the first of these forms that its offset allows:
//
// - Private memory is interleaved, so that one element of all lanes is a dense vector. The element
//   at offset `o` of lane `l` lies at `o * lanes + l * width`.
// - A small constant step gives one access for each segment.
// - Any other step is tested at run time, for being dense or zero. The branch goes the same way
//   throughout a call, and so costs little.
// - What is left is gathered, or is written one lane at a time.
#include "codegen/cpu/lockstep/LaneAccesses.h"
#include "codegen/common/Folds.h"
#include "codegen/common/Memory.h"
#include "codegen/cpu/vector/LaneAnalysis.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace opsmith {

namespace {

class AccessEmitter {
public:
  AccessEmitter(const LaneGroup &group, const LaneAccess &access)
      : group(group), access(access), b(group.b), partBytes(byteWidth(access.partType)),
        width(partBytes * access.parts), own(access.mask.own),
        start(access.offset.scalar ? b(access.offset.scalar) : b.index(0)) {}

  Values read();
  void write(ValueRange parts);

private:
  std::optional<int64_t> findSmallStep() const;
  Index isDense() { return b(access.offset.step) == width; }
  Values either(Value condition, function_ref<Values()> then, function_ref<Values()> otherwise);

  Values readPrivate();
  Values readSegments(int64_t step);
  Values readShared();
  Values readByLane();
  Values gather(Value base, Value offsets, int64_t parts);
  void writePrivate(ValueRange parts);
  void writeSegments(ValueRange parts, int64_t step);
  void scatter(ValueRange parts, Value base, Value offsets);

  /// The offsets of the lanes from `start`.
  Value laneOffsets() { return group.vectorOf({{}, access.offset.step, access.offset.rest}); }
  Value privateOffsets() {
    return b(laneOffsets()) * group.lanes + group.laneNumbers(b.getIndexType()) * partBytes;
  }
  Index privateStart(int64_t part) { return (start + part * partBytes) * group.lanes; }
  SmallVector<Type> partTypes(int64_t lanes) const {
    return SmallVector<Type>(access.parts, VectorType::get(lanes, access.partType));
  }

  const LaneGroup &group;
  const LaneAccess &access;
  IndexBuilder &b;
  int64_t partBytes, width;
  Value own;
  Index start;
};

} // namespace

Values readLanes(const LaneGroup &group, const LaneAccess &access) {
  auto read = [&] { return AccessEmitter(group, access).read(); };
  if (!access.mask.shared)
    return read();
  return group.b.chooseAll(access.mask.shared, read,
                           Values(access.parts, group.b.zero(group.widen(access.partType))));
}

void writeLanes(const LaneGroup &group, const LaneAccess &access, ValueRange parts) {
  auto write = [&] { AccessEmitter(group, access).write(parts); };
  if (access.mask.shared)
    group.b.when(access.mask.shared, write);
  else
    write();
}

/// The step in elements, if it is a constant for which shuffles pay.
std::optional<int64_t> AccessEmitter::findSmallStep() const {
  const LaneValue &offset = access.offset;
  int64_t step = offset.step ? getConstantIntValue(offset.step).value_or(0) : 0;
  if (offset.rest || !step || step % width || step / width < -widestShuffle ||
      step / width > widestShuffle)
    return std::nullopt;
  return step / width;
}

Values AccessEmitter::either(Value condition, function_ref<Values()> then,
                             function_ref<Values()> otherwise) {
  auto branch = scf::IfOp::create(b, partTypes(group.lanes), condition, /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, then());
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, otherwise());
  b.setInsertionPointAfter(branch);
  return branch.getResults();
}

//===--- Reads ------------------------------------------------------------===//

Values AccessEmitter::read() {
  if (access.isPrivate)
    return readPrivate();
  if (access.offset.isUniform())
    return readShared();
  if (std::optional<int64_t> step = findSmallStep())
    return readSegments(*step);
  auto gatherAll = [&] {
    return gather(addBytes(b, access.base, start), laneOffsets(), access.parts);
  };
  if (access.offset.rest)
    return gatherAll();
  auto readSpaced = [&] {
    if (access.isCold)
      return readByLane();
    return either(b(access.offset.step) == 0, [&] { return readShared(); }, gatherAll);
  };
  return either(isDense(), [&] { return readSegments(1); }, readSpaced);
}

Values AccessEmitter::readPrivate() {
  return llvm::map_to_vector(llvm::seq(access.parts), [&](int64_t part) -> Value {
    if (!access.offset.isUniform())
      return gather(addBytes(b, access.base, privateStart(part)), privateOffsets(), 1)[0];
    Type type = group.widen(access.partType);
    // If every lane is masked off, the offset may lie anywhere.
    Value isUsed = own && !getConstantIntValue(Value(start)) ? Value(group.any(own)) : Value();
    Value all = ReadOp::create(b, type, access.base, privateStart(part), isUsed).getResult(0);
    return own ? b(own).select(all, b.zero(type)) : all;
  });
}

Values AccessEmitter::readSegments(int64_t step) {
  SmallVector<Values> parts(access.parts);
  int64_t segmentBytes = group.segmentLanes * width;
  for (auto [number, first] : llvm::enumerate(group.segmentStarts)) {
    bool startsLine = static_cast<int64_t>(number) * segmentBytes % lineBytes < segmentBytes;
    Value ahead = startsLine ? access.ahead : Value();
    auto read = ReadOp::create(b, partTypes(group.segmentLanes), access.base,
                               start + b(first) * (step * width),
                               own ? group.segmentOf(own, number) : Value(), ahead, step);
    for (auto [segments, part] : llvm::zip(parts, read.getParts()))
      segments.push_back(part);
  }
  return llvm::map_to_vector(parts, [&](const Values &segments) { return group.join(segments); });
}

/// All lanes read one element.
Values AccessEmitter::readShared() {
  auto read = ReadOp::create(b, SmallVector<Type>(access.parts, access.partType), access.base,
                             start, own ? Value(group.any(own)) : Value());
  return llvm::map_to_vector(read.getParts(), [&](Value part) -> Value {
    return own ? b(own).select(group.splat(part), b.zero(group.widen(access.partType)))
               : group.splat(part);
  });
}

// The lanes are collected in memory, since inserting at a varying lane would stall in each
// iteration.
Values AccessEmitter::readByLane() {
  Value offsets = laneOffsets();
  int64_t bytes = byteWidth(access.partType);
  Values buffers;
  for (int64_t part = 0; part < access.parts; ++part)
    buffers.push_back(BufferOp::create(b, group.lanes * bytes));
  b.loop(b.index(0), b.index(group.lanes), b.index(1), [&](Index number) {
    OpFoldResult lane = Value(number);
    Value offset = vector::ExtractOp::create(b, offsets, lane);
    auto read =
        ReadOp::create(b, SmallVector<Type>(access.parts, access.partType), access.base,
                       start + offset, own ? vector::ExtractOp::create(b, own, lane) : Value());
    writeEach(b, read.getParts(), buffers, number * bytes);
  });
  return llvm::map_to_vector(buffers, [&](Value buffer) -> Value {
    return ReadOp::create(b, group.widen(access.partType), buffer, Value(b.index(0)), Value())
        .getResult(0);
  });
}

/// The scalar part of the offset is in `base`. So the vector of `offsets` often stays the same
/// throughout an inner loop, and LLVM takes it apart just once.
Values AccessEmitter::gather(Value base, Value offsets, int64_t parts) {
  return ReadOp::create(b, SmallVector<Type>(parts, group.widen(access.partType)), base, offsets,
                        own)
      .getParts();
}

//===--- Writes -----------------------------------------------------------===//

void AccessEmitter::write(ValueRange parts) {
  if (access.isPrivate)
    return writePrivate(parts);
  if (std::optional<int64_t> step = findSmallStep())
    return writeSegments(parts, *step);
  auto scatterAll = [&] {
    scatter(parts, addBytes(b, access.base, start),
            access.offset.isUniform() ? b.zero(group.widen(b.getIndexType())) : laneOffsets());
  };
  if (access.offset.rest || !access.offset.step)
    return scatterAll();
  b.when(isDense(), [&] { writeSegments(parts, 1); }, scatterAll);
}

void AccessEmitter::writePrivate(ValueRange parts) {
  for (auto [number, part] : llvm::enumerate(parts)) {
    Index at = privateStart(static_cast<int64_t>(number));
    if (!access.offset.isUniform()) {
      scatter(part, addBytes(b, access.base, at), privateOffsets());
      continue;
    }
    Value value = part, isUsed;
    if (own) {
      isUsed = getConstantIntValue(Value(start)) ? Value() : Value(group.any(own));
      value = b(own).select(
          part, ReadOp::create(b, part.getType(), access.base, at, isUsed).getResult(0));
    }
    WriteOp::create(b, value, access.base, at, isUsed);
  }
}

void AccessEmitter::writeSegments(ValueRange parts, int64_t step) {
  for (auto [number, first] : llvm::enumerate(group.segmentStarts)) {
    Values segments =
        llvm::map_to_vector(parts, [&](Value part) { return group.segmentOf(part, number); });
    WriteOp::create(b, segments, access.base, start + b(first) * (step * width),
                    own ? group.segmentOf(own, number) : Value(), Value(), Value(), step,
                    /*nontemporal=*/false, CombinerAttr());
  }
}

void AccessEmitter::scatter(ValueRange parts, Value base, Value offsets) {
  auto writeLane = [&](OpFoldResult lane) {
    auto pick = [&](Value vector) -> Value { return vector::ExtractOp::create(b, vector, lane); };
    Values scalars = llvm::map_to_vector(parts, pick);
    Value offset = pick(offsets);
    WriteOp::create(b, scalars, base, offset, own ? pick(own) : Value());
  };
  if (access.isCold || own) {
    Value first = b.index(0), end = b.index(group.lanes);
    return b.loop(first, end, b.index(1), [&](Index lane) { writeLane(Value(lane)); });
  }
  for (int64_t lane = 0; lane < group.lanes; ++lane)
    writeLane(b.getIndexAttr(lane));
}

} // namespace opsmith
