//! The sinks that make files: `hdfs` and `file_roll`.

use std::time::Duration;

use skep_core::{Error, Result};
use skep_formats::codec::Codec;
use skep_fs::{Location, Store};
use skep_values::date_pattern::DatePattern;
use skep_values::time::{self, Zone};

use super::escapes::{Clock, Template, confine};
use super::{Sink, Surroundings};
use crate::config::Section;
use crate::event::Events;
use crate::log;
use crate::store::{FileTarget, Form, Packing, Rolling, Shelf, Target};

struct Hdfs {
    rolling: Rolling,
    clock: Clock,
    /// The rest of the path, and then the prefix of the file's name.
    template: Template,
    /// The last that was opened.
    file: FileTarget,
    bucket: Vec<u8>,
}

struct FileRoll {
    rolling: Rolling,
    prefix: String,
    /// For names that have the time of their opening, and not that of the agent's start.
    time: Option<DatePattern>,
    zone: Zone,
    file: FileTarget,
}

fn text_form(section: &Section, key: &str) -> Result<Form> {
    let kinds = [
        ("text", "serialization.BodyTextEventSerializer", false),
        ("header_and_text", "serialization.HeaderAndBodyTextEventSerializer", true),
    ];
    let has_headers = section.kind(key, Some("text"), &kinds, "avro_event")?;
    Ok(Form::Text { has_headers, has_line_feed: section.section(key).flag("appendNewline", true)? })
}

/// Part of a file's name, which has no escapes.
fn affix(section: &Section, key: &str) -> Result<String> {
    section.read(key, Some(""), |text| match text.len() <= 30 && !text.contains(['/', '\0']) {
        true => Ok(text.to_owned()),
        false => Err(Error::semantic("expected at most 30 bytes, and no slash")),
    })
}

/// A sink's own folder, which need not be there yet.
fn root(path: &str, bare: Store, Surroundings { warehouse, settings }: &Surroundings) -> Result<String> {
    let root = Location::resolve(path, bare, settings)?;
    for folder in root.ancestors() {
        if warehouse.fs().entry(&folder)?.is_some_and(|entry| !entry.is_folder) {
            return Err(Error::semantic(format!("`{folder}' is not a folder")));
        }
    }
    Ok(root.to_string())
}

fn packing(hdfs: &Section) -> Result<Packing> {
    let codec =
        hdfs.optional("codeC", |name| (!name.eq_ignore_ascii_case("none")).then(|| Codec::named(name)).transpose())?;
    let codec = codec.flatten().map(|codec| codec.class.to_owned());
    let types = [("SequenceFile", None), ("DataStream", Some(false)), ("CompressedStream", Some(true))];
    hdfs.moot("writeFormat");
    let problem = match hdfs.choice("fileType", Some("SequenceFile"), &types)? {
        None => {
            let is_text = hdfs.choice("writeFormat", Some("Writable"), &[("Writable", false), ("Text", true)])?;
            return Ok(Packing { codec, sequence_of_text: Some(is_text) });
        }
        Some(is_packed) if is_packed == codec.is_some() => return Ok(Packing { codec, sequence_of_text: None }),
        Some(true) => "a CompressedStream needs `hdfs.codeC`",
        Some(false) => "a DataStream cannot have `hdfs.codeC`; make it a CompressedStream",
    };
    Err(Error::semantic(problem).within(hdfs.place("fileType")))
}

