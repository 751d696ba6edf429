//! Opens the controller's ports, in a cluster of either IP family.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use socket2::{Domain, Socket, Type};

use crate::cli::Failure;

pub fn listen(address: SocketAddr, flag: &str) -> Result<TcpListener, Failure> {
    bind(address)
        .map_err(|error| Failure::usage(format!("cannot listen on {address} ({flag}): {error}")))
}

/// `[::]` stands for every address that the Pod has, even if its node's kernel lacks IPv6.
fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match Socket::new(Domain::for_address(address), Type::STREAM, None) {
        Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED => {
            return bind((Ipv4Addr::UNSPECIFIED, address.port()).into());
        }
        socket => socket?,
    };
    if address.is_ipv6() {
        socket.set_only_v6(false)?;
    }
    socket.set_reuse_address(true)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(1024)?;
    Ok(socket.into())
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpStream;

    use super::*;

    #[test]
    fn one_port_answers_on_both_families() {
        let listener = bind("[::]:0".parse().unwrap()).unwrap();
        let port = listener.local_addr().unwrap().port();
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).expect("an answer over IPv4");
        if TcpListener::bind("[::1]:0").is_err() {
            assert!(std::env::var_os("CI").is_none(), "in CI, a test must have IPv6 on loopback");
            return io::stderr().write_all(b"SKIPPED: a test needs IPv6 on loopback\n").unwrap();
        }
        TcpStream::connect((Ipv6Addr::LOCALHOST, port)).expect("an answer over IPv6");
    }
}
