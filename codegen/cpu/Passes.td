// The passes of the CPU back end, in the order that they run.
include "mlir/Pass/PassBase.td"

class Cpu_Pass<string name> : Pass<"opsmith-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::opsmith::OpsmithDialect", "::mlir::math::MathDialect", "::mlir::omp::OpenMPDialect",
    "::mlir::vector::VectorDialect"
  ];
}

def CpuOption : Option<"cpu", "cpu", "std::string", "\"native\"", "The instruction set">;

class Cpu_TargetPass<string name> : Cpu_Pass<name> {
  let options = [CpuOption];
}

def TileContractions : Cpu_TargetPass<"tile-contractions"> {
  let summary = "Run sums of products whose factors are used again as products of tiles";
  let description = [{
    Nests copy each factor's tile to a thread's scratch, a microkernel multiplies the two in
    registers, and a third nest finishes the sums. The original nest remains for small and skinny calls.
  }];
  let options = [
    CpuOption, Option<"imports", "imports", "bool", "false", "Only declare the microkernels">
  ];
}

def SplitReductions : Cpu_Pass<"split-reductions"> {
  let summary = "Cut a long reduction that has few results into pieces for threads to share";
  let description = [{
    One nest leaves each piece's result in scratch memory, and a second combines those and finishes
    the statement. The original nest remains for other calls.
  }];
}

def MergeCursors : Cpu_Pass<"merge-cursors"> {
  let summary = "Replace many cursors that have the same steps by one, and the gaps from it";
  let description = [{
    A stencil then has one cursor for each tensor and one for each guarded index, whatever its size.
  }];
}

def ChooseVariants : Cpu_TargetPass<"choose-variants"> {
  let summary = "Attach to each innermost nest the step patterns that deserve vector code";
  let description = [{
    The patterns come from the cursors' likely steps: row-major operands, a broadcast operand, a
    stride parameter of 2, 3 or 4, a loaded index that a whole row shares, and operands that are
    dense along an axis that no guard tests. It sets `variants`, and emits nothing.
  }];
}

def PeelSmallCalls : Cpu_Pass<"peel-small-calls"> {
  let summary = "Give each outermost nest a plain clone for calls with a handful of iterations";
  let description = "The clone has no packs and no variants, and later passes leave it scalar.";
}

def OrderAxes : Cpu_Pass<"order-axes"> {
  let summary = "Leave the loop order to each call";
  let description = [{
    An outermost nest, or one with a pack, becomes a `plan`, and a `walk` around a nest of three
    axes whose steps the plan supplies.
  }];
}

def Parallelize : Cpu_Pass<"parallelize"> {
  let summary = "Share each outermost walk among OpenMP threads, as many as the call pays for";
  let description = [{
    The runtime's grain turns the plan and an estimate of an iteration's cost into a thread count.
    A walk whose axes are all ordered, or that may refuse the call, stays serial.
  }];
}

def ChooseLockstep : Cpu_TargetPass<"choose-lockstep"> {
  let summary = "Give an outermost nest versions in which each lane of a vector runs a whole iteration";
  let description = [{
    They serve the calls whose inner loops cannot fill a vector, such as windows, recurrences and
    `while`, and the layouts that no variant matches. An operand that is strided across the lanes is
    first copied to a buffer. That is private to a thread, so this must follow `opsmith-parallelize`.
  }];
  let options = [
    CpuOption,
    Option<"imports", "imports", "bool", "false", "Only declare the tile copies">
  ];
}

def VectorizeOuterLoops : Cpu_TargetPass<"vectorize-outer-loops"> {
  let summary = "Vectorize the loop around a reduction, so that a vector holds neighbouring results";
  let description = [{
    It runs when the terms of a result are far apart or few. Its buffers are private to a thread, so
    this must follow `opsmith-parallelize`.
  }];
}

def Prefetch : Cpu_Pass<"prefetch"> {
  let summary = "Prefetch ahead of the accesses of each vector nest";
  let description = [{
    The runtime takes each distance from the plan, so it leads over the gaps between short rows.
    An inner nest has no plan, and looks a page ahead.
  }];
}

