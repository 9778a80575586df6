//! `skep infer`: the `CREATE TABLE` for files on the machine's disk.

use std::fs::File;

use skep_core::table::Properties;
use skep_core::{Error, IoContext, Result, strings};
use skep_formats::infer::{Definition, RowFormat};
use skep_fs::Input;
use skep_syntax::quote::{self, literal};

pub fn create_table(first: &str, others: &[&str]) -> Result<String> {
    let mut definition = define(first)?;
    others
        .iter()
        .try_for_each(|path| definition.merge(define(path)?).map_err(|error| error.within(format!("`{path}'"))))?;
    let Definition { columns, stored_as, rows, properties, doubts } = definition.settled();
    let columns: Vec<_> = columns.iter().map(|it| format!("  {} {}", quote::name(&it.name), it.ty)).collect();
    let mut lines: Vec<_> = doubts.iter().map(|doubt| format!("-- {doubt}")).collect();
    lines.push(format!("CREATE TABLE `{}` (\n{}\n)", table_name(first), columns.join(",\n")));
    match rows {
        RowFormat::Implied => {}
        RowFormat::Delimited(byte) => {
            lines.push(format!("ROW FORMAT DELIMITED FIELDS TERMINATED BY {}", literal(&char::from(byte).to_string())));
        }
        RowFormat::SerDe(class, properties) => {
            lines.push(format!("ROW FORMAT SERDE {}", literal(class)));
            lines.extend(clause("WITH SERDEPROPERTIES", &properties));
        }
    }
    lines.push(format!("STORED AS {}", stored_as.to_uppercase()));
    lines.extend(clause("TBLPROPERTIES", &properties));
    Ok(lines.join("\n") + ";")
}

fn define(path: &str) -> Result<Definition> {
    let file = File::open(strings::to_path(path)).naming(path)?;
    let definition = match file.metadata().naming(path)? {
        metadata if metadata.is_file() => Definition::of_file(path, Input::new(file, metadata.len())),
        _ => Err(Error::execution("it is not a file")),
    };
    definition.map_err(|error| error.within(format!("`{path}'")))
}

fn table_name(path: &str) -> String {
    let stem = path.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default().to_lowercase();
    let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "t".to_owned() } else { words.join("_") }
}

fn clause(keywords: &str, properties: &Properties) -> Option<String> {
    let pairs: Vec<_> =
        properties.iter().map(|(name, value)| format!("{} = {}", literal(name), literal(value))).collect();
    (!pairs.is_empty()).then(|| format!("{keywords} ({})", pairs.join(", ")))
}
