// Measures generic code and indirect comparison calls: sorts n integers and n records.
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
struct Record {
    score: u64,
    group: u32,
    id: u32,
}

fn insertion_sort<T: Copy>(items: &mut [T], less: &dyn Fn(&T, &T) -> bool) {
    for i in 1..items.len() {
        let item = items[i];
        let mut j = i;
        while j > 0 && less(&item, &items[j - 1]) {
            items[j] = items[j - 1];
            j -= 1;
        }
        items[j] = item;
    }
}

fn partition<T: Copy>(items: &mut [T], less: &dyn Fn(&T, &T) -> bool) -> usize {
    let mut i: usize = 0;
    let mut j = items.len() - 1;
    let pivot = items[j / 2];
    loop {
        while less(&items[i], &pivot) {
            i += 1;
        }
        while less(&pivot, &items[j]) {
            j -= 1;
        }
        if i >= j {
            break;
        }
        items.swap(i, j);
        i += 1;
        j -= 1;
    }
    j + 1
}

fn quicksort<T: Copy>(items: &mut [T], less: &dyn Fn(&T, &T) -> bool) {
    let mut low: usize = 0;
    let mut high = items.len();
    while high - low > 12 {
        let cut = low + partition(&mut items[low..high], less);
        if cut - low < high - cut {
            quicksort(&mut items[low..cut], less);
            low = cut;
        } else {
            quicksort(&mut items[cut..high], less);
            high = cut;
        }
    }
    insertion_sort(&mut items[low..high], less);
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut rng = Rng { state: 5 };
    let mut numbers: Vec<u32> = Vec::with_capacity(n);
    let mut records: Vec<Record> = Vec::with_capacity(n);
    for i in 0..n {
        numbers.push(rng.next());
        let score = u64::from(rng.next()) * 1000;
        let group = rng.next() % 64;
        records.push(Record { score, group, id: u32::try_from(i).unwrap() });
    }
    let mask = rng.next();
    quicksort(&mut numbers, &move |a: &u32, b: &u32| (*a ^ mask) < (*b ^ mask));
    quicksort(&mut records, &|a: &Record, b: &Record| {
        if a.group != b.group { a.group < b.group } else { a.score > b.score }
    });
    let mut number_sum: u32 = 0;
    for &number in &numbers {
        number_sum = number_sum.wrapping_mul(31).wrapping_add(number);
    }
    let mut record_sum: u32 = 0;
    for record in &records {
        record_sum = record_sum.wrapping_mul(31).wrapping_add(record.id);
    }
    println!("numbers {number_sum:08x}");
    println!("records {record_sum:08x}");
}
