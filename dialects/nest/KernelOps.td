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
    `bases` has the tensor of each dense cursor, so that it can test their alignment.
  }];
  let arguments = (ins StrAttr:$name, KernelAttr:$kernel, Pointer:$plan, Pointer:$words,
                       Variadic<Pointer>:$bases);
  let assemblyFormat = "$name $plan `,` $words `bases` `[` $bases `]` $kernel attr-dict";
  let hasVerifier = 1;
}

#endif // OPSMITH_KERNEL_OPS_TD
