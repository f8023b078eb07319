//===- ShardingOps.td - Ranks, and what passes between them ---------------===//

#ifndef FTC_DIALECTS_SHARDING_SHARDINGOPS_TD
#define FTC_DIALECTS_SHARDING_SHARDINGOPS_TD

include "dialects/model/ModelBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Sharding_Dialect : Dialect {
  let name = "sharding";
  let cppNamespace = "::ftc::sharding";
  let summary = "Ranks, and what passes between them";
  let description = [{
    Every rank runs the same functions. Across the ranks, a tensor is in one of
    three states, and each op here turns one into another:

    | State | Each rank holds |
    |---|---|
    | whole | All of it. |
    | partial | One term of a sum, as with the gradient of its own examples. |
    | shard | Its turn of `ceil(rows / ranks)` rows. Those past the end are unused. |

    A collective runs in the background, up to the first use of any result. One
    that is marked `last` runs only in the last micro-batch of a step.

    Attributes say where a variable lies:

    | Attribute | Means |
    |---|---|
    | `sharding.whole_rows` | It is a shard of a tensor with so many rows. |
    | `sharding.host` | It is the host's, not the GPU's. A function, program or kernel can be too. |
    | `sharding.fetched_from` | That variable of the GPU is copied to it before the host's function runs. |
    | `sharding.sent_to` | It is copied to that variable of the GPU afterwards. |
  }];
  let dependentDialects = ["::ftc::model::ModelDialect"];
  let hasOperationAttrVerify = 1;
}

def Sharding_MeshOp : Op<Sharding_Dialect, "mesh"> {
  let summary = "The ranks, and what they divide among them";
  let description = [{
    They always divide the examples. `zero` 1 adds the optimizer's state, 2 the
    gradients, and 3 the weights. `offload` asks that the host run the update.
    A collective moves about `bucket` bytes.
  }];
  let arguments = (ins
      ConfinedAttr<I64Attr, [IntPositive]>:$ranks,
      ConfinedAttr<I64Attr, [IntNonNegative, IntMaxValue<3>]>:$zero,
      ConfinedAttr<I64Attr, [IntPositive]>:$bucket, UnitAttr:$offload);
  let assemblyFormat = [{
    `ranks` $ranks `zero` $zero `bucket` $bucket (`offload` $offload^)? attr-dict
  }];
  let hasVerifier = 1;
}

class Sharding_Conversion<string mnemonic, string about>
    : Op<Sharding_Dialect, mnemonic, [Pure]> {
  let summary = about;
  let arguments = (ins Variadic<Model_Floats>:$inputs, UnitAttr:$last);
  let results = (outs Variadic<Model_Floats>:$results);
  let assemblyFormat = [{
    (`last` $last^)? $inputs attr-dict `:` functional-type($inputs, $results)
  }];
  let hasVerifier = 1;
}

def Sharding_AllGatherOp : Sharding_Conversion<"all_gather", "Shard to whole">;
def Sharding_ReduceScatterOp
    : Sharding_Conversion<"reduce_scatter", "Partial to shard">;
def Sharding_AllReduceOp : Sharding_Conversion<"all_reduce", "Partial to whole">;
def Sharding_AllMaxOp
    : Sharding_Conversion<"all_max", "The largest of the ranks' values">;
def Sharding_BroadcastOp
    : Sharding_Conversion<"broadcast", "The first rank's values">;

def Sharding_UnreduceOp : Sharding_Conversion<"unreduce", "Shard to partial"> {
  let description = [{
    Each rank puts its rows among zeros, and nothing is sent. A micro-batch adds its
    gradient to that, so `reduce_scatter` gives the new total with no addition.
  }];
}

#endif // FTC_DIALECTS_SHARDING_SHARDINGOPS_TD
