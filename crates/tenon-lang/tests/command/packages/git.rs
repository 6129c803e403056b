//! Git dependencies, the lock file and the cache, on repositories that each test makes.

use crate::Project;

const MAIN: &str = "use store;\nfn main() { println(store.NAME); }";

/// A repository `store`, whose `NAME` is "one" at the tag `v1`, and an `app` that does not depend on it yet.
fn with_store() -> Project {
    let project = Project::new().library("store", "", "").app("", MAIN);
    project.shell("git init -q -b main store").output();
    project.release("one", "v1");
    project
}

impl Project {
    /// Commits all of `store` with this `NAME`, and puts the tag on that. Gives the commit.
    fn release(&self, name: &str, tag: &str) -> String {
        self.shell(&format!("echo 'pub const NAME: &str = \"{name}\";' > store/src/lib.tn")).output();
        self.commit(tag)
    }

    fn commit(&self, tag: &str) -> String {
        let script =
            format!("cd store; git add -A; git commit -qm . && git tag -fam . {tag} >/dev/null; git rev-parse HEAD");
        self.shell(&script).output().trim().into()
    }
}

#[test]
fn a_build_never_moves_the_lock_file() {
    let project = with_store();
    assert_eq!(project.shell("cd app; tenon add store --git ../store --tag v1 && tenon run").output(), "one\n");
    let (lock, first) = (project.text("app/tenon.lock"), project.shell("git -C store rev-parse HEAD").output());
    let hash = project.shell("cd store; sha256sum --zero src/lib.tn tenon.toml | sha256sum").output();
    assert!(lock.contains(&format!("commit = \"{}\"\nhash = \"sha256:{}\"", first.trim(), &hash[..64])), "{lock}");

    let second = project.release("two", "v1");
    assert_eq!(project.shell("cd app; tenon run --locked --offline").output(), "one\n");
    project
        .shell("for lib in .cache/git/*/src/lib.tn; do echo >> $lib; done; tenon check app")
        .fails(1, "have been changed");
    project.shell("rm -r .cache; tenon check app --offline").fails(1, "`store` is not in the cache");
    project.shell("tenon check app").fails(1, "the tag of `store` has been moved");
    assert_eq!(project.text("app/tenon.lock"), lock);

    let moved = format!("store: {} -> {}\ntwo\n", &first[..10], &second[..10]);
    assert_eq!(project.shell("cd app; tenon update store && tenon run").output(), moved);
    project.shell("cd app; tenon update stor").fails(1, "has no dependency `stor`");
    let wrong_hash = format!("sed -i 's/sha256:.*/sha256:{}\"/' app/tenon.lock", "0".repeat(64));
    project.shell(&format!("{wrong_hash}; rm -r .cache; tenon check app")).fails(1, "do not match the hash");
    project.shell("cd app; tenon remove store").output();
    assert!(!project.text("app/tenon.lock").contains("store"));
}

#[test]
fn a_branch_or_revision_stays_where_it_was_pinned() {
    let project = with_store();
    let first = project.shell("git -C store rev-parse HEAD").output();
    let url = format!("file://{}", project.path("store").display());
    let project = project.app(&format!("store = {{ git = \"{url}\" }}"), MAIN);
    project.shell("tenon check app --locked").fails(1, "tenon.lock is out of date");
    project.shell("tenon check app --offline").fails(1, "`store` is not in tenon.lock");
    project.shell("tenon check app").output();
    project.release("two", "v2");
    assert_eq!(project.shell("rm -r .cache; GIT_DIR=/absent tenon run app --locked").output(), "one\n");
    assert!(project.shell("cd app; tenon update && tenon run").output().ends_with("\ntwo\n"));
    for revision in [first.trim(), &first[..8]] {
        let tree =
            project.shell(&format!("cd app; tenon add store --git {url} --rev {revision} && tenon tree")).output();
        assert!(tree.contains(&format!("commit {}", &first[..10])), "{tree}");
    }
    project.app("", "").shell("tenon check app --locked").fails(1, "it pins `store`, which nothing depends on");
}

