//! Every struct and union of many system headers, as Tenon lays it out, against the target's C compiler.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::path::Path;

use tenon_base::{OptLevel, Target};
use tenon_c::{CType, Entity, Import};
use tenon_check::{Program, Ty, TyKind};
use tenon_lang::{Compilation, Options, Source, Toolchain, report};
use tenon_rig::Rig;

use crate::Project;

const HEADERS: &str = "aio.h arpa/inet.h arpa/nameser.h dirent.h elf.h fcntl.h fenv.h fts.h getopt.h glob.h grp.h \
    ifaddrs.h link.h linux/input.h linux/perf_event.h locale.h mntent.h mqueue.h net/ethernet.h net/if.h netdb.h \
    netinet/in.h netinet/ip.h netinet/ip_icmp.h netinet/tcp.h netinet/udp.h poll.h pthread.h pwd.h regex.h \
    semaphore.h setjmp.h signal.h spawn.h stdatomic.h stdio.h stdlib.h sys/epoll.h sys/inotify.h sys/resource.h \
    sys/sem.h sys/shm.h sys/socket.h sys/stat.h sys/statvfs.h sys/timex.h sys/un.h sys/user.h sys/utsname.h \
    termios.h time.h ucontext.h utmp.h wchar.h";

/// What Tenon and C call each record that the header defines and names, apart from those `seen` in other headers.
fn records(text: &str, target: Target, seen: &mut HashSet<String>) -> Vec<(String, String)> {
    let import = Import::new(String::new(), text.to_owned(), target.abi()).unwrap();
    let header = import.header();
    let tags = header.tags().filter(|(keyword, _)| *keyword != "enum").map(|(keyword, tag)| format!("{keyword} {tag}"));
    let names: Vec<String> =
        tags.chain(header.typedefs().map(String::from)).filter(|name| !seen.contains(name)).collect();
    let entities: HashMap<String, _> = names.iter().map(|name| (name.clone(), import.entity(name).unwrap())).collect();
    let declarations = &*import.declarations();
    let is_record = |name: &String| match &entities[name] {
        Ok(Entity::Type(ty)) => match declarations.resolve(ty) {
            &CType::Record(id) => {
                let record = &declarations.records[id];
                let is_defined = !matches!(record.layout, Err(tenon_c::Problem::Incomplete(_)));
                is_defined && header.locate(record.span).is_some() && (name.contains(' ') || record.tag.is_none())
            }
            CType::Unreadable(why) => panic!("{name}: {why}"),
            _ => false,
        },
        Ok(_) => false,
        Err(why) => panic!("{name}: {why}"),
    };
    names
        .into_iter()
        .filter(is_record)
        .filter(|name| seen.insert(name.clone()))
        .map(|name| (name.replace(' ', "_"), name))
        .collect()
}

/// Asserts, in C, the offset and size of each field. Those of an anonymous member count as the record's own.
fn assert_fields(program: &Program, ty: Ty, start: u64, record: &str, path: &str, c: &mut String) {
    let TyKind::Adt(adt, _) = program.kind(ty) else { return };
    for (field, offset) in program.adt(*adt).variants[0].fields.iter().zip(&program.layout(ty).unwrap().offsets[0]) {
        let bare = field.name.trim_end_matches('_');
        let member = format!("{path}{}", if tenon_syntax::is_reserved(bare) { bare } else { &field.name });
        let (offset, size) = (start + offset, program.layout(field.ty).unwrap().size);
        if field.public {
            writeln!(c, "#undef {}\nIS(__builtin_offsetof({record}, {member}), {offset});", field.name).unwrap();
            if size > 0 {
                writeln!(c, "IS(sizeof((({record} *)0)->{member}), {size});").unwrap();
            }
        }
        if program.c_name(field.ty).is_none() && program.c_only_number(field.ty).is_none() {
            assert_fields(program, field.ty, offset, record, &if field.public { member + "." } else { path.into() }, c);
        }
    }
}

/// Returns how many records and assertions there were.
fn check(header: &str, toolchain: &Toolchain, seen: &mut HashSet<String>) -> (usize, usize) {
    let (target, load) =
        (toolchain.target, |request: &str| toolchain.load(Path::new("/"), request, &Default::default()).map(|it| it.0));
    let records = records(&load(&format!("<{header}>")).unwrap().text, target, seen);
    let parameters: String = records.iter().map(|(name, _)| format!("_: *h.{name},\n")).collect();
    let root = Source { name: "main.tn".into(), text: format!("use c \"{header}\" as h;\nfn all({parameters}) {{}}") };
    let compilation = Compilation::new(Options::new(target, OptLevel::None), root, &load);
    let errors = || report::text(&compilation.sources, &compilation.diagnostics, false);
    let program = compilation.program.as_ref().unwrap_or_else(|| panic!("{}", errors()));
    let all = program
        .function_ids()
        .map(|id| program.function(id))
        .find(|it| it.name == "all" && program.names.modules.in_root_package(it.module));

    let mut c = format!("#include <{header}>\n#define IS(a, b) _Static_assert(a == b, #a \" is not \" #b)\n");
    for ((_, name), parameter) in records.iter().zip(&all.unwrap().params) {
        let &TyKind::Pointer(_, ty) = program.kind(parameter.ty) else { unreachable!() };
        let layout = program.layout(ty).unwrap_or_else(|error| panic!("{header}: {name}: {error}"));
        writeln!(c, "IS(sizeof({name}), {}); IS(__alignof__({name}), {});", layout.size, layout.align).unwrap();
        assert_fields(program, ty, 0, name, "", &mut c);
    }
    let project = Project::new().and("check.c", &c);
    let mut compiler = Rig::new(target.abi()).compiler().unwrap();
    compiler.args(toolchain.include_folders.iter().flat_map(|folder| ["-I".as_ref(), folder.as_os_str()]));
    tenon_rig::succeed(compiler.args(["-fsyntax-only", "-w"]).arg(project.path("check.c"))).unwrap();
    (records.len(), c.matches("IS(").count() - 1)
}

/// `TENON_HEADERS` names other headers and any `-IFOLDER`, and `TENON_TARGET` another target.
#[test]
fn records_have_the_sizes_and_offsets_that_gcc_gives_them() {
    let words = std::env::var("TENON_HEADERS").unwrap_or_else(|_| HEADERS.to_owned());
    let target = std::env::var("TENON_TARGET").map_or(Target::X86_64_LINUX, |name| Target::named(&name).unwrap());
    let mut toolchain = Toolchain::new(target);
    toolchain.include_folders =
        words.split_whitespace().filter_map(|word| Some(word.strip_prefix("-I")?.into())).collect();
    let headers: Vec<&str> = words.split_whitespace().filter(|word| !word.starts_with('-')).collect();
    let mut seen = HashSet::new();
    let counts = tenon_lang::thread_pool(Some(1))
        .unwrap()
        .install(|| headers.iter().map(|it| check(it, &toolchain, &mut seen)).collect::<Vec<_>>());
    let (records, assertions) = counts.iter().fold((0, 0), |sum, count| (sum.0 + count.0, sum.1 + count.1));
    println!("{} headers, {records} records, {assertions} assertions", headers.len());
    assert!(records >= headers.len());
}
