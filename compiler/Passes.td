// The passes from the source down to the nests, in about the order that they run.
include "mlir/Pass/PassBase.td"

class Opsmith_Pass<string name, string operation = "::mlir::ModuleOp">
    : Pass<"opsmith-" # name, operation> {
  let dependentDialects = ["::opsmith::OpsmithDialect"];
}

def ClassifyLoops : Opsmith_Pass<"classify-loops"> {
  let summary = "Replace each loop whose order cannot matter by what it equals";
  let description = [{
    A `loop` becomes a `for` or a map if no two of its iterations meet, a reduction if it only
    combines terms into a value, and a scatter if it only combines them into a tensor. A remark tells
    the outcome for each loop. `opsmith-inline` does this too, so no pipeline lists this pass.
  }];
}

def Inline : Opsmith_Pass<"inline"> {
  let summary = "Replace each call by the statements of its callee";
  let description = [{
    The callee's sizes become expressions of the caller's, and its conditions become the caller's
    `require`s. A name that the module lacks is looked for among the standard ops.
    Before it inlines, the pass does the work of `opsmith-classify-loops`, and fills each result or
    temp with zeros unless its statements are sure to write all of it.
    Each `opsmith.gradient` becomes the def of that gradient.
  }];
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
    A statement has work if one of its outputs has an element. A temp counts as such an output only
    if a later statement that has work uses it. The sizes of the inputs do not matter: padding an
    empty tensor still writes the padding.
  }];
}

def CheckAccesses : Opsmith_Pass<"check-accesses"> {
  let summary = "Refuse, before anything is written, a call whose indices could go out of range";
  let description = [{
    Bounds every index expression over its statement's axes. A call is refused if one could
    overflow or divide by a number that is not positive, or if an access without `else` could miss
    its tensor. The checks end in `opsmith.prepare`. A skipped statement's checks are skipped.
  }];
}

def DropRoutines : Opsmith_Pass<"drop-routines"> {
  let summary = "For a GPU, erase each def that has an `extern`";
  let description = [{
    A C routine cannot run on a GPU. So the op gets no kernel there, and the runtime refuses a call
    with tensors on a GPU.
  }];
}

def FormLoops : Opsmith_Pass<"form-loops"> {
  let summary = "Turn statements into loops over views";
  let description = [{
    `map` and `for` become parallel loops, `reduce` a loop over `reduce` axes, `iterate` and a scan
    sequential loops that carry values, and `scatter` a sequential loop that ends in an `update`.
    An `else` and a condition become a mask, a temp becomes a `scratch`, and a statement over lists
    goes into `runs`. The indices that sizes alone cannot prove to be in range are checked by loops
    that come before all statements.
  }];
  let options = [Option<"forGpu", "for-gpu", "bool", "false",
                        "Mask every access that relies on such a loop, and mark the terms of scans">];
}

def CutBoxes : Opsmith_Pass<"cut-boxes"> {
  let summary = "Run a map that computes indices into a pack once for each box in which they are linear";
  let description = [{
    In `out[p] = x[p - before] else 0`, the runtime cuts the pack of `%p` into the box that copies
    `x`, and the boxes around it that hold the padding. In each box every access is a strided view,
    or is wholly out of range. The pass also emits the range checks of those subscripts.
  }];
}

def FixSizes : Opsmith_Pass<"fix-sizes"> {
  let summary = "In a specialized instance, replace each marked size by its value";
  let description = [{
    In the instance for `specialize %k for 5`, a loop over `%p < %k` becomes one over `%p < 5`,
    which later passes can unroll. A size that a `let` computes from marked sizes alone becomes a
    constant too.
  }];
}

def Fuse : Opsmith_Pass<"fuse"> {
  let summary = "Compute a scratch's elements where they are read, if that is cheaper than storing them";
  let description = [{
    After `t[i] = x[i] * x[i]`, the sum of `t[j]` becomes the sum of `x[j] * x[j]`, and `t` is never
    stored. That pays if the element is cheap, or is read only once. It changes no result, except
    that a sum may be grouped differently.
  }];
}

