//! Past each limit there is a clear error, and below them large programs build; all under a cap on memory.

use tenon_rig::extremes::{self, Extreme};

use crate::Project;

/// A gibibyte of address space.
const CAP: &str = "ulimit -v 1048576";

fn behaves_as_expected(program: &Extreme) {
    let project = Project::new();
    program.write(project.folder.path()).unwrap();
    let ran = project.shell(&format!("{CAP}; tenon run main.tn -O0 -j1"));
    let errors: Vec<&str> = ran.stderr.lines().filter(|line| line.starts_with("error")).collect();
    let is_right = match program.expected {
        Ok(status) => ran.status == Some(status.into()) && errors.is_empty(),
        Err(wanted) => ran.status == Some(1) && !errors.is_empty() && errors.iter().all(|error| error.contains(wanted)),
    };
    assert!(is_right, "{}: expected {:?}, found {:?} and {errors:?}", program.name, program.expected, ran.status);
}

#[test]
fn past_each_limit_every_error_names_it() {
    extremes::past_a_limit().iter().for_each(behaves_as_expected);
}

#[test]
fn near_each_limit_a_program_builds() {
    extremes::near_a_limit().iter().for_each(behaves_as_expected);
}

#[test]
fn so_does_one_of_ten_times_the_usual_size() {
    extremes::large(10).iter().for_each(behaves_as_expected);
}

#[test]
fn an_oversized_file_is_not_even_read() {
    Project::new().shell(&format!("truncate -s 5G main.tn; {CAP}; tenon check main.tn")).fails(1, "under 4 GiB");
}
