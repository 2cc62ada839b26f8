// The lowerings that the CPU and the GPU back ends share.
include "mlir/Pass/PassBase.td"

class Common_Pass<string name> : Pass<"opsmith-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::opsmith::OpsmithDialect", "::mlir::cf::ControlFlowDialect", "::mlir::math::MathDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def SplitReductions : Common_Pass<"split-reductions"> {
  let summary = "Cut a long reduction that has few results into pieces for threads to share";
  let description = [{
    One nest leaves each piece's result in scratch memory, and a second combines those and finishes
    the statement. The original nest remains for other calls.
  }];
  let options = [Option<"forGpu", "gpu", "bool", "false", "Make enough pieces to fill a GPU">];
}

def BlockSums : Common_Pass<"block-sums"> {
  let summary = "Sum floats in blocks, and the blocks in pairs";
  let description = "The blocks depend on the extents and on whether the nest has `lanes`, and on nothing else.";
  let options = [Option<"forGpu", "gpu", "bool", "false", "Add the blocks in turn, which needs no memory">];
}

def LowerNests : Common_Pass<"lower-nests"> {
  let summary = "Lower nests, folds, plans, walks and guards to loops and runtime calls";
  let description = "Each axis becomes an `scf.for`, and a walk an `scf.while`.";
}

def LowerEntry : Common_Pass<"lower-entry"> {
  let summary = "Lower frame slots, checked arithmetic, refusals and runtime calls";
  let description = "A refusal returns early, so this must follow `convert-scf-to-cf`.";
}
