//! Namespaces and definitions, and the embedded store as a [`Store`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use skep_catalog::{Catalog, Record};
use skep_core::table::Properties;
use skep_core::{Error, Result, lock};
use skep_warehouse::Commit;

use super::{Embedded, counter, folder};
use crate::cell::{Column, Mutation};
use crate::definition::{DEFAULT_NAMESPACE, Definition, Name, check_namespace};
use crate::scan::{Rows, Scan};
use crate::{NamespaceChange, Store};

/// They are always there.
const OWN_NAMESPACES: [&str; 2] = [DEFAULT_NAMESPACE, "hbase"];

#[derive(Serialize, Deserialize)]
struct Namespace(Properties);

impl Record for Namespace {
    const KIND: &'static str = "HBase namespace";
}

impl Record for Definition {
    const KIND: &'static str = "HBase table";
}

fn namespace(catalog: &dyn Catalog, name: &str) -> Result<Option<Properties>> {
    let stored = Namespace::load(catalog, name)?.map(|Namespace(properties)| properties);
    Ok(stored.or_else(|| OWN_NAMESPACES.contains(&name).then(Properties::new)))
}

fn table_names(catalog: &dyn Catalog) -> Result<Vec<Name>> {
    Definition::names(catalog)?.iter().map(|name| Name::parse(name)).collect()
}

pub fn definition(catalog: &dyn Catalog, name: &Name) -> Result<Option<Definition>> {
    Definition::load(catalog, &name.to_string())
}

pub(super) fn existing(catalog: &dyn Catalog, name: &Name) -> Result<Definition> {
    definition(catalog, name)?.ok_or_else(|| name.unknown())
}

pub fn create(commit: &mut Commit, name: &Name, new: &Definition) -> Result<()> {
    new.check()?;
    let location = folder::location(name);
    if namespace(commit.catalog(), &name.namespace)?.is_none() {
        return Err(Error::semantic(format!("Unknown namespace {}!", name.namespace)));
    } else if definition(commit.catalog(), name)?.is_some() {
        return Err(Error::semantic(format!("Table already exists: {name}!")));
    } else if !commit.is_empty(&location)? {
        return Err(Error::execution(format!("`{location}' is the folder for {name}, and it already has files")));
    }
    commit.change(new.put(&name.to_string())?);
    commit.make_folder(&location)
}

pub fn remove(commit: &mut Commit, name: &Name) -> Result<()> {
    commit.change(Definition::remove(&name.to_string()));
    commit.remove(&folder::location(name))
}

/// Whether cells that are gone under `old` could be seen again under `new`, as long as the files have them.
fn revives(old: &Definition, new: &Definition) -> bool {
    new.families.iter().any(|(name, new)| match old.families.get(name) {
        Some(old) => new.versions != old.versions || new.ttl > old.ttl || new.min_versions > old.min_versions,
        None => old.former.contains(name),
    })
}

impl Embedded {
    fn redefine(&self, name: &Name, change: impl FnOnce(&mut Commit, &mut Definition) -> Result<()>) -> Result<()> {
        self.warehouse.begin().commit(|commit| {
            let mut definition = existing(commit.catalog(), name)?;
            change(commit, &mut definition)?;
            definition.put(&name.to_string()).map(|change| commit.change(change))
        })
    }

    fn use_trash(&self, commit: &mut Commit, verb: &str, name: &Name) -> Result<()> {
        self.warehouse.configured_settings().map(|settings| commit.use_trash(format!("hbase {verb} {name}"), &settings))
    }

    fn forget(&self, name: &Name) {
        lock(&self.open).remove(name);
    }
}

impl Store for Embedded {
    fn namespaces(&self) -> Result<BTreeMap<String, Properties>> {
        let snapshot = self.warehouse.snapshot()?;
        let names = Namespace::names(snapshot.catalog()?)?.into_iter().chain(OWN_NAMESPACES.map(str::to_owned));
        names.map(|name| Ok((name.clone(), namespace(snapshot.catalog()?, &name)?.unwrap_or_default()))).collect()
    }

