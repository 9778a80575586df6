//! The home folder, and the only way to change it: stage files, then commit renames and catalog changes together.
//! Any number of processes may share a home. Nothing here looks inside a file or knows what a statement is.
//!
//! | In the home | What it is |
//! | --- | --- |
//! | `fs/` | The file system that scripts see as `/`. |
//! | `catalog.db` | The catalog. |
//! | `conf/` | The user's `*-site.xml` files. |
//! | `locks/` | Empty files to lock. The locks die with their process. |
//! | `work/ID/` | One transaction's staged files, and then the files that it replaced. Or a session's temporary tables. |
//! | `flume/` | The files that Flume agents have open, and their locks. |
//! | `trash/NAME/` | The work folder of a commit whose removals can be taken back. |
//! | `downloads/` | Copies of the remote jars and scripts that statements have used. |
//! | `history*.jsonl` | The statements that have run. |
//! | `log/pending` | The journal of the commit in progress, or of one whose process died. |
//! | `log/waves` | How far that commit has come in remote stores. |
//! | `log/N` | The journals of finished commits, kept while a reader may need to follow a file that they moved. |

mod afar;
mod commit;
mod disk;
mod download;
pub mod history;
mod journal;
mod lock;
mod sealed;
mod snapshot;
mod staged;
mod staging;
mod sweep;
mod terms;
mod trash;

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock};

pub use commit::Commit;
pub use disk::{start_writeback, sync_all};
pub use lock::{Access, TableLocks};
pub use sealed::copy_catalog;
use skep_catalog::{Choice, Chosen, SqliteCatalog, WithTemporary};
use skep_core::settings::REMOTE;
use skep_core::{Error, IoContext, Result, Settings};
use skep_fs::FileSystem;
pub use snapshot::{Pin, Snapshot};
pub use staged::{Staged, StagedWriter};
pub use staging::{Lent, Transaction};
pub use terms::Terms;
pub use trash::{Removal, Trashed};

const CATALOG: &str = "catalog.db";

/// One session's view of a home: its clones see the same temporary tables.
#[derive(Clone)]
pub struct Warehouse(Arc<Shared>);

struct Shared {
    home: PathBuf,
    fs: FileSystem,
    /// Opened on first use, which reading files does without.
    catalog: OnceLock<WithTemporary>,
    choice: Choice,
    /// For taking back what an interrupted commit did to any metastore.
    metastore_settings: Mutex<Settings>,
    terms: Mutex<Option<Terms>>,
    /// The id of the last entry that it started in the history.
    latest_entry: AtomicU64,
}

impl Warehouse {
    pub fn open_default() -> Result<Self> {
        Self::open(&Self::default_home()?)
    }

    /// `$SKEP_HOME`, or else `skep` in the user's data folder.
    pub fn default_home() -> Result<PathBuf> {
        let named = std::env::var_os("SKEP_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        let home = named.or_else(|| dirs::data_dir().map(|data| data.join("skep")));
        home.ok_or_else(|| Error::execution("this user has no data folder").with_hint("set SKEP_HOME"))
    }

    /// Creates the home on first use.
    pub fn open(home: &Path) -> Result<Self> {
        Self::open_with(home, FileSystem::new)
    }

    fn open_with(home: &Path, fs: impl FnOnce(PathBuf) -> FileSystem) -> Result<Self> {
        let warehouse = Self::unopened(std::path::absolute(home).naming(home.display())?, fs);
        if !warehouse.path(lock::COMMIT).exists() {
            warehouse.create().naming(warehouse.home().display())?;
        }
        Ok(warehouse)
    }

    /// The home of another process, which may be on another machine and not be there at all.
    pub fn visit(home: PathBuf) -> Self {
        Self::unopened(home, FileSystem::new)
    }

    fn unopened(home: PathBuf, fs: impl FnOnce(PathBuf) -> FileSystem) -> Self {
        Self(Arc::new(Shared {
            fs: fs(home.join("fs")),
            home,
            catalog: OnceLock::new(),
            choice: Choice::default(),
            metastore_settings: Mutex::default(),
            terms: Mutex::default(),
            latest_entry: 0.into(),
        }))
    }

    /// Chooses the catalog, and says how remote stores are reached. Call it between statements, and never within one.
    pub fn configure(&self, settings: &Settings) {
        if !self.is_sealed() {
            self.fs().configure(settings);
            self.0.choice.follow(settings, &skep_fs::user_name());
            *skep_core::lock(&self.0.metastore_settings) = settings.only(&[REMOTE.name, "hive.metastore."]);
        }
    }

    fn create(&self) -> std::io::Result<()> {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(self.home())?;
        for folder in ["fs", "conf", "locks", "work", "log"] {
            std::fs::create_dir_all(self.path(folder))?;
        }
        disk::sync(self.home())?;
        // Any of these may be new too. One that cannot be opened is not.
        self.home()
            .ancestors()
            .skip(1)
            .filter_map(|folder| std::fs::File::open(folder).ok())
            .for_each(|folder| drop(folder.sync_all()));
        // Last, as its presence says that the rest is there.
        lock::open(&self.path(lock::COMMIT)).map(drop)
    }

    pub fn home(&self) -> &Path {
        &self.0.home
    }

    fn path(&self, inside: impl AsRef<Path>) -> PathBuf {
        self.home().join(inside)
    }

    pub fn fs(&self) -> &FileSystem {
        &self.0.fs
    }

    /// Reached through a [`Snapshot`] or a [`Commit`], so that it always agrees with the files.
    fn catalog(&self) -> Result<&WithTemporary> {
        if let Some(catalog) = self.0.catalog.get() {
            return Ok(catalog);
        }
        let opened = Chosen::new(SqliteCatalog::open(&self.path(CATALOG))?, self.0.choice.clone());
        Ok(self.0.catalog.get_or_init(|| WithTemporary::new(Arc::new(opened))))
    }

    pub fn configured_settings(&self) -> Result<Settings> {
        configured_settings(self.home())
    }
}

/// The settings of the home's `conf`, and then those of Hadoop's and Hive's own configuration folders.
pub fn configured_settings(home: &Path) -> Result<Settings> {
    let mut settings = Settings::default();
    let named = ["HADOOP_CONF_DIR", "HIVE_CONF_DIR"].iter().filter_map(std::env::var_os).map(PathBuf::from);
    for folder in std::iter::once(home.join("conf")).chain(named) {
        settings.read_site_files(&folder)?;
    }
    Ok(settings)
}
