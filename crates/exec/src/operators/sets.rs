//! The first step of `ROLLUP`, `CUBE` and `GROUPING SETS`. Rows are grouped once, by all the keys, and only those groups
//! are copied into each set.

use std::sync::Arc;

use arrow::array::{RecordBatch, new_null_array};
use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::PhysicalExpr;
use datafusion::physical_plan::aggregates::{PhysicalGroupBy, evaluate_group_by};

use super::table::{Grouping, Table};
use super::{Batches, Plan, Task, replace};

/// `rows` has the schema of `plan`, in which the number of the set follows the keys.
pub fn replacement(plan: &Plan, input: Plan, rows: Grouping, sets: &PhysicalGroupBy) -> Result<Plan> {
    let (count, schema) = (rows.keys.len(), plan.schema());
    let column = |at: usize| Arc::new(Column::new(schema.field(at).name(), at)) as Arc<dyn PhysicalExpr>;
    let states = Arc::new(rows.of_states(count + 1)?);
    let keys = (0..count).map(|at| (column(at), String::new())).collect();
    let sets = PhysicalGroupBy::new(keys, sets.null_expr().to_vec(), sets.groups().to_vec(), true);
    let without_number = schema.project(&Vec::from_iter((0..schema.fields().len()).filter(|at| *at != count)))?;
    let rows = Arc::new(Grouping { schema: Arc::new(without_number), ..rows });
    Ok(replace(plan, input, move || {
        let coarse =
            Coarse { table: Table::new(Arc::clone(&states))?, sets: sets.clone(), schema: Arc::clone(&schema) };
        Ok(Box::new(Sets { fine: Table::new(Arc::clone(&rows))?, coarse, unfed: Some(Arc::clone(&rows)) }))
    }))
}

struct Sets {
    fine: Table,
    coarse: Coarse,
    /// Present until the first row.
    unfed: Option<Arc<Grouping>>,
}

struct Coarse {
    table: Table,
    sets: PhysicalGroupBy,
    schema: SchemaRef,
}

impl Coarse {
    fn take(&mut self, groups: impl IntoIterator<Item = Result<RecordBatch>>) -> Result<Vec<RecordBatch>> {
        let mut ready = Vec::new();
        for batch in groups {
            let batch = batch?;
            for mut columns in evaluate_group_by(&self.sets, &batch)? {
                columns.extend_from_slice(&batch.columns()[self.sets.expr().len()..]);
                ready.extend(self.table.take(RecordBatch::try_new(Arc::clone(&self.schema), columns)?)?);
            }
        }
        Ok(ready)
    }

    /// A set without keys has a row even if the input has none.
    fn of_nothing(&self, rows: &Grouping) -> Result<Vec<Result<RecordBatch>>> {
        let keys = rows.schema.fields()[..rows.keys.len()].iter().map(|key| new_null_array(key.data_type(), 1));
        let keys = RecordBatch::try_from_iter(keys.map(|key| ("", key)))?;
        let states = rows.empty_states(1)?;
        let sets = evaluate_group_by(&self.sets, &keys)?.into_iter().zip(self.sets.groups());
        let row = |(keys, _)| Ok(RecordBatch::try_new(Arc::clone(&self.schema), [keys, states.clone()].concat())?);
        Ok(sets.filter(|(_, left_out)| !left_out.contains(&false)).map(row).collect())
    }
}

impl Task for Sets {
    fn take(&mut self, batch: RecordBatch) -> Result<Vec<RecordBatch>> {
        self.unfed.take_if(|_| batch.num_rows() > 0);
        self.coarse.take(self.fine.take(batch)?.into_iter().map(Ok))
    }

    fn finish(mut self: Box<Self>) -> Result<Batches> {
        if let Some(rows) = &self.unfed {
            return Ok(Box::new(self.coarse.of_nothing(rows)?.into_iter()));
        }
        let ready = self.coarse.take(Box::new(self.fine).finish()?)?;
        Ok(Box::new(ready.into_iter().map(Ok).chain(Box::new(self.coarse.table).finish()?)))
    }
}
