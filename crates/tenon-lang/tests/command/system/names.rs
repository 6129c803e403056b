//! Looking names up. No test reaches this machine's name server: each either names its own server, or runs in a network
//! namespace that has only a loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, UdpSocket};

use super::shell_line;
use crate::{Project, Ran};

const HOSTS: &str =
    "\u{feff}# Hosts\r\n10.9.0.1 listed.test Nick # other.test\n10.9.0.2\tlisted.test\nnot-an-address ghost\n";

const ZONE: &str = "no-resolv\nno-hosts\nlocal=/#/\nlisten-address=127.0.0.1\nbind-interfaces
host-record=both.test,10.0.0.1,fd00::1\nhost-record=six.test,fd00::6\ncname=alias.test,middle.test\ncname=middle.test,both.test
host-record=short.second.test,10.0.0.2\nhost-record=a.b,10.0.0.3\nhost-record=a.b.first.test,10.0.0.4
host-record=a.b.c,10.0.0.5\nhost-record=a.b.c.first.test,10.0.0.6\nhost-record=listed.test,10.0.0.7
host-record=here.test,127.0.0.2\nhost-record=here.test,127.0.0.3\ntxt-record=empty.test,nothing\n";

const NAMES: &str = "both.test BOTH.test. six.test alias.test short short. a.b a.b. a.b.c listed.test nick ghost other.test empty.test many.test";

const RESOLVE: &str = r#"
    use std.net;
    use std.net.{TcpListener, TcpStream};
    use std.process;
    fn main(): void! {
        for name in &process.args()[1..] {
            match net.resolve(name) {
                ok(addresses) => for ip in addresses { println("${name} ${ip}"); },
                error(failure) => println("${name} ${failure.code}"),
            }
        }
        for name in ["", "a..b", "127.1", "0x7f000001", "a b", "né.test", "a\0b"] {
            assert(net.resolve(name) is error(failure) && failure.code == net.ADDRESS);
        }
        if process.env("CONNECT") is none { return; }
        for ip in ["127.0.0.2", "127.0.0.3"] {
            let listener = TcpListener.bind("${ip}:0")?;
            let address = listener.local_addr()?;
            assert(TcpStream.connect("here.test:${address.port}")?.peer_addr()? == address);
        }
        assert(TcpStream.connect("here.test:1") is error(failure) && failure.code == net.REFUSED);
    }"#;

#[test]
fn names_resolve_as_in_glibc_with_dnsmasq_as_the_server() {
    // So many addresses do not fit in a datagram.
    let many: String = (1..=100).map(|number| format!("host-record=many.test,10.1.0.{number}\n")).collect();
    let with_c =
        RESOLVE.replace("fn main(): void! {", "extern fn getpid(): c_int; fn main(): void! { unsafe { getpid(); }");
    let project = Project::with(RESOLVE)
        .and("c.tn", with_c)
        .and("hosts", HOSTS)
        .and("host.conf", "multi on\n")
        .and("nsswitch.conf", "hosts: files dns\n")
        .and("resolv.conf", "; Nothing is at the first.\nnameserver 127.0.0.9\nnameserver 127.0.0.1\nsearch first.test second.test.\noptions ndots:2\n")
        .and("zone", format!("{ZONE}{many}"));
    project.shell("tenon build c.tn -O0").output();
    let targets = ["x86_64-linux", "xtensa-linux", "x86_64-darwin", "x86_64-windows"];
    // Wine's sockets belong to its server, which is outside the namespace, so there it only looks names up.
    let connects = |target: &str| if target.ends_with("windows") { "" } else { "CONNECT=1" };
    let runs = targets.map(|target| format!("{} {}", connects(target), shell_line(&project.built_for(target))));
    let runs = runs.iter().map(String::as_str).chain(["CONNECT=1 ./c"]).enumerate();
    let runs: String = runs.map(|(index, run)| format!("{run} {NAMES} >ours{index}\n")).collect();
    let script = format!(
        "set -e
        PATH=$PATH:/usr/sbin
        ip link set lo up
        for file in hosts host.conf nsswitch.conf resolv.conf; do mount --bind $file /etc/$file; done
        dnsmasq --no-daemon --conf-file=zone 2>log & trap \"kill $!\" EXIT
        until getent hosts both.test >/dev/null; do kill -0 $!; done
        for name in {NAMES}; do
            getent --no-addrconfig ahosts $name | sed -n \"s/^\\([^ ]*\\) *STREAM.*/$name \\1/p\" | grep . || echo $name net.unknown_host
        done >theirs
        {runs}"
    );
    let project = project.and("script", script);
    project.shell("unshare --map-current-user --keep-caps --mount --net sh script").output();
    let sorted = |name: &str| project.shell(&format!("sort {name}")).output();
    let theirs = sorted("theirs");
    assert!(theirs.contains("a.b 10.0.0.4\n") && theirs.matches("many.test").count() == 100, "{theirs}");
    (0..=targets.len())
        .for_each(|index| assert_eq!(sorted(&format!("ours{index}")), theirs, "{:?}", targets.get(index)));
}

