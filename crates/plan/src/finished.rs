//! `size(collect_set(a) OVER w)`, a percentile and their like are functions of a list that a window gathers. Left so, every
//! row would get a copy of its frame's list, and work on it again. So the function moves into the aggregate, and runs once
//! for each frame.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field};
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::expr::WindowFunction;
use datafusion_expr::function::AccumulatorArgs;
use datafusion_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, ColumnarValue, Expr, ScalarFunctionArgs, Signature, Volatility,
    WindowFunctionDefinition,
};
use skep_functions::{from_engine, java};

use crate::Binder;
use crate::grouping::set_aside;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Finished {
    gather: Arc<AggregateUDF>,
    /// Calls and constants, and one column that stands for the list.
    finish: Expr,
    ty: DataType,
}

/// The type of `expr`, if it is made of plain calls and constants, and of columns, whose type is not asked for.
fn plain_type(expr: &Expr) -> Option<DataType> {
    match expr {
        Expr::Column(_) => Some(DataType::Null),
        Expr::Literal(value, _) => Some(value.data_type()),
        Expr::ScalarFunction(call)
            if call.func.signature().volatility == Volatility::Immutable && java::turn(expr).is_none() =>
        {
            call.func.return_type(&call.args.iter().map(plain_type).collect::<Option<Vec<_>>>()?).ok()
        }
        _ => None,
    }
}

/// The call of a window that gives what `expr` does.
fn finished(expr: &Expr, windows: &[(Expr, String)]) -> Option<WindowFunction> {
    let [list] = Vec::from_iter(expr.column_refs())[..] else { return None };
    let (Expr::WindowFunction(call), _) = windows.iter().find(|(_, name)| *name == list.name)? else { return None };
    let WindowFunctionDefinition::AggregateUDF(gather) = &call.fun else { return None };
    let ty = plain_type(expr).filter(|ty| !ty.is_null() && gather.name().starts_with("collect_"))?;
    let function = AggregateUDF::new_from_impl(Finished { gather: Arc::clone(gather), finish: expr.clone(), ty });
    Some(WindowFunction { fun: Arc::new(function).into(), params: call.params.clone() })
}

impl Binder<'_> {
    /// The calls that this leaves unused are dropped by the optimizer.
    pub(crate) fn finish_lists(&mut self, expr: &mut Expr, windows: &mut Vec<(Expr, String)>) -> skep_core::Result<()> {
        let rewrite = |expr| {
            Ok(match finished(&expr, windows) {
                Some(call) => {
                    Transformed::new(set_aside(self, windows, "finished", call.into()), true, TreeNodeRecursion::Jump)
                }
                None => Transformed::no(expr),
            })
        };
        *expr = std::mem::take(expr).transform_down(rewrite).map_err(from_engine)?.data;
        Ok(())
    }
}

impl AggregateUDFImpl for Finished {
    fn name(&self) -> &str {
        self.gather.name()
    }

    fn signature(&self) -> &Signature {
        self.gather.signature()
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.ty.clone())
    }

    fn accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Finishing(self.gather.accumulator(args)?, self.finish.clone())))
    }

    fn create_sliding_accumulator(&self, args: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(Box::new(Finishing(self.gather.create_sliding_accumulator(args)?, self.finish.clone())))
    }
}

#[derive(Debug)]
struct Finishing(Box<dyn Accumulator>, Expr);

fn value(expr: &Expr, list: &ScalarValue) -> Result<ScalarValue> {
    let Expr::ScalarFunction(call) = expr else { return Ok(expr.as_literal().unwrap_or(list).clone()) };
    let args = call.args.iter().map(|arg| value(arg, list)).collect::<Result<Vec<_>>>()?;
    let (types, field) =
        (Vec::from_iter(args.iter().map(ScalarValue::data_type)), |ty| Field::new("", ty, true).into());
    let result = call.func.invoke_with_args(ScalarFunctionArgs {
        args: args.into_iter().map(ColumnarValue::Scalar).collect(),
        return_field: field(call.func.return_type(&types)?),
        arg_fields: types.into_iter().map(field).collect(),
        number_rows: 1,
        config_options: Arc::clone(&OPTIONS),
    })?;
    ScalarValue::try_from_array(&result.into_array(1)?, 0)
}

/// No function looks at them.
static OPTIONS: std::sync::LazyLock<Arc<datafusion_common::config::ConfigOptions>> =
    std::sync::LazyLock::new(Arc::default);

impl Accumulator for Finishing {
    fn update_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        self.0.update_batch(args)
    }

    fn retract_batch(&mut self, args: &[ArrayRef]) -> Result<()> {
        self.0.retract_batch(args)
    }

    fn supports_retract_batch(&self) -> bool {
        self.0.supports_retract_batch()
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        value(&self.1, &self.0.evaluate()?)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.state()
    }

    fn merge_batch(&mut self, state: &[ArrayRef]) -> Result<()> {
        self.0.merge_batch(state)
    }

    fn size(&self) -> usize {
        self.0.size()
    }
}
