#include "compiler/nests/Addresses.h"
#include "codegen/common/Memory.h"
#include "dialects/analysis/Bounds.h"

using namespace mlir;

namespace opsmith {

static Value readSlot(IndexBuilder &b, int64_t number, Type type, const Twine &name) {
  return SlotOp::create(b, named(name, b.getLoc()), type, number);
}

static Value addressOfSlot(IndexBuilder &b, int64_t number, const Twine &name) {
  return SlotAddressOp::create(b, named(name, b.getLoc()), b.pointerType(), number);
}

static int64_t slotOfSize(const Expr &size, const FrameLayout &layout) {
  return layout.ofSize(cast<BlockArgument>(size.getValue()).getArgNumber());
}

static Memory findScratch(IndexBuilder &b, ScratchOp scratch, const FrameLayout &layout) {
  Memory memory{{}, emitExpr(b, {*scratch.getOffset(), scratch.getIndices()}), {}, {}};
  if (scratch.getArea())
    memory.base = b.runtime("area", {b.frame(), b.index(static_cast<int64_t>(*scratch.getArea()))},
                            b.pointerType());
  else if (!rootOf(scratch))
    memory.base = ThreadScratchOp::create(b);
  Index unit = b.index(byteWidth(View(scratch).getStoredType()));
  Exprs dims = View(scratch).getDims();
  for (const Expr &dim : llvm::reverse(dims)) {
    if (dim.isPack())
      memory.packStrides.insert(memory.packStrides.begin(),
                                denseStrides(b, addressOfPack(b, dim, layout), unit));
    else
      memory.strides.insert(memory.strides.begin(), unit);
    unit = unit * emitExpr(b, extentOf(dim));
  }
  return memory;
}

Memory findMemory(IndexBuilder &b, View view, const FrameLayout &layout) {
  if (ScratchOp scratch = view.getScratch())
    return findScratch(b, scratch, layout);
  ParameterAttr tensor = view.getParameter();
  StringRef name = view.getName();
  Memory memory{
      readSlot(b, layout.ofParameter(tensor), b.pointerType(), name + "_data"), b.index(0), {}, {}};
  for (unsigned dim = 0; dim < namedRank(tensor); ++dim)
    memory.strides.push_back(
        readSlot(b, layout.ofStride(tensor, dim), b.getIndexType(), name + "_stride" + Twine(dim)));
  for (size_t pack = 0; pack < tensor.getPacks().size(); ++pack)
    memory.packStrides.push_back(
        addressOfSlot(b, layout.ofPackStrides(tensor, pack), name + "_strides"));
  return memory;
}

WindowOp windowOf(const Subscript &subscript) {
  const Expr &index = subscript.index;
  if (!subscript.extent.isPack() || !index.is(ExprKind::Add) || !index[0].getValue() ||
      !isAxis(index[0].getValue()) || !index[1].getValue())
    return {};
  return index[1].getValue().getDefiningOp<WindowOp>();
}

/// The offset at which the scratch of the root's iterations ends.
Value Addresses::emitScratchEnd(View view) {
  Index end = cursors.before().index(0);
  rootOf(view.getScratch()).walk([&](ScratchOp scratch) {
    end =
        end.max(cursors.size(Expr(*scratch.getOffset(), scratch.getIndices()) + bytesOf(scratch)));
  });
  return end;
}

/// The base of a scratch inside the root depends on the thread, so it is emitted inside the
/// outermost nest.
const Memory &Addresses::memoryOf(View view) {
  Memory &memory = memories[view];
  if (!memory.start)
    memory = findMemory(cursors.before(), view, layout);
  if (!memory.base) {
    NestOp nest = cursors.getOutermost();
    OpBuilder top = OpBuilder::atBlockBegin(nest.getBody());
    memory.base = iterationScratch =
        iterationScratch ? iterationScratch
                         : ThreadScratchOp::create(top, nest.getLoc(), emitScratchEnd(view));
  }
  return memory;
}

/// Adds a subscript into a pack to the offset. If it is an axis over the pack, or over all its
/// dimensions but the longest, the pack's strides become that axis's steps. Any other position is
/// turned into an offset: before the nests if it is the same throughout the root, and else in each
/// iteration.
void Addresses::addPack(Offset &offset, const Subscript &subscript, Value strides) {
  IndexBuilder &b = cursors.before();
  if (windowOf(subscript))
    return addWindow(offset, subscript, strides);
  bool moves = cursors.getVariables().occurIn(subscript.index);
  if (subscript.role == Subscript::Plain && moves && subscript.spans()) {
    offset.steps[subscript.index.getValue()] = strides;
    return;
  }
  Value pack = addressOfPack(b, subscript.extent, layout);
  if (subscript.role == Subscript::Plain && moves) {
    offset.positions.emplace_back(subscript.index, pack, strides);
    return;
  }
  if (subscript.role == Subscript::PackLongest)
    return cursors.addTerm(offset, subscript.index,
                           b.runtime("along_longest", {pack, strides}, b.getIndexType()));
  if (subscript.role == Subscript::PackOthers) {
    Value others = allocateWords(b, PACK_SLOTS);
    b.runtime("resize_pack", {others, pack, b.index(1)});
    pack = others;
  }
  if (moves) {
    auto axis = cast<BlockArgument>(subscript.index.getValue());
    offset.steps[axis] = strides;
    return cursors.getOutermost().getExtentsMutable()[axis.getArgNumber()].set(pack);
  }
  offset.start =
      offset.start + Value(PackOffsetOp::create(b, pack, strides, cursors.size(subscript.index)));
}

/// An axis that is used through windows runs over the box at hand, and not over its whole pack.
void Addresses::addWindow(Offset &offset, const Subscript &subscript, Value strides) {
  IndexBuilder &b = cursors.before();
  WindowOp window = windowOf(subscript);
  auto axis = cast<BlockArgument>(subscript.index[0].getValue());
  Value steps = offset.steps[axis] = allocateWords(b, OPSMITH_MAX_RANK);
  Value number = b.index(static_cast<int64_t>(window.getNumber()));
  offset.start =
      offset.start +
      b.runtime("window_steps", {steps, window.getBoxes(), number, strides}, b.getIndexType());
  cursors.getOutermost().getExtentsMutable()[axis.getArgNumber()].set(
      wordAddress(b, window.getBoxes(), BOXES_BOX));
}

RecordShape recordOf(View view) {
  auto op = Value(view).getDefiningOp<ViewOp>();
  return op && op.getInterleaved() ? recordShapeOf(view) : RecordShape();
}

/// Its subscripts, without those that pick the field of a record.
static Subscripts outerSubscriptsOf(ViewAccess access) {
  Subscripts subscripts = access.getSubscripts();
  subscripts.pop_back_n(recordOf(access.getView()).dims);
  return subscripts;
}

void Addresses::addCursor(ViewAccess access) {
  std::optional<Address> &address = addresses[access.getOp()];
  if (address)
    return;
  IndexBuilder &b = cursors.before();
  View view = access.getView();
  const Memory &memory = memoryOf(view);
  Offset offset{b(memory.start)};
  for (const Subscript &subscript : outerSubscriptsOf(access)) {
    if (subscript.extent.isPack()) {
      addPack(offset, subscript, memory.packStrides[subscript.dim]);
    } else if (subscript.role != Subscript::Item) {
      Index stride = b(memory.strides[subscript.dim]) * cursors.size(subscript.scale);
      if (subscript.role == Subscript::SumPart)
        offset.start =
            offset.start + stride * readSlot(b, slotOfSize(subscript.extent, layout) + EACH_SHIFT,
                                             b.getIndexType(), "shift");
      cursors.addTerm(offset, subscript.index, stride);
    }
  }
  bool isPrivate = cursors.getVariables().contains(view);
  auto facts = [&](Value lastAxis) {
    CursorAttr own = describe(access, lastAxis);
    return b.getAttr<CursorAttr>(own.getWidth(), own.getPace(), own.getStep(), view.isTabled());
  };
  address = {offset,
             cursors.cursor(offset, view.getName() + "_at", facts, access.writes() && !isPrivate)};
}

/// Whether a row of the access runs backwards in some calls.
static bool mayReverse(ViewAccess access, const Subscript &subscript) {
  ParameterAttr tensor = access.getView().getParameter();
  WindowOp window = windowOf(subscript);
  return (window && window.getMayReverse()) ||
         (tensor &&
          access.getView().getDef().findAbout(ParameterKind::Reversal, tensor.getArgument()));
}

/// Tells the back ends how the access's cursor is likely to move along `lastAxis`. If that axis is
/// in a subscript other than the last, the tensor is being transposed, and the only step worth a
/// fast variant is 1.
CursorAttr Addresses::describe(ViewAccess access, Value lastAxis) {
  ParameterAttr tensor = access.getView().getParameter();
  int64_t width = byteWidth(access.getView().getStoredType()) * recordOf(access.getView()).fields;
  Expr coefficient;
  for (const Subscript &subscript : outerSubscriptsOf(access)) {
    if (subscript.role == Subscript::Item)
      continue;
    if (coefficient)
      return cursors.describePace(width, 1);
    if (std::optional<LinearForm> form = cursors.getVariables().linearize(subscript.index))
      coefficient = form->coefficients.lookup(lastAxis);
    if (coefficient && tensor && tensor.broadcasts() &&
        (subscript.extent.isPack() || tensor.getStretches()))
      return CursorAttr::get(tensor.getContext(), width, Pace::Broadcast, 1);
    if (coefficient && coefficient.isConstant(1) && mayReverse(access, subscript))
      return CursorAttr::get(lastAxis.getContext(), width, Pace::Reversible, 1);
  }
  return cursors.describePace(width, coefficient);
}

/// Emits the `item` that reads a tabled view's data pointer. The access's first subscript picks the
/// entry: it is a list's item, or a position in the pack that a subscript's arrays span. A list's
/// table holds only the run at hand.
ItemOp Addresses::lookUp(ViewAccess access) {
  IndexBuilder &b = cursors.before();
  View view = access.getView();
  DefOp def = view.getDef();
  ParameterAttr tensor = view.getParameter();
  Subscript subscript = access.getSubscripts()[0];
  std::string name = view.getName().str() + "_table";
  Offset offset{b.index(0)};
  Value table;
  IntegerAttr length;
  if (tensor.getLength()) {
    table = addressOfSlot(b, layout.ofTail(tensor), name);
    Value first = access.getOp()->getParentOfType<RunsOp>().getFirst();
    cursors.addTerm(offset, subscript.index - Expr(first), b.index(wordBytes));
    length = b.getI64IntegerAttr(runCapacity(def, tensor.getLength()));
  } else {
    int64_t slots =
        layout.ofParameter(def.findAbout(ParameterKind::Subscript, tensor.getArgument()));
    table = readSlot(b, slots + SUBSCRIPT_TABLE, b.pointerType(), name);
    addPack(offset, subscript, addressOfSlot(b, slots + SUBSCRIPT_STRIDES, name + "_strides"));
  }
  Value &entry = entries[{access.getOp()->getParentOp(), subscript.index.getValue()}];
  if (!entry)
    entry = cursors.cursor(offset, "entry", [&](Value) {
      return b.getAttr<CursorAttr>(0, Pace::Fixed, 0, /*tabled=*/true);
    });
  return ItemOp::create(cursors.body(), b.pointerType(), b.getI1Type(), table, entry,
                        memoryOf(view).base, length);
}

/// If a subscript's arrays pick one element of a written tensor several times, the table has null
/// for all but the last. So the access is also masked where its entry is null.
Element Addresses::locate(ViewAccess access, Value mask) {
  addCursor(access);
  const Address &address = *addresses[access.getOp()];
  View view = access.getView();
  Element element{view.getStoredType(), memoryOf(view).base,
                  cursors.addRest(address.cursor, address.offset), mask};
  if (!view.isTabled())
    return element;
  ItemOp item = lookUp(access);
  element.base = item.getData();
  if (view.getParameter().isWritten() && !view.getLength())
    element.mask = mask ? cursors.body()(item.getPresent()) & mask : Value(item.getPresent());
  return element;
}

} // namespace opsmith
