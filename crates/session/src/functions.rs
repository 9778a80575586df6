//! Users' Java functions: where their jars are, and the statements that make and drop them.

use std::path::PathBuf;
use std::sync::Arc;

use skep_catalog::{Catalog, Function, Record};
use skep_core::settings::{AUX_JARS, DROP_IGNORES_MISSING, RELOADABLE_JARS};
use skep_core::{Error, IoContext, Result, Role, Settings};
use skep_fs::{Location, Store};
use skep_jvm::{Class, Contents, Launch};
use skep_plan::{Classes, function_name};
use skep_syntax::ast::{CreateFunction, Name, Resource};

use crate::Session;

impl Classes for Session {
    fn class(&self, name: &str) -> Result<Class> {
        self.load_class(&Function { class: name.to_owned(), ..Function::default() })
    }

    fn permanent(&self, catalog: &dyn Catalog, name: &str) -> Result<Option<Class>> {
        Function::load(catalog, name)?.map(|function| self.load_class(&function)).transpose()
    }
}

impl Session {
    fn on_disk(&self, locations: &[String]) -> Result<Vec<PathBuf>> {
        locations.iter().map(|location| self.warehouse.local_path(&Location::stored(location)?)).collect()
    }

    /// The jars that every session has, by lists of jars and folders. As in Hive, an entry need not exist.
    fn auxiliary_jars(&self) -> Result<Vec<PathBuf>> {
        let variable = |name| std::env::var(name).ok();
        let settings = [AUX_JARS, RELOADABLE_JARS].map(|setting| Some(self.settings.text(&setting).to_owned()));
        // Only the variable may part its entries with colons.
        let inherited = variable("HIVE_AUX_JARS_PATH").map(|list| list.replace("file://", "").replace(':', ","));
        let lists = settings.into_iter().chain([inherited, variable("HIVE_HOME").map(|home| home + "/auxlib")]);
        // Only an admin can have set them.
        let (mut jars, mut owners) = (Vec::new(), Settings::clone(&self.settings));
        owners.role = Role::Admin;
        for entry in Vec::from_iter(lists.flatten()).join(",").split(',').map(str::trim).filter(|it| !it.is_empty()) {
            let location = Location::resolve(entry.trim_end_matches("/*"), Store::Local, &owners)?;
            if location.store != Store::Local {
                self.settings.require(Role::Admin, format_args!("`{entry}', which any writer can replace,"))?;
            }
            let files = match self.warehouse.fs().entry(&location)? {
                Some(folder) if folder.is_folder => self.warehouse.fs().glob(&location.join("*.[jJ][aA][rR]"))?,
                file => Vec::from_iter(file),
            };
            jars.extend(
                files.iter().map(|file| self.warehouse.local_path(&file.location)).collect::<Result<Vec<_>>>()?,
            );
        }
        Ok(jars)
    }

    fn class_path(&self, function: &Function) -> Result<Vec<PathBuf>> {
        let own = function.jars.iter().zip(self.on_disk(&function.jars)?).map(|(location, jar)| {
            // Any writer can replace a jar in the warehouse, and would then run what they like.
            if self.settings.role == Role::Admin || Location::stored(location)?.store == Store::Local {
                return Ok(jar);
            }
            let unknown =
                || Error::semantic(format!("only an admin may run `{location}', which any writer can replace"));
            let digest = function.digests.get(location).ok_or_else(unknown)?;
            match Contents::read(&jar)? {
                contents if contents.digest() == *digest => contents.keep(self.warehouse.home()),
                _ => Err(Error::semantic(format!("`{location}' has changed since the function was made"))
                    .with_hint("an admin must make the function again")),
            }
        });
        Ok([self.auxiliary_jars()?, self.resources.jars.clone(), own.collect::<Result<_>>()?].concat())
    }

    fn load_class(&self, function: &Function) -> Result<Class> {
        if self.warehouse.is_sealed() {
            return Err(Error::execution("Java is not started"));
        }
        let cancel = self.shared.as_ref().map(|(_, cancel)| cancel.clone()).unwrap_or_default();
        let (jars, files) =
            (self.class_path(function)?, [&self.resources.files, &self.on_disk(&function.files)?[..]].concat());
        let root = self.warehouse.fs().on_disk(&Location::root(Store::Warehouse))?;
        let root = std::path::absolute(&root).naming(root.display())?.to_string_lossy().into_owned();
        let facts =
            vec![("hive.current.database", &*self.database), ("user.name", &self.user), ("skep.fs.root", &root)];
        let launch =
            Launch { jars, files, facts, settings: &self.settings, interrupt: Arc::new(move || cancel.check()) };
        self.java.class(&function.class, &launch)
    }

