//! The verbs that describe files: `ls`, `du`, `df`, `count`, `stat` and `test`.

use chrono::{DateTime, Local};
use skep_core::{Error, IoContext, Result};
use skep_fs::{FileSystem, Ownership, Store};

use crate::attributes::ownership;
use crate::{Call, Item, Shell};

const BLOCK_SIZE: u64 = 128 << 20;

/// With `-h`, such as `1.5 K`.
fn size(bytes: u64, call: &Call) -> String {
    let power = if call.has("h") { bytes.checked_ilog(1024).unwrap_or(0) } else { 0 };
    let (unit, letter) = (1u64 << (10 * power), char::from(b" KMGTPE"[power as usize]));
    match power {
        0 => bytes.to_string(),
        _ if bytes.is_multiple_of(unit) => format!("{} {letter}", bytes / unit),
        _ => format!("{:.1} {letter}", bytes as f64 / unit as f64),
    }
}

fn permissions(mode: u32) -> String {
    let letter = |(at, letter): (usize, char)| match (mode >> (8 - at) & 1 == 1, at == 8 && mode & 0o1000 != 0) {
        (granted, true) => ['T', 't'][usize::from(granted)],
        (granted, false) => ['-', letter][usize::from(granted)],
    };
    "rwxrwxrwx".chars().enumerate().map(letter).collect()
}

/// Lines whose cells are padded to their column's width, on the left where `right_aligned`.
fn aligned<const N: usize>(
    rows: &[[String; N]],
    least: [usize; N],
    right_aligned: [bool; N],
    gap: &str,
) -> Vec<String> {
    let widths: [usize; N] =
        std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).fold(least[at], usize::max));
    let cell = |(at, cell): (usize, &String)| match widths[at] {
        width if right_aligned[at] => format!("{cell:>width$}"),
        width => format!("{cell:<0$}", if at + 1 == N { 0 } else { width }),
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<Vec<_>>().join(gap)).collect()
}

pub fn ls(shell: &mut Shell, call: &Call) -> Result<()> {
    fn listed(folder: &Item, fs: &FileSystem, call: &Call, into: &mut Vec<Item>) -> Result<()> {
        let mut children = folder.children(fs)?;
        match () {
            () if call.has("t") => children.sort_by_key(|child| std::cmp::Reverse(child.entry.modified)),
            () if call.has("S") => children.sort_by_key(|child| std::cmp::Reverse(child.entry.size)),
            () => {}
        }
        if call.has("r") {
            children.reverse();
        }
        for child in children {
            into.push(child.clone());
            if child.entry.is_folder && call.has("R") {
                listed(&child, fs, call, into)?;
            }
        }
        Ok(())
    }
    shell.report(&call.paths(), |item, fs| {
        let (is_opened, mut items) = (item.entry.is_folder && !call.has("d"), Vec::new());
        if is_opened {
            listed(&item, fs, call, &mut items)?
        } else {
            items.push(item)
        }
        if call.has("q") {
            items.iter_mut().for_each(|item| item.shown = item.shown.replace(char::is_control, "?"));
        }
        if call.has("C") {
            return Ok(items.into_iter().map(|item| item.shown).collect());
        }
        let heading =
            (is_opened && !call.has("R") && !items.is_empty()).then(|| format!("Found {} items", items.len()));
        let row = |Item { shown, entry }: Item| {
            let Ownership { owner, group, replication } = ownership(&entry, fs);
            let time = DateTime::from_timestamp_millis(entry.modified).unwrap_or_default().with_timezone(&Local);
            let (kind, replication) = if entry.is_folder { ('d', "-".to_owned()) } else { ('-', replication) };
            [
                format!("{kind}{}", permissions(entry.mode)),
                replication,
                owner,
                group,
                size(entry.size, call),
                time.format("%F %H:%M").to_string(),
                shown,
            ]
        };
        let lines = aligned(
            &items.into_iter().map(row).collect::<Vec<_>>(),
            [0, 3, 0, 0, 10, 0, 0],
            [false, true, false, false, true, false, false],
            " ",
        );
        Ok(heading.into_iter().chain(lines).collect())
    })
}

/// The numbers of folders, files and bytes.
fn totals(item: &Item, fs: &FileSystem) -> Result<[u64; 3]> {
    let add = |[folders, files, bytes]: [u64; 3], Item { entry, .. }: &Item| {
        [folders + u64::from(entry.is_folder), files + u64::from(!entry.is_folder), bytes + entry.size]
    };
    Ok(item.tree(fs)?.iter().fold([0; 3], add))
}

