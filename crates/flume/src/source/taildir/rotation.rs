//! Finding a group's logs, and what rotation has made of them.

use std::fs::{File, Metadata};

use skep_core::strings::to_path;
use skep_core::{Error, Result};

use crate::config::{NamePattern, Section};
use crate::event::Headers;
use crate::source::cursor::{Cursor, identity};
use crate::source::folder::{self, Listing};

/// The files of one folder whose names match a pattern.
pub struct Group {
    /// The folder and the pattern.
    pub path: String,
    pub headers: Headers,
    pub folder: String,
    pattern: NamePattern,
    listing: Listing<Candidate>,
}

#[derive(Clone)]
pub struct Candidate {
    pub path: String,
    pub matches: bool,
    /// The log that it was rotated from, to judge by its name.
    pub original: Option<String>,
}

pub struct Found {
    pub candidate: Candidate,
    pub group: usize,
    pub identity: String,
    pub metadata: Metadata,
}

/// The names that `name` may have had before a number or a date was added, longest first.
fn unrotated(name: &str) -> impl Iterator<Item = &str> {
    let start = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_".contains(c)).len();
    name.rmatch_indices(['.', '-', '_']).take_while(move |(at, _)| *at >= start).map(|(at, _)| &name[..at])
}

impl Group {
    pub fn configure(source: &Section, name: &str) -> Result<Self> {
        let headers = source.section("headers").section(name);
        let headers = headers.pairs().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        source.section("filegroups").read(name, None, |path| {
            let (folder, pattern) = path.rsplit_once('/').unwrap_or((".", path));
            if folder.contains('*') && !to_path(folder).exists() {
                return Err(Error::semantic("only the file's name can be a pattern, and not its folder"));
            }
            let folder = folder::absolute(if folder.is_empty() { "/" } else { folder })?;
            let (path, listing) = (format!("{folder}/{pattern}"), Listing::default());
            Ok(Self { path, headers, folder, pattern: NamePattern::new(pattern)?, listing })
        })
    }

    pub fn matches(&mut self, path: &str) -> bool {
        path.rsplit_once('/').is_some_and(|(folder, name)| folder == self.folder && self.pattern.matches(name))
    }

    /// The files that match, those that are named like rotated ones, and those with an inode that `is_known`.
    pub fn find(&mut self, group: usize, is_known: impl Fn(u64) -> bool) -> Result<Vec<Found>> {
        let Self { folder, pattern, listing, .. } = self;
        let candidates = listing.of(folder, |name| {
            let (path, matches) = (format!("{folder}/{}", name.text), pattern.matches(&name.text));
            let original = unrotated(&name.text).filter(|older| pattern.matches(older)).last();
            let original = original.map(|original| format!("{folder}/{original}"));
            let is_wanted = !name.is_folder && (matches || original.is_some() || is_known(name.inode));
            (is_wanted && !folder::is_packed(&path)).then_some(Candidate { path, matches, original })
        })?;
        let found = |candidate: &Candidate| {
            let metadata = to_path(&candidate.path).metadata().ok().filter(Metadata::is_file)?;
            Some(Found { candidate: candidate.clone(), group, identity: identity(&metadata), metadata })
        };
        Ok(candidates.iter().filter_map(found).collect())
    }
}

impl Found {
    /// Unless another file has taken its name since.
    pub fn open(&self) -> std::io::Result<Option<File>> {
        let file = match File::open(to_path(&self.candidate.path)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        Ok((identity(&file.metadata()?) == self.identity).then_some(file))
    }

    /// Whether it holds the start of the log that it is named after, as between the two steps of `copytruncate`.
    pub fn is_copy(&self) -> bool {
        let compare = || {
            let (copy, original) = (self.open().ok()??, File::open(to_path(self.candidate.original.as_ref()?)).ok()?);
            Cursor::at("", &copy, copy.metadata().ok()?.len()).and_then(|end| end.fits(&original)).ok()
        };
        compare().unwrap_or(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_and_dates_mark_a_rotated_name() {
        assert_eq!(unrotated("app.log.1").collect::<Vec<_>>(), ["app.log"]);
        assert_eq!(unrotated("web2.2024-03").collect::<Vec<_>>(), ["web2.2024", "web2"]);
        assert_eq!(unrotated("app.log.bak").count() + unrotated("app.log1").count(), 0);
    }
}