def FindAliases : Opsmith_Pass<"find-aliases"> {
  let summary = "Find the inputs that may be the same memory as an output";
  let description = [{
    It sets `aliases` on their views. In `y[i] = 2 * x[i]`, `x` may be `y`. In `y[i] = x[i - 1]` it
    may not, and the runtime copies it first.
  }];
}

def BindViews : Opsmith_Pass<"bind-views"> {
  let summary = "Give a loop a version for each way in which a call may bind its tensors";
  let description = [{
    If a caller may pass a number in a tensor's place, one version reads that number from the frame.
    If a subscript may hold arrays, one version reads the tensor through a table of pointers. Each
    call picks its version.
  }];
}

def ElideCopies : Opsmith_Pass<"elide-copies"> {
  let summary = "Let a temp that is only copied to a result live in that result";
  let description = [{
    If the last use of a temp `t` is `out[j] = t[j]`, the statements that built `t` write `out`
    instead. The result must be written by that copy alone, and have the temp's shape and its dtype
    in memory. A temp holds halves in `f32`, so the copy stays for those.
  }];
}

def FormSweeps : Opsmith_Pass<"form-sweeps"> {
  let summary = "For a GPU, compute the scores of a `for` again in each loop that reads them";
  let description = [{
    In attention and its gradient, a row's temps hold a dot product for each key. Each reduction over
    those becomes a `sweep`, which stores none. A maximum and the sums that are scaled by it become
    one online reduction. The loops as written remain for calls in which that would not pay.
  }];
}

def SplitAccumulations : Opsmith_Pass<"split-accumulations"> {
  let summary = "Take the additions to a shared tensor out of a `for`, so that the rest is parallel";
  let description = [{
    In the gradient of a weight, each row `i` runs `w[j, p] += g[i, j] * x[i, p]`. That scatter
    becomes a loop of its own over `j` and `p`, which sums over the rows. A sum of products then
    becomes a contraction.
  }];
  let options = [Option<"inBlocks", "in-blocks", "bool", "true",
                        "Take a block of iterations at a time, so that the temps stay small">];
}

def InvertScatters : Opsmith_Pass<"invert-scatters"> {
  let summary = "Turn a scatter whose subscripts are just axes into a map with a reduction";
  let description = [{
    `out[i, j] += a[i, p] * b[p, j]` then runs as `matmul` does. A `set`, or a product of floats,
    that meets an element more than once stays in order.
  }];
}

def PrivatizeScatters : Opsmith_Pass<"privatize-scatters"> {
  let summary = "For a CPU, give each block of a long scatter its own copy of a small target";
  let description = [{
    Threads share the blocks, and the copies are then combined in order. The number of blocks depends
    on the shapes alone.
  }];
}

def SliceScatters : Opsmith_Pass<"slice-scatters"> {
  let summary = "For a CPU, run each remaining scatter one slice of its target at a time";
  let description = [{
    In `x[c, y + i] += v[c, i, y]`, two values of `c` never hit one element, so `c` becomes a
    parallel loop. Inside it, one loop initializes the slice `x[c]`, and a sequential one
    accumulates it. A GPU runs this on the scatters that are inside other loops, each of which
    belongs to one thread.
  }];
  let options = [Option<"innerOnly", "inner-only", "bool", "false",
                        "Leave a scatter that is an outermost statement">];
}

def ExpandScratch : Opsmith_Pass<"expand-scratch"> {
  let summary = "For a GPU, give each iteration's scratch a slice of one that all threads share";
  let description = [{
    A scratch `[%n]` in a parallel loop over `%i < %m` moves out of that loop, and becomes
    `[%m, %n]`. The iterations of a sequential loop share one slice.
  }];
}

def FindContractions : Opsmith_Pass<"find-contractions"> {
  let summary = "Turn each sum of products into a `contract`";
  let description = [{
    It flattens products, applies a factor that is the same for all terms to the sum, splits a sum
    of several products, and merges a sum of sums.
  }];
}