pub fn du(shell: &mut Shell, call: &Call) -> Result<()> {
    let row = |item: &Item, fs: &FileSystem| {
        totals(item, fs).map(|[.., bytes]| [size(bytes, call), size(bytes, call), item.shown.clone()])
    };
    let (rows, _) =
        shell.survey(&call.paths(), Store::Warehouse, |item, fs| match item.entry.is_folder && !call.has("s") {
            true => item.children(fs)?.iter().map(|child| row(child, fs)).collect(),
            false => Ok(vec![row(&item, fs)?]),
        })?;
    let heading =
        call.has("v").then(|| ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"].map(str::to_owned));
    let rows: Vec<_> = heading.into_iter().chain(rows.into_iter().flatten()).collect();
    aligned(&rows, [0; 3], [false; 3], "  ").into_iter().try_for_each(|line| shell.say(line))
}

pub fn df(shell: &mut Shell, call: &Call) -> Result<()> {
    let root = ["/".to_owned()];
    let (rows, _) =
        shell.survey(if call.args.is_empty() { &root } else { &call.args }, Store::Warehouse, |item, fs| {
            let path = fs.on_disk(&item.entry.location).map_err(|_| Error::not_implemented("-df of a remote store"))?;
            let disk = rustix::fs::statvfs(path).map_err(std::io::Error::from).naming(&item.shown)?;
            let [total, used, free] =
                [disk.f_blocks, disk.f_blocks - disk.f_bfree, disk.f_bavail].map(|blocks| blocks * disk.f_frsize);
            let name = if item.entry.location.store == Store::Local { "file:///" } else { "hdfs:///" };
            Ok([
                name.to_owned(),
                size(total, call),
                size(used, call),
                size(free, call),
                format!("{:.0}%", used as f64 * 100.0 / total.max(1) as f64),
            ])
        })?;
    let rows = [vec![["Filesystem", "Size", "Used", "Available", "Use%"].map(str::to_owned)], rows].concat();
    aligned(&rows, [0; 5], [false, true, true, true, true], "  ").into_iter().try_for_each(|line| shell.say(line))
}

pub fn count(shell: &mut Shell, call: &Call) -> Result<()> {
    let line = |[a, b, c, d]: [&str; 4], [folders, files, bytes]: [String; 3], path: &str| {
        let quotas = if call.has("q") { format!("{a:>12} {b:>15} {c:>15} {d:>15} ") } else { String::new() };
        format!("{quotas}{folders:>12} {files:>12} {bytes:>18} {path}")
    };
    if call.has("v") {
        let names = ["DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"].map(str::to_owned);
        shell.say(line(["QUOTA", "REM_QUOTA", "SPACE_QUOTA", "REM_SPACE_QUOTA"], names, "PATHNAME"))?;
    }
    shell.report(&call.args, |item, fs| {
        Ok(vec![line(["none", "inf", "none", "inf"], totals(&item, fs)?.map(|total| size(total, call)), &item.shown)])
    })
}

pub fn stat(shell: &mut Shell, call: &Call) -> Result<()> {
    let (format, paths) = match call.args.split_first() {
        Some((format, paths)) if format.contains('%') && !paths.is_empty() => (format.as_str(), paths),
        _ => ("%y", &call.args[..]),
    };
    shell.report(paths, |Item { entry, .. }, fs| {
        let (attributes, mut chars, mut line) = (ownership(&entry, fs), format.chars(), String::new());
        let of_file = |value: String| if entry.is_folder { "0".to_owned() } else { value };
        while let Some(c) = chars.next() {
            line += &match if c == '%' { chars.next() } else { None } {
                Some('a') => format!("{:o}", entry.mode),
                Some('A') => permissions(entry.mode),
                Some('b') => entry.size.to_string(),
                Some('F') => (if entry.is_folder { "directory" } else { "regular file" }).to_owned(),
                Some('g') => attributes.group.clone(),
                Some('n') => entry.location.name().to_owned(),
                Some('o') => of_file(BLOCK_SIZE.to_string()),
                Some('r') => of_file(attributes.replication.clone()),
                Some('u') => attributes.owner.clone(),
                Some('x' | 'y') => {
                    DateTime::from_timestamp_millis(entry.modified).unwrap_or_default().format("%F %T").to_string()
                }
                Some('X' | 'Y') => entry.modified.to_string(),
                other => other.unwrap_or(c).to_string(),
            };
        }
        Ok(vec![line])
    })
}

pub fn test(shell: &mut Shell, call: &Call) -> Result<()> {
    let flag = match ["e", "d", "f", "s", "z", "r", "w"].into_iter().filter(|flag| call.has(flag)).collect::<Vec<_>>()[..]
    {
        [flag] => flag,
        [] => return Err(Error::parse("No test flag given")),
        _ => return Err(Error::parse("Only one test flag is allowed")),
    };
    let items = shell.matches(shell.warehouse.snapshot()?.fs(), &call.args[0], Store::Warehouse)?;
    let holds = |Item { entry, .. }: &Item| match flag {
        "d" => entry.is_folder,
        "f" => !entry.is_folder,
        "s" => entry.size > 0,
        "z" => entry.size == 0,
        "r" => entry.mode & 0o400 != 0,
        "w" => entry.mode & 0o200 != 0,
        _ => true,
    };
    shell.status = u8::from(items.is_empty() || !items.iter().all(holds));
    Ok(())
}
