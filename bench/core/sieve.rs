// Measures strided byte stores and a linear scan: n sieves of Eratosthenes with varying limits.
struct Rng {
    state: u64,
}

impl Rng {
    fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        u32::try_from(self.state >> 32).unwrap()
    }
}

fn sieve(limit: usize) -> Vec<bool> {
    let mut composite = vec![false; limit];
    let mut p: usize = 2;
    while p * p < limit {
        if !composite[p] {
            let mut multiple = p * p;
            while multiple < limit {
                composite[multiple] = true;
                multiple += p;
            }
        }
        p += 1;
    }
    composite
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 4 };
    let mut count: u64 = 0;
    let mut sum: u64 = 0;
    for _ in 0..n {
        let limit = usize::try_from(200_000 + rng.next() % 100_000).unwrap();
        let composite = sieve(limit);
        for i in 2..limit {
            if !composite[i] {
                count += 1;
                sum += u64::try_from(i).unwrap();
            }
        }
    }
    println!("primes {count}");
    println!("sum {sum}");
}
