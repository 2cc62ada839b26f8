// The loop level, which stands between the author's statements and the nests. Its ops are in the
// body of a def. They still know tensors and subscripts, and no byte offsets.
#ifndef OPSMITH_LOOP_OPS_TD
#define OPSMITH_LOOP_OPS_TD

include "dialects/source/SourceOps.td"

def Opsmith_ViewType : TypeDef<Opsmith_Dialect, "View"> {
  let mnemonic = "view";
  let summary = "a tensor as the loop level sees it";
  let description = "Its shape is that of the `view` or the `scratch` that defines it.";
  let parameters = (ins "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

def AxisKind : Opsmith_Enum<"AxisKind", "kind of axis", [
  ["Parallel", "parallel"], ["Reduce", "reduce"], ["Sequential", "sequential"]]>;

def ViewOp : Opsmith_Op<"view", [NoMemoryEffect, OpAsmOpInterface]> {
  let summary = "A tensor parameter of the def";
  let description = [{
    `aliases` has a bit for each output, by its parameter number, that the caller may pass as the
    very same memory as this input. A pass that moves a `get` past a `set` must treat those views as
    one. The runtime copies an input that overlaps an output in any other way.

    The first subscript of a `tabled` view picks a data pointer from a table: the items of a list,
    or the entries of a subscript that holds arrays.

    The last dimensions of an `interleaved` view are small constants, and the call has shown that
    they are dense. So the three channels of a pixel of `[%h, %w, 3]` can be read as one *record*.

    ```mlir
    %v = opsmith.view %x {aliases = 2} : <f32>
    ```
  }];
  let arguments = (ins Opsmith_TensorType:$tensor, UnitAttr:$tabled,
                       DefaultValuedAttr<I64Attr, "0">:$aliases, UnitAttr:$interleaved);
  let results = (outs Opsmith_ViewType:$result);
  let assemblyFormat = "$tensor attr-dict `:` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    void getAsmResultNames(::mlir::OpAsmSetValueNameFn setName) { nameByLocation(*this, setName); }
  }];
}

def ScratchOp : Opsmith_Op<"scratch", [OpAsmOpInterface]> {
  let summary = "A dense, row-major tensor that lives until the end of its block";
  let description = [{
    It may stand at any depth. Inside a loop, each iteration has its own. It holds halves in `f32`,
    so storing a value and loading it back changes nothing.

    `opsmith-place-scratch` gives it a place: `offset` bytes into the call's area of that number, or
    without an `area`, into the scratch of the thread that runs the iteration.

    ```mlir
    %t = opsmith.scratch "t" [*%batch, %n] : <f32>
    %u = opsmith.scratch "u" [%n] at 64 * %m {area = 63} : <f32>
    ```
  }];
  let arguments = (ins StrAttr:$label, Variadic<Index>:$indices, ExprArrayAttr:$dims,
                       OptionalAttr<ExprAttr>:$offset, OptionalAttr<I64Attr>:$area);
  let results = (outs Res<Opsmith_ViewType, "", [MemAlloc]>:$result);
  let assemblyFormat =
      "$label custom<Placement>($indices, $dims, $offset) attr-dict `:` type($result)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    void getAsmResultNames(::mlir::OpAsmSetValueNameFn setName) { setName(*this, getLabel()); }
  }];
}

