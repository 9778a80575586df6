//! Calls of users' Java classes, as expressions of the engine.

mod aggregate;
mod table;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use aggregate::aggregate;
use datafusion_common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, ScalarUDF};
use skep_jvm::{Argument, Call, Groups};
pub use skep_jvm::{Class, Kind};
pub use table::{TableCall, columns, table};

use crate::from_engine;
use crate::kernel::Memory;
use crate::registry::{Body::Java, row};
use crate::scalar::prelude::*;

#[rustfmt::skip]
pub static FUNCTIONS: &[Function] = &[
    row("reflect java_method", "class, method, a, ...", "What a [Java](java.md) method gives, as a string. NULL if it throws.", Java("skep.Reflect")),
    row("reflect2", "a, method, b, ...", "What a method of `a`, as a Java object, gives.", Java("skep.Reflect2")),
];

static TURNS: AtomicU64 = AtomicU64::new(0);

fn bind(name: &str, class: &Class, args: &[Typed], groups: Groups) -> Result<Arc<Call>> {
    let argument = |arg: &Typed| {
        let constant = arg.constant().map(|value| value.to_array().map_err(from_engine)).transpose()?;
        Ok(Argument { ty: arg.ty.clone(), constant })
    };
    Call::new(name, class, args.iter().map(argument).collect::<Result<_>>()?, groups).map(Arc::new)
}

/// What the engine calls it, and tells it from other functions by. A user's name may be that of a built-in function,
/// and may mean another class in a view.
fn identity(class: &Class) -> String {
    format!("java:{}", class.name)
}

/// The arguments as one struct, which is never NULL.
fn pack(args: Vec<Typed>, memory: Memory) -> Typed {
    let ty = Type::Struct(args.iter().enumerate().map(|(at, arg)| (at.to_string(), arg.ty.clone())).collect());
    let run = {
        let ty = ty.clone();
        move |operands: &[Operand], rows| {
            let fields = operands.iter().map(|operand| operand.column(rows)).collect::<Result<_>>()?;
            skep_formats::nested::record(&ty, fields, None, rows)
        }
    };
    Kernel::new("arguments", ty, run).remembering(memory).on(args)
}

pub fn scalar(name: &str, class: &Class, args: Vec<Typed>) -> Result<Typed> {
    let call = bind(name, class, &args, Groups::default())?;
    let ty = call.result.clone();
    let run = move |operands: &[Operand], rows| call.apply(rows, &|at| operands[at].column(rows));
    let memory = if class.is_stateful { Memory::Certain } else { Memory::Possible };
    let mut kernel = Kernel::new(identity(class), ty, run).remembering(memory);
    // As in Hive, a stateful function is called for every row.
    kernel.turn = (!class.is_stateful).then(|| TURNS.fetch_add(1, Ordering::Relaxed));
    Ok(if class.is_pure { kernel } else { kernel.volatile() }.on(args))
}

/// If `expr` has Java calls, which may throw: a number that grows with the place of the last in the statement. Subqueries
/// come first.
pub fn turn(expr: &Expr) -> Option<u64> {
    let mut last = None;
    let visited = expr.apply(|expr| {
        last = last.max(Kernel::of(expr).and_then(|(kernel, _)| kernel.turn));
        Ok(TreeNodeRecursion::Continue)
    });
    visited.ok().and(last)
}

/// Whether `function` runs a user's code.
pub fn is_users(function: &datafusion_expr::ScalarUDF) -> bool {
    function.inner().downcast_ref::<Kernel>().is_some_and(|kernel| kernel.memory != Memory::None)
}

/// Whether `expr` calls a function that says that it is stateful.
pub fn is_stateful(expr: &Expr) -> bool {
    Kernel::of(expr).is_some_and(|(kernel, _)| kernel.memory == Memory::Certain)
}

/// Makes the Java calls in `expr` wait for `position`, a column that numbers the rows in an order. Gives whether there
/// are any.
///
/// Before Hive had windows, rows were ranked by a function that remembers the last one, over a subquery that sorts. Few
/// such functions say that they are stateful.
pub fn in_order(expr: &mut Expr, position: &Expr) -> Result<bool> {
    let rewritten = std::mem::take(expr).transform_up(|expr| {
        let Some((kernel, args)) = Kernel::of(&expr).filter(|(kernel, _)| kernel.memory != Memory::None) else {
            return Ok(Transformed::no(expr));
        };
        // A kernel does not look at an argument for which it has no type.
        let args = args.iter().chain([position]).cloned().collect();
        Ok(Transformed::yes(ScalarUDF::new_from_impl(kernel.clone().volatile()).call(args)))
    });
    let rewritten = rewritten.map_err(from_engine)?;
    *expr = rewritten.data;
    Ok(rewritten.transformed)
}

/// Compares by its [`identity`], as kernels do by their names.
#[derive(Clone)]
struct Named(String, Arc<Call>);

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Named {}

impl std::hash::Hash for Named {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl std::fmt::Debug for Named {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