pub fn hdfs(section: &Section, surroundings: &Surroundings) -> Result<Box<dyn Sink>> {
    let hdfs = section.section("hdfs");
    let (root, rest) = hdfs.read("path", None, |path| {
        let fixed = path.find('%').map_or(path.len(), |escape| path[..escape].rfind('/').map_or(0, |slash| slash + 1));
        if fixed < path.len() && path[..fixed].ends_with("://") {
            return Err(Error::semantic("a file system's name cannot have an escape"));
        }
        let root = root(if fixed == 0 { "." } else { &path[..fixed] }, Store::Warehouse, surroundings)?;
        Ok((root, Template::parse(&format!("{}/", &path[fixed..]))?))
    })?;
    let template = rest.then(hdfs.read("filePrefix", Some("FlumeData"), Template::parse)?);
    let (packing, mut suffix) = (packing(&hdfs)?, affix(&hdfs, "fileSuffix")?);
    if let Some(codec) = packing.codec.as_deref().map(Codec::of_class).transpose()? {
        if suffix.is_empty() {
            suffix = codec.extension.to_owned();
        } else if packing.sequence_of_text.is_none() && !suffix.ends_with(codec.extension) {
            let place = hdfs.place("fileSuffix");
            log::warn(format!("{place}: a query unpacks only files whose names end in {}", codec.extension));
        }
    }
    let text = text_form(section, "serializer")?;
    let rolling = Rolling {
        sink: section.name().to_owned(),
        form: if packing.sequence_of_text.is_some() { Form::Stamped } else { text },
        interval: Duration::from_secs(hdfs.number("rollInterval", 30)?),
        idle: Duration::from_secs(hdfs.number("idleTimeout", 0)?),
        size: hdfs.number("rollSize", 1024)?,
        count: hdfs.number("rollCount", 10)?,
        most_open: hdfs.bounded("maxOpenFiles", 1..=u64::MAX)?.unwrap_or(5000) as usize,
    };
    hdfs.tuning(
        "batchSize callTimeout threadsPoolSize rollTimerPoolSize minBlockReplicas closeTries retryInterval txnEventMax",
    )?;
    hdfs.moot(
        "inUsePrefix inUseSuffix emptyInUseSuffix kerberosPrincipal kerberosKeytab proxyUser useRawLocalFileSystem",
    );
    let file = FileTarget { root, stem: String::new(), number: 0, suffix, packing };
    Ok(Box::new(Hdfs { rolling, clock: Clock::configure(&hdfs)?, template, file, bucket: Vec::new() }))
}

impl Sink for Hdfs {
    fn take(&mut self, events: &Events, shelf: &mut Shelf) {
        self.bucket.clear();
        self.clock.expand(&self.template, events, &mut None, &mut self.bucket);
        let bucket = String::from_utf8_lossy(&self.bucket);
        shelf.append(&self.rolling, &bucket, events, || {
            (self.file.stem, self.file.number) = (confine(&bucket) + ".", skep_core::now().max(self.file.number + 1));
            Target::File(self.file.clone())
        });
    }
}

pub fn file_roll(section: &Section, surroundings: &Surroundings) -> Result<Box<dyn Sink>> {
    let sink = section.section("sink");
    let root = sink.read("directory", None, |path| root(path, Store::Local, surroundings))?;
    let managers = [
        ("default", "formatter.output.DefaultPathManager", None),
        ("rolltime", "formatter.output.RollTimePathManager", Some("yyyyMMddHHmmss")),
    ];
    let time = sink.kind("pathManager", Some("default"), &managers, "")?.map(DatePattern::new).transpose();
    let prefix = confine(sink.text("pathManager.prefix").unwrap_or_default());
    let extension = affix(&sink, "pathManager.extension")?;
    let suffix = if extension.is_empty() { extension } else { format!(".{extension}") };
    let (form, interval) = (text_form(&sink, "serializer")?, Duration::from_secs(sink.number("rollInterval", 30)?));
    let rolling = Rolling {
        sink: section.name().to_owned(),
        form,
        interval,
        idle: Duration::ZERO,
        size: 0,
        count: 0,
        most_open: 1,
    };
    section.tuning("batchSize sink.batchSize")?;
    let file = FileTarget {
        root,
        stem: format!("{prefix}{}-", skep_core::now()),
        number: 0,
        suffix,
        packing: Packing::default(),
    };
    Ok(Box::new(FileRoll { rolling, prefix, time: time.map_err(Error::internal)?, zone: section.zone(), file }))
}

impl Sink for FileRoll {
    fn take(&mut self, events: &Events, shelf: &mut Shelf) {
        shelf.append(&self.rolling, "", events, || {
            if let Some(pattern) = &self.time {
                let mut now = Vec::new();
                pattern.write(i128::from(skep_core::now() / 1000) * time::SECOND, self.zone, &mut now);
                self.file.stem = format!("{}{}-", self.prefix, String::from_utf8_lossy(&now));
            }
            self.file.number += 1;
            Target::File(self.file.clone())
        });
    }
}
