// The passes of the GPU back end, in the order that they run.
include "mlir/Pass/PassBase.td"

class Gpu_Pass<string name> : Pass<"opsmith-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::opsmith::OpsmithDialect", "::mlir::gpu::GPUDialect", "::mlir::math::MathDialect",
    "::mlir::NVVM::NVVMDialect", "::mlir::vector::VectorDialect"
  ];
}

def GpuTileContractions : Gpu_Pass<"gpu-tile-contractions"> {
  let summary = "Run each contraction as products of tiles in shared memory";
  let description = [{
    It adds a nest over the tiles of the result, whose `team` is a block of threads. The original
    nest remains for calls with few rows or columns. A deep product with few tiles, such as
    64x65536x64, is cut along its depth (split-K).
  }];
  let options = [
    Option<"hasTensorCores", "tensor-cores", "bool", "true", "Use the instructions of sm_80">
  ];
}

def GpuTileSweeps : Gpu_Pass<"gpu-tile-sweeps"> {
  let summary = "Run each `sweep` over tiles, with its scores in registers";
  let description = [{
    This is FlashAttention's kernel. A block takes 64 rows, and skips each tile of keys that is
    outside all their ranges. If there are few blocks, several of them divide the keys.
  }];
}

def GpuSplitReductions : Gpu_Pass<"gpu-split-reductions"> {
  let summary = "Cut a long reduction that has few results into enough pieces to fill a GPU";
  let description = [{
    One nest leaves each piece's result in scratch memory, and a second combines those and finishes
    the statement. The original nest remains for other calls.
  }];
}

def TabulateIndices : Gpu_Pass<"tabulate-indices"> {
  let summary = "Add the kernels that turn a subscript's index arrays into its table of pointers";
  let description = "The runtime calls them if the arrays are integers on the GPU.";
}

def SortBuckets : Gpu_Pass<"sort-buckets"> {
  let summary = "Expand each `bucket` into the kernels of a stable radix sort";
  let description = [{
    Each 8 bits of the keys take three kernels. One more finds the length of each bucket, if the
    lengths are used.
  }];
}

def ReduceInWarps : Gpu_Pass<"reduce-in-warps"> {
  let summary = "Give each nest around reductions a form in which a warp shares an iteration";
  let description = [{
    Each thread takes a 32nd of each inner nest's last axis, interleaved with the others so that
    their loads coalesce. Shuffles then combine the threads' results. With few long rows, a whole
    block shares each iteration instead.
  }];
}

def GpuBlockSums : Gpu_Pass<"gpu-block-sums"> {
  let summary = "Sum each thread's floats in blocks, and add up the blocks one after another";
  let description = [{
    This keeps the rounding error of a long sum small. A block has 256 terms along one axis, or 16
    along each of several. The blocks depend on the extents alone, and need no memory.
  }];
}

def HoistUniforms : Gpu_Pass<"hoist-uniforms"> {
  let summary = "Leave to the host the index arithmetic that all threads would repeat";
  let description = [{
    Integer ops that depend on no cursor move before the outermost nest. Cursors with the same steps
    become one, plus the difference of their starts.
  }];
}

def PlanKernels : Gpu_Pass<"plan-kernels"> {
  let summary = "Attach to each outermost nest what its kernel can do";
  let description = [{
    It sets `kernel`: how many elements a thread takes, how many axes a launch covers, and which
    cursors may be accessed 16 bytes at a time or copied to shared memory. It emits nothing.
  }];
}

def OutlineKernels : Gpu_Pass<"outline-kernels"> {
  let summary = "Move each planned nest to a `gpu.func`, and launch it";
  let description = [{
    The kernel takes one array of words, which it reads with `slot`. The host fills in what the body
    captures, and a multiplier and a shift for each size that it divides by.
  }];
}

def ShareTiles : Gpu_Pass<"share-tiles"> {
  let summary = "Give each kernel whose reads may be transposed a form that tiles them in shared memory";
  let description = [{
    A block reads 32 by 32 elements along the axis on which they are dense, and runs the body along
    the axis on which the output is. The runtime launches this form when those axes differ.
  }];
}

def MapThreads : Gpu_Pass<"map-threads"> {
  let summary = "Lower each grid to a grid-stride loop over threads' pieces";
  let description = [{
    The few iterations that a thread takes at once become a nest with `unroll`. If the kernel has a
    dense cursor, there is also an `aligned` copy of that nest, for vector accesses. It runs when
    the launch says that the pointers allow it.
  }];
}

def UnrollLanes : Gpu_Pass<"unroll-lanes"> {
  let summary = "Run a thread's lanes side by side, so that their loads are in flight together";
  let description = [{
    Each op is repeated for the lanes in which it differs. In an `aligned` nest, one vector access
    serves all the lanes of a dense cursor.
  }];
}

def LowerDeviceAccesses : Gpu_Pass<"lower-device-accesses"> {
  let summary = "Lower a kernel's buffers, reads and writes to aligned loads and stores";
  let description = "Tensors are in the global address space, and shared buffers in their own.";
}

def FixWidths : Gpu_Pass<"fix-widths"> {
  let summary = "Replace each kernel by one with 32-bit indices and one with 64-bit indices";
  let description = "It also lowers `slot` and `divide`, which depend on the width.";
}

def MixRuns : Gpu_Pass<"mix-runs"> {
  let summary = "Give the kernels of a list's runs a form that runs several launches as one";
  let description = "Each block unpacks the words of its own launch to shared memory.";
}

def PassWordsByValue : Gpu_Pass<"pass-words-by-value"> {
  let summary = "Put each NVVM kernel's words in its parameters";
  let description = [{
    It replaces `dereferenceable` on a kernel's argument by `byval`. It runs after
    `convert-gpu-to-nvvm`, which would drop `byval`.
  }];
}

def EmbedKernels : Gpu_Pass<"embed-kernels"> {
  let summary = "Compile the NVVM module into the host's data, and lower the launches";
  let description = [{
    The data holds PTX, and a cubin for each architecture if the CUDA Toolkit is installed.
  }];
  let options = [
    ListOption<"archNames", "cuda-arch", "std::string", "Architectures, or `simulator`">,
    Option<"assembles", "assembles", "bool", "true", "Use the Toolkit's ptxas, if there is one">,
    Option<"compresses", "compresses", "bool", "false", "Compress the PTX and the cubins">
  ];
}
