//! Modes, owners and replication. On this machine a mode is the file's own. The others have no meaning there, and are kept
//! in extended attributes so that `ls` and `stat` show what was set.

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, UNIX_EPOCH};

use skep_core::{Error, IoContext, Result};
use skep_fs::{Attribute, Entry, FileSystem, Location, Ownership, Store};

use crate::{Call, Item, Shell};

const OWNER: &str = "user.skep.owner";
const GROUP: &str = "user.skep.group";
const REPLICATION: &str = "user.skep.replication";

pub fn ownership(entry: &Entry, fs: &FileSystem) -> Ownership {
    if let Some(own) = &entry.ownership {
        return Ownership::clone(own);
    }
    let read = |name| {
        let mut value = [0; 256];
        let length = rustix::fs::getxattr(fs.on_disk(&entry.location).ok()?, name, &mut value).ok()?;
        Some(String::from_utf8_lossy(&value[..length]).into_owned())
    };
    let (group, replication) =
        (read(GROUP).unwrap_or("supergroup".to_owned()), read(REPLICATION).unwrap_or("1".to_owned()));
    Ownership { owner: read(OWNER).unwrap_or_else(skep_fs::user_name), group, replication }
}

/// `shown` is what an error calls it.
pub fn set(fs: &FileSystem, location: &Location, shown: &str, attribute: Attribute) -> Result<()> {
    if let Some(store) = fs.changeable_remote(location)? {
        return store.set(location, attribute).naming(shown);
    }
    let path = fs.on_disk(location)?;
    let store = |name: &str, value: &str| {
        Ok(rustix::fs::setxattr(&path, name, value.as_bytes(), rustix::fs::XattrFlags::empty())?)
    };
    match attribute {
        Attribute::Mode(mode) => std::fs::set_permissions(&path, Permissions::from_mode(mode)),
        Attribute::Owner(owner) => store(OWNER, owner),
        Attribute::Group(group) => store(GROUP, group),
        Attribute::Replication(count) => store(REPLICATION, &count.to_string()),
        Attribute::Modified(time) => {
            File::open(&path).and_then(|file| file.set_modified(UNIX_EPOCH + Duration::from_millis(time.max(0) as u64)))
        }
    }
    .naming(shown)
}

/// Gives each match of the arguments after the first its `attributes`, and gives the items.
fn each<'a>(
    shell: &mut Shell,
    call: &Call,
    recursive: bool,
    attributes: impl Fn(&Entry) -> Vec<Attribute<'a>>,
) -> Result<Vec<Item>> {
    let (items, _) = shell.survey(&call.args[1..], Store::Warehouse, |item, fs| {
        let items = if recursive { item.tree(fs)? } else { vec![item] };
        // Contents first, while their folder can still be entered.
        for Item { shown, entry } in items.iter().rev() {
            attributes(entry).into_iter().try_for_each(|attribute| set(fs, &entry.location, shown, attribute))?;
        }
        Ok(items)
    })?;
    Ok(items.concat())
}

pub fn chmod(shell: &mut Shell, call: &Call) -> Result<()> {
    let text = &call.args[0];
    changed_mode(text, 0, false)
        .ok_or_else(|| Error::parse(format!("chmod : mode '{text}' does not match the expected pattern.")))?;
    let change = |entry: &Entry| Vec::from_iter(changed_mode(text, entry.mode, entry.is_folder).map(Attribute::Mode));
    each(shell, call, call.has("R"), change).map(drop)
}

/// `text` is octal, or clauses such as `u+x,go-w`.
fn changed_mode(text: &str, mode: u32, is_folder: bool) -> Option<u32> {
    if let Ok(octal) = u32::from_str_radix(text, 8) {
        return Some(octal).filter(|octal| *octal <= 0o1777 && (3..=4).contains(&text.len()));
    }
    text.split(',').try_fold(mode, |mode, clause| {
        let (who, change) = clause.split_at(clause.find(['+', '-', '='])?);
        let bits = |letters: &str, table: &[(char, u32)]| {
            letters.chars().try_fold(0, |bits, c| Some(bits | table.iter().find(|(own, _)| *own == c)?.1))
        };
        let whose =
            bits(if who.is_empty() { "a" } else { who }, &[('u', 0o700), ('g', 0o70), ('o', 0o1007), ('a', 0o1777)])?;
        let if_executable = if is_folder || mode & 0o111 != 0 { 0o111 } else { 0 };
        let named = whose
            & bits(&change[1..], &[('r', 0o444), ('w', 0o222), ('x', 0o111), ('X', if_executable), ('t', 0o1000)])?;
        Some(match &change[..1] {
            "+" => mode | named,
            "-" => mode & !named,
            _ => mode & !whose | named,
        })
    })
}

fn set_names(shell: &mut Shell, call: &Call, owner: &str, group: &str) -> Result<()> {
    if format!("{owner}{group}").is_empty()
        || [owner, group].iter().any(|name| name.len() > 200 || name.contains([':', ' ', '\n']))
    {
        return Err(Error::parse(format!("'{}' does not match expected pattern for [owner][:group].", call.args[0])));
    }
    let names = [(owner, Attribute::Owner(owner)), (group, Attribute::Group(group))];
    let given = || names.iter().filter(|(name, _)| !name.is_empty()).map(|(_, attribute)| *attribute).collect();
    each(shell, call, call.has("R"), |_| given()).map(drop)
}

pub fn chown(shell: &mut Shell, call: &Call) -> Result<()> {
    let (owner, group) = call.args[0].split_once(':').unwrap_or((&call.args[0], ""));
    set_names(shell, call, owner, group)
}

pub fn chgrp(shell: &mut Shell, call: &Call) -> Result<()> {
    set_names(shell, call, "", &call.args[0])
}

pub fn setrep(shell: &mut Shell, call: &Call) -> Result<()> {
    let count: std::num::NonZeroU16 =
        call.args[0].parse().map_err(|_| Error::parse("replication must be a number of at least 1"))?;
    let of_file = |entry: &Entry| Vec::from_iter((!entry.is_folder).then_some(Attribute::Replication(count.get())));
    let items = each(shell, call, true, of_file)?;
    let files = || items.iter().filter(|item| !item.entry.is_folder);
    files().try_for_each(|file| shell.say(format!("Replication {count} set: {}", file.shown)))?;
    files().filter(|_| call.has("w")).try_for_each(|file| shell.say(format!("Waiting for {} ... done", file.shown)))
}
