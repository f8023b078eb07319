//===- Storage.td - Ways to store a weight --------------------------------===//

#ifndef FTC_DIALECTS_EXEC_STORAGE_TD
#define FTC_DIALECTS_EXEC_STORAGE_TD

include "dialects/exec/ExecBase.td"

def Exec_StorageAttr : AttrInterface<"StorageAttr"> {
  let cppNamespace = "::ftc::exec";
  let description = [{
    How a `base` variable lies in memory, as its attribute `exec.storage`. The
    model sees only its logical type. `exec-lower-storage` gives the variable
    the stored type, and keeps the logical one as `exec.logical_type`.
  }];
  let methods = [
    InterfaceMethod<[{
        The tensor that holds a weight, or null if this can't store it. Ranks
        split its first axis, and lookups go along any axis that it keeps.
      }],
      "::ftc::model::NamedTensorType", "getStoredType",
      (ins "::ftc::model::NamedTensorType":$logical)>,
    InterfaceMethod<"Builds the primitives that give the weight back.",
      "::mlir::Value", "decode",
      (ins "::ftc::model::Builder &":$b, "::mlir::Value":$stored,
           "::ftc::model::NamedTensorType":$logical)>
  ];
}

class Exec_Storage<string name, string about>
    : AttrDef<Exec_Dialect, name, [DeclareAttrInterfaceMethods<Exec_StorageAttr>]> {
  let mnemonic = !tolower(name);
  let summary = about;
}

def Exec_RoundedAttr
    : Exec_Storage<"Rounded", "Stores each element as a 16-bit float"> {
  let parameters = (ins "::mlir::FloatType":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

#endif // FTC_DIALECTS_EXEC_STORAGE_TD
