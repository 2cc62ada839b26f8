// Arithmetic on elements, generic in the dtype. `opsmith-lower-scalars` gives each its meaning.
#ifndef OPSMITH_SCALAR_OPS_TD
#define OPSMITH_SCALAR_OPS_TD

include "dialects/support/Base.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

class Opsmith_ScalarOp<string mnemonic, list<Trait> traits = []>
    : Opsmith_Op<mnemonic, traits # [SourceOp, Pure]> {
  let results = (outs AnyType:$result);
  let hasVerifier = 1;
}

// A set of dtypes: its name in the reference, and its value in terms of DTypes.h.
class DTypes<string words, string expression> {
  string text = words;
  string value = expression;
}
def Anything : DTypes<"`any`", "dtypes::any">;
def Numbers : DTypes<"`number`", "dtypes::number">;
def Ordered : DTypes<"`ordered`", "dtypes::ordered">;
def Reals : DTypes<"`real`", "dtypes::real">;
def Inexact : DTypes<"`inexact`", "dtypes::inexact">;
def Floats : DTypes<"`float`", "dtypes::floating">;
def Integers : DTypes<"`integer`", "dtypes::integer">;
def Bits : DTypes<"`integer` and `i1`", "dtypes::ordered & ~dtypes::floating">;

// A row of the table below: a function of `%x`, or of `%x` and `%y`, which share a dtype.
// ScalarFunctions.h explains the columns, and gives C++ the table.
class Opsmith_FunctionOp<string mnemonic, int operands, DTypes dtypes, int cost,
                         list<string> derivatives, string text, bit isPredicate = 0>
    : Opsmith_ScalarOp<mnemonic, !if(isPredicate, [], [SameOperandsAndResultType])> {
  assert !or(!empty(derivatives), !eq(!size(derivatives), operands)),
         "'" # mnemonic # "' needs a derivative for each operand, or none";
  defvar isUnary = !eq(operands, 1);
  defvar typed = !if(isPredicate, "$input", "$result");

  let summary = text;
  let description = "Dtypes: " # dtypes.text # ". Cost: " # cost # "." # !interleave(
      !foreach(i, !range(derivatives),
               " Derivative by `" # !if(i, "%y", "%x") # "`: `" # derivatives[i] # "`."), "");
  let arguments = !if(isUnary, (ins AnyType:$input), (ins AnyType:$lhs, AnyType:$rhs));
  let results = !if(isPredicate, (outs I1:$result), (outs AnyType:$result));
  let assemblyFormat = !if(isUnary, "$input", "$lhs `,` $rhs") #
                       " attr-dict `:` custom<ElementType>(type(" # typed # "))";
  let extraClassDeclaration =
      "static constexpr unsigned operandCount = " # operands # ", cost = " # cost # ";\n" #
      "static constexpr DTypeSet allowedDTypes = " # dtypes.value # ";\n" #
      "static constexpr bool isPredicate = " # !if(isPredicate, "true", "false") # ";\n" #
      "static constexpr ::llvm::StringRef derivatives[2] = {" #
      !interleave(!foreach(formula, derivatives, "\"" # formula # "\""), ", ") # "};\n";
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() {
      return verifyDTypes(*this, (*this)->getOperand(0).getType(), allowedDTypes);
    }
  }];
}

class Unary<string mnemonic, DTypes dtypes, int cost, list<string> derivatives, string text>
    : Opsmith_FunctionOp<mnemonic, 1, dtypes, cost, derivatives, text>;
class Binary<string mnemonic, DTypes dtypes, int cost, list<string> derivatives, string text>
    : Opsmith_FunctionOp<mnemonic, 2, dtypes, cost, derivatives, text>;
class Predicate<string mnemonic, DTypes dtypes, int cost, string text>
    : Opsmith_FunctionOp<mnemonic, 1, dtypes, cost, [], text, /*isPredicate=*/1>;

//===--- The table: name, dtypes, cost, derivatives, summary --------------===//

// Arithmetic
def AddOp : Binary<"add", Anything, 1, ["1", "1"], "Sum. Integers wrap, and bools are or-ed">;
def SubOp : Binary<"sub", Numbers, 1, ["1", "-1"], "Difference. Integers wrap">;
def MulOp : Binary<"mul", Anything, 1, ["%y", "%x"],
    "Product. Integers wrap, and bools are and-ed">;
def DivOp : Binary<"div", Inexact, 10, ["1 / %y", "-(%x / %y) * (1 / %y)"], "Quotient">;
def FloorDivOp : Binary<"floordiv", Reals, 20, ["0", "0"],
    "Quotient, rounded down. An integer divided by 0 is 0">;
def ModOp : Binary<"mod", Reals, 20, ["1", "-(%x floordiv %y)"],
    "What `floordiv` leaves, with the divisor's sign. An integer modulo 0 is 0">;
def FmodOp : Binary<"fmod", Reals, 20, ["1", "-round((%x - fmod(%x, %y)) / %y)"],
    "Exact remainder, with the dividend's sign. An integer modulo 0 is 0">;
def MinOp : Binary<"min", Ordered, 1,
    ["0.5 if %x == %y else 0 if %x > %y else 1", "0.5 if %x == %y else 0 if %x < %y else 1"],
    "The lesser value, or NaN if either is">;
def MaxOp : Binary<"max", Ordered, 1,
    ["0.5 if %x == %y else 0 if %x < %y else 1", "0.5 if %x == %y else 0 if %x > %y else 1"],
    "The greater value, or NaN if either is">;
def NegOp : Unary<"neg", Numbers, 1, ["-1"], "Negation. Integers wrap">;
def AbsOp : Unary<"abs", Numbers, 1, ["sign(%x)"], "Magnitude. The least signed integer is kept">;
def ConjOp : Unary<"conj", Anything, 1, ["1"], "Complex conjugate. Any other value is kept">;

// Bits
def AndOp : Binary<"and", Bits, 1, [], "Bitwise and">;
def OrOp : Binary<"or", Bits, 1, [], "Bitwise or">;
def XorOp : Binary<"xor", Bits, 1, [], "Bitwise exclusive or">;
def NotOp : Unary<"not", Bits, 1, [], "Bitwise complement">;
def ShlOp : Binary<"shl", Integers, 1, [],
    "Left shift. A negative count, or one of the width or more, gives 0">;
def ShrOp : Binary<"shr", Integers, 1, [],
    "Right shift. A negative count, or one of the width or more, leaves only the sign">;
def PopcountOp : Unary<"popcount", Integers, 4, [], "The number of bits that are set">;
def ClzOp : Unary<"clz", Integers, 4, [], "The number of zeros above the highest bit that is set">;

// Rounding, signs and special values
def FloorOp : Unary<"floor", Reals, 1, ["0"], "Rounds down to a whole number">;
def CeilOp : Unary<"ceil", Reals, 1, ["0"], "Rounds up to a whole number">;
def RoundOp : Unary<"round", Reals, 1, ["0"],
    "Rounds to the nearest whole number, and a tie to the even one">;
def TruncOp : Unary<"trunc", Reals, 1, ["0"], "Rounds towards zero to a whole number">;
def SignOp : Unary<"sign", Reals, 2, ["0"], "-1, 0 or 1, or NaN for NaN. A half is rounded first">;
def CopySignOp : Binary<"copysign", Floats, 1, ["sign(%x) * copysign(1, %y)", "0"],
    "The magnitude of the first value, with the sign of the second">;
def IsNanOp : Predicate<"isnan", Anything, 1, "Whether the value, or a part of it, is NaN">;
def IsInfOp : Predicate<"isinf", Anything, 2,
    "Whether the value, or a part of it, is infinite. A half is rounded first">;

// Powers and logarithms
def SqrtOp : Unary<"sqrt", Floats, 10, ["0.5 / sqrt(%x)"], "Square root, correctly rounded">;
def RsqrtOp : Unary<"rsqrt", Floats, 20, ["-0.5 * rsqrt(%x) ** 3"], "1 divided by the square root">;
def PowOp : Binary<"pow", Reals, 70,
    ["0 if %y == 0 else %y * %x ** (%y - 1)", "0 if %x == 0 else %x ** %y * log(%x)"],
    "The first value to the power of the second. Integers wrap">;
def ExpOp : Unary<"exp", Floats, 20, ["exp(%x)"], "e to the power of the input">;
def Exp2Op : Unary<"exp2", Floats, 20, ["0.6931471805599453 * exp2(%x)"],
    "2 to the power of the input">;
def Expm1Op : Unary<"expm1", Floats, 25, ["exp(%x)"], "`exp` less 1, accurate near 0">;
def LogOp : Unary<"log", Inexact, 35, ["1 / %x"], "Natural logarithm">;
def Log2Op : Unary<"log2", Floats, 35, ["1.4426950408889634 / %x"], "Logarithm to base 2">;
def Log10Op : Unary<"log10", Floats, 35, ["0.4342944819032518 / %x"], "Logarithm to base 10">;
def Log1pOp : Unary<"log1p", Floats, 50, ["1 / (1 + %x)"],
    "`log` of 1 more than the input, accurate near 0">;

// Angles, in radians
def SinOp : Unary<"sin", Floats, 25, ["cos(%x)"], "Sine">;
def CosOp : Unary<"cos", Floats, 25, ["-sin(%x)"], "Cosine">;
def TanOp : Unary<"tan", Floats, 35, ["1 + tan(%x) ** 2"], "Tangent">;
def AsinOp : Unary<"asin", Floats, 30, ["rsqrt((1 - %x) * (1 + %x))"], "Inverse sine">;
def AcosOp : Unary<"acos", Floats, 30, ["-rsqrt((1 - %x) * (1 + %x))"], "Inverse cosine">;
def AtanOp : Unary<"atan", Floats, 30, ["1 / (1 + %x ** 2)"], "Inverse tangent">;
def Atan2Op : Binary<"atan2", Floats, 40, ["%y / (%x ** 2 + %y ** 2)", "-%x / (%x ** 2 + %y ** 2)"],
    "The angle of a point, given its ordinate and then its abscissa">;

// Hyperbolic functions
def SinhOp : Unary<"sinh", Floats, 40, ["cosh(%x)"], "Hyperbolic sine">;
def CoshOp : Unary<"cosh", Floats, 30, ["sinh(%x)"], "Hyperbolic cosine">;
def TanhOp : Unary<"tanh", Floats, 40, ["1 - tanh(%x) ** 2"], "Hyperbolic tangent">;
def AsinhOp : Unary<"asinh", Floats, 75, ["rsqrt(%x ** 2 + 1)"], "Inverse hyperbolic sine">;
def AcoshOp : Unary<"acosh", Floats, 65, ["rsqrt(%x - 1) * rsqrt(%x + 1)"],
    "Inverse hyperbolic cosine">;
def AtanhOp : Unary<"atanh", Floats, 65, ["1 / ((1 - %x) * (1 + %x))"],
    "Inverse hyperbolic tangent">;

// Error functions
def ErfOp : Unary<"erf", Floats, 35, ["1.1283791670955126 * exp(-(%x ** 2))"], "Error function">;
def ErfcOp : Unary<"erfc", Floats, 45, ["-1.1283791670955126 * exp(-(%x ** 2))"],
    "1 less `erf`, accurate where that is tiny">;

//===--- Ops with a form of their own -------------------------------------===//

def ConstantOp : Opsmith_ScalarOp<"constant"> {
  let summary = "A number, which must fit the dtype. It is not yet rounded to a half";
  let description = "`%half = constant 0.5 : T`";
  let arguments = (ins LiteralAttr:$value);
  let assemblyFormat = "custom<Literal>($value) attr-dict `:` custom<ElementType>(type($result))";
}

def EpsilonOp : Opsmith_ScalarOp<"epsilon"> {
  let summary = "The distance from 1 to the next greater value of a float";
  let description = "`%eps = epsilon : T`";
  let assemblyFormat = "attr-dict `:` custom<ElementType>(type($result))";
}

def ComplexOp : Opsmith_ScalarOp<"complex", [SameTypeOperands,
    TypesMatchWith<"the result is complex", "real", "result", "::opsmith::derive($_self, true)">]> {
  let summary = "Makes a complex number of its parts";
  let description = "`%z = complex %real, %imaginary : T` is a `complex<T>`.";
  let arguments = (ins AnyType:$real, AnyType:$imaginary);
  let assemblyFormat = "$real `,` $imaginary attr-dict `:` custom<ElementType>(type($real))";
}

def CastOp : Opsmith_ScalarOp<"cast"> {
  let summary = "Converts a value or an index to a dtype, or an integer to an index";
  let description = [{
    Integers wrap. Floats round to nearest, and saturate when they become integers, NaN giving 0.
    A complex number keeps its real part, and anything but zero is true. An index is not yet
    rounded to a half, so that it can serve as a count.

    ```mlir
    %v = cast %i : index to T
    ```
  }];
  let arguments = (ins AnyType:$input);
  let assemblyFormat = [{
    $input attr-dict `:` custom<ElementType>(type($input)) `to` custom<ElementType>(type($result))
  }];
}

def BitcastOp : Opsmith_ScalarOp<"bitcast"> {
  let summary = "Reads the bits of an integer or a float as another dtype of the same width";
  let description = [{
    The widths must be equal in every instance of the def. A half is rounded first.

    ```mlir
    %bits = bitcast %v : f32 to ui32
    ```
  }];
  let arguments = (ins AnyType:$input);
  let assemblyFormat = [{
    $input attr-dict `:` custom<ElementType>(type($input)) `to` custom<ElementType>(type($result))
  }];
}

def CompareOp : Opsmith_ScalarOp<"compare", [SameTypeOperands]> {
  let summary = "Compares two values. Halves are rounded first, and only `ne` holds for NaN";
  let description = "`%negative = compare lt %x, %zero : T`";
  let arguments = (ins Comparison:$comparison, AnyType:$lhs, AnyType:$rhs);
  let results = (outs I1:$result);
  let assemblyFormat = "$comparison $lhs `,` $rhs attr-dict `:` custom<ElementType>(type($lhs))";
}

def SelectOp : Opsmith_ScalarOp<"select", [AllTypesMatch<["ifTrue", "ifFalse", "result"]>]> {
  let summary = "Chooses between two values";
  let description = "`%v = select %condition, %a, %b : T`";
  let arguments = (ins I1:$condition, AnyType:$ifTrue, AnyType:$ifFalse);
  let assemblyFormat = [{
    $condition `,` $ifTrue `,` $ifFalse attr-dict `:` custom<ElementType>(type($result))
  }];
}

def DeferredOp : Opsmith_Op<"deferred",
                            [Pure, SameOperandsAndResultType] # ElementwiseMappable.traits> {
  let summary = "A function of the table whose code is emitted after vectorization";
  let description = [{
    The code of `sin` has a branch for huge arguments, and depends on whether the target fuses
    multiply-adds. A nest's body may have no branch, and is the same for all targets. So
    `opsmith-lower-scalars` leaves this op, which is vectorized as an addition is, and
    `opsmith-expand-functions` replaces it. Authors cannot write it.

    ```mlir
    %y = opsmith.deferred "sin"(%x) : vector<16xf32>
    ```
  }];
  let arguments = (ins StrAttr:$function, Variadic<AnyType>:$inputs);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$function `(` $inputs `)` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

#endif // OPSMITH_SCALAR_OPS_TD
