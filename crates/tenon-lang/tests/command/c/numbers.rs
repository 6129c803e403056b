//! C's other floats, its complex numbers and its vectors, from a header. `tenon-proof` tries random signatures of them.

use tenon_abi::Target;

use crate::Project;

const EXPECTED: &str = "1 0 1
15.0 1.75 1
-2.0
2.0 3.0 1.0 1.0 [2, 3, 4, 5] [1.0, 1.0, 1.0, 1.0]
[1.0, 2.0, 3.0, 4.0] [4.0, 3.0, 2.0, 1.0]
12.75
10.5
6.0 [9.0, 2.0, 3.0, 4.0] [1065353216, 1065353216, 0, 0]
1.0 3.0
4.0 8.0 4.0 8.0
";

#[test]
fn they_cross_to_functions_callbacks_inline_functions_and_macros() {
    let project = Project::with(include_str!("numbers.tn"))
        .and("numbers.h", include_str!("numbers.h"))
        .and("numbers.c", include_str!("numbers.c"));
    for (target, compiler, level) in [
        (Target::X86_64Linux, "gcc -fPIC -o libnumbers.so", "-O0"),
        (Target::X86_64Linux, "gcc -fPIC -o libnumbers.so", "-O2"),
        (Target::Aarch64Linux, "aarch64-linux-gnu-gcc -fPIC -o libnumbers.so", "-O2"),
        (Target::X86_64Windows, "x86_64-w64-mingw32-gcc -static-libgcc -o numbers.dll", "-O2"),
    ] {
        project.shell(&format!("{compiler} -w -Wno-psabi -shared numbers.c")).output();
        assert_eq!(project.run_on(target, &format!("main.tn -L . {level}")).output(), EXPECTED, "{target}");
    }
}

#[test]
fn the_c_library_and_the_compilers_own_headers_have_them() {
    for (target, header, vector) in
        [(Target::X86_64Linux, "xmmintrin.h", "__m128"), (Target::Aarch64Linux, "arm_neon.h", "float32x4_t")]
    {
        let project = Project::with(format!(
            r#"use c "math.h" as m; use c "complex.h" as z; use c "stdio.h" as io; use c "{header}" as v;
            fn main() {{ unsafe {{
                let root = z.csqrtl(c_complex {{ re: -9.0, im: 0.0 }});
                io.printf("%.19Lf %Lg %d\n", m.sqrtl(2.0), root.im, align_of<v.{vector}>() as c_int);
            }} }}"#
        ));
        assert_eq!(project.run_on(target, "main.tn").output(), "1.4142135623730950488 3 16\n", "{target}");
    }
}
