//! `TRANSFORM`, `MAP` and `REDUCE`.

use skep_core::table::{Column, Storage, TEXTFILE};
use skep_core::transform::{Transform, words};
use skep_core::{Error, Result, Role, Type};
use skep_functions::{Typed, cast};
use skep_syntax::ast::{self, Format, Program};

use crate::Binder;
use crate::relation::{Field, Relation, column, project, schema};

/// Without `ROW FORMAT`, tabs part the fields. With it, the defaults are those of a table.
fn layout(format: Option<&Format>, columns: Vec<Column>) -> Storage {
    let tabs = [("field.delim".to_owned(), "\t".to_owned())].into();
    Storage {
        columns,
        serde: format.and_then(|format| format.serde.as_ref()).map_or(TEXTFILE.serde, |serde| &serde.value).to_owned(),
        serde_properties: format.map_or(tabs, |format| format.serde_properties.clone()),
        ..TEXTFILE.storage()
    }
}

/// Without `AS`, a line is its first field and the rest.
fn output(program: &Program) -> Result<Storage> {
    let mut columns: Vec<Column> = Vec::new();
    for (name, ty) in &program.columns {
        if columns.iter().any(|column| column.name == name.text) {
            return Err(Error::semantic(format!("the column `{}` is named twice", name.text)).at(name.span));
        }
        columns.push(Column::new(&name.text, ty.clone()));
    }
    let mut storage = layout(program.output.as_ref(), columns);
    if storage.columns.is_empty() {
        storage.columns = ["key", "value"].map(|name| Column::new(name, Type::String)).into();
        storage.serde_properties.insert("serialization.last.column.takes.rest".to_owned(), "true".to_owned());
    }
    Ok(storage)
}

impl Binder<'_> {
    pub(crate) fn transform(&mut self, select: &ast::Select, program: &Program) -> Result<Relation> {
        // Only a space parts the words, so that a tab can be an argument.
        let (command, place) = (words(&program.command.value, &[' ']), program.command.span);
        self.settings.require(Role::Admin, "running a program").map_err(|error| error.at(place))?;
        if command.is_empty() {
            return Err(Error::semantic("the command is empty").at(place));
        }
        let Relation { plan, fields, order } =
            self.select(select, &ast::Query::of(ast::Body::Values(Vec::new()), place))?;
        let (mut given, mut columns) = (Vec::new(), Vec::new());
        for Field { name, value, .. } in fields {
            let value = if value.ty == Type::Void { cast::convert(value, &Type::String) } else { value };
            columns.push(Column::new(&name, self.compute(&name, value, &mut given).ty));
        }
        given.extend(order.keys.iter().map(|key| key.expr.clone().alias(self.unique("order"))));
        let variable = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let transform = Transform {
            command,
            input: layout(program.input.as_ref(), columns),
            output: output(program)?,
            takes_json: program.input.is_none(),
            files: self.resources.files.clone(),
            environment: self.settings.given().iter().map(|(name, value)| (variable(name), value.clone())).collect(),
        };
        let field = |it: &Column| Field::new(None, &it.name, Typed::new(column(self.unique(&it.name)), it.ty.clone()));
        let fields: Vec<_> = transform.output.columns.iter().map(field).collect();
        Ok(Relation::new(
            (self.nodes.transform)(project(plan, given)?, order.keys, transform, schema(&fields)?),
            fields,
        ))
    }
}
