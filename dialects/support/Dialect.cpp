// The dialect's registration, and everything that TableGen generates for it.
#include "dialects/formulas/Library.h"
#include "dialects/loop/LoopSyntax.h"
#include "dialects/source/Syntax.h"
#include "dialects/support/Ops.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace opsmith;

#include "dialects/support/Dialect.cpp.inc"
#include "dialects/support/Enums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/support/Types.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialects/support/Attributes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/support/Ops.cpp.inc"

void OpsmithDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/support/Types.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialects/support/Attributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/support/Ops.cpp.inc"
      >();
  addInterfaces<formulas::Library>();
}

Operation *OpsmithDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type,
                                               Location location) {
  return arith::ConstantOp::materialize(builder, value, type, location);
}

void opsmith::nameByLocation(Value value, OpAsmSetValueNameFn setName) {
  if (auto location = dyn_cast<NameLoc>(value.getLoc()))
    setName(value, location.getName());
}

void opsmith::nameArgumentsByLocation(Region &region, OpAsmSetValueNameFn setName) {
  for (BlockArgument argument : region.getArguments())
    nameByLocation(argument, setName);
}

Location opsmith::named(const Twine &name, Location location) {
  return NameLoc::get(StringAttr::get(location.getContext(), name), location);
}
