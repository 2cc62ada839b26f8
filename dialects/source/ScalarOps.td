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

// An op whose operands and result share a dtype from `dtypes`, a class in DTypes.h.
class Opsmith_ArithmeticOp<string mnemonic, string dtypes, string text>
    : Opsmith_ScalarOp<mnemonic, [SameOperandsAndResultType]> {
  let summary = text;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() {
      return verifyDTypes(*this, getType(), dtypes::}] # dtypes # [{);
    }
  }];
}

class Opsmith_UnaryOp<string mnemonic, string dtypes, string text>
    : Opsmith_ArithmeticOp<mnemonic, dtypes, text> {
  let arguments = (ins AnyType:$input);
  let assemblyFormat = "$input attr-dict `:` custom<ElementType>(type($result))";
}

class Opsmith_BinaryOp<string mnemonic, string dtypes, string text>
    : Opsmith_ArithmeticOp<mnemonic, dtypes, text> {
  let arguments = (ins AnyType:$lhs, AnyType:$rhs);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` custom<ElementType>(type($result))";
}

def AddOp : Opsmith_BinaryOp<"add", "any", "Sum. Integers wrap, and bools are or-ed">;
def SubOp : Opsmith_BinaryOp<"sub", "number", "Difference. Integers wrap">;
def MulOp : Opsmith_BinaryOp<"mul", "any", "Product. Integers wrap, and bools are and-ed">;
def DivOp : Opsmith_BinaryOp<"div", "inexact", "Quotient">;
def MinOp : Opsmith_BinaryOp<"min", "ordered", "The lesser value, or NaN if either is">;
def MaxOp : Opsmith_BinaryOp<"max", "ordered", "The greater value, or NaN if either is">;
def NegOp : Opsmith_UnaryOp<"neg", "number", "Negation. Integers wrap">;
def AbsOp : Opsmith_UnaryOp<"abs", "number", "Magnitude. The least signed integer is kept">;
def ConjOp : Opsmith_UnaryOp<"conj", "any", "Complex conjugate. Any other value is kept">;
def SqrtOp : Opsmith_UnaryOp<"sqrt", "floating", "Square root, correctly rounded">;
def ExpOp : Opsmith_UnaryOp<"exp", "floating", "e to the power of the input">;
def Expm1Op : Opsmith_UnaryOp<"expm1", "floating", "`exp` less 1, accurate near 0">;
def LogOp : Opsmith_UnaryOp<"log", "inexact", "Natural logarithm">;
def Log1pOp : Opsmith_UnaryOp<"log1p", "floating", "`log` of 1 more than the input, accurate near 0">;
def TanhOp : Opsmith_UnaryOp<"tanh", "floating", "Hyperbolic tangent">;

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

#endif // OPSMITH_SCALAR_OPS_TD
