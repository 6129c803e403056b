//! Packages on the disk: manifests, the lock file, git and its cache. Board files are read here too.
//!
//! [`Graph::resolve`] follows the manifests from one package and fetches what is missing. [`Graph::layout`] then tells
//! the checker where the modules of one program are.
//!
//! Internal to the Tenon compiler; nothing here is a stable API.

pub mod board;
mod c_settings;
mod cache;
pub mod edit;
mod error;
mod git;
mod graph;
mod layout;
mod lock;
mod manifest;
pub mod paths;
mod repositories;
mod revision;
mod source;
mod toml;
mod tree;

pub use c_settings::{CSettings, check_define};
pub use cache::cache_folder;
pub use error::{Error, Result, cause};
pub use graph::{Graph, Package, Settings, read_text};
pub use layout::Layout;
pub use lock::{Lock, Pin};
pub use manifest::{Manifest, check_name};
pub use repositories::Update;
pub use revision::Revision;
pub use source::{GitSource, Reference, Source};

pub const MANIFEST: &str = "tenon.toml";
pub const LOCK_FILE: &str = "tenon.lock";
