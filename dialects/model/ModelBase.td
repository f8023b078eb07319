//===- ModelBase.td - The model dialect and its type ----------------------===//

#ifndef FTC_DIALECTS_MODEL_MODELBASE_TD
#define FTC_DIALECTS_MODEL_MODELBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def Model_Dialect : Dialect {
  let name = "model";
  let cppNamespace = "::ftc::model";
  let summary = "Differentiable mathematics on tensors with named axes";
  let description = [{
    Ops match axes by name, so most need no attribute to say what they reduce
    or broadcast: the types say it. The dialect has no loops, no buffers and no
    layers; those are the business of `exec` and of the recipe library.
  }];
  let useDefaultTypePrinterParser = 1;
  let hasCanonicalizer = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
  private:
    void registerTypes();

  public:
  }];
}

def Model_Tensor : TypeDef<Model_Dialect, "NamedTensor"> {
  let mnemonic = "tensor";
  let summary = "tensor with named axes";
  let description = [{
    A dense row-major tensor. Axis names are distinct. An axis is static
    (`embed=576`), or follows one of a micro-batch's live counts up to a bound:

    | Written | Live length |
    |---|---|
    | `tokens=?` | The count `tokens`, with no bound yet. |
    | `tokens=?1024` | The count `tokens`, at most 1024. |
    | `keys=?1024 of tokens` | The same, under another name. |
    | `rows=?256 from 512` | What lies in [512, 768) of the count `rows`. |
  }];
  let parameters = (ins ArrayRefParameter<"Axis">:$axes,
                        "::mlir::Type":$elementType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::llvm::ArrayRef<Axis>":$axes,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), axes, elementType);
    }]>
  ];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getRank() const { return getAxes().size(); }
    /// The position of the axis with this name.
    std::optional<unsigned> find(::llvm::StringRef name) const;
    bool has(::llvm::StringRef name) const { return find(name).has_value(); }
    Axis getAxis(::llvm::StringRef name) const;
    bool isLedBy(const Axis &axis) const;
    bool isDynamic() const;
    bool isFloat() const;
    /// Whether the elements are bf16 or f16.
    bool isHalf() const;
    /// Counted at the bounds.
    int64_t getNumElements() const;
    int64_t getNumBytes() const;
    NamedTensorType with(::llvm::ArrayRef<Axis> axes) const;
    NamedTensorType with(::mlir::Type elementType) const;
    /// This type with `axis` in place of the one called `name`.
    NamedTensorType replacing(::llvm::StringRef name, const Axis &axis) const;
  }];
}

class Model_TensorOf<string predicate, string summary>
    : Type<And<[Model_Tensor.predicate,
                CPred<"::llvm::cast<::ftc::model::NamedTensorType>($_self)." #
                      predicate>]>,
           summary, "::ftc::model::NamedTensorType">;

def Model_Floats : Model_TensorOf<"isFloat()", "tensor of floats">;
def Model_Integers
    : Model_TensorOf<"getElementType().isInteger(32)", "tensor of i32">;
def Model_Booleans
    : Model_TensorOf<"getElementType().isInteger(1)", "tensor of i1">;
def Model_Scalar
    : Type<And<[Model_Floats.predicate,
                Model_TensorOf<"getRank() == 0", "">.predicate]>,
           "float with no axes", "::ftc::model::NamedTensorType">;

// Along the height, and then the width.
defvar pixelPair = ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>;
defvar convolutionOptions = (ins pixelPair:$stride, pixelPair:$padding,
                                 pixelPair:$dilation);

#endif // FTC_DIALECTS_MODEL_MODELBASE_TD