#[test]
fn what_is_missing_or_no_plain_argument_is_refused() {
    let project = with_store();
    let manifest = project.text("app/tenon.toml");
    for (flags, complaint) in [
        ("--git ../absent", "cannot fetch `store` from ../absent"),
        ("--git ../store --tag v9", "couldn't find remote ref refs/tags/v9"),
        ("--git ../store --rev abcdef12", "has no commit `abcdef12`"),
        ("--git='--upload-pack=touch ran'", "is not the URL of a repository"),
        ("--git 'ext::touch ran'", "is not the URL of a repository"),
        ("--git ../store --tag=--upload-pack=x", "is not a valid tag"),
        ("--git ../store --tag 'v1:refs/x'", "is not a valid tag"),
        ("--git ../store --rev=-x", "is not a valid revision"),
        ("--git '../store;touch ran'", "cannot fetch"),
    ] {
        project.shell(&format!("cd app; tenon add store {flags}")).fails(1, complaint);
    }
    assert!(!project.path("app/ran").exists());
    assert_eq!(project.text("app/tenon.toml"), manifest);
}

#[test]
fn nothing_in_a_repository_leads_out_of_it() {
    let project = with_store().library("secret", "", "pub const NAME: &str = \"secret\";");
    let project = project.app("store = { git = \"../store\", tag = \"t\", allow = [\"unsafe\"] }", MAIN);
    let after = |change: &str| {
        project.shell(&format!("cd store; git reset -q --hard v1; {change}")).output();
        project.commit("t");
        project.shell("rm -f app/tenon.lock; tenon run app")
    };
    let (secret, depend) =
        (project.path("secret").display().to_string(), |it: &str| format!("echo '{it}' >> tenon.toml"));
    for change in [
        "ln -sf ../../secret/src/lib.tn src/lib.tn".into(),
        format!("ln -s {secret} src/inner"),
        "ln -s . here; ln -s here/.. up".into(),
        depend("secret = { path = \"../secret\" }"),
        depend(&format!("secret = {{ path = \"{secret}\" }}")),
        depend("secret = { git = \"../secret\" }"),
        "echo 'use c \"../../secret.h\" as _h;' >> src/lib.tn".into(),
        "echo 'use svd \"../../secret.svd\" as _s;' >> src/lib.tn".into(),
    ] {
        after(&change).fails(1, "leads out of the");
    }
    after("ln -s a b; ln -s b a").fails(1, "is part of a loop");

    let inside = "cp -r ../secret real; ln -s real linked; ln -s absent dangling; echo 'pub use secret.NAME;' > top.tn";
    let inside = format!("{inside}; ln -sf ../top.tn src/lib.tn; {}", depend("secret = { path = \"linked\" }"));
    assert_eq!(after(&inside).output(), "secret\n");
}

#[test]
fn builds_that_are_killed_or_race_leave_the_cache_and_the_lock_file_whole() {
    let project = with_store().app("store = { git = \"../store\", tag = \"v1\" }", MAIN);
    // This `git` kills the compiler at the given step, and is the real one otherwise.
    let git = project.shell("command -v git").output();
    let killer = format!("#!/bin/sh\ncase \"$*\" in *$STEP*) kill -9 $PPID; exit 1;; esac\nexec {} \"$@\"", git.trim());
    let project = project.and("bin/git", killer);
    for step in ["fetch", "ls-tree", "cat-file"] {
        let script =
            format!("chmod +x bin/git; STEP={step} PATH=$PWD/bin:$PATH tenon check app; echo $?; ls .cache/git");
        assert_eq!(project.shell(&script).stdout, "137\n");
        assert!(!project.path("app/tenon.lock").exists());
    }
    let race = "cp -r app twin; for it in app app twin twin; do (tenon check $it && echo ok) & done; wait";
    assert_eq!(project.shell(race).output(), "ok\n".repeat(4));
    assert_eq!(project.shell("cmp app/tenon.lock twin/tenon.lock; tenon run app --locked --offline").output(), "one\n");
}
