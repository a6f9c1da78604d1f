//! The tips in `COMMAND INFO`, which tell proxies and cluster clients how to send a command and how
//! to merge its replies.

pub const VARIES: &str = "nondeterministic_output";
pub const UNORDERED: &str = "nondeterministic_output_order";

pub const ALL_NODES: &str = "request_policy:all_nodes";
pub const ALL_SHARDS: &str = "request_policy:all_shards";
pub const SPLIT_BY_KEY: &str = "request_policy:multi_shard";
pub const ROUTED_SPECIALLY: &str = "request_policy:special";

pub const ALL_TRUE: &str = "response_policy:agg_logical_and";
pub const SUMMED: &str = "response_policy:agg_sum";
pub const ALL_SUCCEED: &str = "response_policy:all_succeeded";
pub const ONE_SUCCEEDS: &str = "response_policy:one_succeeded";
pub const MERGED_SPECIALLY: &str = "response_policy:special";
