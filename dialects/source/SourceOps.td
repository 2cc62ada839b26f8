// The def, its statements, and the ops that hold index expressions.
#ifndef OPSMITH_SOURCE_OPS_TD
#define OPSMITH_SOURCE_OPS_TD

include "dialects/support/Base.td"

// An op with a region in which the prefix `opsmith.` is implied.
class Opsmith_RegionOp<string mnemonic, list<Trait> traits = []>
    : Opsmith_Op<mnemonic, traits # [SingleBlock, OpAsmOpInterface]> {
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  code commonDeclarations = [{
    static ::llvm::StringRef getDefaultDialect() { return "opsmith"; }
    void getAsmBlockArgumentNames(::mlir::Region &region, ::mlir::OpAsmSetValueNameFn setName) {
      nameArgumentsByLocation(region, setName);
    }
  }];
  let extraClassDeclaration = commonDeclarations;
}

def DefOp : Opsmith_RegionOp<"def", [SourceOp, IsolatedFromAbove, NoTerminator,
                                     HasParent<"::mlir::ModuleOp">]> {
  let summary = "Defines a tensor op";
  let description = [{
    The signature names the op's type variables, parameters, results and sizes. Each tensor, scalar
    and size is an argument of the body, which holds statements. Overloads share a name, so defs are
    not symbols. In the attributes, a *position* is the number of one of the body's arguments.

    - `each` has two positions for each size or pack that differs among a list's items: its own, and
      that of its sum or -1.
    - `keywords` is the number of the first parameter that Python passes by name alone.
    - `specialized` has the positions of the sizes that a `specialize` clause marks.
      `specialized_values` has the values that the clause lists, one set after another.
    - `gradient_of` names the op whose gradient this def computes.

    ```mlir
    opsmith.def @tail<T: any>(%x: T[*%batch, %n], %count: index = 1) -> (%out: T[*%batch, %count])
        doc "The last `count` items of each row."
        let %first = %n - %count
        require %first >= 0, "a row has only {n} items" {
      map %out[%b, %i] {
        %v = load %x[%b, %first + %i] : T
        yield %v : T
      }
    }
    ```
  }];
  let arguments = (ins
    StrAttr:$def_name,
    StrArrayAttr:$names,
    TypedArrayAttrBase<TypeVariableAttr, "type variables">:$variable_list,
    TypedArrayAttrBase<ParameterAttr, "parameters">:$parameter_list,
    TypedArrayAttrBase<ClauseAttr, "clauses">:$clause_list,
    OptionalAttr<TypedArrayAttrBase<ExclusionAttr, "exclusions">>:$exclusion_list,
    OptionalAttr<StrAttr>:$doc,
    DefaultValuedOptionalAttr<DenseI32ArrayAttr, "{}">:$each,
    OptionalAttr<I32Attr>:$keywords,
    DefaultValuedOptionalAttr<DenseI32ArrayAttr, "{}">:$specialized,
    DefaultValuedOptionalAttr<DenseI64ArrayAttr, "{}">:$specialized_values,
    OptionalAttr<StrAttr>:$gradient_of,
    UnitAttr:$is_private);
  let hasRegionVerifier = 1;
  let extraClassDeclaration = commonDeclarations # [{
    ::llvm::SmallVector<TypeVariableAttr> getVariables();
    /// The parameters, and then the results.
    ::llvm::SmallVector<ParameterAttr> getParameters();
    ::llvm::SmallVector<ClauseAttr> getClauses();
    ::llvm::SmallVector<ExclusionAttr> getExclusions();
    /// Whether the compiler made it from a generic def, for one choice of dtypes.
    bool isInstance() { return getDefName().contains('.'); }
    ::llvm::StringRef getArgumentName(unsigned position);
    /// The defs of its name in its module, itself included, in order.
    ::llvm::SmallVector<DefOp, 4> getOverloads();
    /// The parameter or the temp that a tensor value stands for, or null.
    ParameterAttr getTensor(::mlir::Value value);
    ::llvm::SmallVector<ParameterAttr> getTemps();
    /// The dtypes that a type may be, or none if it is no dtype and no variable of this def.
    DTypeSet getPossible(::mlir::Type type);
    /// `real<T>` or `complex<T>` of a type, or the type itself if that is the same for all its dtypes.
    ::mlir::Type getDerived(::mlir::Type type, bool isComplex);
    /// Whether it has an `extern`, and so no code for a GPU.
    bool callsRoutines();
    /// Whether `opsmith-form-loops` has replaced its statements.
    bool hasLoops();
    unsigned getParameterNumber(ParameterAttr parameter);
    /// The number of a type variable, if the type is one of this def's.
    std::optional<unsigned> findVariable(::mlir::Type type);
    /// Whether no input tensor decides the type, so that the caller chooses it.
    bool isFreeVariable(::mlir::Type type);
    bool isPack(unsigned position);
    /// The parameter of type `index<%pack>` that is the argument at a position, or null.
    ParameterAttr findPerDimension(unsigned position);
    /// The clause `let *%pack` that defines the argument at a position, or null.
    ClauseAttr findPackLet(unsigned position);
    /// The `axes`, the `permutation` or the `reversal` through which the op sees a tensor, or null.
    ParameterAttr findArranger(ParameterAttr tensor);
    /// The tensors for which `findArranger` finds a parameter.
    ::llvm::SmallVector<ParameterAttr> getArranged();
    /// The parameter of that kind whose type names the argument at a position, or null. For
    /// `%axis: axis<%before>`, `findAbout(Axis, position of %before)` gives `%axis`.
    ParameterAttr findAbout(ParameterKind kind, unsigned position);
    /// The lists of that length, which is a name.
    ::llvm::SmallVector<ParameterAttr> getLists(ExprAttr length);
    bool isEach(unsigned position);
    /// `findSum` goes from the position of an `each` size `%n` to that of `sum(%n)`, and
    /// `findSummed` goes back.
    std::optional<unsigned> findSum(unsigned position);
    std::optional<unsigned> findSummed(unsigned position);
    /// The dimension of a list that differs among its items, or null.
    ExprAttr getEachDim(ParameterAttr list);
    /// The first list that has an `each` size or pack, or null.
    ParameterAttr findEachOwner(unsigned position);
    /// An expression or a parameter's type, as messages and hosts show them.
    std::string describe(ExprAttr expr);
    std::string describeType(ParameterAttr parameter);
    std::string describeDefault(ParameterAttr parameter);
  }];
}

