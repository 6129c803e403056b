// Measures small heap allocations and recursive drops: n irregular binary trees replace one another in a forest.
const FOREST: u32 = 16;

struct Rng {
    state: u64,
}

impl Rng {
    fn next(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        u32::try_from(self.state >> 32).unwrap()
    }
}

struct Node {
    left: Option<Box<Node>>,
    right: Option<Box<Node>>,
    value: u32,
}
struct Tally {
    nodes: u64,
    sum: u32,
}

fn grow(rng: &mut Rng, depth: u32) -> Box<Node> {
    let value = rng.next();
    let mut node = Box::new(Node { left: None, right: None, value });
    if depth > 0 {
        if (value & 0x0f) != 0 {
            node.left = Some(grow(rng, depth - 1));
        }
        if (value & 0xf0) != 0 {
            node.right = Some(grow(rng, depth - 1));
        }
    }
    node
}

fn visit(node: &Node, tally: &mut Tally) {
    if let Some(left) = &node.left {
        visit(left, tally);
    }
    tally.nodes += 1;
    tally.sum = tally.sum.wrapping_mul(31).wrapping_add(node.value);
    if let Some(right) = &node.right {
        visit(right, tally);
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 9 };
    let mut forest: Vec<Box<Node>> = Vec::with_capacity(usize::try_from(FOREST).unwrap());
    for _ in 0..FOREST {
        forest.push(grow(&mut rng, 4));
    }
    let mut built = Tally { nodes: 0, sum: 0 };
    for _ in 0..n {
        let depth = 6 + rng.next() % 7;
        let tree = grow(&mut rng, depth);
        visit(&tree, &mut built);
        let slot = rng.next() % FOREST;
        forest[slot as usize] = tree;
    }
    let mut kept = Tally { nodes: 0, sum: 0 };
    for tree in &forest {
        visit(tree, &mut kept);
    }
    println!("built {} {:08x}", built.nodes, built.sum);
    println!("kept {} {:08x}", kept.nodes, kept.sum);
}
