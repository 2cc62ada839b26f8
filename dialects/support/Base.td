// The dialect, its types and its attributes.
#ifndef OPSMITH_BASE_TD
#define OPSMITH_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Opsmith_Dialect : Dialect {
  let name = "opsmith";
  let cppNamespace = "::opsmith";
  let summary = "Tensor ops described by their index arithmetic";
  let description = [{
    The dialect has three levels. Authors write `def`, its statements and the scalar ops. The
    compiler turns the statements into *loops* over views, which it fuses, inverts and blocks. Those
    become functions of *nests* over byte offsets, which every back end starts from.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::scf::SCFDialect"
  ];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
}

class Opsmith_Op<string mnemonic, list<Trait> traits = []> : Op<Opsmith_Dialect, mnemonic, traits>;

// Marks the ops that an author may write.
def SourceOp : NativeOpTrait<"SourceOp"> { let cppNamespace = "::opsmith"; }

//===--- Types ------------------------------------------------------------===//

def Opsmith_TensorType : TypeDef<Opsmith_Dialect, "Tensor"> {
  let mnemonic = "tensor";
  let summary = "a tensor parameter";
  let description = "Its dtype and shape are in the signature of its def.";
}

def Opsmith_VariableType : TypeDef<Opsmith_Dialect, "Variable"> {
  let mnemonic = "var";
  let summary = "a type variable of the enclosing def";
  let parameters = (ins StringRefParameter<>:$name);
  let assemblyFormat = "`<` $name `>`";
}

def Opsmith_DerivedType : TypeDef<Opsmith_Dialect, "Derived"> {
  let mnemonic = "derived";
  let summary = "the real or the complex dtype that goes with a type variable";
  let parameters = (ins "VariableType":$variable, "bool":$isComplex);
  let assemblyFormat = "`<` qualified($variable) `,` $isComplex `>`";
}

def Pointer : Type<CPred<"::llvm::isa<::mlir::LLVM::LLVMPointerType>($_self)">, "pointer",
                   "::mlir::LLVM::LLVMPointerType">,
              BuildableType<"::mlir::LLVM::LLVMPointerType::get($_builder.getContext())">;

//===--- Enums ------------------------------------------------------------===//

class Opsmith_Enum<string name, string summary, list<list<string>> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases), I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::opsmith";
}

def ExprKind : Opsmith_Enum<"ExprKind", "expression kind", [
  ["Constant", "constant"], ["Operand", "operand"], ["Add", "add"], ["Sub", "sub"], ["Mul", "mul"],
  ["FloorDiv", "floordiv"], ["CeilDiv", "ceildiv"], ["Mod", "mod"], ["Min", "min"], ["Max", "max"],
  ["Abs", "abs"], ["Neg", "neg"],
  ["Eq", "eq"], ["Lt", "lt"], ["Le", "le"], ["Gt", "gt"], ["Ge", "ge"], ["And", "and"],
  ["Or", "or"], ["Not", "not"],
  ["Factors", "factors"], ["Item", "item"], ["Pack", "pack"], ["BroadcastPack", "broadcast_pack"]]>;

def ParameterKind : Opsmith_Enum<"ParameterKind", "parameter kind", [
  ["Input", "input"], ["InOut", "inout"], ["Temp", "temp"], ["PrivateTemp", "private_temp"],
  ["Result", "result"], ["Index", "index"], ["Indices", "indices"], ["Scalar", "scalar"],
  ["Axis", "axis"], ["Sizes", "sizes"], ["Subscript", "subscript"],
  ["Axes", "axes"], ["Permutation", "permutation"], ["Reversal", "reversal"],
  ["PerDimension", "per_dimension"]]>;

def Combiner : Opsmith_Enum<"Combiner", "combiner", [
  ["Set", "set"], ["Add", "add"], ["Mul", "mul"], ["Min", "min"], ["Max", "max"]]>;

def Comparison : Opsmith_Enum<"Comparison", "comparison", [
  ["Eq", "eq"], ["Ne", "ne"], ["Lt", "lt"], ["Le", "le"], ["Gt", "gt"], ["Ge", "ge"]]>;

def CheckedKind : Opsmith_Enum<"CheckedKind", "checked operation", [
  ["Add", "add"], ["Sub", "sub"], ["Mul", "mul"]]>;

def Refusal : Opsmith_Enum<"Refusal", "reason for a refusal", [
  ["Value", "value"], ["Shape", "shape"], ["Overflow", "overflow"], ["Index", "index"],
  ["Internal", "internal"], ["Unfit", "unfit"], ["Check", "check"], ["LinAlg", "linalg"]]>;

