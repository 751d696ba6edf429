//! Takes the network away from HAProxy, and from all that it runs. This needs no privilege.

use std::io;

use tokio::process::{Child, Command};
use tokio::runtime::Handle;

/// A seccomp filter binds one thread and its children for good, so a thread of its own starts the
/// program.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    let runtime = Handle::current();
    let start = || {
        let _entered = runtime.enter();
        allow_only_unix_sockets()
            .map_err(|cause| io::Error::other(format!("can't take the network away: {cause}")))?;
        command.spawn().map_err(|cause| io::Error::other(format!("can't run haproxy: {cause}")))
    };
    let started = std::thread::scope(|scope| scope.spawn(start).join());
    started.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(target_os = "linux")]
fn allow_only_unix_sockets() -> Result<(), seccompiler::Error> {
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };
    let unix = libc::AF_UNIX.unsigned_abs().into();
    let is_other = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, unix)?;
    let rules = [
        (libc::SYS_socket, vec![SeccompRule::new(vec![is_other])?]),
        (libc::SYS_io_uring_setup, vec![]),
    ];
    let refuse = SeccompAction::Errno(libc::EAFNOSUPPORT.unsigned_abs());
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(rules.into(), SeccompAction::Allow, refuse, architecture)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}

#[cfg(not(target_os = "linux"))]
fn allow_only_unix_sockets() -> Result<(), &'static str> {
    Err("that takes Linux")
}
