//! `examples/service.tn` beside its twin on Go's `net/http`, under `wrk`, on the loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::compiler::Compiler;
use crate::measure::{measure, print_heading, print_row};
use crate::{Bench, project_root};

const TASK: &str = r#"{"id":1,"title":"buy glue","done":false,"tags":["shop","wood"]}"#;

struct Service {
    child: Child,
    address: String,
}

impl Service {
    fn start(program: &Path) -> Result<Service> {
        let child = Command::new(program).arg("0").stdout(Stdio::piped()).spawn()?;
        let mut service = Service { child, address: String::new() };
        let mut line = String::new();
        BufReader::new(service.child.stdout.as_mut().context("the output is piped")?).read_line(&mut line)?;
        service.address = line.trim().strip_prefix("listening on ").context("the service did not start")?.into();
        let mut stream = TcpStream::connect(&service.address)?;
        write!(stream, "POST /tasks HTTP/1.0\r\nContent-Length: {}\r\n\r\n{TASK}", TASK.len())?;
        let mut answer = String::new();
        stream.read_to_string(&mut answer)?;
        ensure!(answer.trim_end().ends_with(TASK), "a wrong answer: {answer}");
        Ok(service)
    }

    fn requests_a_second(&self, options: &[&str]) -> Result<f64> {
        let mut wrk = Command::new("wrk");
        let report =
            measure(wrk.args(["-t1", "-d2s"]).args(options).arg(format!("http://{}/tasks/1", self.address)))?.stdout;
        ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "{report}");
        let rate = report.split_once("Requests/sec:").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(rate.context("wrk gave no rate")?.parse()?)
    }

    fn resident_megabytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let kilobytes = status.split_once("VmRSS:").and_then(|(_, rest)| rest.split_whitespace().next());
        Ok(kilobytes.context("the process has no size")?.parse::<f64>()? / 1000.0)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn report(bench: &Bench) -> Result<()> {
    let [go, tenon, put] = ["go", "tenon", "put.lua"].map(|name| bench.scratch.path().join(name));
    measure(&mut Compiler::Go.command(bench, &project_root().join("bench/library/service"), &go))?;
    measure(&mut Compiler::Tenon.command(bench, &project_root().join("examples/service"), &tenon))?;
    std::fs::write(&put, format!("wrk.method = 'PUT'\nwrk.body = '{TASK}'\n"))?;
    let loads: [(&str, &[&str]); 4] = [
        ("GET, 64 connections", &["-c64"]),
        ("PUT, 64 connections", &["-c64", "-s", put.to_str().context("the path is text")?]),
        ("GET, 900 connections", &["-c900"]),
        ("GET, a connection each", &["-c64", "-H", "Connection: close"]),
    ];
    print_heading("Requests a second", &["Go", "Tenon", "Ratio", "Go, MB", "Tenon, MB"]);
    for (label, options) in loads {
        let services = [Service::start(&go)?, Service::start(&tenon)?];
        let (mut best, mut sizes) = ([0.0_f64; 2], [Vec::new(), Vec::new()]);
        for _ in 0..bench.repeats {
            for (side, service) in services.iter().enumerate() {
                best[side] = best[side].max(service.requests_a_second(options)?);
                sizes[side].push(service.resident_megabytes()?);
            }
        }
        let growth = sizes.map(|sizes| format!("{:.1} to {:.1}", sizes[0], sizes[sizes.len() - 1]));
        let rates = best.map(|rate| format!("{rate:.0}"));
        print_row(label, rates.into_iter().chain([format!("{:.2}", best[1] / best[0])]).chain(growth));
    }
    Ok(())
}
