#include "codegen/gpu/tiles/SweepTerms.h"
#include "codegen/gpu/Warps.h"
#include "mlir/IR/Matchers.h"
#include "runtime/cuda/kernel.h"

using namespace mlir;

namespace opsmith {

Index ownRow(Index thread, int64_t half) {
  Index top = (thread >> 5) * panelSide;
  return top + (thread >> 2 & 7) + 8 * half;
}

Values rangeAt(TileSpace &space, SweepOp sweep, Index number) {
  Index zero = space.b.index(0);
  bool ofRows = sweep.getRangeOfRows();
  Values down = space.offsetsAt(GROUP_ROWS, ofRows ? zero : number);
  return space.slicerAt(down, space.offsetsAt(GROUP_DEPTH, ofRows ? number : zero))
      .copyAll(sweep.getRange());
}

bool isShareAlone(SweepOp sweep, Value term) {
  return sweep.getOnline() && matchPattern(term, m_OneFloat());
}

Index SweepTerms::ownColumn(int64_t place) { return (space.thread() & 3) * 2 + columnOf(place); }

SmallVector<Index, 2> SweepTerms::keysOfLane() {
  SmallVector<Index, 2> keys;
  for (int64_t next = 0; next < tileKeys; next += WARP_THREADS)
    keys.push_back(key + (space.thread() & (std::min<int64_t>(tileKeys, WARP_THREADS) - 1)) + next);
  return keys;
}

Values SweepTerms::fetch(ArrayRef<Values> ofLanes, int64_t place) {
  Index lane = ownColumn(place) & (WARP_THREADS - 1);
  return llvm::map_to_vector(ofLanes[columnOf(place) / WARP_THREADS],
                             [&](Value own) { return exchangeFrom(b, own, lane); });
}

//===--- Computing --------------------------------------------------------===//

/// Finds the floats that the terms use, and that depend on a key but not on a row or a score. A
/// bias for each key is one. In the gradient of attention by its keys, each query's peak and total
/// are too.
Values SweepTerms::findValuesOfKeys() {
  const Contraction &found = space.found;
  auto movesAlong = [&](Value value, int group) {
    auto isScore = [](Value source) { return source.getDefiningOp<FoldOp>() != nullptr; };
    return llvm::any_of(sourcesOf(found.nest, value), isScore) ||
           llvm::any_of(found.cursorsOf(value), [&](unsigned cursor) {
             return llvm::any_of(found.groups[group], [&](unsigned axis) {
               return found.cursors[cursor].movesAlong(axis);
             });
           });
  };
  SetVector<Value> reached(llvm::from_range, sweep.getTerms());
  Values ofKeys;
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    Operation *op = value.getDefiningOp();
    if (!op || op->getNumRegions() || !movesAlong(value, GROUP_DEPTH))
      continue;
    if (movesAlong(value, GROUP_ROWS))
      reached.insert_range(op->getOperands());
    else if (value.getType().isF32() || value.getType().isF64())
      ofKeys.push_back(value);
  }
  return ofKeys;
}

SmallVector<Values> SweepTerms::compute(ValueRange scores, ArrayRef<Value> all) {
  auto downs = llvm::map_to_vector(llvm::seq(2), [&](int half) {
    return space.offsetsAt(GROUP_ROWS, space.corner(GROUP_ROWS) + ownRow(space.thread(), half));
  });
  Values ofKeys = findValuesOfKeys();
  auto ofLanes = llvm::map_to_vector(keysOfLane(), [&](Index own) {
    return space.slicerAt(downs[0], space.offsetsAt(GROUP_DEPTH, own)).copyAll(ofKeys);
  });
  int64_t count = tileKeys / 2;
  SmallVector<Values> terms(count);
  for (int64_t first = 0; first < count; ++first) {
    if (halfOf(first))
      continue;
    Values along = space.offsetsAt(GROUP_DEPTH, key + ownColumn(first)),
           own = fetch(ofLanes, first);
    for (int64_t place : {first, first + 2}) {
      Slicer slicer = space.slicerAt(downs[halfOf(place)], along);
      slicer.map(ofKeys, own);
      for (auto [number, score] : llvm::enumerate(scores))
        slicer.map(score, all[number * count + place]);
      terms[place] = slicer.copyAll(sweep.getTerms());
    }
  }
  return terms;
}

