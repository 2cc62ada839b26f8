#include "codegen/common/Remarks.h"
#include "codegen/common/Memory.h"

using namespace mlir;

namespace opsmith {

constexpr StringLiteral axisNamesAttr = "opsmith.axis_names";

bool isExplained(Operation *op) {
  auto module = isa<ModuleOp>(op) ? cast<ModuleOp>(op) : op->getParentOfType<ModuleOp>();
  return module && module->hasAttr(explainsAttr);
}

bool keepsLines(ModuleOp module) { return isExplained(module) || module->hasAttr(debugsAttr); }

void remark(Operation *op, StringRef topic, const Twine &text) {
  if (isExplained(op))
    emitRemark(op->getLoc()) << topic << ": " << text;
}

void remarkOnVersion(Operation *op, StringRef topic, const Twine &text) {
  if (!isExplained(op))
    return;
  InFlightDiagnostic diagnostic = emitRemark(op->getLoc()) << topic << ": " << text;
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(UnitAttr::get(op->getContext()));
}

Location withTag(Operation *op, Location location, Tag kind, Attribute value) {
  if (!isExplained(op))
    return location;
  Builder b(op);
  return FusedLoc::get(op->getContext(), ArrayRef(location),
                       b.getArrayAttr({b.getI32IntegerAttr(static_cast<int>(kind)), value}));
}

void tag(Operation *op, Tag kind, Attribute value) {
  op->setLoc(withTag(op, op->getLoc(), kind, value));
}

void tag(Operation *op, Tag kind, const Twine &text) {
  if (isExplained(op))
    tag(op, kind, StringAttr::get(op->getContext(), text));
}

void tag(IndexBuilder &b, Tag kind, const Twine &text) {
  if (Operation *around = b.getBlock()->getParentOp(); isExplained(around))
    b.setLoc(withTag(around, b.getLoc(), kind, b.getStringAttr(text)));
}

SmallVector<Attribute> tagsOf(Location location, Tag kind) {
  SmallVector<Attribute> values;
  location->walk([&](Location part) {
    if (auto fused = dyn_cast<FusedLoc>(part))
      if (auto pair = dyn_cast_or_null<ArrayAttr>(fused.getMetadata());
          pair && cast<IntegerAttr>(pair[0]).getInt() == static_cast<int>(kind))
        values.push_back(pair[1]);
    return WalkResult::advance();
  });
  return values;
}

void nameAxes(Operation *op, ArrayRef<AxisName> names) {
  if (!isExplained(op))
    return;
  SmallVector<StringRef> words;
  for (const AxisName &name : names)
    words.append({name.axis, name.size});
  op->setDiscardableAttr(axisNamesAttr, Builder(op).getStrArrayAttr(words));
}

SmallVector<AxisName> axisNamesOf(Operation *op) {
  SmallVector<AxisName> names;
  auto words = op->getAttrOfType<ArrayAttr>(axisNamesAttr);
  for (size_t at = 0; words && at < words.size(); at += 2)
    names.push_back({cast<StringAttr>(words[at]).str(), cast<StringAttr>(words[at + 1]).str()});
  return names;
}

RuntimeOp emitProbe(IndexBuilder &b, Value count, Value words, int64_t site) {
  // A probe without words still needs a pointer. `allocateWords` makes it outside all nests, since
  // a lockstep nest may not define one.
  Values operands{b.index(site), count, words ? words : allocateWords(b, 0)};
  return RuntimeOp::create(b, Type(), "probe", operands, /*fallible=*/false);
}

bool isProbe(Operation *op) {
  auto call = dyn_cast<RuntimeOp>(op);
  return call && call.getCallee() == "probe";
}

} // namespace opsmith