/// Takes a `resolv.conf`, and looks up each line of its input.
const ASK: &str = r#"
    use std.io;
    use std.net;
    use std.process;
    fn main(): void! {
        let resolver = net.Resolver.new(process.args()[1], "");
        while io.read_line()? is some(name) {
            match resolver.resolve(&name) { ok(all) => println("${all}"), error(failure) => println(failure.code) }
        }
    }"#;

const A: u8 = 1;
const CNAME: u8 = 5;
/// Points to the name in the question.
const ASKED: &[u8] = b"\xc0\x0c";

fn reply(question: &[u8], flags: u16, records: &[(&[u8], u8, &[u8])]) -> Vec<u8> {
    let mut message = question.to_vec();
    message[2..4].copy_from_slice(&(0x8180 | flags).to_be_bytes());
    message[7] = records.len() as u8;
    for &(owner, kind, data) in records {
        message.extend([owner, &[0, kind, 0, 1, 0, 0, 0, 60, 0, data.len() as u8], data].concat());
    }
    message
}

fn is_for_ipv4(question: &[u8]) -> bool {
    question[question.len() - 3] == A
}

/// Gives each question of a UDP socket the replies that `answer` makes, until it receives an empty datagram.
fn serve(socket: &UdpSocket, mut answer: impl FnMut(&[u8]) -> Vec<Vec<u8>>) {
    let mut buffer = [0; 512];
    while let (size @ 1.., peer) = socket.recv_from(&mut buffer).unwrap() {
        answer(&buffer[..size]).iter().for_each(|message| _ = socket.send_to(message, peer));
    }
}

fn ask(socket: &UdpSocket, options: &str, names: &str, answer: impl FnMut(&[u8]) -> Vec<Vec<u8>> + Send) -> String {
    let address = socket.local_addr().unwrap();
    let project = Project::with(ASK);
    let mut command = project.built_for("x86_64-linux");
    let ran = std::thread::scope(|scope| {
        scope.spawn(|| serve(socket, answer));
        let ran = Ran::of(command.arg(format!("nameserver {address}\r\noptions {options}")), names);
        socket.send_to(&[], address).unwrap();
        ran
    });
    ran.output()
}

