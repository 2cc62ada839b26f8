// The lowerings that the CPU and the GPU back ends share.
include "mlir/Pass/PassBase.td"

class Common_Pass<string name> : Pass<"opsmith-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::opsmith::OpsmithDialect", "::mlir::cf::ControlFlowDialect", "::mlir::math::MathDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def LowerNests : Common_Pass<"lower-nests"> {
  let summary = "Lower nests, folds, plans, walks and guards to loops and runtime calls";
  let description = "Each axis becomes an `scf.for`, and a walk becomes an `scf.while`.";
}

def LowerEntry : Common_Pass<"lower-entry"> {
  let summary = "Lower frame slots, checked arithmetic, refusals and runtime calls";
  let description = "A refusal returns early, so this must follow `convert-scf-to-cf`.";
}

def AddLineTables : Common_Pass<"add-line-tables"> {
  let summary = "Give each LLVM function the debug information that maps its code to source lines";
  let description = "`-g` runs it last. It describes no variables.";
}
