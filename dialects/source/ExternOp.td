// The statement that calls a C routine.
#ifndef OPSMITH_EXTERN_OP_TD
#define OPSMITH_EXTERN_OP_TD

include "dialects/support/Base.td"

// The code compares these by order. `in` to `into` are tensors, `inout` to `into` are written, and
// `in` to `status` have a keyword in the syntax.
def Passing : Opsmith_Enum<"Passing", "what a routine's argument is", [
  ["In", "in"], ["Overwrite", "overwrite"], ["InOut", "inout"], ["Out", "out"], ["Into", "into"],
  ["Leading", "leading"], ["Scratch", "scratch"], ["Workspace", "workspace"], ["Length", "length"],
  ["Status", "status"], ["Size", "size"], ["Scalar", "scalar"], ["Text", "text"]]>;

def Threading : Opsmith_Enum<"Threading", "how a routine goes with threads", [
  ["Safe", "safe"], ["Serial", "serial"], ["Threaded", "threaded"]]>;

def PassedAttr : Opsmith_Attr<"Passed", "passed"> {
  let summary = "An argument of a C routine, or what it returns";
  let description = [{
    - `value` is the number of the tensor or the scalar among the extern's values, or -1. For
      `in %a into %b`, it is that of `%a`, and `%b` comes next.
    - `number` is the rank of a tensor's items, or a status's kind of failure.
    - `skipped` has a bit for each dtype whose routine does not take this argument.
    - `exprList` holds a size, the dimensions of scratch, or the condition of `"A" if ... else "S"`.
    - `literal` is a number, or an array of texts.
  }];
  let parameters = (ins EnumParameter<Passing>:$passing, "int":$value, "int":$number,
                        "uint32_t":$skipped, "::mlir::ArrayAttr":$exprList,
                        OptionalParameter<"::mlir::Type">:$type,
                        OptionalParameter<"::mlir::Attribute">:$literal);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    bool is(Passing passing) const { return getPassing() == passing; }
    bool isTensor() const { return getPassing() <= Passing::Into; }
    ::llvm::SmallVector<ExprAttr> getExprs() const;
    ::llvm::SmallVector<::llvm::StringRef, 2> getTexts() const;
  }];
}

def ExternOp : Opsmith_Op<"extern", [SourceOp, AttrSizedOperandSegments]> {
  let summary = "Calls a trusted C routine for each item of a batch";
  let description = [{
    The list has the routine's own arguments, in order. The compiler supplies the loop over the
    batch, the layout, the leading dimensions and the workspace. It skips the routine if every tensor
    that it writes is empty, or if the condition `skip` holds. `symbols` has a name for each of
    `dtypes`, and the type `selector` picks one. With `returns`, the last argument receives the
    routine's return value.

    ```mlir
    extern T [f32 "spotrf_", f64 "dpotrf_"] (
        "L", %n, inout %a, leading, status linalg "the matrix is not positive definite") from lapack
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values, Variadic<Index>:$indices,
                       StrArrayAttr:$symbols, DenseI32ArrayAttr:$dtypes,
                       OptionalAttr<TypeAttr>:$selector,
                       TypedArrayAttrBase<PassedAttr, "arguments">:$passed_list, UnitAttr:$returns,
                       OptionalAttr<StrAttr>:$library, UnitAttr:$lapack, UnitAttr:$fortran,
                       UnitAttr:$column_major, TypeAttr:$integer, Threading:$threading,
                       OptionalAttr<ExprAttr>:$skip);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The routine's arguments. In an instance, those that its dtype skips are left out.
    ::llvm::SmallVector<PassedAttr> getPassed();
    /// The selector must be a dtype.
    ::llvm::StringRef getSymbol();
    /// The tensor that an argument is read from, and the one that it is written to, or null.
    ::mlir::Value getSource(PassedAttr passed);
    ::mlir::Value getTarget(PassedAttr passed);
  }];
}

#endif // OPSMITH_EXTERN_OP_TD
