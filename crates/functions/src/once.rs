//! A call may be bound to an expression that holds an argument twice, as `BETWEEN` is. `rand()` would then be drawn twice,
//! and nested calls would double in size at each level.

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use datafusion_common::DFSchema;
use datafusion_common::tree_node::TreeNode;
use datafusion_expr::{Expr, ident};
use datafusion_physical_expr::create_physical_expr;
use skep_core::Result;

use crate::kernel::{Kernel, Operand};
use crate::{Typed, from_engine};

/// A smaller expression is better repeated, as the optimizer cannot see into a kernel.
const MOST_NODES: usize = 200;

/// Whether more than `most` nodes pass the test.
fn has_more(expr: &Expr, most: usize, test: impl Fn(&Expr) -> bool) -> bool {
    let mut count = 0;
    let is_past = |node: &Expr| {
        count += usize::from(test(node));
        Ok(count > most)
    };
    expr.exists(is_past).unwrap_or(true)
}

pub fn is_repeatable(value: &Typed) -> bool {
    !has_more(&value.expr, MOST_NODES, |_| true) && !value.expr.is_volatile()
}

/// What `bind` gives. If that would repeat an argument that is not repeatable, it becomes a kernel that takes each once.
pub fn once(args: Vec<Typed>, mut bind: impl FnMut(Vec<Typed>) -> Result<Typed>) -> Result<Typed> {
    if args.iter().all(is_repeatable) {
        return bind(args);
    }
    let (mut fields, mut singles) = (Vec::new(), Vec::new());
    let parameter = |arg: &Typed| {
        if arg.constant().is_some() {
            return arg.clone();
        }
        let name = format!("${}", fields.len());
        fields.push(Field::new(&name, arg.ty.arrow(), true));
        singles.extend((!is_repeatable(arg)).then(|| ident(&name)));
        Typed::new(ident(name), arg.ty.clone())
    };
    let body = bind(args.iter().map(parameter).collect());
    let repeats = |body: &Typed| singles.iter().any(|single| has_more(&body.expr, 1, |node| node == single));
    let Some(body) = body.ok().filter(repeats) else { return bind(args) };

    let schema = DFSchema::try_from(Schema::new(fields)).map_err(from_engine)?;
    let compiled =
        create_physical_expr(&body.expr, &schema, &Default::default(), &Default::default()).map_err(from_engine)?;
    let run = move |operands: &[Operand], rows| {
        let columns = operands.iter().map(|operand| operand.column(rows)).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(schema.inner().clone(), columns, &options)?;
        compiled.evaluate(&batch).and_then(|values| values.into_array(rows)).map_err(from_engine)
    };
    let kernel = Kernel::new(format!("once[{}]", body.expr), body.ty, run);
    let varying = args.into_iter().filter(|arg| arg.constant().is_none());
    Ok(if body.expr.is_volatile() { kernel.volatile() } else { kernel }.on(varying))
}
