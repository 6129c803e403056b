//! The time that `std.json` takes to decode, over serde_json's. The twin of `bench/library/decode.tn` is here.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::compiler::Compiler;
use crate::measure::{measure, print_heading, print_row};
use crate::{Bench, project_root};

const ROUNDS: &str = "100";

#[derive(Serialize, Deserialize)]
struct Order {
    id: u64,
    customer: Customer,
    status: Status,
    paid: bool,
    coupon: Option<String>,
    items: Vec<Item>,
}

#[derive(Serialize, Deserialize)]
struct Customer {
    name: String,
    email: String,
    tags: Vec<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Status {
    Open,
    Shipped,
    Returned,
}

#[derive(Serialize, Deserialize)]
struct Item {
    sku: String,
    quantity: u32,
    price: f64,
}

fn word(random: &mut Rng) -> String {
    (0..random.usize(3..12)).map(|_| random.lowercase()).collect()
}

fn order(random: &mut Rng) -> Order {
    let item = |random: &mut Rng| Item {
        sku: word(random),
        quantity: random.u32(1..500),
        price: f64::from(random.u32(..100_000)) / 100.0,
    };
    Order {
        id: random.u64(..) >> random.u32(..50),
        customer: Customer {
            name: format!("{} {}", word(random), word(random)),
            email: format!("{}@{}.example", word(random), word(random)),
            tags: (0..random.usize(..4)).map(|_| word(random)).collect(),
        },
        status: [Status::Open, Status::Shipped, Status::Returned][random.usize(..3)],
        paid: random.bool(),
        coupon: random.bool().then(|| word(random)),
        items: (0..random.usize(1..6)).map(|_| item(random)).collect(),
    }
}

fn paragraph(random: &mut Rng) -> String {
    let gaps = [" ", " ", " ", " ", " ", ", ", ".\n", " \"", " é", " 日本"];
    (0..random.usize(5..60)).map(|_| word(random) + gaps[random.usize(..gaps.len())]).collect()
}

/// What the twin's process runs.
pub fn decode(shape: &str, file: &Path, rounds: u32) -> Result<()> {
    fn run<T: DeserializeOwned>(text: &str, rounds: u32) -> Result<()> {
        for _ in 0..rounds {
            std::hint::black_box(serde_json::from_str::<T>(text)?);
        }
        Ok(())
    }
    let text = std::fs::read_to_string(file)?;
    match shape {
        "orders" => run::<Vec<Order>>(&text, rounds),
        "points" => run::<Vec<(f64, f64)>>(&text, rounds),
        "texts" => run::<Vec<String>>(&text, rounds),
        _ => run::<Value>(&text, rounds),
    }
}

pub fn report(bench: &Bench) -> Result<()> {
    ensure!(!cfg!(debug_assertions), "serde_json must be optimised: run this with `--release`");
    let random = &mut Rng::with_seed(1);
    let orders: Vec<Order> = (0..4000).map(|_| order(random)).collect();
    let points: Vec<_> = (0..30_000).map(|_| (random.f64() * 360.0 - 180.0, random.f64() * 90.0)).collect();
    let texts: Vec<String> = (0..4000).map(|_| paragraph(random)).collect();
    let documents = [
        ("Records, to structs", "orders", serde_json::to_string(&orders)?),
        ("The same, indented", "orders", serde_json::to_string_pretty(&orders)?),
        ("Records, to a Value", "value", serde_json::to_string(&orders)?),
        ("Floats of 17 digits", "points", serde_json::to_string(&points)?),
        ("Text with escapes", "texts", serde_json::to_string(&texts)?),
    ];
    let [program, file] = ["decode", "document.json"].map(|name| bench.scratch.path().join(name));
    measure(&mut Compiler::Tenon.command(bench, &project_root().join("bench/library/decode"), &program))?;
    print_heading("Decoding JSON, MB a CPU second", &["serde_json", "std.json", "Time ratio"]);
    for (label, shape, text) in documents {
        std::fs::write(&file, &text)?;
        let echoed = measure(Command::new(&program).arg(shape).arg(&file).arg("0"))?.stdout;
        ensure!(echoed.parse::<Value>()? == text.parse::<Value>()?, "{label}: the decoded value is wrong");
        let mut best = [f64::INFINITY; 2];
        for _ in 0..bench.repeats {
            let mut twin = Command::new(std::env::current_exe()?);
            twin.arg("decode-json");
            for (best, mut command) in best.iter_mut().zip([twin, Command::new(&program)]) {
                *best = best.min(measure(command.arg(shape).arg(&file).arg(ROUNDS))?.cpu_seconds);
            }
        }
        let megabytes = text.len() as f64 * ROUNDS.parse::<f64>()? / 1e6;
        let speeds = best.map(|seconds| format!("{:.0}", megabytes / seconds));
        print_row(label, speeds.into_iter().chain([format!("{:.2}", best[1] / best[0])]));
    }
    Ok(())
}
