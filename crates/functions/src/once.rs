//! A call may be bound to an expression that holds an argument twice, as `BETWEEN` is. `rand()` would then be drawn twice.

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema};
use datafusion_common::DFSchema;
use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, ident};
use datafusion_physical_expr::create_physical_expr;
use skep_core::Result;

use crate::kernel::{Kernel, Operand};
use crate::{Typed, from_engine};

fn mentions(whole: &Expr, part: &Expr) -> usize {
    let mut count = 0;
    let _ = whole.apply(|expr| {
        count += usize::from(expr == part);
        Ok(TreeNodeRecursion::Continue)
    });
    count
}

/// What `bind` gives. If that repeats a volatile argument, it becomes one kernel, which takes each argument once.
pub fn once(args: Vec<Typed>, mut bind: impl FnMut(Vec<Typed>) -> Result<Typed>) -> Result<Typed> {
    let Some(first) = args.iter().position(|arg| arg.expr.is_volatile()) else { return bind(args) };
    let plain = bind(args.clone())?;
    let is_repeated = |Typed { expr, .. }: &Typed| {
        expr.is_volatile() && mentions(&plain.expr, expr) > args.iter().map(|arg| mentions(&arg.expr, expr)).sum()
    };
    if !args[first..].iter().any(is_repeated) {
        return Ok(plain);
    }

    let (mut fields, mut varying) = (Vec::new(), Vec::new());
    let parameter = |arg: Typed| {
        if arg.constant().is_some() {
            return arg;
        }
        let (name, ty) = (format!("${}", fields.len()), arg.ty.clone());
        fields.push(Field::new(&name, ty.arrow(), true));
        varying.push(arg);
        Typed::new(ident(name), ty)
    };
    let body = bind(args.into_iter().map(parameter).collect())?;
    let schema = DFSchema::try_from(Schema::new(fields)).map_err(from_engine)?;
    let compiled =
        create_physical_expr(&body.expr, &schema, &Default::default(), &Default::default()).map_err(from_engine)?;
    let run = move |operands: &[Operand], rows| {
        let columns = operands.iter().map(|operand| operand.column(rows)).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        let batch = RecordBatch::try_new_with_options(schema.inner().clone(), columns, &options)?;
        compiled.evaluate(&batch).and_then(|values| values.into_array(rows)).map_err(from_engine)
    };
    Ok(Kernel::new(format!("once[{}]", body.expr), body.ty, run).volatile().on(varying))
}