    pub(crate) fn create_function(&mut self, create: CreateFunction) -> Result<()> {
        let CreateFunction { name: Name { text: name, span }, is_temporary, class, resources } = create;
        let mut function = Function { class: class.value.trim().to_owned(), ..Function::default() };
        for (kind, path) in &resources {
            let location =
                Location::resolve(&path.value, Store::Local, &self.settings).map_err(|it| it.at(path.span))?;
            let file = self.warehouse.local_path(&location).map_err(|error| error.at(path.span))?;
            file.metadata().naming(&path.value).map_err(|error| error.at(path.span))?;
            if *kind == Resource::Jar && location.store != Store::Local && !is_temporary {
                function.digests.insert(location.to_string(), Contents::read(&file)?.digest());
            }
            if *kind == Resource::Jar { &mut function.jars } else { &mut function.files }.push(location.to_string());
        }
        // A start-up file may make many functions that the script never calls.
        let is_plain = skep_jvm::holds_function(&self.class_path(&function)?, &function.class);
        let checked = is_plain.and_then(|is_plain| {
            if is_plain || self.warehouse.is_sealed() { Ok(()) } else { self.load_class(&function).map(drop) }
        });
        checked.map_err(|error| error.at(class.span))?;
        if is_temporary {
            self.add_resources(Resource::Jar, self.on_disk(&function.jars)?);
            self.add_resources(Resource::File, self.on_disk(&function.files)?);
            self.resources.macros.remove(&name);
            self.resources.functions.insert(name, function.class);
            return Ok(());
        }
        let name = function_name(&name, &self.database);
        let created = self.warehouse.begin().commit(|commit| {
            commit.catalog().existing_database(name.split('.').next().unwrap_or_default())?;
            if Function::load(commit.catalog(), &name)?.is_some() {
                return Err(Error::semantic(format!("the function `{name}` already exists")));
            }
            commit.change(function.put(&name)?);
            Ok(())
        });
        created.map_err(|error| error.at(span))
    }

    pub(crate) fn drop_function(&self, written: &Name, if_exists: bool) -> Result<()> {
        let name = function_name(&written.text, &self.database);
        let dropped = self.warehouse.begin().commit(|commit| {
            match Function::load(commit.catalog(), &name)? {
                Some(_) => commit.change(Function::remove(&name)),
                None if self.resources.functions.contains_key(&written.text) => {
                    let error = Error::semantic(format!("the function `{}` is temporary", written.text));
                    return Err(error.with_hint("write DROP TEMPORARY FUNCTION"));
                }
                None if skep_functions::lookup(&written.text).is_ok() => {
                    return Err(Error::semantic(format!("`{}` is built in", written.text)));
                }
                None if if_exists || self.settings.flag(&DROP_IGNORES_MISSING) => {}
                None => return Err(Error::semantic(format!("no function `{name}`"))),
            }
            Ok(())
        });
        // It may be made again from another jar, with a class of the same name.
        dropped.map(|()| self.java.stop()).map_err(|error| error.at(written.span))
    }

    /// The lines of `DESCRIBE FUNCTION`.
    pub(crate) fn describe_function(&self, catalog: &dyn Catalog, name: &str, extended: bool) -> Result<Vec<String>> {
        let undocumented = format!("There is no documentation for function '{name}'");
        let (function, kind) = match (self.resources.functions.get(name), skep_functions::lookup(name)) {
            _ if self.resources.macros.contains_key(name) => return Ok(vec![undocumented]),
            (Some(class), _) => (Some(Function { class: class.clone(), ..Function::default() }), "TEMPORARY"),
            (None, Ok(function)) => {
                return Ok(vec![format!("{} - {}", function.usage(name).join(", "), function.help)]);
            }
            (None, Err(_)) => (Function::load(catalog, &function_name(name, &self.database))?, "PERSISTENT"),
        };
        let Some(function) = function else { return Ok(vec![format!("Function '{name}' does not exist.")]) };
        let Class { help, details, .. } = self.load_class(&function)?;
        let mut lines = vec![if help.is_empty() { undocumented } else { help.replace("_FUNC_", name) }];
        if extended {
            lines.extend(details.lines().map(|line| line.replace("_FUNC_", name)));
            lines.extend([format!("Function class:{}", function.class), format!("Function type:{kind}")]);
            lines.extend(function.jars.iter().chain(&function.files).map(|location| format!("Resource:{location}")));
        }
        Ok(lines)
    }
}