def UnrollLoops : Opsmith_Pass<"unroll-loops"> {
  let summary = "For a CPU, replace each small constant axis by straight code";
  let description = [{
    In a loop over the pixels of an image `[h, w, 3]`, the body is written out for each of the 3
    channels. A long axis is then the innermost, and vectors run along it. A small scratch whose
    subscripts have all become constants is replaced by its values.
  }];
}

def FuseTiles : Opsmith_Pass<"fuse-tiles"> {
  let summary = "For a CPU, run statements that pass on temps one tile at a time";
  let description = [{
    Each tile of the last statement is a task. It first computes the part of each temp that it reads,
    with the halo of a stencil, into scratch that stays in the cache.
  }];
}

def BlockLoops : Opsmith_Pass<"block-loops"> {
  let summary = "For a CPU, run a loop in blocks of rows, so that the sums of its rows can be tiled";
  let description = [{
    It applies where distributing the whole loop would take too much memory: the loop has temps, or
    a contraction inside a reduction or a scatter. Each block is a task for one thread. The original
    loop remains for small calls.
  }];
}

def DistributeLoops : Opsmith_Pass<"distribute-loops"> {
  let summary = "Give each contraction a parallel loop of its own";
  let description = [{
    It splits a loop around its statements, merges a loop with the one inside it, and computes other
    reductions beforehand into scratch. No new scratch is larger than an output.
  }];
}

def TabulateValues : Opsmith_Pass<"tabulate-values"> {
  let summary = "For a CPU, compute a costly value beforehand if it does not depend on every axis";
  let description = [{
    In a resize, the source column depends on the output's column alone. It goes into a table that
    all rows read.
  }];
}

def FindRecords : Opsmith_Pass<"find-records"> {
  let summary = "For a CPU, give a loop a version for tensors whose small last dimensions are dense";
  let description = [{
    In that version the views are `interleaved`, so that all channels of a pixel are read with one
    access, and written with one.
  }];
}

def ScreenChecks : Opsmith_Pass<"screen-checks"> {
  let summary = "For a CPU, look for a bad loaded index in parallel before naming it in order";
  let description = [{
    A parallel copy of each check only raises a flag. If it does, the sequential check runs too, to
    name the first bad index in the error.
  }];
}

def AwaitChecks : Opsmith_Pass<"await-checks"> {
  let summary = "For a GPU, run each check as a kernel that raises a flag, and wait for it";
  let description = [{
    The host refuses the call if the flag is raised. In a graph capture it cannot wait, so a later
    call reads the flag. A call whose context forbids waiting checks nothing.
  }];
}

def SplitLongRows : Opsmith_Pass<"split-long-rows"> {
  let summary = "For a GPU, run each loop of a `for` as its own kernel if the rows are long";
  let description = [{
    A softmax of one long row would run in a single block. After the split, its maximum, its sum and
    its map are each a kernel that can fill the GPU. What one loop computes for a later one goes
    through scratch. The loop as written remains for other calls.
  }];
}

def ShareScans : Opsmith_Pass<"share-scans"> {
  let summary = "For a GPU, let warps share the long rows of each scan";
  let description = [{
    A warp scans 32 terms at a time, by shuffles. If there are few rows, each is cut into pieces,
    whose totals earlier kernels compute. The pass finds a scan's combiner by its `scan_term`s, and
    removes those.
  }];
  let dependentDialects = ["::opsmith::OpsmithDialect", "::mlir::gpu::GPUDialect"];
}

def KernelLimits : Opsmith_Pass<"kernel-limits"> {
  let summary = "For a GPU, tell the runtime the bounds of every index";
  let description = [{
    The runtime chooses the 32-bit or the 64-bit version of each kernel by those bounds. A call is
    refused if a thread would loop over a pack of too many dimensions.
  }];
}