def Failure : Opsmith_Enum<"Failure", "kind of failure", [["Value", "value"], ["LinAlg", "linalg"]]>;

def Pace : Opsmith_Enum<"Pace", "what a cursor's step is likely to be", [
  ["Fixed", "fixed"], ["Parameter", "parameter"], ["Broadcast", "broadcast"],
  ["Reversible", "reversible"]]>;

//===--- Attributes -------------------------------------------------------===//

class Opsmith_Attr<string name, string attrMnemonic> : AttrDef<Opsmith_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def ExprAttr : Opsmith_Attr<"Expr", "expr"> {
  let summary = "An index expression, a condition, or a dimension of a signature";
  let description = [{
    A tree whose leaves are constants and numbered operands. Unlike an affine expression it may
    multiply two operands, and it is never folded, so that overflow can be checked as written.
  }];
  let parameters = (ins EnumParameter<ExprKind>:$kind, "int64_t":$value,
                        OptionalArrayRefParameter<"ExprAttr">:$operands);
  let assemblyFormat = "`<` $kind $value (`of` `[` $operands^ `]`)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static ExprAttr constant(::mlir::MLIRContext *context, int64_t value);
    static ExprAttr operand(::mlir::MLIRContext *context, unsigned position);
    static ExprAttr node(ExprKind kind, ::llvm::ArrayRef<ExprAttr> operands);

    ExprAttr operator[](unsigned i) const { return getOperands()[i]; }
    bool is(ExprKind kind) const { return getKind() == kind; }
    bool isConstant(int64_t value) const { return is(ExprKind::Constant) && getValue() == value; }
    bool isIndex() const { return getKind() < ExprKind::Eq; }
    bool isCondition() const { return !isIndex() && getKind() < ExprKind::Factors; }
    bool isPack() const { return getKind() >= ExprKind::Pack; }
    /// The position of an operand, or of a pack's operand.
    unsigned getPosition() const { return isPack() ? (*this)[0].getValue() : getValue(); }
    /// The operands of a product dimension, or else this expression alone.
    ::llvm::SmallVector<ExprAttr, 4> getFactors() const;
    /// The positions of the operands that occur in it, once each.
    ::llvm::SmallVector<unsigned> getPositions() const;
    ExprAttr substitute(::llvm::function_ref<ExprAttr(unsigned)> replace) const;
  }];
}

def TypeVariableAttr : Opsmith_Attr<"TypeVariable", "variable"> {
  let summary = "A type variable: its name, a bit for each dtype it allows, and its default";
  let description = "`fallback` is a dtype, or the variable `T` of a default that is `wide<T>`.";
  let parameters = (ins "::mlir::StringAttr":$name, "uint32_t":$allowed,
                        OptionalParameter<"::mlir::Type">:$fallback);
  let assemblyFormat = "`<` struct(params) `>`";
}

def ExclusionAttr : Opsmith_Attr<"Exclusion", "exclusion"> {
  let summary = "An `exclude` clause of a def";
  let description = [{
    `exclude S: complex and T: real, "..."` has the `types` `S` and `T`. `sets` has a bit mask of
    dtypes for each. A call in which every type is in its set is refused with the message.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$types,
                        ArrayRefParameter<"uint32_t">:$sets, "::mlir::StringAttr":$message);
  let assemblyFormat = "`<` `[` $types `]` `,` `[` $sets `]` `,` $message `>`";
}

def ParameterAttr : Opsmith_Attr<"Parameter", "parameter"> {
  let summary = "A parameter or a result of a def";
  let description = [{
    - `argument` is the parameter's place among the def's block arguments, or -1 if the body has no
      value for it.
    - `dimList` holds a tensor's dimensions. For another kind of parameter it holds the names that
      the type mentions, such as `%before` in `axis<%before>`.
    - `fallback` is the default: an expression for each index, `unit` for `all`, and else a number.
    - `length` is the number of items of a list.
    - `numberType` is the `f32` of `T[broadcast *%shape] or f32`: the caller may pass a number.
    - An `optional` tensor may be left out, and one that `stretches` broadcasts to its dimensions.

    Analyses describe a `temp` in the same way, as an argument beyond the last.
  }];
  let parameters = (ins "::mlir::StringAttr":$name, EnumParameter<ParameterKind>:$kind,
                        "int":$argument, "::mlir::Type":$elementType, "::mlir::ArrayAttr":$dimList,
                        OptionalParameter<"::mlir::Attribute">:$fallback,
                        OptionalParameter<"ExprAttr">:$length,
                        OptionalParameter<"::mlir::Type">:$numberType,
                        DefaultValuedParameter<"bool", "false">:$optional,
                        DefaultValuedParameter<"bool", "false">:$stretches);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::llvm::SmallVector<ExprAttr> getDims() const;
    bool is(ParameterKind kind) const { return getKind() == kind; }
    bool isTensor() const { return getKind() <= ParameterKind::Result; }
    bool isTemp() const { return is(ParameterKind::Temp) || is(ParameterKind::PrivateTemp); }
    bool isWritten() const { return isTensor() && !is(ParameterKind::Input); }
    bool isRequired() const { return !is(ParameterKind::Result) && !getFallback() && !getOptional(); }
    /// Whether its dimensions are only compared with sizes that other parameters define.
    bool followsSizes() const { return getOptional() || getStretches(); }
    bool holdsIndices() const { return is(ParameterKind::Index) || is(ParameterKind::Indices); }
    /// Whether it reorders or reverses a tensor's dimensions before the op sees them.
    bool arranges() const {
      return is(ParameterKind::Axes) || is(ParameterKind::Permutation) || is(ParameterKind::Reversal);
    }
    /// Whether the caller passes one integer, or a list whose length follows a tensor's rank.
    bool followsRank() const { return arranges() || is(ParameterKind::PerDimension); }
    ::llvm::SmallVector<ExprAttr, 2> getPacks() const;
    bool broadcasts() const;
  }];
}

