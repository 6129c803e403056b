//! `std.http` and its examples, against curl, Python's client and server, and OpenSSL. All stay on the loopback.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Command;

use crate::Project;
use crate::examples::example;
use crate::net::Server;

fn curl(project: &Project, flags: &str, url: &str) -> String {
    project.shell(&format!("curl -qsS --noproxy '*' -w '%{{http_code}}' {flags} '{url}'")).output()
}

/// All that the server says until it closes.
fn rest_of(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn exchange(server: &Server, request: &str) -> String {
    let mut stream = server.connect();
    stream.write_all(request.as_bytes()).unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    rest_of(stream)
}

fn statuses(answer: &str) -> Vec<&str> {
    answer.split("HTTP/1.1 ").skip(1).map(|rest| &rest[..3]).collect()
}

#[test]
fn the_server_understands_its_clients_and_outlasts_bad_ones() {
    let big: String = (0..60_000).map(|number| format!("{number}\n")).collect();
    let project = Project::with(include_str!("server.tn")).and("big", &big);
    project.shell("tenon build main.tn").output();
    let start = |timeout: &str, connections: &str| {
        let errors = std::fs::File::create(project.path("errors")).unwrap();
        Server::start(
            Command::new(project.path("main"))
                .args([timeout, connections])
                .current_dir(project.path(""))
                .stderr(errors),
        )
    };
    let mut server = start("3600000", "100");
    // None of these may hold up the rest.
    let mut waiting: Vec<TcpStream> = (0..40).map(|_| server.connect()).collect();
    waiting.iter_mut().step_by(2).for_each(|slow| slow.write_all(b"GET / HTTP/1.1\r\nHo").unwrap());
    serves_curl(&project, &server, &big);
    serves_python(&project, &server);
    refuses_bad_requests(&server);
    assert_eq!(
        project.read("errors"),
        b"error: a handler failed: http.header: a header's value has a line break or another control character\n"
    );
    assert!(exchange(&server, "GET /stop HTTP/1.1\r\nHost: a\r\n\r\n").ends_with("Connection: close\r\n\r\nstopping"));
    assert_eq!(server.next_line(), "stopped");

    let full = start("3600000", "2");
    let (oldest, _newer) = (full.connect(), full.connect());
    assert_eq!(statuses(&exchange(&full, "GET / HTTP/1.0\r\n\r\n")), ["200"]);
    assert_eq!(rest_of(oldest), "");

    // Each byte comes well within the timeout, and the head would never end.
    let hurried = start("300", "2");
    let mut slow = hurried.connect();
    slow.write_all(b"GET / HTTP/1.1\r\nX: ").unwrap();
    slow.set_read_timeout(Some(std::time::Duration::from_millis(20))).unwrap();
    while slow.peek(&mut [0]).is_err() && slow.write_all(b"a").is_ok() {}
    let mut answer = [0; 12];
    assert!(slow.read_exact(&mut answer).is_err() || &answer == b"HTTP/1.1 408");
}

fn serves_curl(project: &Project, server: &Server, big: &str) {
    let get = |flags: &str, path: &str| curl(project, flags, &format!("http://{}{path}", server.address));
    for flags in ["", "-0", "-H 'Transfer-Encoding: chunked'", "-H 'Expect: 100-continue' --expect100-timeout 3600"] {
        assert!(get(&format!("--data-binary @big {flags}"), "/") == format!("{big}200"), "{flags}");
    }
    for flags in ["", "-0"] {
        assert!(get(flags, "/file") == format!("start {big}200"), "{flags}");
    }
    assert_eq!(get("", "/lie"), "four200");
    assert_eq!(get("", "/mine"), "your fault\n400");
    assert!(get("-i", "/say?a=b&what=one+%C3%A9").contains("\r\nX-Said: one é\r\n"));
    assert_eq!(get("", "/say?what=a%0d%0aSet-Cookie:+b"), "the server failed\n500");
    assert_eq!(
        get("--data-binary @big --data-binary @big --data-binary @big --data-binary @big", "/"),
        "the body is too long\n413"
    );
}

fn serves_python(project: &Project, server: &Server) {
    let script = r#"
import email.utils, http.client, sys, time
client, sockets = http.client.HTTPConnection(sys.argv[1]), set()
for method, path, body, answer in [("PUT", "/a%20b//c?d", b"one", b"one"), ("POST", "/", iter([b"t", b"wo"]), b"two"),
                                   ("HEAD", "/lie", None, b""), ("HEAD", "/file", None, b""), ("GET", "/say", None, b""), ("GET", "/lie", None, b"four")]:
    client.request(method, path, body, {"X-TAG": " t "})
    response = client.getresponse()
    assert response.read() == answer, path
    assert email.utils.format_datetime(email.utils.parsedate_to_datetime(response.headers["Date"]), True) == response.headers["Date"]
    print(response.status, response.headers["X-Seen"], response.headers["Content-Length"])
    sockets.add(client.sock.getsockname())
assert len(sockets) == 1
"#;
    let output = project.shell_with_input(&format!("python3 - {}", server.address), script).output();
    assert_eq!(
        output,
        "200 PUT [a b, c] [t] 3\n200 POST [] [t] 3\n200 None 4\n200 None None\n204 None None\n200 None 4\n"
    );
}

/// Each is followed by a good request, which must be answered only if the first was good too.
fn refuses_bad_requests(server: &Server) {
    let post = |rest: &str| format!("POST / HTTP/1.1\r\nHost: a\r\n{rest}");
    let chunked = |rest: &str| post(&format!("Transfer-Encoding: chunked\r\n\r\n{rest}"));
    let cases = [
        ("200", post("Content-Length: 1\r\ncontent-length: 1\r\n\r\na")),
        ("200", chunked("1 ;name=value\r\na\r\n0\r\nTrailer: b\r\n\r\n")),
        ("200", chunked(&("1\r\na\r\n".repeat(5000) + "0\r\n\r\n"))),
        ("200", "\r\nGET http://a/b HTTP/1.1\r\nHost: c\r\n\r\n".into()),
        ("400", post("Content-Length: 1\r\nContent-Length: 2\r\n\r\nab")),
        ("400", post("Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n")),
        ("400", post("Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n")),
        ("400", "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n".into()),
        ("400", post("Content-Length: +1\r\n\r\na")),
        ("400", post("Content-Length: 1, 1\r\n\r\na")),
        ("400", post("Content-Length : 1\r\n\r\na")),
        ("400", post("Content-Length: 1\x0b\r\n\r\na")),
        ("400", post("X: a\r\n folded: b\r\n\r\n")),
        ("400", post("X: a\nContent-Length: 1\r\n\r\na")),
        ("400", post("X: a\rb\r\n\r\n")),
        ("400", post("Host: b\r\n\r\n")),
        ("400", "GET / HTTP/1.1\r\n\r\n".into()),
        ("400", "GET  / HTTP/1.1\r\nHost: a\r\n\r\n".into()),
        ("400", "hello\r\n\r\n".into()),
        ("400", chunked("1\na\r\n0\r\n\r\n")),
        ("400", chunked("1;a\rb\r\na\r\n0\r\n\r\n")),
        ("400", chunked("0x1\r\na\r\n0\r\n\r\n")),
        ("400", chunked("1\r\nabc\r\n0\r\n\r\n")),
        ("413", post("Content-Length: 99999999999999999999999\r\n\r\n")),
        ("413", post("Expect: 100-continue\r\nContent-Length: 2000000\r\n\r\n")),
        ("413", chunked("10000000000000001\r\na\r\n0\r\n\r\n")),
        ("413", chunked(&format!("1;{}\r\na\r\n", "x".repeat(100)).repeat(20))),
        ("431", post(&"X: a\r\n".repeat(200))),
        ("431", "\r\n".repeat(600)),
        ("501", post("Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n")),
        ("501", "GET / HTTP/2.0\r\n\r\n".into()),
    ];
    for (status, request) in cases {
        let answer = exchange(server, &format!("{request}GET / HTTP/1.1\r\nHost: a\r\n\r\n"));
        assert_eq!(statuses(&answer), vec![status; if status == "200" { 2 } else { 1 }], "{request:?}");
    }
}

#[test]
fn the_client_understands_pythons_server() {
    let script = r#"
import http.server, subprocess, threading, time
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    count = 0
    def log_message(*_): pass
    def reply(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items(): self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD": self.wfile.write(body.encode())
    def do_GET(self):
        self.count += 1
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        raw = {"/chunks": "HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n2;x\r\nbc\r\n0\r\nT: u\r\n\r\n",
               "/old": "HTTP/1.0 200 OK\r\n\r\nto the end", "/short": "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nab",
               "/both": "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
               "/huge": "HTTP/1.1 200 OK\r\n\r\n" + "x" * 100001, "/drip": "HTTP/1.1 200 OK\r\n\r\n"}
        moves = {"/a/see": (303, "../b/./c?d"), "/keep": (307, "/b"), "/loop": (302, "loop"), "/away": (302, f"http://127.0.0.1:{other.server_port}/b")}
        if self.path in moves: return self.reply(moves[self.path][0], "moved", Location=moves[self.path][1])
        if self.path == "/once" and self.count > 1: self.close_connection = True
        elif self.path not in raw: self.reply(200, f"{self.count} {self.command} {self.path} {self.headers['Authorization']} {body}")
        else:
            self.close_connection = self.path != "/chunks"
            try:
                self.wfile.write(raw[self.path].encode())
                while self.path == "/drip": self.wfile.write(b"x"); time.sleep(0.02)
            except OSError: pass
    do_POST = do_HEAD = do_GET
own, other = (http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2))
for server in own, other: threading.Thread(target=server.serve_forever, daemon=True).start()
base = f"http://127.0.0.1:{own.server_port}"
cases = [("GET", "", "", "200 1 GET / secret "), ("POST", "/é x\r\nA: b#c", "body", "200 2 POST /%C3%A9%20x%0D%0AA:%20b secret body"),
         ("HEAD", "/", "", "200 "), ("GET", "/chunks", "", "200 abc"), ("POST", "/a/see", "body", "200 6 GET /b/c?d secret "),
         ("POST", "/keep", "body", "200 8 POST /b secret body"), ("GET", "/away", "", "200 1 GET /b None "),
         ("GET", "/once", "", "200 1 GET /once secret "), ("POST", "/once", "", "io.ended"), ("GET", "/loop", "", "http.redirects"),
         ("GET", "/old", "", "200 to the end"), ("GET", "/short", "", "io.ended"), ("GET", "/both", "", "http.syntax"),
         ("GET", "/huge", "", "http.too_large"), ("GET", "/drip", "", "net.timed_out"), ("G T", "/", "", "http.url"), ("GET", " x/", "", "http.url")]
lines = subprocess.check_output(["./main"] + [word for case in cases for word in (case[0], base + case[1], case[2])], text=True).splitlines()
assert lines == [case[3] for case in cases], lines
"#;
    Project::with(include_str!("client.tn")).shell_with_input("tenon build main.tn && python3 -", script).output();
}

#[test]
fn the_examples_serve_curl() {
    let project = Project::new();
    project.shell(&format!("tenon build -O0 {} && tenon build -O0 {}", example("http"), example("service"))).output();
    let notes = Server::start(Command::new(project.path("http")).arg("0"));
    let note = |flags: &str, path: &str| curl(&project, flags, &format!("http://{}{path}", notes.address));
    assert_eq!(note("", "/a"), "there is no such note\n404");
    assert_eq!(note("-X PUT -H 'Transfer-Encoding: chunked' -d glue", "/a"), "201");
    assert_eq!([note("", "/a"), note("", "/")], ["glue200", "/a: 4 bytes\n200"]);
    assert_eq!(note("-X DELETE", "/a"), "use GET or PUT\n405");

    let tasks = Server::start(Command::new(project.path("service")).arg("0"));
    let task = |flags: &str, path: &str| curl(&project, flags, &format!("http://{}/tasks{path}", tasks.address));
    assert_eq!(task(r#"-d '{"title": "saw"}'"#, ""), r#"{"id":1,"title":"saw","done":false,"tags":[]}201"#);
    let changed = r#"{"id":1,"title":"é","done":true,"tags":["a"]}"#;
    assert_eq!(task(&format!("-X PUT -d '{changed}'"), "/1"), format!("{changed}200"));
    assert_eq!(task("", ""), format!("[{changed}]200"));
    assert_eq!(task("-d {}", ""), "line 1, column 1, field title: it is missing\n400");
    assert_eq!([task("-X DELETE", "/1"), task("", "/1")], ["204", "there is no such task\n404"]);
}

#[test]
fn openssl_goes_under_the_server_and_the_client() {
    let project = Project::new();
    let certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost -keyout key -out cert 2>log";
    project.shell(&format!("{certify} && tenon build -O0 {}", example("c/https"))).output();
    let server = Server::start(
        Command::new(project.path("https")).args(["serve", "0", "cert", "key"]).current_dir(project.path("")),
    );
    let port = server.address.port();
    assert_eq!(curl(&project, "-4 --cacert cert", &format!("https://localhost:{port}/a")), "you asked for /a\n200");
    assert_eq!(
        project.shell(&format!("SSL_CERT_FILE=cert ./https get localhost {port}")).output(),
        "you asked for /\n"
    );
    project.shell(&format!("./https get localhost {port}")).fails(1, "certificate verify failed");
    project.shell(&format!("SSL_CERT_FILE=cert ./https get 127.0.0.1 {port}")).fails(1, "certificate verify failed");
}

#[test]
fn damaged_messages_never_trap_and_read_alike_in_any_pieces() {
    let counts = Project::with(include_str!("fuzz.tn")).shell("tenon run main.tn").output();
    assert!(counts.split_whitespace().all(|count| count.parse::<u32>().unwrap() > 1000), "{counts}");
}
