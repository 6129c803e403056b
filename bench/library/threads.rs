// The twin of threads.tn.
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{mpsc, Mutex};
use std::thread;

fn share(threads: u64, parts: u64, work: impl Fn(u64) -> u64 + Sync) -> u64 {
    let (next, total) = (AtomicU64::new(0), AtomicU64::new(0));
    thread::scope(|s| {
        for _ in 0..threads {
            s.spawn(|| loop {
                let part = next.fetch_add(1, SeqCst);
                if part >= parts {
                    return;
                }
                total.fetch_add(work(part), SeqCst);
            });
        }
    });
    total.into_inner()
}

#[derive(Clone, Copy)]
struct Vector {
    x: f64,
    y: f64,
    z: f64,
}

impl Vector {
    fn plus(self, other: Vector, by: f64) -> Vector {
        Vector { x: self.x + by * other.x, y: self.y + by * other.y, z: self.z + by * other.z }
    }

    fn dot(self, other: Vector) -> f64 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }
}

fn trace(centres: &[Vector], origin: Vector, direction: Vector, depth: i32) -> f64 {
    let (mut limit, mut nearest) = (1e30, None);
    for &centre in centres {
        let offset = centre.plus(origin, -1.0);
        let along = offset.dot(direction);
        let square = 1.0 - offset.dot(offset) + along * along;
        if square < 0.0 {
            continue;
        }
        let distance = along - square.sqrt();
        if distance > 1e-6 && distance < limit {
            (limit, nearest) = (distance, Some(centre));
        }
    }
    let Some(centre) = nearest else { return 0.1 };
    let point = origin.plus(direction, limit);
    let normal = point.plus(centre, -1.0);
    if depth == 0 {
        return normal.y.abs();
    }
    normal.y.abs() + 0.5 * trace(centres, point, direction.plus(normal, -2.0 * direction.dot(normal)), depth - 1)
}

fn row(centres: &[Vector], number: u64) -> u64 {
    let pixel = |column: i32| {
        let (x, y) = (column as f64 / 2000.0 - 0.5, number as f64 / 2000.0 - 0.5);
        let length = (x * x + y * y + 1.0).sqrt();
        let direction = Vector { x: x / length, y: y / length, z: 1.0 / length };
        (255.0 * trace(centres, Vector { x: 0.0, y: 0.0, z: 0.0 }, direction, 4)) as u64
    };
    (0..2000).map(pixel).sum()
}

struct Node {
    left: Option<Box<Node>>,
    right: Option<Box<Node>>,
    name: String,
}

fn grow(depth: u64) -> Option<Box<Node>> {
    let name = &"mortise and tenon"[..depth as usize];
    (depth > 0).then(|| Box::new(Node { left: grow(depth - 1), right: grow(depth - 1), name: name.into() }))
}

fn weigh(node: &Option<Box<Node>>) -> u64 {
    node.as_ref().map_or(0, |node| node.name.len() as u64 + weigh(&node.left) + weigh(&node.right))
}

fn channel(senders: u64) -> u64 {
    let (sender, values) = mpsc::sync_channel(256);
    let receiver = thread::spawn(move || values.iter().sum());
    share(senders, 500, |_| {
        (0..10_000).for_each(|value: u64| sender.send(value).unwrap());
        0
    });
    drop(sender);
    receiver.join().unwrap()
}

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let threads: u64 = arguments[2].parse().unwrap();
    let checksum = match &*arguments[1] {
        "rays" => {
            let centre = |n: i32| Vector { x: (n % 6) as f64 * 2.2 - 5.5, y: (n / 6) as f64 * 2.2 - 5.5, z: 12.0 + (n % 5) as f64 };
            let centres: Vec<Vector> = (0..36).map(centre).collect();
            share(threads, 2000, |number| row(&centres, number))
        }
        "trees" => share(threads, 4000, |part| weigh(&grow(8 + part % 8))),
        "start" => (0..20_000).map(|number: u64| thread::spawn(move || number).join().unwrap()).sum(),
        "mutex" => {
            let count = Mutex::new(0);
            share(threads, 1000, |_| {
                (0..10_000).for_each(|_| *count.lock().unwrap() += 1);
                0
            });
            count.into_inner().unwrap()
        }
        _ => channel(threads),
    };
    println!("{checksum}");
}
