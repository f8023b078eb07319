//===- ModelInterfaces.td - What passes ask of an op ----------------------===//
//
// An op becomes code in one of five ways: Arithmetic, Indexing, Reduction,
// LineWise or Handwritten. The first three fuse, and the last two get a kernel
// of their own. Any other op is refused by the phase `fuse`.
//
//===----------------------------------------------------------------------===//

#ifndef FTC_DIALECTS_MODEL_MODELINTERFACES_TD
#define FTC_DIALECTS_MODEL_MODELINTERFACES_TD

include "dialects/model/ModelBase.td"

class Model_Interface<string name, string about> : OpInterface<name> {
  let cppNamespace = "::ftc::model";
  let description = about;
}

class Model_Trait<string name, code members = "">
    : NativeOpTrait<name, [], members> {
  let cppNamespace = "::ftc::model";
}

//===----------------------------------------------------------------------===//
// Mathematics
//===----------------------------------------------------------------------===//

def Differentiable : Model_Interface<"Differentiable",
    "An op that reverse-mode differentiation can pass through."> {
  let methods = [
    InterfaceMethod<[{
        Given the gradient of the op's first result, builds that of one float
        operand, or returns null for zero. The caller sums away axes that the
        operand lacks, and broadcasts over those that the gradient lacks.
      }],
      "::mlir::Value", "pullBack",
      (ins "::ftc::model::Builder &":$b, "unsigned":$operand,
           "::mlir::Value":$gradient)>
  ];
}
def Model_Differentiable : DeclareOpInterfaceMethods<Differentiable>;

def Linearity : Model_Interface<"Linearity",
    "An op that a loss may apply to a sum over the batch."> {
  let methods = [
    InterfaceMethod<"Whether it is linear in one operand, with the rest fixed.",
      "bool", "isLinearIn", (ins "unsigned":$operand), "", "return true;">
  ];
}

def Mixing : Model_Interface<"Mixing",
    "An op that knows along which axes its elements meet."> {
  let methods = [
    InterfaceMethod<[{
        Whether an entry of the result's `axis` can need another entry of that
        axis in the operand. Work on tokens that don't mix can be cut into
        chunks, skip untrained rows and use a key-value cache.
      }],
      "bool", "mixes",
      (ins "::mlir::OpOperand &":$operand, "const ::ftc::model::Axis &":$axis)>
  ];
}

// Answers `mixes` for an op that works along the one axis `getAxis()`.
def Model_AlongAxis : Model_Trait<"AlongAxis">;

//===----------------------------------------------------------------------===//
// Code
//===----------------------------------------------------------------------===//

def Arithmetic : Model_Interface<"Arithmetic", [{
    An op whose every element depends on the operands' elements with the same
    named coordinates. An operand may lack axes of the result.
  }]> {
  let methods = [
    InterfaceMethod<"Computes one element, or a vector of them.",
      "::ftc::codegen::Expr", "emitArithmetic",
      (ins "::ftc::codegen::Code &":$code,
           "::llvm::ArrayRef<::ftc::codegen::Expr>":$x)>
  ];
}
def Model_Pointwise : TraitList<[Model_Trait<"Pointwise">, Mixing,
                                 DeclareOpInterfaceMethods<Arithmetic>]>;

def Indexing : Model_Interface<"Indexing",
    "An op that works out, from an element's coordinates, which ones to read."> {
  let methods = [
    InterfaceMethod<"Computes the element, or the vector, of the result at `at`.",
      "::ftc::codegen::Expr", "emitElement",
      (ins "::ftc::codegen::ElementReader &":$reader,
           "::ftc::codegen::Coordinates":$at)>
  ];
}
def Model_Indexing : DeclareOpInterfaceMethods<Indexing>;

def Reduction : Model_Interface<"Reduction", [{
    An op that combines the product of its operands over the axes that the
    result lacks.
  }]> {
  let methods = [
    InterfaceMethod<"How two terms combine.", "::ftc::model::Combiner",
      "getCombiner", (ins), "", "return ::ftc::model::Combiner::Sum;">
  ];
  let extraTraitClassDeclaration = [{
    bool mixes(::mlir::OpOperand &, const ::ftc::model::Axis &axis) {
      return !::ftc::model::typeOf($_op.getResult()).has(axis.name);
    }
  }];
}

def LineWise : Model_Interface<"LineWise", [{
    An op that runs a loop of its own along a static axis, as a scan or a sort
    does. The back ends share out the other axes.
  }]> {
  let methods = [
    InterfaceMethod<"The axis of a line.", "::llvm::StringRef", "getAxis">,
    InterfaceMethod<"Writes every entry of one line of the result.",
      "void", "emitLine", (ins "const ::ftc::codegen::Line &":$line)>
  ];
}
def Model_LineWise : TraitList<[LineWise, Model_Trait<"AlongAxis",
    "void emitLine(const ::ftc::codegen::Line &line);">]>;

// Each back end has a kernel written for this op, which may mix every axis.
def Model_Handwritten : Model_Trait<"Handwritten">;

//===----------------------------------------------------------------------===//
// Cost
//===----------------------------------------------------------------------===//

// The op only renames or moves what is in memory, so it is never worth storing.
def Model_Free : Model_Trait<"Free">;

def Costly : Model_Interface<"Costly",
    "An op whose result is saved for the backward pass, memory permitting."> {
  let methods = [
    InterfaceMethod<[{
        The multiplications and additions of the plain algorithm, at the bounds
        and in sequences of `length` tokens. It is 0 for an op whose cost is
        that of the memory that it moves.
      }],
      "double", "countFlops", (ins "int64_t":$length), "", "return 0;">
  ];
}
def Model_CountsFlops : DeclareOpInterfaceMethods<Costly, ["countFlops"]>;

//===----------------------------------------------------------------------===//
// Recipes
//===----------------------------------------------------------------------===//

// Makes the op a primitive of the recipe language, under its mnemonic. In
// `arguments`, a plain name is an operand, `over axis` is a static axis, and a
// name with a default is a BoolAttr or an F64Attr. The result has the axes of
// the operands together. Integers become floats, unless the op `takesIntegers`.
class Model_Primitive<string arguments, string about, bit takesIntegers = 0>
    : Model_Trait<"RecipePrimitive",
        "static constexpr ::ftc::model::PrimitiveSyntax syntax{\"" # arguments #
        "\", \"" # about # "\", " # !if(takesIntegers, "true", "false") # "};">;

#endif // FTC_DIALECTS_MODEL_MODELINTERFACES_TD