def LoopOp : Opsmith_RegionOp<"loop", [NoTerminator, AttrSizedOperandSegments,
                                       RecursiveMemoryEffects]> {
  let summary = "Runs its body at every point of some ranges";
  let description = [{
    An axis runs over `[low, high)`, or over a pack. The bounds may use any index that is defined
    outside the loop, such as an outer axis or a loaded index. As a value, an axis over a pack is its
    row-major position.

    Two iterations that differ in a `parallel` axis never touch an element that either writes. The
    `sequential` axes run in row-major order.

    ```mlir
    loop parallel(%b < *%batch) sequential(%i = 1 to %n) { ... }
    ```

    A loop whose axes are all `reduce` combines what its body yields, in any grouping. Its operands
    are the identities. A loop whose axes are all `sequential` may carry values: the body yields
    those of the next iteration, and the results are the last ones.

    ```mlir
    %sum = loop reduce(%p < %i + 1) from (%zero) : f32 { ... } combine { ... }
    %last = loop sequential(%t < %n) from (%state = %first) : f32 { ... }
    ```

    The iterations of a loop with a `cost` are *tasks*. Threads take them one at a time, and each
    loop directly in a task is planned as if it stood alone. The cost is that of one task, in bytes
    moved. Sequential axes come last, and one thread takes all the tasks along them in order.

    A loop is `idempotent` if running an iteration a second time changes nothing. A sequential loop
    is `unordered` if its iterations meet only in the elements that they add to. On a GPU, all the
    threads of a warp run each iteration of a root that is `in_warps`, as they do in a nest's `team`.
  }];
  let arguments = (ins Variadic<Index>:$indices, Variadic<AnyType>:$inits,
                       TypedArrayAttrBase<AxisKind, "kinds of axes">:$kinds,
                       ExprArrayAttr:$lows, ExprArrayAttr:$highs, OptionalAttr<ExprAttr>:$cost,
                       UnitAttr:$idempotent, UnitAttr:$unordered, UnitAttr:$in_warps);
  let results = (outs Variadic<AnyType>:$values);
  let regions = (region SizedRegion<1>:$region, MaxSizedRegion<1>:$combine);
  let extraClassDeclaration = commonDeclarations # [{
    ::mlir::Block::BlockArgListType getAxes() {
      return getBody()->getArguments().take_front(getKinds().size());
    }
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front(getKinds().size());
    }
    AxisKind getKind(unsigned axis) { return ::llvm::cast<AxisKindAttr>(getKinds()[axis]).getValue(); }
    bool isReduction() { return !getCombine().empty(); }
    /// Whether all its axes are parallel, and it has no results.
    bool isParallel();
    bool hasTasks() { return getCost().has_value(); }
  }];
}

