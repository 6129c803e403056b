//! The sweep, over the libraries that the other tests need anyway.

use tenon_sweep::{DEBIAN, Figures};

#[test]
fn real_headers_import_and_agree_with_gcc() {
    let mut total = Figures::default();
    for library in DEBIAN.iter().filter(|library| ["zlib", "chipmunk", "linux"].contains(&library.name)) {
        total += tenon_lang::thread_pool(Some(1)).unwrap().install(|| tenon_sweep::sweep(library, 50)).unwrap();
    }
    assert_eq!(total.differences, [""; 0]);
    let Figures { inline_functions, macros_with_parameters, .. } = total;
    assert!(total.refusals.iter().all(|why| why.contains("inline assembly")), "{}", total.refusals.join("\n"));
    assert!(inline_functions.all > 50 && macros_with_parameters.all > 50 && total.run > 30);
}
