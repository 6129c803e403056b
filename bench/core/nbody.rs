// Measures f64 arithmetic and struct fields in a slice: n steps of a softened gravitational system.
const COUNT: usize = 12;
const SOFTENING: f64 = 0.05;
const STEP: f64 = 0.001;

struct Rng {
    state: u64,
}

impl Rng {
    fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        u32::try_from(self.state >> 32).unwrap()
    }
}

#[derive(Clone, Copy)]
struct Body {
    x: f64,
    y: f64,
    z: f64,
    vx: f64,
    vy: f64,
    vz: f64,
    mass: f64,
}

fn centred(rng: &mut Rng) -> f64 {
    f64::from(rng.next()) / 4294967296.0 - 0.5
}

fn advance(bodies: &mut [Body]) {
    let count = bodies.len();
    for i in 0..count {
        let mut a = bodies[i];
        for j in (i + 1)..count {
            let b = &mut bodies[j];
            let dx = b.x - a.x;
            let dy = b.y - a.y;
            let dz = b.z - a.z;
            let square = dx * dx + dy * dy + dz * dz + SOFTENING;
            let pull = STEP / (square * square.sqrt());
            let on_a = b.mass * pull;
            let on_b = a.mass * pull;
            a.vx += dx * on_a;
            a.vy += dy * on_a;
            a.vz += dz * on_a;
            b.vx -= dx * on_b;
            b.vy -= dy * on_b;
            b.vz -= dz * on_b;
        }
        a.x += a.vx * STEP;
        a.y += a.vy * STEP;
        a.z += a.vz * STEP;
        bodies[i] = a;
    }
}

fn energy(bodies: &[Body]) -> f64 {
    let mut total: f64 = 0.0;
    for i in 0..bodies.len() {
        let a = &bodies[i];
        total += 0.5 * a.mass * (a.vx * a.vx + a.vy * a.vy + a.vz * a.vz);
        for j in (i + 1)..bodies.len() {
            let b = &bodies[j];
            let dx = b.x - a.x;
            let dy = b.y - a.y;
            let dz = b.z - a.z;
            total -= a.mass * b.mass / (dx * dx + dy * dy + dz * dz + SOFTENING).sqrt();
        }
    }
    total
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 2 };
    let mut bodies: Vec<Body> = Vec::with_capacity(COUNT);
    for _ in 0..COUNT {
        let x = 4.0 * centred(&mut rng);
        let y = 4.0 * centred(&mut rng);
        let z = 4.0 * centred(&mut rng);
        let mass = 1.0 + centred(&mut rng);
        bodies.push(Body { x, y, z, vx: -0.5 * y, vy: 0.5 * x, vz: 0.0, mass });
    }
    println!("before {:.9}", energy(&bodies));
    for _ in 0..n {
        advance(&mut bodies);
    }
    println!("after {:.9}", energy(&bodies));
    let first = bodies[0];
    println!("first {:.6} {:.6} {:.6}", first.x, first.y, first.z);
}
