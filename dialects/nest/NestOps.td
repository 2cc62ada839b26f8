// The nest, which every back end starts from, and the ops that go with it.
#ifndef OPSMITH_NEST_OPS_TD
#define OPSMITH_NEST_OPS_TD

include "dialects/nest/PlannerAttributes.td"
include "dialects/source/SourceOps.td"

def IndexOrPointer : AnyTypeOf<[Index, Pointer]>;
def IndexOrVector : AnyTypeOf<[Index, VectorOfNonZeroRankOf<[Index]>]>;
def Mask : AnyTypeOf<[I1, VectorOfNonZeroRankOf<[I1]>]>;

def NestOp : Opsmith_RegionOp<"nest", [NoTerminator, AttrSizedOperandSegments,
                                       RecursiveMemoryEffects]> {
  let summary = "Runs its body at every point of a box";
  let description = [{
    The body sees no loop counters, only *cursors*: values that have a start, and a step along each
    axis. Byte offsets and the indices that guards test are all cursors, so axes can be reordered,
    merged and split without touching the body. Cursor arithmetic wraps.

    Two iterations that differ only along `ordered` axes may touch the same memory, and behave as if
    they ran in row-major order. Any other two are independent: neither touches what the other
    writes. Pointers that come from different slots, buffers or arguments of the function address
    different tensors.

    A `pack` axis stands for any number of axes: its extent and its steps point into the frame, and
    a null step is all zeros. Extents are not negative, and their product fits in an index. The
    first cursor is the one that is written, if any is.

    ```mlir
    opsmith.nest [pack %batch, %n] (
        %to = %c0 step [%out_batch, %out_n] bytes 4 likely 1,
        %i = %first step [%null, %c1] likely 1) {
      ...
    }
    ```

    `bytes`, `tabled` and `likely` spell `#opsmith.cursor`. A nest is `gathered` if its only axis is
    the pack of an `axes` parameter, which in most calls has one dimension. A reduction's nest is
    `windowed` if neighbouring results read the same elements, as those of a filter do. The body of a
    nest that is `in_warps` is written for the 32 threads of a warp.

    The other attributes are planners' decisions. A nest has those of one target at most.

    | CPU | Meaning | Set by | Carried out by |
    |---|---|---|---|
    | `role` | Why the nest was made | The pass that made it | It stays |
    | `variants` | The steps that deserve vector code | `choose-variants` | `vectorize-outer-loops`, `specialize` |
    | `lanes` | Run the last axis in vectors of this length | Those two, and `choose-lockstep` | `vectorize`, `vectorize-lockstep` |
    | `longest_row` | A bound on the last extent of a nest with `lanes` | `split-guards` | `vectorize` |

    | GPU | Meaning | Set by | Carried out by |
    |---|---|---|---|
    | `team` | This many threads run each iteration together | The passes that emit code for a warp or a block | `plan-kernels` |
    | `kernel` | The nest is a kernel, with these abilities | `plan-kernels` | `outline-kernels` |
    | `unroll` | One thread runs the iterations side by side | `share-tiles`, `map-threads` | `unroll-lanes` |
  }];
  let arguments = (ins
    Variadic<IndexOrPointer>:$extents,
    Variadic<Index>:$starts,
    Variadic<IndexOrPointer>:$steps,
    DenseBoolArrayAttr:$ordered,
    TypedArrayAttrBase<CursorAttr, "cursors">:$cursor_list,
    UnitAttr:$gathered,
    UnitAttr:$windowed,
    UnitAttr:$in_warps,
    OptionalAttr<NestRoleAttr>:$role,
    OptionalAttr<TypedArrayAttrBase<VariantAttr, "array of variants">>:$variants,
    OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$lanes,
    OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$longest_row,
    OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$team,
    OptionalAttr<KernelAttr>:$kernel,
    OptionalAttr<UnrollAttr>:$unroll);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$extents, "::llvm::ArrayRef<bool>":$ordered)>];
  let hasCanonicalizeMethod = 1;
  let extraClassDeclaration = commonDeclarations # [{
    unsigned getRank() { return getExtents().size(); }
    unsigned getNumCursors() { return getStarts().size(); }
    bool isPack(unsigned axis) { return !getExtents()[axis].getType().isIndex(); }
    bool hasPack();
    bool isOrdered() { return ::llvm::is_contained(getOrdered(), true); }
    bool isInnermost();
    /// Whether its role says that it has too few iterations to repay a plan or vector code.
    bool hasFewIterations() {
      return getRole() == NestRole::SmallCall || getRole() == NestRole::Totals;
    }
    /// Empty if it has no `variants`.
    ::llvm::SmallVector<VariantAttr> getVariantList();
    CursorAttr getCursor(unsigned cursor) {
      return ::llvm::cast<CursorAttr>(getCursorList()[cursor]);
    }
    ::mlir::OperandRange getSteps(unsigned cursor) {
      return getSteps().slice(static_cast<size_t>(cursor) * getRank(), getRank());
    }
    void setStep(unsigned cursor, unsigned axis, ::mlir::Value step) {
      getStepsMutable()[cursor * getRank() + axis].set(step);
    }
    ::mlir::BlockArgument addCursor(::mlir::Value start, ::mlir::ValueRange steps, CursorAttr facts,
                                    ::mlir::Location location);
    /// Returns the cursor in its new place.
    ::mlir::BlockArgument moveCursorFirst(unsigned cursor);
    /// The cursor must have no uses.
    void eraseCursor(unsigned cursor);
    ::llvm::SmallVector<int64_t> getWidths();
  }];
}