def ContractOp : Opsmith_RegionOp<"contract", [RecursiveMemoryEffects]> {
  let summary = "The sum of the products of two factors";
  let description = [{
    The body yields the factors. Each has its own dtype, and is cast to the dtype of the sum before
    they are multiplied. It may stand in any loop. It is tiled if it is the only loop in a parallel
    loop that stands alone, and some axes of that loop move one factor, and some the other.

    ```mlir
    %sum = contract (%p < %k) : i32 {
      %x = get %a[%i, %p] : i8
      %y = get %b[%p, %j] : i8
      yield %x, %y : i8, i8
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$indices, ExprArrayAttr:$lows, ExprArrayAttr:$highs);
  let results = (outs AnyType:$result);
  let extraClassDeclaration = commonDeclarations # [{
    ::mlir::OperandRange getFactors() { return getBody()->getTerminator()->getOperands(); }
  }];
}

class ViewOf<string value>
    : TypesMatchWith<"the view holds the type of the value", value, "view",
                     "::opsmith::ViewType::get($_self.getContext(), $_self)">;

def GetOp : Opsmith_Op<"get", [AttrSizedOperandSegments, ViewOf<"result">,
                               MemoryEffects<[MemRead]>]> {
  let summary = "Reads an element of a view, or gives zero where the mask is false";
  let description = [{
    The subscripts are written as in a source. The call's checks have shown that they are in range
    wherever the mask is true. A pack takes a row-major position, or a pair `(%others, %i)`: an
    index into its longest dimension, after a position among the other dimensions.

    ```mlir
    %v = opsmith.get %x[%b, %i - 1] if %inside : f32
    ```
  }];
  let arguments = (ins Opsmith_ViewType:$view, Variadic<Index>:$indices, ExprArrayAttr:$subscripts,
                       Optional<I1>:$mask);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $view `` custom<Subscripts>($indices, $subscripts) (`if` $mask^)? attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def SetOp : Opsmith_Op<"set", [AttrSizedOperandSegments, ViewOf<"value">,
                               MemoryEffects<[MemWrite]>]> {
  let summary = "Writes an element of a view, unless the mask is false";
  let description = "`opsmith.set %out[%b, %i], %v : f32`";
  let arguments = (ins Opsmith_ViewType:$view, Variadic<Index>:$indices, ExprArrayAttr:$subscripts,
                       Optional<I1>:$mask, AnyType:$value);
  let assemblyFormat = [{
    $view `` custom<Subscripts>($indices, $subscripts) `,` $value (`if` $mask^)? attr-dict
    `:` type($value)
  }];
  let hasVerifier = 1;
}

def UpdateOp : Opsmith_Op<"update", [AttrSizedOperandSegments, ViewOf<"value">,
                                     MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Combines a value into an element of a view, unless the mask is false";
  let description = [{
    A `scatter` becomes a sequential loop that ends in this op. With `from`, every element of the
    view starts at that number before the loop runs, and the passes that schedule scatters write
    that out. On a GPU, the iterations of a parallel loop may meet in an `atomic` update.

    ```mlir
    opsmith.update add %out[%i + %j], %v from 0 : f32
    ```
  }];
  let arguments = (ins Opsmith_ViewType:$view, Variadic<Index>:$indices, ExprArrayAttr:$subscripts,
                       Optional<I1>:$mask, AnyType:$value, Combiner:$combiner,
                       OptionalAttr<LiteralAttr>:$initial, UnitAttr:$atomic);
  let assemblyFormat = [{
    $combiner $view `` custom<Subscripts>($indices, $subscripts) `,` $value (`if` $mask^)?
    (`from` custom<Literal>($initial)^)? attr-dict `:` type($value)
  }];
  let hasVerifier = 1;
}

def LocateOp : Opsmith_Op<"locate", [NoMemoryEffect]> {
  let summary = "The byte offset of an element, by which a message can name it";
  let description = "`%at = opsmith.locate %ids[%i] : <i64>`";
  let arguments = (ins Opsmith_ViewType:$view, Variadic<Index>:$indices, ExprArrayAttr:$subscripts);
  let results = (outs Index:$result);
  let assemblyFormat = "$view `` custom<Subscripts>($indices, $subscripts) attr-dict `:` type($view)";
  let hasVerifier = 1;
}

def ExprOp : Opsmith_Op<"expr", [Pure]> {
  let summary = "The value of an index expression or a condition";
  let description = [{
    Analyses see through it to its operands. Its arithmetic wraps, and nothing traps.

    ```mlir
    %first = opsmith.expr %block * %rows : index
    ```
  }];
  let arguments = (ins Variadic<Index>:$indices, ExprAttr:$expr);
  let results = (outs AnyTypeOf<[Index, I1]>:$result);
  let assemblyFormat = "custom<Expression>($indices, $expr) attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def ScanTermOp : Opsmith_Op<"scan_term", [Pure, AllTypesMatch<["term", "result"]>]> {
  let summary = "Marks the term that a scan combines with a carried value";
  let description = [{
    It returns its operand. A scan's loop has one for each carried value, in the same order. What the
    loop computes from those and the carried values is the combiner, which a GPU may regroup.

    ```mlir
    %term = opsmith.scan_term %x {number = 0} : f64
    ```
  }];
  let arguments = (ins AnyType:$term, I64Attr:$number);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$term attr-dict `:` type($term)";
}

def LongestOp : Opsmith_Op<"longest", [NoMemoryEffect]> {
  let summary = "The size of a pack's longest dimension, or 1 if it has none";
  let description = "`%rows = opsmith.longest %batch`";
  let arguments = (ins Index:$pack);
  let results = (outs Index:$result);
  let assemblyFormat = "$pack attr-dict";
  let hasVerifier = 1;
}

def FailIfOp : Opsmith_Op<"fail_if", [AttrSizedOperandSegments]> {
  let summary = "Ends the call with an error if a condition on its data holds";
  let description = [{
    It stands in a sequential loop that writes nothing. The messages are those of `refuse_if`. The
    first one describes the first iteration that fails. A target that can only tell that some
    iteration failed shows the `summary`, whose values are the same in all iterations.

    ```mlir
    opsmith.fail_if %outside, index "it is {}, and the size is {}"(%i, %n) or "the size is {}"(%n)
    ```
  }];
  let arguments = (ins I1:$condition, Refusal:$reason, StrAttr:$message, Variadic<Index>:$values,
                       StrAttr:$summary, Variadic<Index>:$summary_values);
  let assemblyFormat = [{
    $condition `,` $reason $message `` `(` $values `)` `or` $summary `` `(` $summary_values `)`
    attr-dict
  }];
}

#endif // OPSMITH_LOOP_OPS_TD
