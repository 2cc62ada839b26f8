// Ops that read a call's frame, check it, and talk to the runtime. They belong in a def, or in a
// function whose first argument is the frame. runtime/generated.h has the frame's layout.
#ifndef OPSMITH_ENTRY_OPS_TD
#define OPSMITH_ENTRY_OPS_TD

include "dialects/support/Base.td"

def SlotOp : Opsmith_Op<"slot", [MemoryEffects<[MemRead]>, OpAsmOpInterface]> {
  let summary = "Reads a size, a stride, a pointer or a scalar from the frame";
  let arguments = (ins I64Attr:$number);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$number attr-dict `:` type($result)";
  let extraClassDeclaration = [{
    void getAsmResultNames(::mlir::OpAsmSetValueNameFn setName) { nameByLocation(*this, setName); }
  }];
}

def SlotAddressOp : Opsmith_Op<"slot_address", [Pure, OpAsmOpInterface]> {
  let summary = "The address of a slot: of a pack, of its strides, or of the frame itself";
  let arguments = (ins I64Attr:$number);
  let results = (outs Pointer:$result);
  let assemblyFormat = "$number attr-dict";
  let extraClassDeclaration = SlotOp.extraClassDeclaration;
}

def SetSlotOp : Opsmith_Op<"set_slot", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes a size to the frame";
  let arguments = (ins I64Attr:$number, Index:$value);
  let assemblyFormat = "$number `,` $value attr-dict";
}

def CheckedOp : Opsmith_Op<"checked", [Pure]> {
  let summary = "Signed arithmetic that also says whether it overflowed";
  let description = "`%product, %overflow = opsmith.checked mul %a, %b`";
  let arguments = (ins CheckedKind:$kind, Index:$lhs, Index:$rhs);
  let results = (outs Index:$result, I1:$overflow);
  let assemblyFormat = "$kind $lhs `,` $rhs attr-dict";
  let hasFolder = 1;
}

def RefuseIfOp : Opsmith_Op<"refuse_if"> {
  let summary = "Ends the call with an error if the condition holds";
  let description = [{
    Each `{}` in the message takes the next value, and `{{` is a brace. `{@}` takes a parameter's
    number and a byte offset, and names that element. `{#}` takes a count, and for that many axes a
    pack's address or 0, and a position. The runtime goes on to describe the parameters whose numbers
    are listed after `blame`.

    ```mlir
    opsmith.refuse_if %negative, shape "'n' is {}"(%n) blame [0]
    ```
  }];
  let arguments = (ins I1:$condition, Refusal:$reason, StrAttr:$message, Variadic<Index>:$values,
                       DenseI32ArrayAttr:$blamed);
  let assemblyFormat = "$condition `,` $reason $message `` `(` $values `)` `blame` $blamed attr-dict";
  let hasCanonicalizeMethod = 1;
}

def PrepareOp : Opsmith_Op<"prepare"> {
  let summary = "Checks pointers, settles overlap and allocates scratch, or ends the call";
  let description = [{
    No argument is refused after it. Pointers and strides may be read only after it.

    `in_place` lists pairs of parameter numbers: an input, and an output that may be the very same
    view. The runtime copies an input that overlaps an output in any other way.
  }];
  let arguments = (ins DefaultValuedOptionalAttr<DenseI8ArrayAttr, "{}">:$in_place);
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def RunsOp : Opsmith_Op<"runs", [SingleBlock, NoTerminator, OpAsmOpInterface]> {
  let summary = "Runs its body for each run of the lists whose bits are set";
  let description = [{
    A run is a range of items that have the same sizes and strides. The body's arguments are the
    run's first item and its number of items. In the body, an `each` size is that of the run. A
    `shared` body may run on several threads, each with its own frame.
  }];
  let arguments = (ins I64Attr:$lists, UnitAttr:$shared);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "(`shared` $shared^)? $lists attr-dict-with-keyword $region";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static ::llvm::StringRef getDefaultDialect() { return "opsmith"; }
    void getAsmBlockArgumentNames(::mlir::Region &region, ::mlir::OpAsmSetValueNameFn setName) {
      nameArgumentsByLocation(region, setName);
    }
    ::mlir::Value getFirst() { return getBody()->getArgument(0); }
    ::mlir::Value getCount() { return getBody()->getArgument(1); }
  }];
}

def WindowOp : Opsmith_Op<"window", [Pure]> {
  let summary = "Where a subscript into a pack falls, for the box at hand";
  let description = [{
    `opsmith-cut-boxes` runs a loop once for each box of its pack. `boxes` points to the runtime's
    state, which has a numbered *window* for each subscript: its first index and its slope along each
    dimension. The result is used only as in `%p + %window`, which stands for that subscript. A
    window that `may_reverse` is likely to have a slope of -1 in some calls.

    ```mlir
    %window = opsmith.window %boxes[1]
    %v = opsmith.get %x[%p + %window] : f32
    ```
  }];
  let arguments = (ins Pointer:$boxes, I64Attr:$number, UnitAttr:$may_reverse);
  let results = (outs Index:$result);
  let assemblyFormat = "$boxes `[` $number `]` (`may_reverse` $may_reverse^)? attr-dict";
}

def ThreadScratchOp : Opsmith_Op<"thread_scratch", [MemoryEffects<[MemRead]>]> {
  let summary = "The scratch memory that is reserved for the thread which runs this op";
  let description = [{
    With `used`, the nest around the op keeps each iteration's own scratch there, in the bytes below
    that offset. Iterations that run in lockstep need that much for each lane.
  }];
  let arguments = (ins Optional<Index>:$used);
  let results = (outs Pointer:$result);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::Value()); }]>];
  let assemblyFormat = "(`used` $used^)? attr-dict";
}

def RuntimeOp : Opsmith_Op<"runtime"> {
  let summary = "Calls the runtime's function `opsmith_rt_` + `callee`";
  let description = "A `fallible` one returns a status, and the call ends with it unless it is 0.";
  let arguments = (ins StrAttr:$callee, Variadic<AnyType>:$arguments, UnitAttr:$fallible);
  let results = (outs Optional<AnyType>:$result);
  let hasVerifier = 1;
  let assemblyFormat = [{
    $callee `` `(` $arguments `)` attr-dict `:` functional-type($arguments, results)
  }];
}

#endif // OPSMITH_ENTRY_OPS_TD
