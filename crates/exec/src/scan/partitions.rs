//! Which partitions a scan needs, and which it would have needed had they been registered.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringViewArray};
use datafusion::common::ScalarValue;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use skep_core::table::{Column, Storage, Table};
use skep_core::{Notices, Result, Type, partition};
use skep_fs::Location;
use skep_functions::{cast, from_engine};
use skep_warehouse::Snapshot;

use super::test::Test;
use crate::Lister;

/// How each partition that passes the `tests` is stored, and the values of its keys.
pub fn wanted(
    table: &Table,
    filters: &[Expr],
    tests: &[Test],
    lister: Lister,
) -> Result<Vec<(Storage, Vec<ScalarValue>)>> {
    let (catalog, fixed) = (lister.catalog()?, fixed_values(table, filters));
    let names = catalog.partition_names_from(&table.name, &name(table, &fixed))?;
    let (passing, keys): (Vec<_>, Vec<_>) =
        prune(table, &names, tests)?.into_iter().map(|(at, keys)| (names[at].clone(), keys)).unzip();
    let (found, mut keys) = (catalog.partitions_named(&table.name, &passing)?, passing.iter().zip(keys));
    if !lister.spread.is_some_and(|spread| spread.is_replayed) {
        check_unregistered(table, &names, fixed, tests, lister.snapshot, lister.notices)?;
    }
    Ok(found.into_iter().filter_map(|it| Some((it.storage, keys.find(|(name, _)| **name == it.name)?.1))).collect())
}

/// What the filters ask the first keys to equal, as far as they are strings. Other values have several spellings.
fn fixed_values(table: &Table, filters: &[Expr]) -> Vec<String> {
    let value = |key: &Column, filter: &Expr| match filter {
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) if left.try_as_col()?.name == key.name => {
            right.as_literal()?.try_as_str()?.map(str::to_owned)
        }
        _ => None,
    };
    let strings = table.partition_keys.iter().take_while(|key| key.ty == Type::String);
    strings.map_while(|key| filters.iter().find_map(|filter| value(key, filter))).collect()
}

/// For the values of the first keys.
fn name(table: &Table, values: &[String]) -> String {
    partition::name(table.partition_keys.iter().map(|key| &key.name).zip(values))
}

/// The positions of the partitions that pass the tests, with the values of their keys.
fn prune<'a>(
    table: &Table,
    names: &[String],
    tests: impl IntoIterator<Item = &'a Test>,
) -> Result<Vec<(usize, Vec<ScalarValue>)>> {
    let key = |(at, key): (usize, &Column)| {
        // Hive shows the default partition's name in a string column. In any other it is NULL.
        let value = |name| {
            partition::values(name).nth(at).filter(|value| key.ty.is_text() || value != partition::DEFAULT_VALUE)
        };
        let texts: StringViewArray = names.iter().map(|name| value(name)).collect();
        cast::column(&(Arc::new(texts) as ArrayRef), &Type::String, &key.ty)
    };
    let mut keys = table.partition_keys.iter().enumerate().map(key).collect::<Result<Vec<_>>>()?;
    let (mut tests, mut positions) = (Vec::from_iter(tests), Vec::from_iter(0..names.len()));
    // A Java function sees only the partitions that the other tests let through.
    tests.sort_by_key(|test| test.turn);
    for test in tests {
        let columns = test.columns.iter().map(|at| Arc::clone(&keys[at - table.storage.columns.len()])).collect();
        let passing = test.run(columns, positions.len())?;
        keys = keys.iter().map(|key| arrow::compute::filter(key, &passing)).collect::<Result<_, _>>()?;
        positions = passing.values().set_indices().map(|row| positions[row]).collect();
    }
    let values =
        |row| keys.iter().map(|key| ScalarValue::try_from_array(key, row).map_err(from_engine)).collect::<Result<_>>();
    positions.into_iter().enumerate().map(|(row, position)| Ok((position, values(row)?))).collect()
}

/// Warns of the folders with files that pass the tests and are no partition's. Only the folders that can pass are
/// entered, so a query for one day does not pay for years.
fn check_unregistered(
    table: &Table,
    registered: &[String],
    fixed: Vec<String>,
    tests: &[Test],
    snapshot: &Snapshot,
    notices: &Notices,
) -> Result<()> {
    let (fs, root) = (snapshot.fs(), Location::stored(&table.storage.location)?);
    // If no partition has the values, their folder may be spelled in another way.
    let has_fixed = !fixed.is_empty() && !registered.is_empty();
    let start = if has_fixed {
        (fixed.clone(), name(table, &fixed).split('/').fold(root, |folder, part| folder.join(part)))
    } else {
        (Vec::new(), root)
    };
    let (known, registered) = (start.0.len(), registered.iter().collect::<HashSet<_>>());
    let name = |values: &[String]| name(table, values);
    let mut found = Vec::from_iter(Some(start).filter(|(values, _)| !registered.contains(&name(values))));
    for (known, key) in (1..).zip(&table.partition_keys).skip(known) {
        let mut deeper = Vec::new();
        for (values, parent) in &found {
            let folders = fs.key_folders(parent, &key.name)?.into_iter();
            deeper.extend(folders.map(|(value, folder)| ([&values[..], &[value]].concat(), folder)));
        }
        deeper.retain(|(values, _)| !registered.contains(&name(values)));
        let names: Vec<_> = deeper.iter().map(|(values, _)| name(values)).collect();
        let can_run = |test: &&Test| test.columns.iter().all(|at| *at < table.storage.columns.len() + known);
        found =
            prune(table, &names, tests.iter().filter(can_run))?.into_iter().map(|(at, _)| deeper[at].clone()).collect();
    }
    if found.is_empty() {
        return Ok(());
    }
    let taken: HashSet<_> =
        snapshot.catalog()?.partitions(&table.name)?.into_iter().map(|it| it.storage.location).collect();
    found.retain(|(_, folder)| {
        !taken.contains(&folder.to_string()) && fs.data_files(folder).is_ok_and(|it| !it.is_empty())
    });
    let (which, them) = match &found[..] {
        [] => return Ok(()),
        [(_, folder)] => (format!("the folder `{folder}' is not a partition"), "it"),
        [(_, folder), ..] => (format!("{} folders such as `{folder}' are not partitions", found.len()), "them"),
    };
    notices.warn(format!("{0}: {which}, so no query reads {them}; `MSCK REPAIR TABLE {0}` adds {them}", table.name))
}