def ClauseAttr : Opsmith_Attr<"Clause", "clause"> {
  let summary = "A `let`, which defines block argument `target`; a `require`; or a `when`";
  let description = [{
    A `require` has a message. A `when` has neither a message nor a target. `let *%padded` and
    `require each` are `perDimension`: they are evaluated once for each dimension of a pack.
  }];
  let parameters = (ins "int":$target, "ExprAttr":$expr,
                        OptionalParameter<"::mlir::StringAttr">:$message,
                        DefaultValuedParameter<"bool", "false">:$perDimension);
  let builders = [AttrBuilder<(ins "int":$target, "ExprAttr":$expr, "::mlir::StringAttr":$message), [{
    return $_get($_ctxt, target, expr, message, false);
  }]>];
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    bool isLet() const { return !getMessage() && getTarget() >= 0; }
    bool isWhen() const { return !getMessage() && getTarget() < 0; }
  }];
}

def ArgumentAttr : Opsmith_Attr<"Argument", "argument"> {
  let summary = "An argument or a result of a `call`";
  let description = [{
    A tensor or a scalar is the call's operand number `value`. A number is a `literal`, and indices
    are `exprs`. For a tensor, `exprs` are its leading subscripts, as in `%x[at %b]`. `name` is set
    if the argument is passed by name.
  }];
  let parameters = (ins OptionalParameter<"::mlir::StringAttr">:$name, "int":$value,
                        OptionalParameter<"::mlir::Attribute">:$literal,
                        OptionalArrayRefParameter<"ExprAttr">:$exprs);
  let assemblyFormat = "`<` $value (`named` $name^)? (`literal` $literal^)? (`[` $exprs^ `]`)? `>`";
}

def CursorAttr : Opsmith_Attr<"Cursor", "cursor"> {
  let summary = "What is known of a nest's cursor at compile time";
  let description = [{
    `width` is the size in bytes of the elements that the cursor addresses, or 0 if it is an index.
    A `tabled` cursor walks a table of pointers, or is an offset from one of those.

    `pace` and `step` predict how many elements the cursor moves along the source's last axis, if all
    tensors are row-major. They guide the choice of variants, and are never assumed without a test.

    | `pace` | Likely step | In a nest |
    |---|---|---|
    | `fixed` | `step` | `likely 2` |
    | `parameter` | `step` times a parameter, such as a window's stride | `likely ? * 2` |
    | `broadcast` | 1, or 0 if the tensor broadcasts | `likely 1 or 0` |
    | `reversible` | 1 or -1 | `likely 1 or -1` |
  }];
  let parameters = (ins "int64_t":$width, EnumParameter<Pace>:$pace, "int64_t":$step,
                        DefaultValuedParameter<"bool", "false">:$tabled);
  let builders = [AttrBuilder<(ins "int64_t":$width, "Pace":$pace, "int64_t":$step), [{
    return $_get($_ctxt, width, pace, step, false);
  }]>];
  let assemblyFormat = "`<` struct(params) `>`";
}

def ExprArrayAttr : TypedArrayAttrBase<ExprAttr, "array of expressions">;
def LiteralAttr : AnyAttrOf<[APIntAttr, F64Attr], "number">;

#endif // OPSMITH_BASE_TD
