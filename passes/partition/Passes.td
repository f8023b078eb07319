//===- Passes.td - One rank's share, and the update -----------------------===//

#ifndef FTC_PASSES_PARTITION_PASSES_TD
#define FTC_PASSES_PARTITION_PASSES_TD

include "passes/PassBase.td"

def ShardingPartitionPass : Ftc_Pass<"sharding-partition",
    "Gives variables their shapes on one rank, and adds the collectives"> {
  let description = [{
    A weight is split along its first axis, so the optimizer's rule runs on a
    shard. A sum or maximum over that axis gets a collective. A rule that mixes
    rows in another way keeps its weights whole.
  }];
  let dependentDialects = ["::ftc::sharding::ShardingDialect"];
}

def OptimizerLowerPass : Ftc_Pass<"optimizer-lower",
    "Joins clipping, the rule and the clearing of a gradient in one function">;

def ShardingOffloadPass : Ftc_Pass<"sharding-offload",
    "Moves master weights, optimizer state and their update to the host">;

#endif // FTC_PASSES_PARTITION_PASSES_TD
