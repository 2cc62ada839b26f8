#include "codegen/common/CursorGaps.h"
#include "codegen/common/Queries.h"
#include "dialects/support/IndexBuilder.h"
#include <map>

using namespace mlir;

namespace opsmith {

static NestOp nestOfCursor(Value value) {
  auto cursor = dyn_cast<BlockArgument>(value);
  return cursor ? dyn_cast<NestOp>(cursor.getOwner()->getParentOp()) : NestOp();
}

static Value startOf(BlockArgument cursor) {
  return nestOfCursor(cursor).getStarts()[cursor.getArgNumber()];
}

/// The cursor, the outer nest's cursor at which it starts, and so on outwards.
static SmallVector<BlockArgument> chainOf(BlockArgument cursor) {
  SmallVector<BlockArgument> chain{cursor};
  while (nestOfCursor(startOf(chain.back())))
    chain.push_back(cast<BlockArgument>(startOf(chain.back())));
  return chain;
}

SmallVector<CursorFamily> findFamilies(NestOp nest, ArrayRef<BlockArgument> cursors) {
  using Key = std::tuple<int64_t, bool, std::vector<const void *>>;
  std::map<Key, size_t> numbers;
  SmallVector<CursorFamily> families;
  for (BlockArgument cursor : cursors) {
    std::vector<const void *> motion;
    for (BlockArgument link : chainOf(cursor)) {
      motion.push_back(link.getOwner());
      for (Value step : nestOfCursor(link).getSteps(link.getArgNumber()))
        motion.push_back(step.getAsOpaquePointer());
    }
    // A start that an outer nest's body computes may move in any way.
    Value origin = startOf(chainOf(cursor).back());
    if (origin.getParentRegion()->getParentOfType<NestOp>())
      motion.push_back(origin.getAsOpaquePointer());
    CursorAttr facts = nest.getCursor(cursor.getArgNumber());
    auto [known, isNew] = numbers.try_emplace(
        Key{facts.getWidth(), facts.getTabled(), std::move(motion)}, families.size());
    if (isNew)
      families.emplace_back();
    families[known->second].push_back(cursor);
  }
  return families;
}

/// Erases a cursor that has no uses, and then the outer cursors that only served to start it.
static void eraseChain(BlockArgument cursor) {
  for (BlockArgument link : chainOf(cursor))
    if (link.use_empty())
      nestOfCursor(link).eraseCursor(link.getArgNumber());
}

void mergeFamily(NestOp nest, const CursorFamily &family, BlockArgument kept) {
  IndexBuilder before(outermostNestOr(nest)), inside(nest);
  Value origin = startOf(chainOf(kept).back());
  for (BlockArgument cursor : family) {
    if (cursor == kept)
      continue;
    Value own = startOf(chainOf(cursor).back());
    Value gap = own == origin ? before.index(0) : before(own) - origin;
    // Each sum goes just before its first use, so that few of them are live at once.
    Operation *first = nullptr;
    for (Operation *user : cursor.getUsers())
      if (user = nest.getBody()->findAncestorOpInBlock(*user);
          !first || user->isBeforeInBlock(first))
        first = user;
    if (first) {
      inside.setInsertionPoint(first);
      cursor.replaceAllUsesWith(inside(kept) + gap);
    }
    eraseChain(cursor);
  }
}

} // namespace opsmith
