// The passes that all targets share.
include "mlir/Pass/PassBase.td"

class Opsmith_Pass<string name, string operation = "::mlir::ModuleOp">
    : Pass<"opsmith-" # name, operation> {
  let dependentDialects = ["::opsmith::OpsmithDialect"];
}

def Inline : Opsmith_Pass<"inline"> {
  let summary = "Replace each call by the statements of its callee";
  let description = [{
    The callee's sizes become expressions of the caller's, and its conditions become the caller's
    `require`s. A name that the module lacks is looked for among the standard ops.
  }];
}

def Fuse : Opsmith_Pass<"fuse"> {
  let summary = "Compute a temp's elements where they are read, if that is cheaper than storing them";
  let description = "It changes no result, except that a sum may be grouped differently.";
}

def DeriveSolver : Opsmith_Pass<"derive-solver"> {
  let summary = "Add the function that solves and checks each op's sizes";
  let description = [{
    `@name.solve` reads the arguments' extents from the frame, applies defaults, `let`s and
    `require`s with checked arithmetic, and stores every size and each result's extents. It serves
    all dtypes, and is also the op's shape function.
  }];
}

def Instantiate : Opsmith_Pass<"instantiate"> {
  let summary = "Replace each def by its instances, which have concrete dtypes";
  let description = [{
    `@copy<T, S>` becomes `@copy.f32.i8` and so on. Instances that only move elements of one width
    are merged into the one for the unsigned integer of that width.
  }];
  let options = [ListOption<"dtypeNames", "dtypes", "std::string", "Only these dtypes">];
}

def ZeroSizePaths : Opsmith_Pass<"zero-size-paths"> {
  let summary = "Put each statement under the condition that it has work";
  let description = [{
    A statement has work if one of its outputs has an element, and is a temp only if a later
    statement that has work uses it. What its inputs hold does not
    matter: padding an empty tensor still writes the padding.
  }];
}

def CheckAccesses : Opsmith_Pass<"check-accesses"> {
  let summary = "Refuse, before anything is written, a call whose indices could go out of range";
  let description = [{
    Bounds every index expression over its statement's axes. A call is refused if one could
    overflow or divide by a number that is not positive, or if an access without `else` could miss
    its tensor. The checks end in `opsmith.prepare`. A skipped statement's checks are skipped.
  }];
  let options = [Option<"notesReach", "notes-reach", "bool", "false",
                        "Tell the runtime each bound, so that it can choose a GPU's index width">];
}

def FormNests : Opsmith_Pass<"form-nests"> {
  let summary = "Turn each instance into a function of nests";
  let description = [{
    Linear indices become cursors, and `else` becomes guards. A `scatter` becomes a parallel nest
    over the axes that write apart, around nests that initialize and accumulate one slice. A
    statement over lists becomes a function that the runtime calls for each run of items. Loaded
    indices are checked by nests that come before all statements. A `reduce` becomes a `fold` around
    an inner nest, and a temp becomes scratch memory. An `extern` becomes a description for the
    runtime, a function that calls the routine, and functions that copy its tensors.

    With `gathers` it becomes a nest over its target instead. Each element solves the subscripts for
    the iterations that reach it, and combines them in the scatter's order. So no two threads write
    one element, and the result is the same on every run. An op with an `extern` is dropped.
  }];
  let options = [
    Option<"reference", "reference", "bool", "false",
           "Evaluate every index as written, and check every access as it happens">,
    Option<"gathers", "gathers", "bool", "false", "Turn scatters into gathers, for a GPU">,
    Option<"lapack", "lapack", "std::string", "", "The file that LAPACK is loaded from">
  ];
}

def LowerScalars : Opsmith_Pass<"lower-scalars"> {
  let summary = "Give the generic scalar ops their meaning for each dtype, in `arith`";
  let description = [{
    Afterwards integers are signless, a complex number is two floats, a bool is a byte in memory,
    and a half is 16 bits in memory and an f32 in registers.
  }];
  let dependentDialects = ["::opsmith::OpsmithDialect", "::mlir::math::MathDialect"];
}

def VerifyStage : Opsmith_Pass<"verify-stage"> {
  let summary = "Check that the module holds only what is legal after a stage of the pipeline";
  let description = [{
    Each op, and each decision that a planner attaches to a nest, may exist after a range of stages.
    The pipelines run this pass after every stage, and on their input if they start at a later one.
    So a skipped stage, or passes in a wrong order, fail at once. It changes nothing.
  }];
  let options = [
    Option<"stageName", "stage", "std::string", "", "The stage that has just run">,
    Option<"cuda", "cuda", "bool", "false", "The stage is the GPU pipeline's">,
    Option<"reference", "reference", "bool", "false", "The stage ran as -O0 runs it">
  ];
}