def CopyTiles : Cpu_TargetPass<"copy-tiles"> {
  let summary = "Copy reads that are not dense along the output's rows into a buffer, a tile at a time";
  let description = [{
    A read that is transposed, interleaved, spaced or a short repeated pattern is copied in the
    loop's own order, with shuffles, so that the nest's dense variant can run on the copy. Short rows
    that then adjoin run as one. In a `for` that reduces a row and writes one, the most read input is
    copied for all the inner nests. The buffer is private to a thread, so this must follow
    `opsmith-parallelize`.
  }];
  let options = [
    CpuOption,
    Option<"imports", "imports", "bool", "false", "Only declare the tile copies">
  ];
}

def StreamStores : Cpu_Pass<"stream-stores"> {
  let summary = "Write outputs that outgrow the cache with non-temporal stores";
  let description = [{
    Long rows, and rows of whole cache lines, are marked for `opsmith-vectorize` to stream directly.
    In a still larger output, other short rows that adjoin are gathered in a small buffer and
    streamed from there. The buffer is private to a thread, so this must follow `opsmith-parallelize`.
  }];
}

def Specialize : Cpu_TargetPass<"specialize"> {
  let summary = "Dispatch over the variants that a planner attached to each nest";
  let description = [{
    Each variant becomes a clone with `lanes` and constant steps along the last axis, under a test
    that the steps are those. The original nest remains as the general case. If an iteration of an
    `ordered` row might touch what another writes, each row first compares its addresses.
  }];
}

def Tile : Cpu_Pass<"tile"> {
  let summary = "Tile the general variant when its operands disagree about the fast axis";
  let description = [{
    The tile sizes are chosen per call, and cover the whole block if the operands agree.
  }];
}

def SplitLongBodies : Cpu_Pass<"split-long-bodies"> {
  let summary = "Cut a body with dozens of reads into several nests that run over a chunk in turn";
  let description = [{
    This is loop fission. Partial results wait in buffers on the stack. Each nest then becomes a
    function of a bounded size, so compile time grows linearly with an op's loads.
  }];
}

def OutlineNests : Cpu_Pass<"outline-nests"> {
  let summary = "Move each innermost nest, each reduction and each team's work to a function";
  let description = [{
    LLVM would otherwise hoist the set-up of every variant out of the walk, and a small call would
    pay for all of them. A function takes those that it calls as arguments, so many are the same, and
    those become one.
  }];
}

def VectorizeLockstep : Cpu_TargetPass<"vectorize-lockstep"> {
  let summary = "Emit vector code for each nest whose role is `lockstep`";
  let description = [{
    Its inner loops stay loops, around vector ops. One whose length differs among the lanes runs
    until the last lane is done, under a mask.
  }];
}

def BlockSums : Cpu_Pass<"block-sums"> {
  let summary = "Sum floats in blocks, and the blocks in pairs";
  let description = "The blocks depend on the extents and on the nest's `lanes`, and on nothing else.";
}

def SplitGuards : Cpu_TargetPass<"split-guards"> {
  let summary = "Solve the guards of each vector nest for the interval of a row in which they hold";
  let description = [{
    A long row is cut into segments in which every guard is constant. Where the instruction set has
    masks, a short row stays whole, and a guard becomes one narrow comparison.
  }];
}

def Vectorize : Cpu_TargetPass<"vectorize"> {
  let summary = "Turn the last axis of each nest that has `lanes` into vector loops";
  let description = [{
    What is left of a row runs under a mask where the instruction set can, and else as a vector that
    overlaps the one before. A body that reads back what it has written ends with scalars instead.
    A row that is too short to gain from vectors is scalar, such as a sum of fewer than 8 floats on AVX2.
    An `ordered` row whose iterations may depend on each other is refused.
  }];
}

def ExpandHalves : Cpu_TargetPass<"expand-halves"> {
  let summary = "Convert f16 and bf16 with integer arithmetic where there is no instruction for it";
  let description = [{
    LLVM would call a function for each element, and some of those are missing from libgcc.
  }];
}

def LowerAccesses : Cpu_TargetPass<"lower-accesses"> {
  let summary = "Lower reads and writes to loads, stores and shuffles";
  let description = [{
    A small step, or an element of two parts, becomes dense vectors and a shuffle. No byte outside
    the span of the accessed elements is read, and none between them is written.
  }];
}
