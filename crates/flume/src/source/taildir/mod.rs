//! The `TAILDIR` source: follows logs as they grow. A file is known by its identity, so a new name changes nothing.

mod position_file;
mod rotation;
mod tailer;

use std::time::{Duration, Instant};

use rotation::Group;
use skep_core::Result;
use tailer::Tailer;

use super::watch::Watch;
use super::{Source, folder};
use crate::channel::Outlet;
use crate::config::Section;

const USUAL_PAUSE: Duration = Duration::from_millis(250);

struct Taildir {
    groups: Vec<Group>,
    position_file: String,
    input: String,
    skips_to_end: bool,
    path_header: Option<String>,
    has_offset_header: bool,
    idle_timeout: Duration,
    position_interval: Duration,
}

pub fn configure(section: &Section) -> Result<Box<dyn Source>> {
    section.required("filegroups")?;
    let groups = section
        .names("filegroups")
        .into_iter()
        .map(|name| Group::configure(section, name))
        .collect::<Result<Vec<_>>>()?;
    let named = section.optional("positionFile", folder::absolute)?;
    // Sources that share the default file have nothing to do with each other.
    let input = match &named {
        Some(path) => format!("the position file `{path}'"),
        None => format!("the logs `{}'", groups.iter().map(|group| &*group.path).collect::<Vec<_>>().join(" ")),
    };
    let default =
        || skep_core::strings::from_path(std::env::home_dir().unwrap_or_default().join(".flume/taildir_position.json"));
    let path_header = section.text("fileHeaderKey").unwrap_or("file");
    section.tuning("batchSize maxBatchCount backoffSleepIncrement maxBackoffSleep")?;
    section.flag("cachePatternMatching", true)?;
    Ok(Box::new(Taildir {
        groups,
        position_file: named.unwrap_or_else(default),
        input,
        skips_to_end: section.flag("skipToEnd", false)?,
        path_header: section.flag("fileHeader", false)?.then(|| path_header.to_owned()),
        has_offset_header: section.flag("byteOffsetHeader", false)?,
        idle_timeout: section.milliseconds("idleTimeout", 120_000)?,
        position_interval: section.milliseconds("writePosInterval", 3000)?,
    }))
}

impl Source for Taildir {
    fn input(&self) -> Option<String> {
        Some(self.input.clone())
    }

    fn run(self: Box<Self>, outlet: Outlet) -> Result<()> {
        let mut tailer = Tailer::new(*self, outlet)?;
        let (mut watch, mut unsaved_since) = (Watch::new(USUAL_PAUSE), None);
        loop {
            tailer.look()?;
            if tailer.is_busy {
                unsaved_since.get_or_insert_with(Instant::now);
            }
            let (folders, stop) = (tailer.settings.groups.iter().map(|group| &*group.folder), &*tailer.outlet.stop);
            let stops = watch.pause(std::mem::take(&mut tailer.is_busy), tailer.log_count(), folders, [stop, stop]);
            if stops || unsaved_since.take_if(|since| since.elapsed() >= tailer.settings.position_interval).is_some() {
                tailer.save_position_file()?;
            }
            if stops {
                return Ok(());
            }
        }
    }
}
