//! What a spool's configuration says: which files to take, in which order, and how to mark them complete.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::time::Duration;

use skep_core::strings::to_path;
use skep_core::{Error, IoContext, Result};

use crate::config::{NamePattern, Section};
use crate::event::Headers;
use crate::log;
use crate::source::folder::{self, Listing, Name};
use crate::source::text::{Decoding, Invalid, charset};

#[derive(Clone, Copy, PartialEq)]
pub enum Policy {
    Rename,
    Delete,
    /// The file stays, and an empty one is made for it in the tracker folder.
    Track,
}

pub struct Spool {
    pub folder: String,
    /// With its links followed.
    pub real_folder: String,
    pub policy: Policy,
    pub decoding: Decoding,
    pub poll_delay: Duration,
    suffix: String,
    trackers: String,
    included: Option<NamePattern>,
    ignored: Option<NamePattern>,
    is_recursive: bool,
    is_youngest_first: bool,
    path_header: Option<String>,
    name_header: Option<String>,
    listings: HashMap<String, Listing<Name>>,
}

fn decoding(section: &Section) -> Result<Decoding> {
    section.kind("deserializer", Some("line"), &[("line", "serialization.LineDeserializer", ())], "avro")?;
    let policies = [("FAIL", Invalid::Keep), ("REPLACE", Invalid::Replace), ("IGNORE", Invalid::Drop)];
    let [longest, older] =
        ["deserializer.maxLineLength", "bufferMaxLineLength"].map(|key| section.bounded(key, 1..=u64::MAX));
    Ok(Decoding {
        input: charset(section, "inputCharset")?,
        invalid: section.choice("decodeErrorPolicy", Some("FAIL"), &policies)?,
        longest: longest?.or(older?).map(|most| most as usize),
        output: charset(section, "deserializer.outputCharset")?,
    })
}

impl Spool {
    pub fn configure(section: &Section) -> Result<Self> {
        let (folder, real_folder) = section.read("spoolDir", None, |path| {
            fs::read_dir(to_path(path)).naming(path)?;
            Ok((folder::absolute(path)?, skep_core::strings::from_path(fs::canonicalize(to_path(path)).naming(path)?)))
        })?;
        let kept = section.choice(
            "trackingPolicy",
            Some("rename"),
            &[("rename", Policy::Rename), ("tracker_dir", Policy::Track)],
        )?;
        let header = |flag, key, default| {
            let name = section.text(key).unwrap_or(default);
            section.flag(flag, false).map(|is_set| is_set.then(|| name.to_owned()))
        };
        let suffix = |suffix: &str| {
            if suffix.contains('/') { Err(Error::semantic("expected no slash")) } else { Ok(suffix.to_owned()) }
        };
        let orders = [("oldest", false), ("youngest", true), ("random", false)];
        section.tuning("batchSize maxBackoff bufferMaxLines")?;
        Ok(Self {
            policy: section.choice("deletePolicy", Some("never"), &[("never", kept), ("immediate", Policy::Delete)])?,
            decoding: decoding(section)?,
            poll_delay: section.milliseconds("pollDelay", 250)?,
            suffix: section.read("fileSuffix", Some(".COMPLETED"), suffix)?,
            trackers: skep_core::strings::from_path(
                to_path(&folder).join(section.text("trackerDir").unwrap_or(".flumespool")),
            ),
            included: section.optional("includePattern", NamePattern::new)?,
            ignored: section.optional("ignorePattern", NamePattern::new)?,
            is_recursive: section.flag("recursiveDirectorySearch", false)?,
            is_youngest_first: section.choice("consumeOrder", Some("oldest"), &orders)?,
            path_header: header("fileHeader", "fileHeaderKey", "file")?,
            name_header: header("basenameHeader", "basenameHeaderKey", "basename")?,
            listings: HashMap::new(),
            folder,
            real_folder,
        })
    }

    /// The files that are not marked complete by their names, in the order of reading.
    pub fn files(&mut self) -> Result<Vec<(String, Metadata)>> {
        let (mut folders, mut files, mut listings) = (vec![self.folder.clone()], Vec::new(), HashMap::new());
        while let Some(folder) = folders.pop() {
            let mut listing = self.listings.remove(&folder).unwrap_or_default();
            let names = match listing.of(&folder, |name| self.wants(&name).then_some(name)) {
                Err(error) if folder != self.folder => {
                    log::warn(error);
                    continue;
                }
                names => names?,
            };
            for (name, path) in names.iter().map(|name| (name, format!("{folder}/{}", name.text))) {
                if name.is_folder {
                    folders.extend(Some(path).filter(|path| *path != self.trackers));
                } else if let Ok(metadata) = to_path(&path).metadata()
                    && metadata.is_file()
                    && !folder::is_packed(&path)
                {
                    files.push((path, metadata));
                }
            }
            listings.insert(folder, listing);
        }
        self.listings = listings;
        files.sort_by(|(a, first), (b, second)| {
            let by_age = first.modified().ok().cmp(&second.modified().ok());
            if self.is_youngest_first { by_age.reverse() } else { by_age }.then_with(|| a.cmp(b))
        });
        Ok(files)
    }

    /// Those of the last look.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.listings.keys().map(String::as_str)
    }

    fn wants(&mut self, Name { text, is_folder, .. }: &Name) -> bool {
        let is_wanted = match is_folder {
            true => self.is_recursive,
            false => {
                !text.ends_with(&self.suffix) && self.included.as_mut().is_none_or(|pattern| pattern.matches(text))
            }
        };
        is_wanted && !text.starts_with('.') && !self.ignored.as_mut().is_some_and(|pattern| pattern.matches(text))
    }

    pub fn headers(&self, path: &str) -> Headers {
        let values = [(&self.path_header, path), (&self.name_header, path.rsplit('/').next().unwrap_or(path))];
        values.into_iter().filter_map(|(name, value)| Some((name.clone()?, value.to_owned()))).collect()
    }

    /// The file that says that the one at `path` is complete, under that policy.
    pub fn tracker(&self, path: &str) -> Option<std::path::PathBuf> {
        let inside = path.strip_prefix(&self.folder).filter(|_| self.policy == Policy::Track)?;
        Some(to_path(&format!("{}{inside}{}", self.trackers, self.suffix)))
    }

    pub fn mark_complete(&self, path: &str) -> io::Result<()> {
        if let Some(tracker) = self.tracker(path) {
            return tracker.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(tracker).map(drop));
        } else if self.policy == Policy::Delete {
            return fs::remove_file(to_path(path));
        }
        // A name that was used before gets a number.
        let mut renamed = format!("{path}{}", self.suffix);
        for number in 1.. {
            if to_path(&renamed).symlink_metadata().is_err() {
                break;
            }
            renamed = format!("{path}.{number}{}", self.suffix);
        }
        fs::rename(to_path(path), to_path(&renamed))
    }
}