/// Sockets for UDP and TCP with one port.
fn sockets() -> (UdpSocket, TcpListener) {
    loop {
        let listener = TcpListener::bind(SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
        if let Ok(socket) = UdpSocket::bind(listener.local_addr().unwrap()) {
            return (socket, listener);
        }
    }
}

#[test]
fn wrong_replies_are_passed_over_and_failures_are_told_apart() {
    let ((socket, listener), mut ids) = (sockets(), std::collections::HashSet::new());
    std::thread::spawn(move || {
        let (mut stream, mut size) = (listener.accept().unwrap().0, [0; 2]);
        stream.read_exact(&mut size).unwrap();
        let mut question = vec![0; size[1].into()];
        stream.read_exact(&mut question).unwrap();
        let message = reply(&question, 0, &[(ASKED, A, &[10, 0, 0, 3])]);
        [&[0, message.len() as u8][..], &message].concat().chunks(1).for_each(|byte| stream.write_all(byte).unwrap());
    });
    let answer = |question: &[u8]| {
        ids.insert([question[0], question[1]]);
        let forged = |at: usize| {
            let mut message = reply(question, 0, &[(ASKED, A, &[6; 4])]);
            message[at] ^= if at == 2 { 0x80 } else { 1 };
            message
        };
        let stranger = (&b"\x05other\0"[..], A, &[6; 4][..]);
        match &question[13..13 + usize::from(question[12])] {
            b"broken" => vec![reply(question, 2, &[])],
            b"absent" => vec![reply(question, 3, &[])],
            b"circle" => vec![reply(question, 0, &[(ASKED, CNAME, ASKED)])],
            _ if !is_for_ipv4(question) => vec![reply(question, 0, &[])],
            b"forged" => {
                vec![forged(1), forged(2), forged(13), reply(question, 0, &[stranger, (ASKED, A, &[10, 0, 0, 1])])]
            }
            b"alias" => vec![reply(question, 0, &[(ASKED, CNAME, b"\x06TARGET\0")])],
            b"target" => vec![reply(question, 0, &[(ASKED, A, &[10, 0, 0, 2])])],
            _ => vec![reply(question, 0x200, &[(ASKED, A, &[6; 4])])],
        }
    };
    let found = ask(&socket, "timeout:30", "forged\nalias\nlarge\nbroken\nabsent\ncircle\nx.localhost", answer);
    let failures = "net.lookup_failed\nnet.unknown_host\nnet.lookup_failed";
    assert_eq!(found, format!("[10.0.0.1]\n[10.0.0.2]\n[10.0.0.3]\n{failures}\n[127.0.0.1, ::1]\n"));
    assert!(ids.len() > 12, "{ids:?}");
}

#[test]
fn a_silent_server_is_given_up_on() {
    assert_eq!(ask(&sockets().0, "timeout:1 attempts:1", "silent", |_| Vec::new()), "net.lookup_failed\n");
}

/// Each damaged reply is followed by a sound one, so that the lookup ends even if it passes the first over.
#[test]
fn damaged_replies_never_trap_or_hang() {
    const LOOKUPS: usize = 10_000;
    let mut random = fastrand::Rng::with_seed(1);
    let answer = |question: &[u8]| {
        let (kind, address) = if is_for_ipv4(question) { (A, &[10, 0, 0, 1][..]) } else { (28, &[0xfd; 16][..]) };
        let target = [0xc0, question.len() as u8 + 12];
        let sound = reply(question, 0, &[(ASKED, CNAME, b"\x03www\xc0\x0c"), (&target, kind, address)]);
        let mut damaged = sound.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(2..=damaged.len());
            let piece = match random.u8(0..5) {
                0 => vec![0xc0, random.u8(0..damaged.len() as u8 | 1)],
                1 => vec![random.choice([0, 1, 63, 64, 0xc0, 0xff]).unwrap()],
                2 => damaged[random.usize(..damaged.len())..].to_vec(),
                3 => Vec::new(),
                _ => vec![random.u8(..)],
            };
            let end = if piece.is_empty() && random.bool() { damaged.len() } else { at + piece.len().max(1) };
            damaged.splice(at..end.min(damaged.len()), piece);
        }
        vec![damaged, sound]
    };
    // A reply may now say that it is truncated. The port's TCP side is kept, so that it is nobody else's, and hangs up.
    let (socket, listener) = sockets();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let found = ask(&socket, "timeout:1 attempts:1", &"name.test\n".repeat(LOOKUPS), answer);
    let sound = found.lines().filter(|line| line.starts_with("[10.0.0.1, fdfd:")).count();
    assert!(found.lines().count() == LOOKUPS && sound > LOOKUPS / 2 && sound < LOOKUPS, "{sound}");
}
