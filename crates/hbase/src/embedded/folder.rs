//! A table's folder. Its files are numbered in the order of their changes: `7.run`, `9.log`. Only the last can grow,
//! and only if it is a log.

use std::fs::File;

use skep_core::{Error, IoContext, Result};
use skep_fs::{Entry, FileId, FileSystem, Input, Location, Store};

use super::log::Log;
use super::merge::Layer;
use super::run::Run;
use crate::definition::Name;

pub const RUN: &str = "run";
pub const LOG: &str = "log";

/// Where HBase has it.
pub fn location(name: &Name) -> Location {
    Location::root(Store::Warehouse).join(&format!("hbase/data/{}/{}", name.namespace, name.table))
}

pub fn file_location(folder: &Location, number: u64, extension: &str) -> Location {
    folder.join(&format!("{number:012}.{extension}"))
}

fn number_of(file: &Entry) -> Option<u64> {
    file.location.name().split_once('.').filter(|(_, extension)| [RUN, LOG].contains(extension))?.0.parse().ok()
}

/// Each file with its number, in order.
pub fn list(fs: &FileSystem, folder: &Location) -> Result<Vec<(u64, Entry)>> {
    let foreign = |file: &Entry| Error::execution(format!("`{}' is not a file of skep's HBase store", file.location));
    let files = fs.list(folder)?.into_iter().filter(|file| !file.location.is_hidden());
    files.map(|file| Ok((number_of(&file).ok_or_else(|| foreign(&file))?, file))).collect()
}

#[derive(Clone)]
pub enum Content {
    Run(std::sync::Arc<Run>),
    Log(Log),
}

#[derive(Clone)]
pub struct OpenFile {
    pub number: u64,
    pub entry: Entry,
    /// While it is open, no other file can have its identity.
    input: Input,
    pub content: Content,
}

impl OpenFile {
    pub fn layer(&self) -> Layer {
        match &self.content {
            Content::Run(run) => Layer::Run(run.clone()),
            Content::Log(log) => Layer::Held(log.rows.clone()),
        }
    }

    pub fn log(&self) -> Option<&Log> {
        if let Content::Log(log) = &self.content { Some(log) } else { None }
    }
}

/// Makes `open` the files that the folder has now. No commit and no write to its log may be running.
pub fn refresh(open: &mut Vec<OpenFile>, fs: &FileSystem, folder: &Location) -> Result<()> {
    let mut known = std::mem::take(open);
    for (number, entry) in list(fs, folder)? {
        let mut take = |id: FileId| Some(known.swap_remove(known.iter().position(|file| file.entry.id == id)?));
        let (input, mut content) = match take(entry.id) {
            Some(file)
                if file.entry.size == entry.size && file.entry.modified == entry.modified && file.log().is_none() =>
            {
                (file.input, file.content)
            }
            known => {
                let input = Input::new(File::open(fs.on_disk(&entry.location)?).naming(&entry.location)?, entry.size);
                let content = match entry.location.name().ends_with(LOG) {
                    true => known.map_or(Content::Log(Log::default()), |file| file.content),
                    false => Content::Run(Run::open(input.clone(), &entry.location)?.into()),
                };
                (input, content)
            }
        };
        if let Content::Log(log) = &mut content {
            log.catch_up(&input).naming(&entry.location)?;
        }
        open.push(OpenFile { number, entry, input, content });
    }
    Ok(())
}
