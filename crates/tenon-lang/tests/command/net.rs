//! `std.net` against Rust's: its addresses, and real clients. `tests/run/platform/sockets.tn` has the rest.

use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::Project;

/// A program that says where it listens, and is killed when this is dropped.
pub struct Server {
    child: Child,
    output: BufReader<ChildStdout>,
    pub address: SocketAddr,
}

impl Server {
    pub fn start(command: &mut Command) -> Server {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut server = Server { child, output, address: ([127, 0, 0, 1], 0).into() };
        server.address = server.next_line().strip_prefix("listening on ").unwrap().parse().unwrap();
        assert!(server.address.ip().is_loopback());
        server
    }

    pub fn next_line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    pub fn connect(&self) -> TcpStream {
        let stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(300))).unwrap();
        stream
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn addresses_are_read_and_shown_as_in_rust() {
    let mut texts: Vec<String> = (0..256)
        .map(|zeros| {
            (0..8).map(|group| if zeros >> group & 1 == 1 { "0" } else { "0aB" }).collect::<Vec<_>>().join(":")
        })
        .collect();
    let sound =
        ["1.20.255.0:65535", "[::ffff:1.2.3.4]:80", "[fe80::1%4294967295]:0", "1:2:3:4:5:6:7::", "::2:3:4:5:6:7:8"];
    for text in sound.into_iter().chain(["1:2:3:4:5:6:1.2.3.4", "1::ffff:2", "::", "10.0.0.1"]) {
        for at in 0..=text.len() {
            for piece in ["", "0", "6", "f", ":", "::", ".", "+", "%", "]", "1.2.3.4"] {
                let ends = [at, text.len().min(at + 1)];
                texts.extend(ends.map(|end| format!("{}{piece}{}", &text[..at], &text[end..])));
            }
        }
    }
    let project = Project::with(
        r#"use std.io; use std.net.{IpAddr, SocketAddr};
        fn main(): void! {
            for line in io.read_text()?.lines() {
                print(line);
                if IpAddr.parse(line) is ok(ip) { print(" ip ${ip} ${ip.is_loopback()}"); }
                if SocketAddr.parse(line) is ok(address) { print(" socket ${address}"); }
                println("");
            }
        }"#,
    );
    let output = project.shell_with_input("tenon run -O0 main.tn", &texts.join("\n")).output();
    assert_eq!(output.lines().count(), texts.len());
    for (text, found) in texts.iter().zip(output.lines()) {
        let ip = text.parse().map_or(String::new(), |ip: IpAddr| format!(" ip {ip} {}", ip.is_loopback()));
        let address = text.parse().map_or(String::new(), |address: SocketAddr| format!(" socket {address}"));
        assert_eq!(found, format!("{text}{ip}{address}"));
    }
}

#[test]
fn only_a_program_with_sockets_imports_them() {
    let imports = |body: &str, target: &str| {
        let project = Project::with(format!("use std.net; fn main(): void! {{ {body} }}"));
        project.shell(&format!("tenon build main.tn -O0 --target {target} -o out")).output();
        let file = String::from_utf8_lossy(&project.read("out")).to_lowercase();
        ["ws2_32", "lwip_bind", "lwip_poll"].map(|name| file.contains(name))
    };
    let (parses, binds) = ("net.IpAddr.parse(\"::1\")?;", "net.UdpSocket.bind(\"[::1]:0\")?;");
    assert_eq!(imports(parses, "x86_64-windows"), [false; 3]);
    assert_eq!(imports(binds, "x86_64-windows"), [true, false, false]);
    assert_eq!(imports(binds, "esp32"), [false, true, false]);
}