def FunctionOp : Opsmith_Op<"func", [SourceOp, HasParent<"::mlir::ModuleOp">]> {
  let summary = "Defines a scalar function, which formulas can call";
  let description = [{
    A function has no dtypes of its own. The reader of formulas reads its `text` anew at each call,
    with the arguments of that call, so no later stage needs this op.

    ```mlir
    opsmith.func @silu(%x) = %x / (1 + exp(-%x))
    ```
  }];
  let arguments = (ins StrAttr:$function_name, StrAttr:$text);
  let hasCustomAssemblyFormat = 1;
}

def GradientOp : Opsmith_Op<"gradient", [SourceOp, HasParent<"::mlir::ModuleOp">]> {
  let summary = "Declares an op that computes the gradient of another";
  let description = [{
    `opsmith-inline` replaces it by a def. That takes the other op's parameters, and then a
    cotangent for each of `outputs`. It returns a gradient for each of `inputs`. A list that is left
    out stands for all the tensors that can hold floats.

    ```mlir
    opsmith.gradient @attention_grad of @attention(%q, %k, %v) -> (%out)
    ```
  }];
  let arguments = (ins StrAttr:$def_name, StrAttr:$gradient_of, OptionalAttr<StrArrayAttr>:$inputs,
                       OptionalAttr<StrArrayAttr>:$outputs, UnitAttr:$is_private);
  let hasCustomAssemblyFormat = 1;
}

