//! The commands of Redis that ringer lacks. They have no rows, so COMMAND does not offer them.

use crate::config::Feature;
use crate::resp::{Args, Error};

/// By the feature that they belong to. `docs/compatibility.md` lists the same names.
#[rustfmt::skip]
pub const UNSUPPORTED: &[(Feature, &[&str])] = &[
    (Feature::Persistence, &[
        "BGREWRITEAOF", "BGSAVE", "DEBUG LOADAOF", "DEBUG RELOAD", "DUMP", "FUNCTION DUMP",
        "FUNCTION RESTORE", "LASTSAVE", "MIGRATE", "RESTORE", "SAVE", "WAITAOF",
    ]),
    (Feature::Replication, &[
        "FAILOVER", "PSYNC", "REPLCONF", "REPLICAOF", "SLAVEOF", "SYNC", "WAIT",
    ]),
    (Feature::Acl, &["ACL"]),
    (Feature::Cluster, &[
        "ASKING", "CLUSTER", "READONLY", "READWRITE", "RESTORE-ASKING", "TRIMSLOTS",
    ]),
    (Feature::Modules, &["MODULE LOAD", "MODULE LOADEX", "MODULE UNLOAD"]),
    (Feature::Other("vector sets"), &[
        "VADD", "VCARD", "VDIM", "VEMB", "VGETATTR", "VINFO", "VISMEMBER", "VLINKS", "VRANDMEMBER",
        "VRANGE", "VREM", "VSETATTR", "VSIM",
    ]),
    (Feature::Arrays, &[
        "ARCOUNT", "ARDEL", "ARDELRANGE", "ARGET", "ARGETRANGE", "ARGREP", "ARINFO", "ARINSERT",
        "ARLASTITEMS", "ARLEN", "ARMGET", "ARMSET", "ARNEXT", "AROP", "ARRING", "ARSCAN", "ARSEEK",
        "ARSET",
    ]),
];

/// The error for a request, if it is for one of these commands.
pub fn refusal(args: &Args<'_>) -> Option<Error> {
    let is_asked = |name: &&&str| {
        let mut sent = args.at(0);
        name.split(' ').all(|word| sent.flag(word))
    };
    UNSUPPORTED.iter().find_map(|(feature, names)| {
        let name = names.iter().find(is_asked)?;
        Some(match feature {
            // Clients tell a single server from a cluster by this text.
            Feature::Cluster => Error::fixed("ERR This instance has cluster support disabled"),
            // And by these first words, that they must do without a command.
            _ => Error::new(format!(
                "ERR unknown command '{name}': ringer does not support {feature}"
            )),
        })
    })
}
