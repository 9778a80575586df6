//! What a path in a script means.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use skep_core::settings::{DEFAULT_FS, FS_ALIASES, OLD_DEFAULT_FS, REMOTE};
use skep_core::{Error, IoContext, Result, Role, Settings, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Store {
    /// The folder that stands in for HDFS.
    Warehouse,
    /// The machine's disk.
    Local,
    /// Such as `hdfs://namenode:8020` or `s3a://bucket`.
    Remote(&'static str),
}

impl Store {
    /// A process meets few of them, and each is kept once.
    fn remote(scheme: &str, authority: &str) -> Self {
        static KNOWN: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        let (mut known, address) = (lock(&KNOWN), format!("{scheme}://{authority}"));
        let address = known.get(&*address).copied().unwrap_or_else(|| address.leak());
        known.insert(address);
        Self::Remote(address)
    }

    /// The one that bare paths are in.
    pub fn usual(settings: &Settings) -> Result<Self> {
        match split_uri(settings.renamed(&DEFAULT_FS, &OLD_DEFAULT_FS)).filter(|_| settings.flag(&REMOTE)) {
            Some(uri @ (_, authority, _)) if !authority.is_empty() => Self::named(uri, settings),
            _ => Ok(Self::Warehouse),
        }
    }

    fn named((scheme, authority, path): (&str, &str, &str), settings: &Settings) -> Result<Self> {
        let is_alias =
            || settings.text(&FS_ALIASES).split(',').any(|alias| alias.trim().eq_ignore_ascii_case(authority));
        match &*scheme.to_ascii_lowercase() {
            "hdfs" | "viewfs" if authority.is_empty() => Self::usual(settings),
            "hdfs" | "viewfs" if is_alias() => Ok(Self::Warehouse),
            "hdfs" | "viewfs" if !settings.flag(&REMOTE) => {
                Err(Error::semantic(format!("`{scheme}://{authority}{path}' names a cluster")).with_hint(format!(
                    "set skep.fs.aliases={authority} to use the local warehouse in its place, or skep.remote=true to contact it"
                )))
            }
            other => Self::anywhere(other, authority),
        }
    }

    fn anywhere(scheme: &str, authority: &str) -> Result<Self> {
        match scheme {
            "file" if ["", "localhost"].contains(&authority) => Ok(Self::Local),
            "file" => Err(Error::semantic(format!("`file://{authority}' names a host"))
                .with_hint("write three slashes after `file:`")),
            "hdfs" | "viewfs" | "s3a" | "s3n" | "s3" if authority.is_empty() || authority.contains('@') => {
                Err(Error::semantic(format!("`{scheme}://` must be followed by a host or a bucket, with no login")))
            }
            "hdfs" | "viewfs" | "s3a" | "s3n" | "s3" => Ok(Self::remote(scheme, authority)),
            _ => Err(Error::not_implemented(format!("the file system `{scheme}://`"))),
        }
    }

    pub fn is_remote(self) -> bool {
        matches!(self, Self::Remote(_))
    }

    /// Whether it has only objects: no rename, and no folders but in their names.
    pub fn is_bucket(self) -> bool {
        matches!(self, Self::Remote(address) if address.starts_with("s3"))
    }
}

/// An absolute path with no `.` or `..` in it. It does not depend on where the home folder is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Location {
    pub store: Store,
    /// Empty for the root, and otherwise a slash before each name.
    path: String,
}

/// The user whose `/user/...` folder relative paths start at.
pub fn user_name() -> String {
    let named = ["HADOOP_USER_NAME", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    named.filter(|name| !name.is_empty()).or_else(account_name).unwrap_or_else(|| "hive".to_owned())
}

fn account_name() -> Option<String> {
    let (mut entry, mut buffer, mut found) = (std::mem::MaybeUninit::uninit(), [0; 4096], std::ptr::null_mut());
    // SAFETY: the pointers are to live buffers of the stated size, and `found` is null or points to a filled entry.
    unsafe {
        libc::getpwuid_r(libc::getuid(), entry.as_mut_ptr(), buffer.as_mut_ptr(), buffer.len(), &mut found);
        Some(std::ffi::CStr::from_ptr(found.as_ref()?.pw_name).to_string_lossy().into_owned())
    }
}

/// The scheme, the authority and the path of a URI.
fn split_uri(text: &str) -> Option<(&str, &str, &str)> {
    let (scheme, rest) = text.split_once(':').filter(|(_, rest)| rest.starts_with('/'))?;
    if scheme.is_empty() || !scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)) {
        return None;
    }
    Some(rest.strip_prefix("//").map_or((scheme, "", rest), |rest| {
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        (scheme, authority, path)
    }))
}

impl Location {
    pub fn root(store: Store) -> Self {
        Self { store, path: String::new() }
    }

