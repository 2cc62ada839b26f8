// What one pass of a back end decides about a nest, for a later pass to carry out.
#ifndef OPSMITH_PLANNER_ATTRIBUTES_TD
#define OPSMITH_PLANNER_ATTRIBUTES_TD

include "dialects/support/Base.td"

def NestRole : Opsmith_Enum<"NestRole", "the purpose for which a pass made a nest", [
  ["SmallCall", "small_call"], ["Totals", "totals"], ["Tile", "tile"],
  ["Lockstep", "lockstep"]]> {
  let genSpecializedAttr = 0;
}

def NestRoleAttr : EnumAttr<Opsmith_Dialect, NestRole, "role"> {
  let summary = "The purpose for which a CPU pass made a nest";
  let description = [{
    - `small_call`: a clone for calls of a few iterations, which take less time than planning would.
    - `totals`: it combines the partial results of a split reduction, of which there are few.
    - `tile`: it fills or drains a tile of a contraction, which stays in the cache.
    - `lockstep`: each of its `lanes` runs one whole iteration, with all the loops in it.
  }];
  let assemblyFormat = "`<` $value `>`";
}

def VariantAttr : Opsmith_Attr<"Variant", "variant"> {
  let summary = "Steps along a nest's last axis that deserve vector code";
  let description = [{
    `#opsmith.variant<4, 0, ?>` matches a call in which the first cursor advances by 4 and the second
    has stride 0. The third may have any step.
  }];
  let parameters = (ins ArrayRefParameter<"::std::optional<int64_t>">:$steps);
  let hasCustomAssemblyFormat = 1;
}

def UnrollAttr : Opsmith_Attr<"Unroll", "unroll"> {
  let summary = "Has one GPU thread run all the iterations of a nest side by side";
  let description = [{
    The nest has one axis, of 1 to `lanes` iterations. If it is `aligned`, then wherever a cursor's
    step is its element's size, the first lane's address is a multiple of the size of all lanes
    together, so that one vector access can serve them.
  }];
  let parameters = (ins "int64_t":$lanes, DefaultValuedParameter<"bool", "false">:$aligned);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def KernelAttr : Opsmith_Attr<"Kernel", "kernel"> {
  let summary = "What a nest's GPU kernel can do";
  let description = [{
    A thread takes up to `lanes` iterations at once, and a launch covers up to `axes` axes. For each
    cursor, `roles` has the bits that runtime/cuda/kernel.h defines, and `widths` its element's size.
    A `team` of threads runs each iteration together. A block gets `dynamic` bytes of shared memory
    from its launch, for a buffer that is too large to declare.
  }];
  let parameters = (ins "int64_t":$lanes, "int64_t":$axes, "::mlir::DenseI64ArrayAttr":$roles,
                        "::mlir::DenseI64ArrayAttr":$widths,
                        DefaultValuedParameter<"int64_t", "1">:$team,
                        DefaultValuedParameter<"int64_t", "0">:$dynamic);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool hasRole(int64_t role) const;
    static ::llvm::LogicalResult
    verifyTeam(::llvm::function_ref<::mlir::InFlightDiagnostic()> emitError, uint64_t team);
    /// Checks that it is about that many cursors.
    ::llvm::LogicalResult verifyCursors(::mlir::Operation *op, size_t cursors) const;
  }];
}

#endif // OPSMITH_PLANNER_ATTRIBUTES_TD
