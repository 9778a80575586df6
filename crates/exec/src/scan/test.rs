//! The filters that a scan applies: those of the statement, and those that operators above it make as they run.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::datatypes::SchemaRef;
use datafusion::common::{DFSchema, cast::as_boolean_array};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, Operator};
use datafusion::physical_expr::expressions::{BinaryExpr, Column, DynamicFilterPhysicalExpr, IsNotNullExpr, Literal};
use datafusion::physical_expr::utils::{collect_columns, reassign_expr_columns};
use datafusion::physical_plan::PhysicalExpr;
use skep_core::Result;
use skep_functions::{from_engine, java};

use super::listing::batch;

type Condition = Arc<dyn PhysicalExpr>;

/// A filter, compiled against just the columns that it uses.
#[derive(Clone)]
pub struct Test {
    /// Positions in the table.
    pub columns: Vec<usize>,
    schema: SchemaRef,
    pub condition: Arc<dyn PhysicalExpr>,
    /// See [`java::turn`].
    pub turn: Option<u64>,
}

impl Test {
    pub fn new(filter: &Expr, table: &SchemaRef) -> Result<Self> {
        let mut columns =
            filter.column_refs().iter().map(|column| table.index_of(&column.name)).collect::<Result<Vec<_>, _>>()?;
        columns.sort_unstable();
        let schema = Arc::new(table.project(&columns)?);
        let compile = |schema: DFSchema| {
            datafusion::physical_expr::create_physical_expr(
                &unnormalize_col(filter.clone()),
                &schema,
                &Default::default(),
                &Default::default(),
            )
        };
        let condition = Arc::clone(&schema).try_into().and_then(compile).map_err(from_engine)?;
        Ok(Self { columns, condition, schema, turn: java::turn(filter) })
    }

    /// For a filter whose columns have the table's names.
    pub fn compiled(filter: Arc<dyn PhysicalExpr>, table: &SchemaRef) -> datafusion::common::Result<Self> {
        let positions = collect_columns(&filter).into_iter().map(|column| table.index_of(column.name()));
        let columns = Vec::from_iter(positions.collect::<Result<BTreeSet<_>, _>>()?);
        let schema = Arc::new(table.project(&columns)?);
        Ok(Self { columns, condition: reassign_expr_columns(filter, &schema)?, schema, turn: None })
    }

    /// What a filter that changes says at present of the first of its columns alone. To a top-N sort by several keys, that
    /// one decides nearly every row.
    fn of_first_column(&self) -> Option<Self> {
        fn first(condition: &Condition) -> Option<&Column> {
            condition.downcast_ref().or_else(|| condition.children().into_iter().find_map(first))
        }
        let condition = self
            .condition
            .downcast_ref::<DynamicFilterPhysicalExpr>()
            .filter(|_| self.columns.len() > 1)?
            .current()
            .ok()?;
        let column = first(&condition)?;
        let weaker = Self::compiled(implied(&condition, column)?, &self.schema).ok()?;
        Some(Self { columns: vec![self.columns[self.schema.index_of(column.name()).ok()?]], ..weaker })
    }

    pub fn is_not_null(&self) -> bool {
        self.condition.downcast_ref::<IsNotNullExpr>().is_some_and(|test| test.arg().is::<Column>())
    }

    /// Whether it compares a number or a date with a constant, which costs less than to drop rows first.
    pub fn is_cheap(&self) -> bool {
        let is_plain = |it: &BinaryExpr| it.left().is::<Column>() && it.right().is::<Literal>();
        self.condition.downcast_ref().is_some_and(is_plain) && self.schema.field(0).data_type().is_primitive()
    }

    /// Which rows pass. NULL does not.
    pub fn run(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<BooleanArray> {
        let verdicts = self
            .condition
            .evaluate(&batch(&self.schema, columns, rows)?)
            .and_then(|it| it.into_array(rows))
            .map_err(from_engine)?;
        let verdicts = as_boolean_array(&verdicts).map_err(from_engine)?;
        let passing = arrow::array::Array::nulls(verdicts)
            .map_or(verdicts.values().clone(), |valid| verdicts.values() & valid.inner());
        Ok(BooleanArray::new(passing, None))
    }
}

/// A condition on `column` alone that holds wherever `condition` does.
fn implied(condition: &Condition, column: &Column) -> Option<Condition> {
    if collect_columns(condition).iter().all(|own| own == column) {
        return Some(Arc::clone(condition));
    }
    let both =
        condition.downcast_ref::<BinaryExpr>().filter(|both| matches!(both.op(), Operator::And | Operator::Or))?;
    match (implied(both.left(), column), implied(both.right(), column)) {
        (Some(left), Some(right)) => Some(Arc::new(BinaryExpr::new(left, *both.op(), right))),
        (left, right) => left.or(right).filter(|_| *both.op() == Operator::And),
    }
}

/// A test that may be left out, and is for a while whenever it has dropped less than half of a piece.
pub struct Hint {
    test: Test,
    /// How many pieces are to go by untested, and how many after the next such piece.
    pause: Cell<(u32, u32)>,
}

impl Hint {
    const LONGEST_PAUSE: u32 = 64;

    pub fn new(test: Test) -> Self {
        Self { test, pause: Cell::default() }
    }

    /// `narrow` applies a test to so many rows, and gives how many are left.
    pub fn apply(&self, rows: usize, mut narrow: impl FnMut(&Test, usize) -> Result<usize>) -> Result<usize> {
        let (paused, next) = self.pause.get();
        if paused > 0 || rows == 0 {
            self.pause.set((paused.saturating_sub(1), next));
            return Ok(rows);
        }
        let left =
            self.test.of_first_column().iter().chain([&self.test]).try_fold(rows, |rows, test| narrow(test, rows))?;
        self.pause.set(if left * 2 <= rows { (0, 0) } else { (next, Self::LONGEST_PAUSE.min(2 * next + 1)) });
        Ok(left)
    }
}