    /// Reads a path as a user wrote it. One without a scheme is on the machine's disk if that is `bare`, and otherwise
    /// in the [usual](Store::usual) store.
    pub fn resolve(text: &str, bare: Store, settings: &Settings) -> Result<Self> {
        let location = Self::read(text, bare, settings)?;
        if location.store != Store::Warehouse && location.store != Store::usual(settings)? {
            settings.require(Role::Admin, format_args!("`{text}', which is outside the warehouse,"))?;
        }
        Ok(location)
    }

    fn read(text: &str, bare: Store, settings: &Settings) -> Result<Self> {
        if text.is_empty() {
            return Err(Error::semantic("the path is empty"));
        } else if let Some(uri @ (.., path)) = split_uri(text) {
            return Self::normalized(Store::named(uri, settings)?, path, text);
        }
        let start = match bare {
            _ if text.starts_with('/') => String::new(),
            Store::Local => std::env::current_dir().naming(".")?.to_string_lossy().into_owned(),
            _ => format!("/user/{}", user_name()),
        };
        let store = if bare == Store::Local { bare } else { Store::usual(settings)? };
        Self::normalized(store, &format!("{start}/{text}"), text)
    }

    /// Reads back what [`Display`] printed, as a catalog stores it. No setting bears on that.
    pub fn stored(text: &str) -> Result<Self> {
        match split_uri(text) {
            Some((scheme, authority, path)) => {
                Self::normalized(Store::anywhere(&scheme.to_ascii_lowercase(), authority)?, path, text)
            }
            None => Self::read(text, Store::Warehouse, &Settings::default()),
        }
    }

    fn normalized(store: Store, path: &str, written: &str) -> Result<Self> {
        let mut location = Self::root(store);
        for name in path.split('/').filter(|name| !["", "."].contains(name)) {
            location = match (name, location.parent()) {
                ("..", Some(parent)) => parent,
                ("..", None) if store == Store::Local => location,
                ("..", None) => return Err(Error::semantic(format!("`{written}' climbs out of the file system"))),
                _ => location.join(name),
            };
        }
        Ok(location)
    }

    /// `relative` must not hold `.` or `..`.
    pub fn join(&self, relative: &str) -> Self {
        Self { store: self.store, path: format!("{}/{relative}", self.path) }
    }

    pub fn parent(&self) -> Option<Self> {
        self.path.rsplit_once('/').map(|(parent, _)| Self { store: self.store, path: parent.to_owned() })
    }

    /// This location, its parent, and so on to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn path(&self) -> &str {
        if self.path.is_empty() { "/" } else { &self.path }
    }

    /// The rest of the path, with its first slash, if this is `folder` or is inside it.
    pub fn below(&self, folder: &Location) -> Option<&str> {
        let rest = self.path.strip_prefix(&folder.path).filter(|_| self.store == folder.store)?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    }

    /// Where this is once `from` has moved to `to`, if the move takes it along.
    pub fn moved(&self, from: &Location, to: &Location) -> Option<Self> {
        self.below(from).map(|rest| Self { store: to.store, path: format!("{}{rest}", to.path) })
    }

    /// Hive reads no file or folder with such a name.
    pub fn is_hidden(&self) -> bool {
        self.name().starts_with(['_', '.'])
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let start = match self.store {
            Store::Warehouse => "",
            Store::Local => "file://",
            Store::Remote(address) => address,
        };
        write!(f, "{start}{}", self.path())
    }
}

impl From<Location> for String {
    fn from(location: Location) -> Self {
        location.to_string()
    }
}

impl TryFrom<String> for Location {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::stored(&text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_inside_their_store() {
        let mut settings = Settings::default();
        settings.set("skep.fs.aliases", "a, nn:8020").unwrap();
        let resolve = |text| Location::resolve(text, Store::Warehouse, &settings).map(|location| location.to_string());
        assert_eq!(resolve("/a//b/../c/.").unwrap(), "/a/c");
        assert_eq!(resolve("hdfs://NN:8020/a").unwrap(), "/a");
        assert_eq!(resolve("file:/tmp/x").unwrap(), "file:///tmp/x");
        assert!(resolve("/a/../..").is_err());
        assert!(resolve("hdfs://other/a").unwrap_err().to_string().contains("skep.fs.aliases=other"));
    }

    #[test]
    fn bare_paths_lead_to_the_default_file_system_only_by_consent() {
        let mut settings = Settings::default();
        let resolve = |text, settings: &Settings| Location::resolve(text, Store::Warehouse, settings).unwrap();
        settings.set("fs.defaultFS", "hdfs://nn:8020/").unwrap();
        assert_eq!(resolve("/a", &settings).store, Store::Warehouse);
        settings.set("skep.remote", "true").unwrap();
        for text in ["/a", "hdfs:///a", "HDFS://nn:8020//a/"] {
            assert_eq!(resolve(text, &settings), Location::stored("hdfs://nn:8020/a").unwrap());
        }
        assert_eq!(Location::stored("/a").unwrap().store, Store::Warehouse);
        assert!(!Location::stored("s3a://key:word@bucket/a").unwrap_err().to_string().contains("word"));
    }
}