def MapOp : Opsmith_RegionOp<"map", [SourceOp, AttrSizedOperandSegments]> {
  let summary = "Writes each element of its outputs once";
  let description = [{
    The subscripts declare the axes: one name for each dimension, pack or factor. Several outputs
    share their axes, and the body yields a value for each. `at` marks an axis of a `for` or
    an `iterate` around the map. Those are `fixed`, and are numbered after the map's own.

    ```mlir
    map %sum[%i, %j], %transposed[%j, %i] { ... yield %a, %b : T, T }
    ```
  }];
  let arguments = (ins Variadic<Opsmith_TensorType>:$outputs, Variadic<Index>:$fixed,
                       TypedArrayAttrBase<ExprArrayAttr, "subscripts">:$subscripts);
  let hasRegionVerifier = 1;
}

// An op with axes. Each runs from its `starts`, or from 0, up to its `ranges`. Both are expressions
// of `indices`, which may be sizes, outer axes and loaded indices.
defvar Ranges = (ins Variadic<Index>:$indices, ExprArrayAttr:$ranges,
                     OptionalAttr<ExprArrayAttr>:$starts);

def ForOp : Opsmith_RegionOp<"for", [SourceOp, NoTerminator]> {
  let summary = "Runs scalar ops and statements for each of some independent iterations";
  let description = [{
    Each iteration owns one slice of every tensor that it writes, and its own temps. Iterations may
    share a tensor that they only add to, by scatters.

    ```mlir
    for (%i < %m) {
      %total = reduce add over (%i <= %j < %n) : T { ... }
      map %shares[at %i, %j] { ... }
    }
    ```
  }];
  let arguments = Ranges;
  let hasRegionVerifier = 1;
}

def IterateOp : Opsmith_RegionOp<"iterate", [SourceOp, NoTerminator, AttrSizedOperandSegments]> {
  let summary = "Runs its body in order: what a formula's `loop` and `while` become";
  let description = [{
    The body's arguments are the axes, and then the *carried* values. Those start as `inits`, and
    the body yields the ones for the next iteration. The results are the last ones.

    With a `condition` there are no axes. The body runs if the condition holds, and yields one more
    value, which says whether to run again.

    ```mlir
    %last = iterate reversed (%t < %n) from (%state = %zero) : T { ... yield %next : T }
    %root = iterate while %is_far from (%guess = %one) : T { ... yield %better, %still_far : T, i1 }
    ```
  }];
  let arguments = !con(Ranges, (ins Variadic<AnyType>:$inits, Optional<I1>:$condition,
                                    UnitAttr:$reversed));
  let results = (outs Variadic<AnyType>:$values);
  let extraClassDeclaration = commonDeclarations # [{
    ::mlir::Block::BlockArgListType getAxes() {
      return getBody()->getArguments().take_front(getRanges().size());
    }
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front(getRanges().size());
    }
  }];
}

def ReduceOp : Opsmith_RegionOp<"reduce", [SourceOp, AttrSizedOperandSegments]> {
  let summary = "Combines what its body yields over some ranges, in any grouping";
  let description = [{
    Each value has a named combiner. Or else one region combines them all, and `identities` are
    the values that it leaves unchanged. Those are also the results over an empty range. The region
    must be associative and commutative, which the verifier tries on sample values.

    A *scan* has no ranges of its own. It combines the terms of all iterations of the map around it
    so far, `along` some of that map's axes. Its region need not be commutative.

    ```mlir
    %sum = reduce add over (%p < %k) : T { ... yield %v : T }
    %best, %at = reduce from -inf, inf over (%i < %n) : T, i64 { ... } combine (%a, %p), (%b, %q) { ... }
    %running = reduce add along reversed (%i) : T { ... yield %v : T }
    ```
  }];
  let arguments = !con(Ranges, (ins TypedArrayAttrBase<Combiner, "combiners">:$combiners,
                                    TypedArrayAttrBase<LiteralAttr, "numbers">:$identities,
                                    Variadic<Index>:$along, UnitAttr:$reversed));
  let results = (outs Variadic<AnyType>:$values);
  let regions = (region SizedRegion<1>:$region, MaxSizedRegion<1>:$combine);
  let hasRegionVerifier = 1;
  let extraClassDeclaration = commonDeclarations # "bool isScan() { return getRanges().empty(); }";
}

