// The twin of `operations.tn`.
use std::hint::black_box;

struct Rng { state: u64 }

impl Rng {
    fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.state >> 32) as u32
    }
}

fn text(words: &[&str]) -> String {
    let (mut rng, mut text) = (Rng { state: 1 }, String::from("0123456789 "));
    while text.len() < 1 << 18 { text.push_str(words[rng.next() as usize % words.len()]); }
    text
}

fn scan(text: &str, rounds: usize, job: impl Fn(&str) -> usize) -> u64 {
    (0..rounds).map(|round| job(&text[round % 8..]) as u64).sum()
}

fn numbers(count: u32, change: impl Fn(u32, u32) -> u32) -> Vec<u32> {
    let mut rng = Rng { state: 2 };
    (0..count).map(|index| change(index, rng.next())).collect()
}

fn sorted(rounds: usize, change: impl Fn(u32, u32) -> u32) -> u64 {
    let input = numbers(100_000, change);
    let mut sum = 0;
    for round in 0..rounds {
        let mut items = input.clone();
        items.sort();
        sum += items[round * 7] as u64;
    }
    sum
}

fn floats(rounds: usize, job: impl Fn(f64) -> f64) -> u64 {
    let inputs: Vec<f64> = numbers(4096, |_, random| random).iter().map(|it| *it as f64 / 2e8 + 0.01).collect();
    let mut sum = 0.0;
    for round in 0..rounds {
        for x in &inputs { sum += job(x + round as f64 * 1e-3); }
    }
    sum as u64
}

fn main() {
    let plain = text(&["the ", "error ", "request ", "served ", "in ", "time\n"]);
    let mixed = text(&["the ", "größe ", "запрос ", "服务 ", "in ", "🙂\n"]);
    let items = numbers(20_000, |_, random| random % 1000);
    let sum = match &*std::env::args().nth(1).unwrap() {
        "find-byte" => scan(&plain, 8000, |text| text.as_bytes().contains(&0) as usize),
        "rfind-byte" => scan(&plain, 8000, |text| text.rfind('#').unwrap_or(1)),
        "find" => scan(&plain, 8000, |text| text.contains("timeout") as usize),
        "rfind" => scan(&plain, 1000, |text| text.rfind("timeout").unwrap_or(1)),
        "ascii" => scan(&plain, 16000, |text| std::str::from_utf8(text.as_bytes()).unwrap().len()),
        "utf8" => scan(&mixed, 500, |text| std::str::from_utf8(text.as_bytes()).unwrap().len()),
        "chars" => scan(&mixed, 2000, |text| text.chars().count()),
        "collect" => scan("01234567", 40000, |text| items.iter().map(|it| it ^ text.len() as u32).collect::<Vec<_>>()[text.len()] as usize),
        "filter" => scan("01234567", 20000, |text| items.iter().filter(|it| **it > 60 * text.len() as u32).count()),
        "zeros" => scan("01234567", 2000, |text| black_box(vec![0_u8; text.len() << 26])[text.len()] as usize),
        "sort" => sorted(100, |_, random| random),
        "sort-tail" => sorted(400, |index, random| if index < 99_000 { index } else { random % 100_000 }),
        "sort-nearly" => sorted(100, |index, random| if random % 100 > 0 { index } else { random % 99_991 }),
        "sort-few" => sorted(300, |_, random| random % 8),
        "floor" => floats(20000, |x| x.floor()),
        "round" => floats(20000, |x| x.round()),
        "sin" => floats(3000, |x| x.sin()),
        "exp" => floats(6000, |x| (-x).exp()),
        "ln" => floats(6000, |x| (x + 1.0).ln()),
        "pow" => floats(3000, |x| x.powf(0.7)),
        _ => {
            let texts: Vec<String> = numbers(4096, |_, random| random).iter().map(|it| (*it as f64 / 7.0).to_string()).collect();
            scan("01234567", 2000, |text| texts[text.len()..].iter().map(|it| it.parse::<f64>().unwrap() as usize).sum())
        }
    };
    println!("{sum}");
}