def BucketScatters : Opsmith_Pass<"bucket-scatters"> {
  let summary = "For a GPU, sort the updates of each scatter at computed indices by their targets";
  let description = [{
    In `y[ids[i], j] += v[i, j]`, the values of `i` are sorted by `ids[i]`. One thread then combines
    each target's updates, in the scatter's order. Integers of 32 and 64 bits are combined by
    atomics instead.
  }];
}

def SolveScatters : Opsmith_Pass<"solve-scatters"> {
  let summary = "For a GPU, turn each remaining scatter into a parallel loop over its target";
  let description = [{
    In `y[i + j * s] += x[i, j]`, the thread of `y[t]` solves `i + j * s == t` for the iterations
    that reach its element, and combines them in the scatter's order. So no two threads write one
    element, and the result is the same on every run.
  }];
}

def StraightenIndices : Opsmith_Pass<"straighten-indices"> {
  let summary = "For a CPU, write a clamped, reflected or wrapped index as a linear one plus a correction";
  let description = [{
    `x[max(i - 1, 0)]` becomes `x[i - 1 + c]`, where `c` is 0 under the guard `i - 1 >= 0`.
    `opsmith-split-guards` later cuts the row at that guard, so its middle is read as dense vectors.
  }];
}

def AssertAccesses : Opsmith_Pass<"assert-accesses"> {
  let summary = "For `-O0`, compute every index as it is written, and test every access";
  let description = [{
    The call has already checked its ranges. So a failed test is a fault of the compiler, and is
    reported as an internal error.
  }];
}

def PlaceScratch : Opsmith_Pass<"place-scratch"> {
  let summary = "Give each scratch its memory, and reserve it before the first write";
  let description = [{
    A scratch inside a loop is in its thread's memory, and any other in an area that all threads
    share. Its size is bounded over the axes around it.
  }];
  let options = [Option<"forLanes", "for-lanes", "bool", "false",
                        "Reserve an iteration's scratch for each lane of a vector too">];
}

def ReserveTiles : Opsmith_Pass<"reserve-tiles"> {
  let summary = "For a CPU, reserve the memory for the tiles of each contraction";
  let description = [{
    The prologue asks for the buffers into which threads copy the factors' tiles. A call that is too
    small to be tiled reserves none.
  }];
}

def FormNests : Opsmith_Pass<"form-nests"> {
  let summary = "Turn each def of loops into a function of nests";
  let description = [{
    Each loop becomes a nest, a linear index becomes a cursor, and a comparison of one a guard. A
    reduction or a `contract` becomes a `fold` around an inner nest. The body of `runs`, and that of a
    loop of tasks, becomes a function that the runtime calls. An `extern` becomes a description for
    the runtime, a function that calls the routine, and functions that copy its tensors.
  }];
  let options = [Option<"lapack", "lapack", "std::string", "", "The file that LAPACK is loaded from">];
}

def LowerScalars : Opsmith_Pass<"lower-scalars"> {
  let summary = "Give the generic scalar ops their meaning for each dtype, in `arith`";
  let description = [{
    Afterwards integers are signless, a complex number is two floats, a bool is a byte in memory,
    and a half is 16 bits in memory and an f32 in registers.
  }];
  let dependentDialects = ["::opsmith::OpsmithDialect", "::mlir::math::MathDialect"];
}

def ExpandFunctions : Opsmith_Pass<"expand-functions", ""> {
  let summary = "Emit the scalar functions whose code has a branch, or depends on the target";
  let description = [{
    Each `deferred` op, such as `sin` or `pow`, becomes arithmetic on its scalars or vectors. What few
    arguments need, such as reducing a huge angle, goes behind a branch that is taken if any lane needs it.
  }];
  let dependentDialects = [
    "::opsmith::OpsmithDialect", "::mlir::math::MathDialect", "::mlir::vector::VectorDialect"
  ];
  let options = [
    Option<"fuses", "fuses", "bool", "false", "The target has fused multiply-adds">,
    Option<"rounds", "rounds", "bool", "false", "The target rounds floats to whole numbers">
  ];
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
