// Measures dispatch on an enum with payloads: a stack machine runs a generated loop n times.
const STATEMENTS: usize = 32;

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
enum Op {
    Push(u64),
    Load(u8),
    Store(u8),
    Add,
    Sub,
    Mul,
    Rem,
    Xor,
    Shift(u8),
    Less,
    Jump(u32),
    JumpIfZero(u32),
    Halt,
}

fn emit(code: &mut Vec<Op>, ops: &[Op]) {
    for &op in ops {
        code.push(op);
    }
}

fn generate(rng: &mut Rng) -> Vec<Op> {
    let mut code: Vec<Op> = Vec::with_capacity(STATEMENTS * 8 + 8);
    emit(&mut code, &[Op::Load(0), Op::JumpIfZero(0)]);
    for _ in 0..STATEMENTS {
        let to = u8::try_from(1 + rng.next() % 7).unwrap();
        let other = 1 + to % 7;
        let odd = u64::from(rng.next() | 1);
        let skip = u32::try_from(code.len() + 8).unwrap();
        match rng.next() % 4 {
            0 => emit(&mut code, &[Op::Load(to), Op::Push(odd), Op::Mul, Op::Load(other), Op::Add]),
            1 => emit(&mut code, &[Op::Load(to), Op::Load(other), Op::Shift(to + 9), Op::Xor]),
            2 => emit(&mut code, &[Op::Load(to), Op::Load(0), Op::Push(odd % 1000), Op::Rem, Op::Add]),
            _ => {
                emit(&mut code, &[Op::Load(other), Op::Push(odd << 28), Op::Less, Op::JumpIfZero(skip)]);
                emit(&mut code, &[Op::Load(to), Op::Load(other), Op::Sub]);
            }
        }
        code.push(Op::Store(to));
    }
    emit(&mut code, &[Op::Load(0), Op::Push(1), Op::Sub, Op::Store(0), Op::Jump(0), Op::Halt]);
    code[1] = Op::JumpIfZero(u32::try_from(code.len() - 1).unwrap());
    code
}

fn run(code: &[Op], locals: &mut [u64]) -> u64 {
    let mut stack = [0u64; 16];
    let mut top: usize = 0;
    let mut pc: usize = 0;
    let mut steps: u64 = 0;
    loop {
        let op = code[pc];
        pc += 1;
        steps += 1;
        match op {
            Op::Push(value) => {
                stack[top] = value;
                top += 1;
            }
            Op::Load(slot) => {
                stack[top] = locals[slot as usize];
                top += 1;
            }
            Op::Store(slot) => {
                top -= 1;
                locals[slot as usize] = stack[top];
            }
            Op::Add => {
                top -= 1;
                stack[top - 1] = stack[top - 1].wrapping_add(stack[top]);
            }
            Op::Sub => {
                top -= 1;
                stack[top - 1] = stack[top - 1].wrapping_sub(stack[top]);
            }
            Op::Mul => {
                top -= 1;
                stack[top - 1] = stack[top - 1].wrapping_mul(stack[top]);
            }
            Op::Rem => {
                top -= 1;
                stack[top - 1] %= stack[top];
            }
            Op::Xor => {
                top -= 1;
                stack[top - 1] ^= stack[top];
            }
            Op::Shift(count) => {
                stack[top - 1] >>= count;
            }
            Op::Less => {
                top -= 1;
                stack[top - 1] = if stack[top - 1] < stack[top] { 1 } else { 0 };
            }
            Op::Jump(target) => {
                pc = usize::try_from(target).unwrap();
            }
            Op::JumpIfZero(target) => {
                top -= 1;
                if stack[top] == 0 {
                    pc = usize::try_from(target).unwrap();
                }
            }
            Op::Halt => break,
        }
    }
    steps
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 8 };
    let code = generate(&mut rng);
    let mut locals: [u64; 8] = [u64::try_from(n).unwrap(), 1, 2, 3, 4, 5, 6, 7];
    let steps = run(&code, &mut locals);
    let mut sum: u64 = 0;
    for value in locals {
        sum = sum.wrapping_mul(31).wrapping_add(value);
    }
    println!("steps {steps}");
    println!("locals {sum}");
}
