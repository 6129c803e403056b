//! The server's view of the disk. It remembers every path that it has looked at, to tell when one has changed.
//!
//! It polls. Not every editor reports changes, and the system's own notifications miss network and container mounts.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashMap;
use tenon_base::Target;
use tenon_check::HeaderRequest;
use tenon_lang::{Source, Toolchain, files};
use tenon_package::CSettings;

use crate::cli::Failure;
use crate::cli::c_flags::CFlags;

/// The coarsest resolution of file times, which is FAT's. Two writes this close together may get the same time.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// How often a header that failed is tried again.
const RETRY: Duration = Duration::from_secs(2);

pub struct Disk {
    flags: CFlags,
    toolchain: Toolchain,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    sources: FxHashMap<PathBuf, Snapshot>,
    headers: FxHashMap<PathBuf, Snapshot>,
    /// Headers that failed, by root file and request. They are retried on a timer, because a preprocessor that fails
    /// does not say which files to watch.
    failures: FxHashMap<(PathBuf, String), (String, Instant, CSettings)>,
}

impl Disk {
    pub fn new(target: Target, flags: &CFlags) -> Result<Disk, Failure> {
        Ok(Disk { flags: flags.clone(), toolchain: flags.toolchain(target)?, seen: Mutex::default() })
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn watch(&self, path: &Path) {
        self.seen().sources.entry(path.to_owned()).or_insert_with(|| Snapshot::of(path));
    }

    fn watch_header(&self, path: PathBuf) {
        self.seen().headers.entry(path).or_insert_with_key(|path| Snapshot::of(path));
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.watch(path);
        path.is_file()
    }

    pub fn read(&self, path: &Path) -> Result<Source, String> {
        // Reading a FIFO or a device might never end.
        if !self.is_file(path) && path.exists() {
            return Err(format!("{} is not a regular file", path.display()));
        }
        files::read_source(path)
    }

    pub fn sources_in(&self, folder: &Path) -> Vec<PathBuf> {
        self.watch(folder);
        list_sources(folder)
    }

    /// Preprocesses a header and watches its files. `header` is the parsed form of `request`.
    pub fn header(
        &self,
        root: &Path,
        request: &str,
        header: &HeaderRequest,
        settings: CSettings,
    ) -> Result<Source, String> {
        // A header that appears in one of these folders may hide the one that is used now.
        let nearby = [header.folder, ""].map(|folder| root.with_file_name(folder));
        for folder in nearby.iter().chain(&self.toolchain.include_folders).chain(&settings.include_folders) {
            self.watch_header(folder.join(header.name));
        }
        let (source, files) = self.toolchain.load(root, request, &settings).inspect_err(|error| {
            self.seen()
                .failures
                .insert((root.to_owned(), request.to_owned()), (error.clone(), Instant::now(), settings.clone()));
        })?;
        files.into_iter().for_each(|file| self.watch_header(file));
        Ok(source)
    }

    /// To be called when every program will be checked again, and so will ask for its headers again.
    pub fn forget_failures(&mut self) {
        self.seen().failures.clear();
    }

    /// Whether anything that was looked at has changed, appeared or vanished since the last call.
    pub fn poll(&mut self) -> bool {
        let seen = self.seen.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mut has_changed = false;
        for (path, snapshot) in &mut seen.headers {
            has_changed |= snapshot.update(path);
        }
        // The toolchain's cache goes by modification times, which can miss a change, so start with an empty one.
        if has_changed && let Ok(fresh) = self.flags.toolchain(self.toolchain.target) {
            self.toolchain = fresh;
        }
        for (path, snapshot) in &mut seen.sources {
            has_changed |= snapshot.update(path);
        }
        for ((root, request), (error, tried, settings)) in &mut seen.failures {
            if !has_changed && tried.elapsed() > RETRY {
                has_changed = self.toolchain.load(root, request, settings).err().as_ref() != Some(error);
                *tried = Instant::now();
            }
        }
        has_changed
    }
}

fn list_sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut sources: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|it| it == "tn")).collect();
    sources.sort();
    sources
}

/// The last known state of a file or folder.
struct Snapshot {
    /// `None` if nothing was there.
    stamp: Option<Stamp>,
    first_seen: Instant,
    /// The stamp can be trusted: the contents were read a whole [`CLOCK_TICK`] after it was first seen, so any later
    /// write will change it.
    is_settled: bool,
    hash: u64,
}

impl Snapshot {
    fn of(path: &Path) -> Snapshot {
        let stamp = Stamp::of(path);
        Snapshot { stamp, first_seen: Instant::now(), is_settled: false, hash: hash_contents(path) }
    }

    /// Whether the contents have changed.
    fn update(&mut self, path: &Path) -> bool {
        let old_hash = self.hash;
        if Stamp::of(path) != self.stamp {
            *self = Snapshot::of(path);
        } else if !self.is_settled {
            self.is_settled = self.first_seen.elapsed() > CLOCK_TICK;
            self.hash = hash_contents(path);
        }
        self.hash != old_hash
    }
}

/// A file's bytes, or the names of a folder's sources.
fn hash_contents(path: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    match fs::metadata(path) {
        Ok(found) if found.is_dir() => list_sources(path).hash(&mut hasher),
        Ok(found) if found.is_file() && u32::try_from(found.len()).is_ok() => fs::read(path).ok().hash(&mut hasher),
        other => other.is_ok().hash(&mut hasher),
    }
    hasher.finish()
}

#[derive(PartialEq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// The inode and the time of its last change. Tools such as `cp -p` can set `modified` back, but not these.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    fn of(path: &Path) -> Option<Stamp> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let found = fs::metadata(path).ok()?;
        Some(Stamp {
            size: found.len(),
            modified: found.modified().ok(),
            #[cfg(unix)]
            inode: (found.ino(), found.ctime(), found.ctime_nsec()),
        })
    }
}
