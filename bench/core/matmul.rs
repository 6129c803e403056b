// Measures nested loops and computed indices: n products of heap-backed 96 by 96 f64 matrices.
const SIZE: usize = 96;

struct Rng {
    state: u64,
}

impl Rng {
    fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        u32::try_from(self.state >> 32).unwrap()
    }
}

struct Matrix {
    size: usize,
    cells: Vec<f64>,
}

impl Matrix {
    fn random(rng: &mut Rng, size: usize) -> Matrix {
        let mut cells: Vec<f64> = Vec::with_capacity(size * size);
        for _ in 0..(size * size) {
            cells.push(f64::from(rng.next()) / 4294967296.0 - 0.5);
        }
        Matrix { size, cells }
    }

    fn times(&self, other: &Matrix) -> Matrix {
        let size = self.size;
        let mut cells: Vec<f64> = vec![0.0; size * size];
        for i in 0..size {
            for k in 0..size {
                let factor = self.cells[i * size + k];
                for j in 0..size {
                    cells[i * size + j] += factor * other.cells[k * size + j];
                }
            }
        }
        Matrix { size, cells }
    }

    fn normalise(&mut self) -> f64 {
        let mut squares: f64 = 0.0;
        for &cell in &self.cells {
            squares += cell * cell;
        }
        let norm = squares.sqrt();
        let scale = 1.0 / norm;
        for cell in &mut self.cells {
            *cell *= scale;
        }
        norm
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 3 };
    let step = Matrix::random(&mut rng, SIZE);
    let mut power = Matrix::random(&mut rng, SIZE);
    let mut growth: f64 = 0.0;
    for _ in 0..n {
        power = power.times(&step);
        growth += power.normalise();
    }
    let mut diagonal: f64 = 0.0;
    for i in 0..SIZE {
        diagonal += power.cells[i * SIZE + i];
    }
    println!("growth {growth:.9}");
    println!("trace {diagonal:.9}");
}
