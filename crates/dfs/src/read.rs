//! The verbs that give out a file's bytes: `cat`, `text`, `head`, `tail` and `getmerge`.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use skep_core::{Error, IoContext, Result};
use skep_fs::{Input, Store};

use crate::{Call, Item, Shell};

/// How much `head` and `tail` show.
const GLIMPSE: u64 = 1024;

/// Copies to the output what `part` makes of each file.
fn print(
    shell: &mut Shell,
    paths: &[String],
    mut part: impl FnMut(&Item, Input) -> Result<Box<dyn Read>>,
) -> Result<()> {
    let (files, pin) = shell.survey(paths, Store::Warehouse, |item, _| {
        if item.entry.is_folder { Err(item.refusal("Is a directory")) } else { Ok(item) }
    })?;
    let mut buffer = vec![0; 256 << 10];
    for file in files {
        let printed = pin.open(&file.entry).and_then(|input| part(&file, input)).and_then(|mut bytes| {
            while let count @ 1.. = bytes.read(&mut buffer).naming(&file.shown)? {
                shell.out.write_all(&buffer[..count]).map_err(Error::output)?;
            }
            Ok(())
        });
        shell.tolerate(printed)?;
    }
    Ok(())
}

pub fn cat(shell: &mut Shell, call: &Call) -> Result<()> {
    print(shell, &call.args, |_, input| Ok(Box::new(input)))
}

pub fn text(shell: &mut Shell, call: &Call) -> Result<()> {
    print(shell, &call.args, |file, input| {
        skep_formats::as_text(file.entry.location.name(), input).map_err(|error| error.within(&file.shown))
    })
}

pub fn head(shell: &mut Shell, call: &Call) -> Result<()> {
    print(shell, &call.args, |_, input| Ok(Box::new(input.take(GLIMPSE))))
}

pub fn tail(shell: &mut Shell, call: &Call) -> Result<()> {
    let mut shown_up_to = None;
    loop {
        print(shell, &call.args, |file, input| {
            let start =
                shown_up_to.replace(input.size()).unwrap_or(input.size().saturating_sub(GLIMPSE)).min(input.size());
            Ok(Box::new(io::Cursor::new(input.range(start..input.size()).naming(&file.shown)?)))
        })?;
        if !call.has("f") || shell.status != 0 {
            return Ok(());
        }
        shell.out.flush().map_err(Error::output)?;
        std::thread::sleep(Duration::from_secs(1));
    }
}

pub fn getmerge(shell: &mut Shell, call: &Call) -> Result<()> {
    let (sources, shown) = call.sources_and_target();
    let (files, pin) = shell.survey(sources, Store::Warehouse, |item, fs| {
        if item.entry.is_folder { item.children(fs) } else { Ok(vec![item]) }
    })?;
    if shell.status != 0 {
        return Ok(());
    }
    let (fs, target) = (shell.warehouse.fs(), shell.locate(shown, Store::Local)?);
    let files = files
        .concat()
        .into_iter()
        .filter(|file| !file.entry.is_folder && (file.entry.size > 0 || !call.has("skip-empty-file")));
    let (files, existing): (Vec<_>, _) = (files.collect(), fs.entry(&target)?);
    if let Some(source) =
        files.iter().find(|file| existing.as_ref().is_some_and(|existing| existing.id == file.entry.id))
    {
        return Err(source.refusal("is the target too"));
    }
    let path = fs.on_disk(&target)?;
    let mut merged =
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| File::create(&path)).naming(shown)?;
    for file in files {
        let end: &[u8] = if call.has("nl") { b"\n" } else { b"" };
        pin.open(&file.entry)?
            .copy_to(&mut merged)
            .and_then(|()| io::Write::write_all(&mut merged, end))
            .naming(shown)?;
    }
    Ok(())
}