def FoldOp : Opsmith_RegionOp<"fold", [NoTerminator, RecursiveMemoryEffects,
    TypesMatchWith<"results are like the identities", "identities", "results",
                   "::llvm::to_vector(::mlir::TypeRange($_self))", "::llvm::equal">]> {
  let summary = "Combines what the `take`s in its body give it, in any grouping";
  let description = [{
    The combiner's arguments are two sets of values. It is written for scalars, and applies to each
    lane of a fold of vectors.

    ```mlir
    %sum = opsmith.fold %zero : f32 {
      nest [%n] (...) { take %v : f32 }
    } combine {
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      yield %c : f32
    }
    ```

    A fold that `has_tiles` is the fallback of a contraction. Tiled code serves the large calls, and
    the fold serves the small and the skinny ones.
  }];
  let arguments = (ins Variadic<AnyType>:$identities, UnitAttr:$has_tiles);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$region, SizedRegion<1>:$combine);
  let hasCustomAssemblyFormat = 0;
  let assemblyFormat = [{
    $identities `:` type($identities) attr-dict-with-keyword $region `combine` $combine
  }];
}

def TakeOp : Opsmith_Op<"take", [AttrSizedOperandSegments]> {
  let summary = "Gives values to the innermost `fold` around it";
  let description = [{
    In a contraction that is yet to be tiled, it also names the two factors whose product it takes:
    the parts of the left one, and then those of the right one. `groups` then says for each axis of
    the nest around the fold whether it is the batch (0), the rows (1) or the columns (2). A score of a
    `sweep` has factors and no groups. `half` is the dtype of the sum, if that is `f16` or `bf16`.

    ```mlir
    take %xy factors(%x, %y : f32, f32) {groups = array<i32: 1, 2>} : f32
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values, Variadic<AnyType>:$factors,
                       OptionalAttr<DenseI32ArrayAttr>:$groups, OptionalAttr<TypeAttr>:$half);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$values), [{
    build($_builder, $_state, values, ::mlir::ValueRange(), ::mlir::DenseI32ArrayAttr(),
          ::mlir::TypeAttr());
  }]>];
  let assemblyFormat = [{
    $values (`factors` `(` $factors^ `:` type($factors) `)`)? attr-dict `:` type($values)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = "FoldOp getFold();";
}

def RepeatIfOp : Opsmith_Op<"repeat_if", [ParentOneOf<["LoopOp", "NestOp"]>]> {
  let summary = "Runs the body of its loop or nest again, once that has ended, if the condition holds";
  let description = [{
    A `while` is a sequential loop of one iteration or none, with this op in its body.

    ```mlir
    opsmith.nest [ordered %once] () { ... repeat_if %goes_on }
    ```
  }];
  let arguments = (ins I1:$condition);
  let assemblyFormat = "$condition attr-dict";
}

def PackOffsetOp : Opsmith_Op<"pack_offset", [MemoryEffects<[MemRead]>]> {
  let summary = "The offset of a pack's element, from its number in row-major order";
  let arguments = (ins Pointer:$pack, Pointer:$steps, Index:$number);
  let results = (outs Index:$result);
  let assemblyFormat = "$pack `[` $number `]` `step` $steps attr-dict";
}

def WithinOp : Opsmith_Op<"within", [Pure]> {
  let summary = "A guard: whether `low <= value <= high`, signed";
  let arguments = (ins Index:$value, Index:$low, Index:$high);
  let results = (outs I1:$result);
  let assemblyFormat = "$value `,` $low `to` $high attr-dict";
}

def BufferOp : Opsmith_Op<"buffer"> {
  let summary = "A few bytes that are private to one iteration, or `shared` by a block of threads";
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$bytes, UnitAttr:$shared);
  let results = (outs Res<Pointer, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`shared` $shared^)? $bytes attr-dict";
}

def ItemOp : Opsmith_Op<"item", [NoMemoryEffect]> {
  let summary = "The pointer at a byte offset of a table, and whether it is not null";
  let description = [{
    The table does not change while a statement runs. `bits` has every bit that is set in one of its
    pointers. A table with a `length` is in the frame, and any other is in the device's memory.

    ```mlir
    %data, %present = opsmith.item %table[%at] bits %all
    ```
  }];
  let arguments = (ins Pointer:$table, Index:$offset, Pointer:$bits,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$length);
  let results = (outs Pointer:$data, I1:$present);
  let assemblyFormat = "$table `[` $offset `]` `bits` $bits attr-dict";
}

def ReadOp : Opsmith_Op<"read", [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "Reads the element at a byte offset, or zero where the mask is false";
  let description = [{
    There is a result for each part of the element: two once a complex dtype is lowered. Vector
    results hold elements that lie `step` elements apart, or at a vector of offsets. No alignment
    is assumed on the CPU. On a GPU each part is aligned, and so is a vector as a whole. A read
    of a vector also prefetches what lies `ahead` bytes further on.

    ```mlir
    %v = opsmith.read %x[%at : index] if %inside : i1 -> f32
    ```
  }];
  let arguments = (ins Pointer:$base, IndexOrVector:$offset, Optional<Mask>:$mask,
                       Optional<Index>:$ahead, DefaultValuedAttr<I64Attr, "1">:$step);
  let results = (outs Variadic<AnyType>:$parts);
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$parts, "::mlir::Value":$base,
                                 "::mlir::Value":$offset, "::mlir::Value":$mask), [{
    build($_builder, $_state, parts, base, offset, mask, ::mlir::Value());
  }]>];
  let assemblyFormat = [{
    $base `[` $offset `:` type($offset) `]` (`if` $mask^ `:` type($mask))? (`ahead` $ahead^)?
    attr-dict `->` type($parts)
  }];
  let hasCanonicalizeMethod = 1;
  let hasVerifier = 1;
}

def WriteOp : Opsmith_Op<"write", [AttrSizedOperandSegments, MemoryEffects<[MemWrite]>]> {
  let summary = "Writes the element at a byte offset, unless the mask is false";
  let description = [{
    The counterpart of `read`. `streaming` says at run time that the write had better bypass the
    cache. A `nontemporal` write does, and its address is a multiple of its size. On a GPU, an
    `atomic` write combines an integer with the element, and compares as `is_unsigned` says.
  }];
  let arguments = (ins Variadic<AnyType>:$parts, Pointer:$base, Index:$offset, Optional<Mask>:$mask,
                       Optional<Index>:$ahead, Optional<I1>:$streaming,
                       DefaultValuedAttr<I64Attr, "1">:$step, UnitAttr:$nontemporal,
                       OptionalAttr<Combiner>:$atomic, UnitAttr:$is_unsigned);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$parts, "::mlir::Value":$base,
                                 "::mlir::Value":$offset, "::mlir::Value":$mask), [{
    build($_builder, $_state, parts, base, offset, mask, ::mlir::Value(), ::mlir::Value(),
          /*step=*/1, /*nontemporal=*/false, CombinerAttr());
  }]>];
  let assemblyFormat = [{
    $parts `to` $base `[` $offset `]` (`if` $mask^ `:` type($mask))? (`ahead` $ahead^)?
    (`streaming` $streaming^)? attr-dict `:` type($parts)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def PlanOp : Opsmith_Op<"plan", [AttrSizedOperandSegments]> {
  let summary = "Has the runtime choose a loop order for a nest's extents and steps";
  let description = [{
    Besides the plan it gives the number of elements, and each cursor's step along the three
    innermost axes that the runtime chose: planes, rows and columns. An `ordered` plan keeps the
    order of its axes, but for those that have a bit in `free`.
  }];
  let arguments = (ins Variadic<IndexOrPointer>:$extents, Variadic<IndexOrPointer>:$steps,
                       DenseI64ArrayAttr:$widths, UnitAttr:$ordered,
                       DefaultValuedAttr<I64Attr, "0">:$tabled,
                       DefaultValuedAttr<I64Attr, "0">:$free);
  let results = (outs Pointer:$plan, Index:$elements, Variadic<Index>:$blockSteps);
  let builders = [OpBuilder<(ins "NestOp":$nest)>];
  let assemblyFormat = [{
    `[` $extents `]` `steps` `[` $steps `]` attr-dict
    `:` `[` (`]`) : (type($extents)^ `]`)? `[` (`]`) : (type($steps)^ `]`)?
    `->` `[` (`]`) : (type($blockSteps)^ `]`)?
  }];
  let hasVerifier = 1;
}

def WalkOp : Opsmith_Op<"walk", [SingleBlock, NoTerminator, RecursiveMemoryEffects]> {
  let summary = "Runs its body on each block of one share of a plan";
  let description = [{
    The body's arguments are the block's planes, rows and columns, and then each cursor's offset
    from its start. A plan's blocks cover it once, over all shares together.
  }];
  let arguments = (ins Pointer:$plan, Index:$share, Index:$shares);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$plan `share` $share `of` $shares attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

#endif // OPSMITH_NEST_OPS_TD
