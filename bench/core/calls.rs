// Measures recursive calls with scalars, many arguments, and small and large structs passed and returned by value.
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
struct Pair {
    a: u32,
    b: u32,
}
#[derive(Clone, Copy)]
struct Wide {
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    e: u64,
}

fn scalar(depth: u32, x: u32) -> u32 {
    if depth < 2 {
        return x.wrapping_mul(2654435761).wrapping_add(depth);
    }
    let left = scalar(depth - 1, x ^ (x >> 7));
    let right = scalar(depth - 2, x.wrapping_add(left));
    (left >> 3) ^ right
}

fn many(depth: u32, a: u32, b: u32, c: u32, d: u32, e: u32, f: u32, g: u32) -> u32 {
    if depth < 2 {
        return (a.wrapping_add(b) ^ c.wrapping_add(d)).wrapping_add(e.wrapping_add(f) ^ g);
    }
    let left = many(depth - 1, b, c, d, e, f, g, a.wrapping_add(depth));
    let right = many(depth - 2, left, a, b, c, d, e, f ^ g);
    (left >> 5) ^ right
}

fn small(depth: u32, p: Pair) -> Pair {
    if depth < 2 {
        return Pair { a: p.b.wrapping_mul(40503).wrapping_add(1), b: p.a ^ (p.b >> 9) };
    }
    let left = small(depth - 1, Pair { a: p.b, b: p.a.wrapping_add(depth) });
    let right = small(depth - 2, left);
    Pair { a: left.a ^ right.b, b: right.a.wrapping_add(p.b) }
}

fn large(depth: u32, w: Wide) -> Wide {
    if depth < 2 {
        return Wide { a: w.b.wrapping_add(w.e), b: w.c ^ (w.a >> 11), c: w.d, d: w.e.wrapping_add(1), e: w.a };
    }
    let left = large(depth - 1, w);
    let right = large(depth - 2, left);
    Wide {
        a: right.a ^ w.c,
        b: right.b.wrapping_add(left.d),
        c: right.c,
        d: right.d.wrapping_add(w.a),
        e: right.e ^ left.b,
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 1 };
    let mut sum: u32 = 0;
    let mut pair = Pair { a: 1, b: 2 };
    let mut wide = Wide { a: 1, b: 2, c: 3, d: 4, e: 5 };
    for _ in 0..n {
        let seed = rng.next();
        let depth = 14 + seed % 4;
        sum = sum.wrapping_add(scalar(depth, seed));
        sum = sum.wrapping_add(many(depth, seed, sum, 1, 2, 3, 4, 5));
        pair.a ^= seed;
        pair = small(depth, pair);
        wide.a ^= u64::from(seed);
        wide = large(depth, wide);
    }
    println!("scalar {sum:08x}");
    println!("small {:08x} {:08x}", pair.a, pair.b);
    println!("large {}", wide.a ^ wide.b ^ wide.c ^ wide.d ^ wide.e);
}
