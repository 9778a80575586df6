//! What `ROW FORMAT` and `STORED AS` mean for a definition.

use std::mem::discriminant;

use skep_core::settings::{
    DEFAULT_SERDE, FILE_FORMAT, MANAGED_FILE_FORMAT, ONLY_WIDENING, RCFILE_SERDE, SCHEMA_EVOLUTION,
};
use skep_core::table::{AVRO, Column, HBASE, HBASE_HANDLER, ORC, PARQUET, Properties, Storage, StoredAs};
use skep_core::{Error, Result, Settings, Type};
use skep_functions::cast;
use skep_syntax::ast::{FileFormat, Format};

use crate::Session;

/// The classes for `STORED AS name`.
fn named_format(name: &str, settings: &Settings) -> Result<Storage> {
    let unknown =
        || Error::semantic(format!("no file format `{name}`")).suggest(name, StoredAs::ALL.map(|it| it.names[0]));
    let mut storage = StoredAs::named(name).ok_or_else(unknown)?.storage();
    if let Some(setting) = [DEFAULT_SERDE, RCFILE_SERDE].iter().find(|setting| setting.default == storage.serde) {
        storage.serde = settings.text(setting).to_owned();
    }
    Ok(storage)
}

/// Changes what `ROW FORMAT` and `STORED AS` say, and keeps the rest.
pub fn apply_format(storage: &mut Storage, format: &Format, settings: &Settings) -> Result<()> {
    match &format.file {
        Some(FileFormat::Named(name)) => {
            let Storage { input_format, output_format, serde, .. } =
                named_format(&name.text, settings).map_err(|error| error.at(name.span))?;
            (storage.input_format, storage.output_format, storage.serde) = (input_format, output_format, serde);
        }
        Some(FileFormat::Classes { input, .. }) if input.value == HBASE.input_format => {
            return Err(Error::semantic(format!("this format needs STORED BY '{HBASE_HANDLER}'")).at(input.span));
        }
        Some(FileFormat::Classes { input, output }) => {
            (storage.input_format, storage.output_format) = (input.value.clone(), output.value.clone())
        }
        Some(FileFormat::Handler(class)) if class.value == HBASE_HANDLER => {
            let Storage { input_format, output_format, serde, .. } = HBASE.storage();
            (storage.input_format, storage.output_format, storage.serde) = (input_format, output_format, serde);
        }
        Some(FileFormat::Handler(class)) => {
            return Err(Error::not_implemented(format!("the storage handler {}", class.value)).at(class.span));
        }
        None => {}
    }
    storage.serde = format.serde.as_ref().map_or(storage.serde.clone(), |serde| serde.value.clone());
    storage.serde_properties.extend(format.serde_properties.clone());
    Ok(())
}

/// The changes of type that Hive's metastore allows by default.
fn widens(from: &Type, to: &Type) -> bool {
    let rank = |ty: &Type| {
        use Type::*;
        [TinyInt, SmallInt, Int, BigInt, Decimal(0, 0), Float, Double]
            .iter()
            .position(|it| discriminant(it) == discriminant(ty))
    };
    discriminant(from) == discriminant(to)
        || rank(from).zip(rank(to)).is_some_and(|(from, to)| from < to)
        || (to.is_text() && (from.is_text() || from.is_numeric() || from.is_temporal()))
        || (from.is_text() && *to == Type::Double)
}

/// The metastore's check, which it makes for a table but not for a partition.
pub fn check_widening(before: &[Column], after: &[Column], settings: &Settings) -> Result<()> {
    let only_widens =
        settings.lookup(&format!("metaconf:{}", ONLY_WIDENING.name)).unwrap_or(settings.text(&ONLY_WIDENING));
    let narrowed = before.iter().zip(after).find(|(old, new)| !widens(&old.ty, &new.ty));
    if let Some((old, new)) = narrowed.filter(|_| only_widens.eq_ignore_ascii_case("true")) {
        let message = format!("`{}` {} would take the place of `{}` {}", new.name, new.ty, old.name, old.ty);
        return Err(Error::semantic(message).with_hint(format!("SET {}=false allows it", ONLY_WIDENING.name)));
    }
    Ok(())
}

/// Refuses a change of columns that Hive refuses, or after which the files that there are could not be read.
pub fn check_evolution(
    before: &[Column],
    storage: &Storage,
    properties: &Properties,
    settings: &Settings,
) -> Result<()> {
    let is_given = |name: &&str| properties.contains_key(*name) || storage.serde_properties.contains_key(*name);
    if let Some(name) =
        ["avro.schema.literal", "avro.schema.url"].into_iter().find(is_given).filter(|_| storage.serde == AVRO.serde)
    {
        return Err(
            Error::semantic(format!("the columns come from `{name}`")).with_hint("change or unset that property")
        );
    }
    if storage.serde == ORC.serde && storage.columns.len() < before.len() && settings.flag(&SCHEMA_EVOLUTION) {
        return Err(Error::semantic("an ORC table cannot lose columns")
            .with_hint(format!("SET {}=false allows it", SCHEMA_EVOLUTION.name)));
    }
    // Text is parsed anew, but other files keep their types.
    let is_typed = [ORC, PARQUET, AVRO].iter().any(|format| format.serde == storage.serde);
    let conflicts = |new: &&Column| {
        before.iter().any(|old| old.name == new.name && old.ty.is_primitive() && !cast::is_allowed(&old.ty, &new.ty))
    };
    match storage.columns.iter().filter(|_| is_typed).find(conflicts) {
        Some(column) => {
            Err(Error::semantic(format!("the stored values of `{}` cannot be read as {}", column.name, column.ty)))
        }
        None => Ok(()),
    }
}

/// The properties that `CREATE TABLE ... LIKE` copies: those that decide how the files are laid out.
pub fn layout_properties(properties: Properties) -> Properties {
    properties
        .into_iter()
        .filter(|(name, _)| ["orc.", "parquet.", "avro.schema.", "hbase."].iter().any(|start| name.starts_with(start)))
        .collect()
}

impl Session {
    /// What a new table's `format` is applied to.
    pub(super) fn default_storage(&self, format: &Format, is_external: bool) -> Result<Storage> {
        let managed = Some(self.settings.text(&MANAGED_FILE_FORMAT))
            .filter(|format| !is_external && !format.eq_ignore_ascii_case("none"));
        let name = if format.file.is_some() { "textfile" } else { managed.unwrap_or(self.settings.text(&FILE_FORMAT)) };
        named_format(name, &self.settings)
    }

    /// Refuses storage that could not be read or written, and gives it the columns that its SerDe would report. It
    /// runs before a table or a partition is put in the catalog.
    pub(crate) fn settle_format(&self, storage: &mut Storage, properties: &Properties) -> Result<()> {
        if storage.input_format == HBASE.input_format {
            let refusal = || Error::semantic(format!("a table that is stored in HBase has the SerDe {}", HBASE.serde));
            return (storage.serde == HBASE.serde).then_some(()).ok_or_else(refusal);
        }
        let format = skep_formats::Format::if_consistent(storage, properties, &self.settings, self.warehouse.fs())?;
        format.map_or(Ok(()), |format| format.settle(&mut storage.columns))
    }

    pub fn format_of(&self, storage: &Storage, properties: &Properties) -> Result<skep_formats::Format> {
        skep_formats::Format::of(storage, properties, &self.settings, self.warehouse.fs())
    }
}