def CheckOp : Opsmith_Op<"check", [SourceOp]> {
  let summary = "Fails the call unless a condition on its data holds";
  let description = [{
    It stands in a `for` that writes nothing. The message goes on to name the first iteration that
    fails. With `in batch (...)` after the message, it names only those axes, as a batch item.

    ```mlir
    check %is_positive, value "a weight must be positive"
    check %has_pivot, linalg "the matrix is singular" in batch (%b)
    ```
  }];
  let arguments = (ins I1:$condition, Failure:$kind, StrAttr:$message, UnitAttr:$in_batch,
                       Variadic<Index>:$batch);
  let assemblyFormat = [{
    $condition `,` $kind $message (`in` `batch` $in_batch^ ` ` `(` $batch `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def PrintOp : Opsmith_Op<"print", [SourceOp, AttrSizedOperandSegments]> {
  let summary = "Writes a line to standard output, in reference code";
  let description = [{
    Each `{}` in the text takes the next value, and `{{` is a brace. Only `-O0` can compile it.
    `opsmith-lower-scalars` turns the values into words, and puts a letter for each one's kind
    between its braces.

    ```mlir
    print "row {} has {}" values(%row, %total : i64, T) if %is_bad
    ```
  }];
  let arguments = (ins StrAttr:$text, Variadic<AnyType>:$values, Optional<I1>:$condition);
  let assemblyFormat = [{
    $text `values` `(` ($values^ `:` custom<ElementTypes>(type($values)))? `)` (`if` $condition^)?
    attr-dict
  }];
  let hasVerifier = 1;
}

def TempOp : Opsmith_Op<"temp", [SourceOp, OpAsmOpInterface]> {
  let summary = "A tensor that lives for one call, or inside a `for`, for one iteration";
  let description = "`%squares = temp T[*%batch, %n]`";
  let arguments = (ins StrAttr:$label, TypeAttr:$element, Variadic<Index>:$indices,
                       ExprArrayAttr:$dims);
  let results = (outs Opsmith_TensorType:$result);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    void getAsmResultNames(::mlir::OpAsmSetValueNameFn setName) { setName(*this, getLabel()); }
  }];
}

def CallOp : Opsmith_Op<"call", [SourceOp, AttrSizedOperandSegments,
                                 ParentOneOf<["DefOp", "ForOp", "IterateOp"]>]> {
  let summary = "Runs another op, whose statements take its place";
  let description = [{
    A name alone is a tensor. Any other name is followed by its type.

    ```mlir
    call @addmm(%bias, %x[at %b], %w, alpha = %scale : T) -> (%y[at %b])
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<AnyType>:$values, Variadic<Index>:$indices,
                       TypedArrayAttrBase<ArgumentAttr, "arguments">:$inputs,
                       TypedArrayAttrBase<ArgumentAttr, "results">:$outputs);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
}

def YieldOp : Opsmith_Op<"yield", [SourceOp, Terminator,
                                   ParentOneOf<["MapOp", "ReduceOp", "IterateOp", "LoopOp",
                                                "ContractOp", "FoldOp"]>]> {
  let summary = "Gives a map, a reduction, a loop or a combiner its values";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` custom<ElementTypes>(type($values))";
  let hasVerifier = 1;
}

def ScatterOp : Opsmith_RegionOp<"scatter", [SourceOp]> {
  let summary = "Combines values into a tensor at computed indices";
  let description = [{
    Runs its body over the ranges in row-major order. Each iteration ends in a `put`. With `from`,
    every element of the target starts at that number.

    ```mlir
    scatter add %sums from 0 over (%i < %n, %j < %m) {
      %v = load %x[%i, %j] : T
      put %v at [%i + %j] : T
    }
    ```
  }];
  let arguments = !con((ins Combiner:$combiner, Opsmith_TensorType:$target,
                            OptionalAttr<LiteralAttr>:$initial), Ranges);
  let hasRegionVerifier = 1;
}

def PutOp : Opsmith_Op<"put", [SourceOp, Terminator, AttrSizedOperandSegments,
                               HasParent<"ScatterOp">]> {
  let summary = "Gives a scatter a value, and the element to combine it with";
  let description = [{
    The value is dropped where the `condition` is false. With `else skip` an index may be out of
    range, and the value is dropped there too.
  }];
  let arguments = (ins AnyType:$value, Variadic<Index>:$indices, ExprArrayAttr:$subscripts,
                       UnitAttr:$skips, Optional<I1>:$condition);
  let assemblyFormat = [{
    $value `at` custom<Subscripts>($indices, $subscripts) (`if` $condition^)?
    (`else` `skip` $skips^)? attr-dict `:` custom<ElementType>(type($value))
  }];
  let hasVerifier = 1;
}

def StoreOp : Opsmith_Op<"store", [SourceOp, AttrSizedOperandSegments,
                                   ParentOneOf<["ForOp", "IterateOp"]>]> {
  let summary = "Writes one element, unless its condition is false";
  let description = [{
    With `else skip` an index may be out of range, and nothing is written there.

    ```mlir
    store %v to %out[%i, 0] if %is_kept : T
    ```
  }];
  let arguments = (ins AnyType:$value, Opsmith_TensorType:$tensor, Variadic<Index>:$indices,
                       ExprArrayAttr:$subscripts, UnitAttr:$skips, Optional<I1>:$condition);
  let assemblyFormat = [{
    $value `to` $tensor `` custom<Subscripts>($indices, $subscripts) (`if` $condition^)?
    (`else` `skip` $skips^)? attr-dict `:` custom<ElementType>(type($value))
  }];
  let hasVerifier = 1;
}

class Opsmith_IndexedOp<string mnemonic, list<Trait> traits = []>
    : Opsmith_Op<mnemonic, traits # [SourceOp, ParentOneOf<["MapOp", "ScatterOp", "ForOp",
                                                            "IterateOp", "ReduceOp"]>]> {
  let hasVerifier = 1;
}

def LoadOp : Opsmith_IndexedOp<"load", [AttrSizedOperandSegments, MemoryEffects<[MemRead]>]> {
  let summary = "Reads an element";
  let description = [{
    `else` gives the result when an index or a factor is out of range, or the tensor is left out,
    as a number or a value. Without it, a call in which one could be out of range is refused.
    Where the `condition` is false, nothing is read, no index counts, and the result is unspecified.

    ```mlir
    %left = load %x[%i - 1] else 0 : T
    %right = load %x[%i + 1] if %has_next : T
    ```
  }];
  let arguments = (ins Opsmith_TensorType:$tensor, Variadic<Index>:$indices,
                       ExprArrayAttr:$subscripts, Optional<AnyType>:$fallback,
                       OptionalAttr<LiteralAttr>:$literal, Optional<I1>:$condition);
  let results = (outs AnyType:$result);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = "bool isGuarded() { return getFallback() || getLiteralAttr(); }";
}

def EvalOp : Opsmith_IndexedOp<"eval", [NoMemoryEffect]> {
  let summary = "Names an index expression";
  let description = "`%row = eval %y * %stride - %padding`";
  let arguments = (ins Variadic<Index>:$indices, ExprAttr:$expr);
  let results = (outs Index:$result);
  let assemblyFormat = "custom<Expression>($indices, $expr) attr-dict";
}

def TestOp : Opsmith_IndexedOp<"test", [NoMemoryEffect]> {
  let summary = "Evaluates a condition on indices";
  let description = "`%inside = test %j <= %i and %i < %n`";
  let arguments = (ins Variadic<Index>:$indices, ExprAttr:$expr);
  let results = (outs I1:$result);
  let assemblyFormat = "custom<Expression>($indices, $expr) attr-dict";
}

#endif // OPSMITH_SOURCE_OPS_TD