//===--- Masking ----------------------------------------------------------===//

/// Returns this lane's share of the ranges, as pairs of i32. Usually that is one row's range of
/// keys, counted from the tile's first key. With `range_of_rows` it is a range of rows for each of
/// `keysOfLane`, counted from the warp's first row.
SmallVector<Values, 2> SweepTerms::measureRanges(Index keysEnd) {
  Index top = space.corner(GROUP_ROWS) + (space.thread() >> 5) * panelSide;
  auto within = [&](const Values &range, Index first, int64_t count) {
    return llvm::map_to_vector(range, [&](Value end) -> Value {
      return (b(end).max(first).min(first + count) - first).to(b.getI32Type());
    });
  };
  if (sweep.getRangeOfRows())
    return llvm::map_to_vector<2>(keysOfLane(), [&](Index own) {
      Values range = rangeAt(space, sweep, own);
      range[1] = (own < keysEnd).select(range[1], 0);
      return within(range, top, panelSide);
    });
  Values range = sweep.getRange().empty()
                     ? Values{key, keysEnd}
                     : rangeAt(space, sweep, top + (space.thread() & (panelSide - 1)));
  range[1] = keysEnd.min(range[1]);
  return {within(range, key, tileKeys)};
}

KeysInside SweepTerms::mask(Index keysEnd, MutableArrayRef<Values> terms) {
  Type i32 = b.getI32Type();
  bool ofRows = sweep.getRangeOfRows();
  SmallVector<Values, 2> ranges = measureRanges(keysEnd);
  Index lacks = b.boolean(false);
  for (const Values &range : ranges) {
    lacks = lacks | (b(range[0]) > 0);
    lacks = lacks | (b(range[1]) < (ofRows ? panelSide : tileKeys));
  }
  Index lacksAny = holdsInAnyLane(b, lacks);

  SmallVector<std::pair<int64_t, Value *>> masked;
  Values whole{b.integer(i32, -1)}, identities;
  for (int64_t place = 0; place < std::ssize(terms); ++place)
    for (auto [term, identity] : llvm::zip(terms[place], FoldOp(space.found.fold).getIdentities()))
      if (!isShareAlone(sweep, term)) {
        masked.emplace_back(place, &term);
        whole.push_back(term);
        identities.push_back(identity);
      }
  auto replace = [&] {
    llvm::SmallDenseMap<int64_t, Values> fetched;
    Index bits = b.integer(i32, 0);
    Values areInside;
    for (int64_t place = 0; place < std::ssize(terms); ++place) {
      Index row = ownRow(space.thread(), halfOf(place)) & (panelSide - 1),
            own = (ofRows ? row : ownColumn(place)).to(i32);
      Values &range = fetched[ofRows ? columnOf(place) : halfOf(place)];
      if (range.empty())
        range = ofRows ? fetch(ranges, place) : llvm::map_to_vector(ranges[0], [&](Value end) {
          return exchangeFrom(b, end, row);
        });
      Index inside = own >= range[0];
      inside = inside & (own < range[1]);
      areInside.push_back(inside);
      bits = bits | inside.select(b.integer(i32, static_cast<int32_t>(1U << turnOf(place))), 0);
    }
    Values results{bits};
    for (auto [each, identity] : llvm::zip(masked, identities))
      results.push_back(b(areInside[each.first]).select(*each.second, identity));
    return results;
  };
  Values chosen = b.chooseAll(lacksAny, replace, whole);
  for (auto [each, term] : llvm::zip(masked, llvm::drop_begin(chosen)))
    *each.second = term;
  // Past the last key, the values are zeros.
  return {lacksAny, sweep.getRange().empty() ? Value() : chosen[0]};
}

} // namespace opsmith
