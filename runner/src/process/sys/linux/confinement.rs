//! The guard, as Landlock rules. A kernel enforces those that it knows.

use std::ffi::OsString;
use std::io;
use std::os::fd::BorrowedFd;

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{FileType, fstat};

const NEWEST: ABI = ABI::V10;

/// Binds the calling thread for good, and all that it starts.
pub fn confine(writable: &[OsString], ports: &[u16], stdout: BorrowedFd) -> io::Result<()> {
    let writes = AccessFs::from_write(NEWEST) & !AccessFs::IoctlDev;
    let connections = AccessNet::ConnectTcp | AccessNet::ConnectSendUdp;
    // A program may open its stdout anew, as `/dev/stdout`. Only a regular file needs a rule for that.
    let is_file = FileType::from_raw_mode(fstat(stdout)?.st_mode).is_file();
    let stdout = is_file.then(|| PathBeneath::new(stdout, writes & AccessFs::from_file(NEWEST)));
    let ports = ports.iter().map(|&port| NetPort::new(port, connections));
    let restrict = || {
        Ruleset::default()
            .handle_access(writes)?
            .handle_access(connections)?
            .scope(Scope::from_all(NEWEST))?
            .create()?
            .add_rules(path_beneath_rules(writable, writes))?
            .add_rules(stdout.map(Ok::<_, RulesetError>))?
            .add_rules(ports.map(Ok::<_, RulesetError>))?
            .restrict_self()
    };
    restrict().map(drop).map_err(io::Error::other)
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn restricts_files(access: AccessFs) -> bool {
    strict().handle_access(access).is_ok()
}

fn restricts_ports(access: AccessNet) -> bool {
    strict().handle_access(access).is_ok()
}

/// Whether the content of a file outside the writable folders is safe.
pub fn confines_writes() -> bool {
    restricts_files(AccessFs::Truncate)
}

/// What this kernel cannot restrict.
pub fn unconfined() -> Vec<&'static str> {
    if !restricts_files(AccessFs::WriteFile) {
        return vec!["writes", "connections", "signals"];
    }
    let kinds = [
        ("the truncation of files", confines_writes()),
        ("TCP connections", restricts_ports(AccessNet::ConnectTcp)),
        ("UDP and DNS", restricts_ports(AccessNet::ConnectSendUdp)),
        ("Unix sockets", restricts_files(AccessFs::ResolveUnix)),
        ("signals", strict().scope(Scope::Signal).is_ok()),
    ];
    let unknown = kinds.into_iter().filter(|(_, known)| !known);
    unknown.map(|(kind, _)| kind).collect()
}
