//! `std.flags` against GNU's `getopt_long`, through the `getopt` command.

use crate::Project;

const PROGRAM: &str = r#"
    use std.flags.{Flags};
    fn main() {
        var (all, almost) = (0, 0);
        var (names, names_too) = (Vec<String>.new(), Vec<String>.new());
        let operands = Flags.new("getopt", "[WORD]...")
            .count("-a, --all", "", &+all)
            .count("-b, --almost-all", "", &+almost)
            .list("-n, --name", "", &+names)
            .list("--names", "", &+names_too)
            .parse();
        println("${all} ${almost} ${names} ${names_too} ${operands}");
    }"#;

/// Says what the program would, given the words that `getopt` printed.
fn summary(normalised: &str) -> String {
    let mut words = shlex::split(normalised).unwrap().into_iter();
    let (mut all, mut almost, mut names, mut names_too) = (0, 0, Vec::new(), Vec::new());
    while let Some(word) = words.next().filter(|word| word != "--") {
        match &*word {
            "-a" | "--all" => all += 1,
            "-b" | "--almost-all" => almost += 1,
            "-n" | "--name" => names.extend(words.next()),
            _ => names_too.extend(words.next()),
        }
    }
    format!("{all} {almost} [{}] [{}] [{}]", names.join(", "), names_too.join(", "), Vec::from_iter(words).join(", "))
}

#[test]
fn options_are_read_as_getopt_long_reads_them() {
    let words = "-a -ab -n -nx -bn -an=1 - -- x '' --all --al --alm --all=1 --name --name= --names=a=b --nam -z --zero";
    let words: Vec<&str> = words.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(1);
    let lines: Vec<String> = (0..300)
        .map(|_| Vec::from_iter((0..random.usize(0..5)).map(|_| *random.choice(&words).unwrap())).join(" "))
        .collect();
    let project = Project::with(PROGRAM);
    project.shell("tenon build main.tn -O0").output();
    let run = |program: &str| {
        let each = |line| format!("out=$({program} {line} 2>&1) && echo \"$out\" || echo refused\n");
        project.shell(&lines.iter().map(each).collect::<String>()).output()
    };
    let (ours, theirs) = (run("./main"), run("getopt -o abn: -l all,almost-all,name:,names: --"));
    assert_eq!(ours.lines().count(), lines.len());
    for ((line, ours), theirs) in lines.iter().zip(ours.lines()).zip(theirs.lines()) {
        assert_eq!(ours, if theirs == "refused" { theirs.into() } else { summary(theirs) }, "{line}");
    }
    project.shell("./main -z").fails(2, "getopt: invalid option -- 'z'\nTry 'getopt --help' for more information.\n");
}
