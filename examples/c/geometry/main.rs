// tenon build geometry.tn --emit staticlib
// rustc --edition 2024 main.rs -L . && ./main

#[repr(C)]
struct Point {
    x: f64,
    y: f64,
}

#[repr(C)]
struct Bounds {
    low: Point,
    high: Point,
}

#[link(name = "geometry", kind = "static")]
unsafe extern "C" {
    fn bounds(points: *const Point, count: usize) -> Bounds;
    safe fn scale(point: Point, by: f64) -> Point;
    fn sweep(points: *const Point, count: usize, visit: extern "C" fn(Point));
}

extern "C" fn show(point: Point) {
    println!("({}, {})", point.x, point.y);
}

fn main() {
    let points = [(4.0, 1.0), (-2.0, 3.0), (0.0, -5.0)].map(|(x, y)| Point { x, y });
    // SAFETY: the pointer and the count are those of one array.
    unsafe {
        sweep(points.as_ptr(), points.len(), show);
        show(scale(bounds(points.as_ptr(), points.len()).high, 2.0));
    }
}
