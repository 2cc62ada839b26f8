// The ops between a nest and a GPU kernel. A kernel's one argument is an array of words, which
// `slot` reads as it reads a frame. runtime/cuda/kernel.h has their layout.
#ifndef OPSMITH_KERNEL_OPS_TD
#define OPSMITH_KERNEL_OPS_TD

include "dialects/nest/NestOps.td"

def GridOp : Opsmith_Op<"grid", [SingleBlock, NoTerminator, RecursiveMemoryEffects,
                                 OpAsmOpInterface]> {
  let summary = "Runs its body at every point of a launch, over all of the kernel's threads";
  let description = "The body's arguments are the cursors. Their starts and steps are in the words.";
  let arguments = (ins KernelAttr:$kernel);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$kernel attr-dict-with-keyword $region";
  let hasVerifier = 1;
  let extraClassDeclaration = NestOp.commonDeclarations;
}

def DivideOp : Opsmith_Op<"divide", [MemoryEffects<[MemRead]>]> {
  let summary = "Divides by multiplying, with a divisor that the host has prepared";
  let description = "`%q = opsmith.divide %n by slot 30`. The dividend must not be negative.";
  let arguments = (ins Index:$dividend, I64Attr:$slot);
  let results = (outs Index:$result);
  let assemblyFormat = "$dividend `by` `slot` $slot attr-dict";
}

def LaunchOp : Opsmith_Op<"launch"> {
  let summary = "Runs a kernel over a plan in the call's stream, or ends the call";
  let description = [{
    The runtime chooses among the functions whose names start with `name`, and completes the words.
    `bases` has the tensor of each dense cursor, so that it can test their alignment. If the
    kernel has a form that runs several launches as one, `mixed_words` is the number of its words.
  }];
  let arguments = (ins StrAttr:$name, KernelAttr:$kernel, Pointer:$plan, Pointer:$words,
                       Variadic<Pointer>:$bases, DefaultValuedAttr<I64Attr, "0">:$mixed_words);
  let assemblyFormat = "$name $plan `,` $words `bases` `[` $bases `]` $kernel attr-dict";
  let hasVerifier = 1;
}

def SweepOp : Opsmith_Op<"sweep", [AttrSizedOperandSegments]> {
  let summary = "Describes the reduction around it, for a GPU block to run over tiles";
  let description = [{
    In attention, each row (a query) runs over the *keys*. For each key it computes a *score*, which
    is a dot product, and adds a weight times the key's values to its sums. This op names those
    parts. It computes nothing: the reduction means the same without it.

    ```mlir
    sweep terms(%score, %one, %one : f32, f32, f32) value(%v : f32) range(%first, %end)
        {groups = array<i32: 0, 1, 2>, online}
    ```

    There is a term for each result of the reduction. With a `value`, the last result is the sum of
    its term, the *weight*, times the value. `groups` says for each axis of the root whether it is the
    batch (0), the rows (1), or the columns (2), along which only the value moves.

    If the sweep is `online`, its first result is the greatest of the first terms. The other results
    are sums, whose terms are still to be multiplied by `exp(first term - first result)`.

    A row takes only the keys in the `range`. With `range_of_rows`, a key serves only the rows in it.
    `half` is the dtype of the source's terms, if that is `f16` or `bf16`.
  }];
  let arguments = (ins Variadic<AnyType>:$terms, Optional<AnyType>:$value, Variadic<Index>:$range,
                       DenseI32ArrayAttr:$groups, UnitAttr:$online, UnitAttr:$range_of_rows,
                       OptionalAttr<TypeAttr>:$half);
  let assemblyFormat = [{
    `terms` `(` $terms `:` type($terms) `)` (`value` `(` $value^ `:` type($value) `)`)?
    (`range` `(` $range^ `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def ExchangeOp : Opsmith_Op<"exchange", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Gives the value that another thread of the warp passes to this op";
  let description = [{
    All 32 threads must reach it together. `%last = opsmith.exchange %total from %c31 : f64`
  }];
  let arguments = (ins AnyType:$value, Index:$lane);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$value `from` $lane attr-dict `:` type($value)";
}

def BucketOp : Opsmith_Op<"bucket"> {
  let summary = "Sorts words on a GPU by their keys, and measures each bucket of equal keys";
  let description = [{
    `memory` starts with `count` 64-bit words, and has the size that `sort_bytes` in
    runtime/cuda/kernel.h gives. A word's key is its `key_bits` bits from `first_bit` up. Words with
    equal keys keep their order. `lengths` has a word for each sorted one: the length of the bucket
    that starts there, or else 0.

    ```mlir
    %sorted, %lengths = opsmith.bucket %memory[%count] by %key_bits from %first_bit
    ```
  }];
  let arguments = (ins Pointer:$memory, Index:$count, Index:$key_bits, Index:$first_bit);
  let results = (outs Pointer:$sorted, Pointer:$lengths);
  let assemblyFormat = "$memory `[` $count `]` `by` $key_bits `from` $first_bit attr-dict";
}

#endif // OPSMITH_KERNEL_OPS_TD
