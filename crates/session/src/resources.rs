//! What a session holds for its later statements: added files and jars, and macros.

use std::path::{Path, PathBuf};

use skep_core::settings::DROP_IGNORES_MISSING;
use skep_core::{Error, IoContext, Result};
use skep_fs::{Location, Store};
use skep_syntax::ast::{Macro, Name, Resource};

use crate::{Console, Session};

/// How the names start of the jars that scripts add for SerDes and handlers which skep has built in.
const BUILT_IN: &str = "hive-hbase-handler hbase-client hbase-common hbase-hadoop hbase-mapreduce hbase-protocol \
    hbase-server htrace-core zookeeper hive-hcatalog-core hcatalog-core hive-contrib hive-serde json-serde csv-serde";

/// Such a jar is missing on a machine that has no Hive.
fn is_needless(jar: &Path) -> bool {
    let name = jar.file_name().unwrap_or_default().to_string_lossy();
    !jar.exists() && BUILT_IN.split_whitespace().any(|start| name.starts_with(start))
}

impl Session {
    /// `ADD`, `LIST` or `DELETE`. Gives nothing if `words` name no kind of resource, as after `DELETE FROM`.
    pub(crate) fn resource_command(
        &mut self,
        verb: &str,
        words: &[String],
        console: &mut Console,
    ) -> Option<Result<()>> {
        let (kind, paths) = words.split_first()?;
        Some(match kind.to_ascii_lowercase().trim_end_matches('s') {
            "file" => self.change_resources(verb, Resource::File, paths, console),
            "jar" => self.change_resources(verb, Resource::Jar, paths, console),
            "archive" => Err(Error::not_implemented(format!("{verb} {kind}").to_uppercase())),
            _ => return None,
        })
    }

    fn added(&mut self, kind: Resource) -> &mut Vec<PathBuf> {
        if kind == Resource::Jar { &mut self.resources.jars } else { &mut self.resources.files }
    }

    pub(crate) fn add_resources(&mut self, kind: Resource, paths: Vec<PathBuf>) {
        let added = self.added(kind);
        for path in paths {
            // A program sees the files side by side in one folder.
            added.retain(|old| *old == path || kind == Resource::Jar || old.file_name() != path.file_name());
            added.extend(Some(path).filter(|path| !added.contains(path)));
        }
    }

    fn change_resources(&mut self, verb: &str, kind: Resource, paths: &[String], console: &mut Console) -> Result<()> {
        let on_disk =
            |path: &String| self.warehouse.local_path(&Location::resolve(path, Store::Local, &self.settings)?);
        let named = paths.iter().map(on_disk).collect::<Result<Vec<_>>>()?;
        let is_meant = |file: &PathBuf| named.is_empty() || named.contains(file);
        match verb {
            "list" => {
                console.print(self.added(kind).iter().filter(|it| is_meant(it)).map(|it| it.to_string_lossy()))?
            }
            "delete" => {
                self.added(kind).retain(|file| !is_meant(file));
                self.java.stop();
            }
            _ if named.is_empty() => return Err(Error::parse("expected a path")),
            _ => {
                let (needless, needed): (Vec<_>, Vec<_>) =
                    named.into_iter().zip(paths).partition(|(file, _)| kind == Resource::Jar && is_needless(file));
                needed.iter().try_for_each(|(file, path)| file.metadata().naming(path).map(drop))?;
                for (_, path) in needless {
                    self.inform(
                        console,
                        &format!("`{path}' is not there. Its SerDes and handlers need no jar in skep."),
                    );
                }
                let (files, paths): (Vec<_>, Vec<_>) = needed.into_iter().map(|(file, path)| (file, &**path)).unzip();
                self.add_resources(kind, files);
                self.inform(console, &format!("Added resources: [{}]", paths.join(", ")));
            }
        }
        Ok(())
    }

    pub(crate) fn create_macro(&mut self, name: Name, definition: Macro) -> Result<()> {
        self.binder(self.warehouse.snapshot()?.catalog()?).check_macro(&definition)?;
        self.resources.functions.remove(&name.text);
        self.macro_texts.insert(name.text.clone(), self.text.clone());
        self.resources.macros.insert(name.text, definition);
        Ok(())
    }

    pub(crate) fn drop_macro(&mut self, name: &Name, if_exists: bool) -> Result<()> {
        let refusal = match self.resources.macros.remove(&name.text) {
            None if self.resources.functions.remove(&name.text).is_some() => return Ok(()),
            None if skep_functions::lookup(&name.text).is_ok() => "is built in",
            None if !if_exists && !self.settings.flag(&DROP_IGNORES_MISSING) => "is no temporary macro or function",
            _ => return Ok(()),
        };
        Err(Error::semantic(format!("`{}` {refusal}", name.text)).at(name.span))
    }
}
