// Measures probing, growth and optional results: n mixed operations on an open-addressing hash table.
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
struct Slot {
    key: u64,
    value: u32,
    used: bool,
}

const EMPTY: Slot = Slot { key: 0, value: 0, used: false };

struct Table {
    slots: Vec<Slot>,
    count: usize,
}

fn home(key: u64, mask: usize) -> usize {
    usize::try_from(key.wrapping_mul(0x9e3779b97f4a7c15) >> 32).unwrap() & mask
}

impl Table {
    fn find(&self, key: u64) -> usize {
        let mask = self.slots.len() - 1;
        let mut at = home(key, mask);
        while self.slots[at].used && self.slots[at].key != key {
            at = (at + 1) & mask;
        }
        at
    }

    fn get(&self, key: u64) -> Option<u32> {
        let slot = &self.slots[self.find(key)];
        if slot.used {
            return Some(slot.value);
        }
        None
    }

    fn grow(&mut self) {
        let fresh = vec![EMPTY; self.slots.len() * 2];
        let old = std::mem::replace(&mut self.slots, fresh);
        for &slot in &old {
            if slot.used {
                let at = self.find(slot.key);
                self.slots[at] = slot;
            }
        }
    }

    fn insert(&mut self, key: u64, value: u32) {
        if self.count * 4 >= self.slots.len() * 3 {
            self.grow();
        }
        let at = self.find(key);
        if !self.slots[at].used {
            self.count += 1;
        }
        self.slots[at] = Slot { key, value, used: true };
    }

    fn remove(&mut self, key: u64) -> bool {
        let mask = self.slots.len() - 1;
        let mut hole = self.find(key);
        if !self.slots[hole].used {
            return false;
        }
        let mut at = (hole + 1) & mask;
        while self.slots[at].used {
            let wanted = home(self.slots[at].key, mask);
            if (at.wrapping_sub(wanted) & mask) >= (at.wrapping_sub(hole) & mask) {
                self.slots[hole] = self.slots[at];
                hole = at;
            }
            at = (at + 1) & mask;
        }
        self.slots[hole] = EMPTY;
        self.count -= 1;
        true
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 6 };
    let mut table = Table { slots: vec![EMPTY; 16], count: 0 };
    let mut removed: u32 = 0;
    let mut sum: u32 = 0;
    for _ in 0..n {
        let id = u64::from(rng.next() % 30_000);
        let key = id * id * 7919 + id;
        let roll = rng.next();
        if roll % 8 < 2 {
            table.insert(key, roll);
        } else if roll % 8 == 2 {
            if table.remove(key) {
                removed += 1;
            }
        } else {
            sum = sum.wrapping_mul(31).wrapping_add(table.get(key).unwrap_or(1));
        }
    }
    println!("entries {} removed {removed}", table.count);
    println!("lookups {sum:08x}");
}
