//! A real HAProxy that serves on sockets in a temporary folder, and what it can be asked.

use std::io::{Read, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::TempDir;

use crate::check_support::Haproxy;

const DEADLINE: Duration = Duration::from_secs(20);

pub struct Serving {
    process: Child,
    folder: TempDir,
}

pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Some(value) => return value,
            None => assert!(start.elapsed() < DEADLINE, "waited in vain for {what}"),
        }
        thread::sleep(Duration::from_millis(10));
    }
}

impl Haproxy {
    /// Each `bind :8080` becomes the socket `web`, and each `bind :8443` the socket `tls`.
    pub fn serve(&self, files: &[(&str, String)], env: &[(&str, &str)]) -> Serving {
        let folder = TempDir::new().unwrap();
        let home = folder.path().display().to_string();
        for (name, text) in files {
            let text = text.replace("/usr/local/etc/haproxy", &home);
            let text = text.replace("bind :8080", &format!("bind {home}/web"));
            let text = text.replace("bind :8443", &format!("bind {home}/tls"));
            fs::write(folder.path().join(name), text).unwrap();
        }
        let mut command = Command::new(&self.program);
        command.args(["-db", "-n", "50", "-f", &format!("{home}/haproxy.cfg")]).envs(env.to_vec());
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        Serving { process, folder }
    }
}

impl Serving {
    pub fn connect(&self, socket: &str) -> UnixStream {
        let path = self.folder.path().join(socket);
        let stream = eventually("HAProxy to listen", || UnixStream::connect(&path).ok());
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream
    }

    /// `request` is a path, and perhaps header lines. Gives the body of a 200, or else the status.
    pub fn get(&self, request: &str) -> String {
        let (path, headers) = request.split_once('\n').unwrap_or((request, "Host: a.example"));
        let mut stream = self.connect("web");
        // HAProxy may answer and close before it has read the request.
        let _ = write!(stream, "GET {path} HTTP/1.0\r\n{headers}\r\n\r\n");
        let mut answer = String::new();
        let _ = stream.read_to_string(&mut answer);
        match answer.split(' ').nth(1).unwrap_or("closed") {
            "200" => answer.split_once("\r\n\r\n").unwrap().1.to_owned(),
            status => status.to_owned(),
        }
    }

    /// What `openssl s_client` prints of a handshake for `site.example`.
    pub fn handshake(&self, more: &[&str]) -> String {
        drop(self.connect("tls"));
        let mut command = Command::new("openssl");
        command.args(["s_client", "-servername", "site.example", "-unix", "tls"]).args(more);
        let output = command.current_dir(self.folder.path()).stdin(Stdio::null()).output().unwrap();
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A server on loopback that answers `served` after this long. It reports each connection.
pub fn web_server(delay: Duration) -> (u16, mpsc::Receiver<()>) {
    let (listener, (sender, receiver)) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten().take(1000) {
            let _ = (sender.send(()), stream.read(&mut [0; 4096]));
            thread::sleep(delay);
            let _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nserved");
        }
    });
    (port, receiver)
}

/// A DNS server on loopback that knows one name, as 127.0.0.1, once the caller sets the flag.
pub fn name_server(name: &str) -> (u16, Arc<AtomicBool>) {
    let (socket, exists) =
        (UdpSocket::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicBool::new(false)));
    let labels =
        name.split('.').chain([""]).flat_map(|it| [&[it.len() as u8], it.as_bytes()].concat());
    let (known, port, flag) =
        (Vec::from_iter(labels), socket.local_addr().unwrap().port(), exists.clone());
    socket.set_read_timeout(Some(DEADLINE)).unwrap();
    thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((_, from)) = socket.recv_from(&mut query) {
            let end = 12 + query[12..].iter().position(|byte| *byte == 0).unwrap() + 1;
            let is_known = query[12..end] == known && flag.load(Ordering::Relaxed);
            let has_answer = is_known && query[end + 1] == 1;
            let header =
                [0x81, if is_known { 0x80 } else { 0x83 }, 0, 1, 0, has_answer.into(), 0, 0, 0, 0];
            let record = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, 127, 0, 0, 1];
            let reply =
                [&query[..2], &header, &query[12..end + 4], if has_answer { &record } else { &[] }];
            socket.send_to(&reply.concat(), from).unwrap();
        }
    });
    (port, exists)
}