    fn change_namespace(&self, name: &str, change: &NamespaceChange) -> Result<()> {
        check_namespace(name)?;
        self.warehouse.begin().commit(|commit| {
            let change = match change(namespace(commit.catalog(), name)?)? {
                Some(properties) => Namespace(properties).put(name)?,
                None if OWN_NAMESPACES.contains(&name) => {
                    return Err(Error::semantic(format!("Reserved namespace {name} cannot be removed.")));
                }
                None if let Some(table) = table_names(commit.catalog())?.iter().find(|it| it.namespace == name) => {
                    return Err(Error::semantic(format!(
                        "Only empty namespaces can be removed, and {name} has {table}"
                    )));
                }
                None => Namespace::remove(name),
            };
            commit.change(change);
            Ok(())
        })
    }

    fn names(&self) -> Result<Vec<Name>> {
        table_names(self.warehouse.snapshot()?.catalog()?)
    }

    fn definition(&self, name: &Name) -> Result<Option<Definition>> {
        definition(self.warehouse.snapshot()?.catalog()?, name)
    }

    fn create(&self, name: &Name, definition: &Definition) -> Result<()> {
        self.warehouse.begin().commit(|commit| create(commit, name, definition))
    }

    fn alter(&self, name: &Name, change: &dyn Fn(&mut Definition) -> Result<()>) -> Result<()> {
        let changed = |old: &Definition| {
            let mut new = old.clone();
            change(&mut new).and_then(|()| new.check())?;
            new.former.extend(old.families.keys().cloned());
            new.former.retain(|name| !new.families.contains_key(name));
            Ok(new)
        };
        let old = self.existing(name)?;
        if revives(&old, &changed(&old)?) {
            self.compact(name)?;
        }
        self.redefine(name, |_, definition| changed(definition).map(|new| *definition = new))
    }

    fn set_enabled(&self, name: &Name, is_enabled: bool) -> Result<()> {
        self.redefine(name, |_, definition| match std::mem::replace(&mut definition.is_disabled, !is_enabled) {
            was_disabled if was_disabled == is_enabled => Ok(()),
            true => Err(Error::semantic(format!("{name} is disabled already"))),
            false => Err(Error::semantic(format!("{name} is enabled already"))),
        })
    }

    fn drop_table(&self, name: &Name) -> Result<()> {
        self.forget(name);
        self.warehouse.begin().commit(|commit| match existing(commit.catalog(), name)?.is_disabled {
            true => self.use_trash(commit, "drop", name).and_then(|()| remove(commit, name)),
            false => Err(Error::semantic(format!("Table {name} is enabled. Disable it first."))),
        })
    }

    fn truncate(&self, name: &Name) -> Result<()> {
        self.forget(name);
        self.redefine(name, |commit, definition| {
            definition.is_disabled = false;
            definition.former.clear();
            self.use_trash(commit, "truncate", name)?;
            commit.clear(&folder::location(name), |file| file.is_hidden())
        })
    }

    fn compact(&self, name: &Name) -> Result<()> {
        self.merge_files(name, true).map(drop)
    }

    fn scan(&self, name: &Name, scan: Scan) -> Result<Box<dyn Rows>> {
        self.view(name)?.scan(scan)
    }

    fn mutate(&self, name: &Name, mutations: &[Mutation]) -> Result<()> {
        self.change(name, mutations)
    }

    fn increment(&self, name: &Name, key: &[u8], column: &Column, amount: i64) -> Result<i64> {
        let mut sum = amount;
        self.update(name, key, std::slice::from_ref(column), |old| {
            sum = old[0].as_ref().map_or(Ok(0), |old| counter(old, column))?.wrapping_add(amount);
            // Clients read a counter by adding nothing to it.
            Ok(Vec::from_iter((amount != 0 || old[0].is_none()).then(|| (column.clone(), sum.to_be_bytes().to_vec()))))
        })?;
        Ok(sum)
    }

    fn append(&self, name: &Name, key: &[u8], column: &Column, end: &[u8]) -> Result<Vec<u8>> {
        Ok(self.append_all(name, key, std::slice::from_ref(column), &[end])?.1.concat())
    }
}
