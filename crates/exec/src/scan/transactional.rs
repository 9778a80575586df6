//! The folders that Hive's transactional tables leave: a `base_N` with the rows as of a transaction, and a `delta_M_N`
//! or a `delete_delta_M_N` with what later ones did. Compaction writes wider ones, and removes the others only later.
//!
//! Only a metastore knows which transactions are open or aborted. Without one, all count as committed.

use std::cmp::Reverse;
use std::collections::HashMap;

use skep_catalog::Catalog;
use skep_core::table::Table;
use skep_core::{Error, IoContext, Result};
use skep_formats::{Format, OrcTail, Revisions, RowId};
use skep_fs::{Entry, Location};
use skep_warehouse::Pin;

/// Beside a file that is being streamed to. It ends with the length up to which that file is whole.
const FLUSH_LENGTH: &str = "_flush_length";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Span {
    /// -1 for a base.
    first: i64,
    last: i64,
    /// Absent once compacted.
    statement: Option<i32>,
    /// Tells two compactions of the same transactions apart.
    compaction: i64,
    is_deletes: bool,
}

impl Span {
    fn named(name: &str) -> Option<Self> {
        let (name, compaction) =
            name.split_once("_v").map_or(Some((name, 0)), |(name, id)| Some((name, id.parse().ok()?)))?;
        let (kind, numbers) =
            ["base_", "delta_", "delete_delta_"].iter().find_map(|it| Some((*it, name.strip_prefix(it)?)))?;
        let numbers = numbers.split('_').map(|number| number.parse().ok()).collect::<Option<Vec<i64>>>()?;
        let (first, last, statement) = match (kind, &numbers[..]) {
            ("base_", &[last]) => (-1, last, None),
            ("base_", _) => return None,
            (_, &[first, last]) => (first, last, None),
            (_, &[first, last, statement]) => (first, last, Some(statement as i32)),
            _ => return None,
        };
        Some(Self { first, last, statement, compaction, is_deletes: kind == "delete_delta_" })
    }

    /// Those that cover others come before them.
    fn order(&self) -> impl Ord + use<> {
        (self.first, Reverse(self.last), self.statement.is_some(), Reverse(self.compaction))
    }
}

/// The spans that together have every transaction once.
fn current(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_by_key(Span::order);
    let mut latest: Option<Span> = None;
    spans.retain(|span| {
        let is_current = latest.is_none_or(|latest| span.last > latest.last || span.order() == latest.order());
        latest = if is_current { Some(*span) } else { latest };
        is_current
    });
    spans
}

/// Outside a table that `is_transactional`, a folder counts only if its number is padded as Hive's are, so that
/// `base_2019` is just a folder.
fn span_of(root: &Location, file: &Entry, is_transactional: bool) -> Option<Span> {
    let (folder, _) = file.location.below(root)?.trim_start_matches('/').split_once('/')?;
    Span::named(folder).filter(|_| is_transactional || (folder.contains("_0") && folder.len() >= "base_0000000".len()))
}

/// What `list` gives for the table's `roots`. Where Hive may be at work on them, that must be a moment at which it is not.
pub fn listed(
    table: &Table,
    catalog: &dyn Catalog,
    roots: &[Location],
    list: impl FnOnce() -> Result<Vec<Vec<Entry>>>,
) -> Result<Vec<Vec<Entry>>> {
    let Some(metastore) = catalog.metastore().filter(|_| table.is_transactional()) else { return list() };
    let (before, files) = (metastore.settled_transaction(), list()?);
    let has_spans =
        roots.iter().zip(&files).any(|(root, all)| all.iter().any(|file| span_of(root, file, true).is_some()));
    match has_spans && (before.is_none() || before != metastore.settled_transaction()) {
        true => Err(Error::not_implemented(format!(
            "reading {} while Hive may have open or aborted transactions",
            table.name
        ))),
        false => Ok(files),
    }
}

/// Of the `files` below `root`, those that hold its rows, each with what has happened to them since.
pub fn select(
    root: &Location,
    files: Vec<Entry>,
    format: &Format,
    is_transactional: bool,
    pin: &Pin,
) -> Result<Vec<(Entry, Option<Revisions>)>> {
    let mut files: Vec<_> = files.into_iter().map(|file| (span_of(root, &file, is_transactional), file)).collect();
    let spans = current(files.iter().filter_map(|(span, _)| *span).collect());
    let Some(earliest) = spans.first() else { return Ok(files.into_iter().map(|(_, file)| (file, None)).collect()) };
    // Files from before the table was transactional count until there is a base.
    let spans: std::collections::HashSet<_> =
        spans.iter().copied().map(Some).chain((earliest.first >= 0).then_some(None)).collect();
    files.retain(|(span, _)| spans.contains(span));
    let lengths = flush_lengths(
        files.extract_if(.., |(_, file)| file.location.name().ends_with(FLUSH_LENGTH)).map(|it| it.1),
        pin,
    )?;
    for (_, file) in &mut files {
        file.size = lengths.get(&format!("{}{FLUSH_LENGTH}", file.location)).map_or(file.size, |it| file.size.min(*it));
    }
    files.retain(|(_, file)| file.size > 0);

    let (mut revisions, mut rows_before) = (Revisions::default(), HashMap::new());
    let within = |file: &Entry| {
        let name = format!("`{}'", file.location);
        move |error: Error| error.within(name)
    };
    for (_, file) in
        files.iter().filter(|(span, _)| span.is_some_and(|it| it.first >= 0) && matches!(format, Format::Orc(_)))
    {
        revisions.add(pin.open(file)?).map_err(within(file))?;
    }
    files.retain(|(span, _)| span.is_none_or(|span| !span.is_deletes));
    let revised = |(span, file): (Option<Span>, Entry)| {
        let mut revisions = Some(revisions.clone()).filter(|revisions| !revisions.is_empty());
        // A file that has kept a name such as `000001_0` has no ids. Its rows are counted through its bucket's files.
        if let Some((revisions, Ok(bucket))) =
            revisions.as_mut().zip(file.location.name().split('_').next().map(str::parse))
        {
            let (transaction, statement) = span.map_or((0, 0), |span| (span.last, span.statement.unwrap_or(0)));
            let before = rows_before.entry((span, bucket)).or_insert(0);
            revisions.first_row = RowId::new(transaction, bucket, statement, *before);
            *before += OrcTail::read(pin.open(&file)?).map_err(within(&file))?.rows() as i64;
        }
        Ok((file, revisions))
    };
    files.into_iter().map(revised).collect()
}

fn flush_lengths(files: impl Iterator<Item = Entry>, pin: &Pin) -> Result<HashMap<String, u64>> {
    let length = |file: Entry| {
        let end = file.size / 8 * 8;
        let bytes = pin.open(&file)?.range(end.saturating_sub(8)..end).naming(&file.location)?;
        Ok((file.location.to_string(), bytes.try_into().map_or(0, u64::from_be_bytes)))
    };
    files.map(length).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compacted_folders_hide_those_that_they_cover() {
        let kept = ["base_5_v9", "delta_6_8", "delete_delta_6_8", "delta_9_9_0", "delta_9_9_1"];
        let covered = ["base_3", "base_5", "delta_4_4_0", "delta_6_6_0", "delete_delta_7_7_0", "delta_8_8_0"];
        let spans = |names: &[&str]| names.iter().map(|name| Span::named(name).unwrap()).collect::<Vec<_>>();
        assert_eq!(current(spans(&[&covered[..], &kept].concat())), spans(&kept));
    }
}
