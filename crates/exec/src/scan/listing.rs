//! From a table and its filters to the files that may hold matching rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::common::{DataFusionError, ScalarValue};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan, TableType};
use datafusion::physical_plan::ExecutionPlan;
use skep_core::table::{Column, Table};
use skep_core::{Notices, Portion, Result};
use skep_formats::condition::Condition;
use skep_formats::{Format, Revisions};
use skep_fs::{Entry, Location};
use skep_functions::{engine_error, from_engine};
use skep_warehouse::Pin;

use super::operator::ScanExec;
use super::test::Test;
use super::{Unlisted, condition, partitions, transactional};
use crate::Lister;
use crate::hbase::Mapped;

/// A table's files as one snapshot saw them, and the filters that are left for their rows.
#[derive(Clone)]
pub struct Listing {
    /// The scan's, which is unique in the statement.
    pub name: String,
    pub table: Table,
    pub schema: SchemaRef,
    pub files: Vec<(Entry, Arc<Folder>)>,
    pub portion: Portion,
    pub tests: Vec<Test>,
    /// What the filters say that statistics can rule out.
    pub condition: Condition,
    pub pin: Pin,
    pub notices: Arc<Notices>,
    pub in_small_steps: bool,
    /// Present on a cluster.
    pub task_size: Option<u64>,
}

impl Listing {
    pub fn size(&self) -> u64 {
        self.files.iter().map(|(file, _)| file.size).sum()
    }
}

/// What the files of a table or of one partition have in common.
#[derive(Clone)]
pub struct Folder {
    pub format: Format,
    /// A partition keeps the columns that it was made with.
    pub columns: Vec<Column>,
    pub keys: Vec<ScalarValue>,
    /// With these, it is for one file alone.
    pub revisions: Option<Revisions>,
}

/// Gives every scan its files. Also gives their total size.
pub fn list_files(plan: LogicalPlan, lister: Lister, in_small_steps: bool) -> Result<(LogicalPlan, u64)> {
    let mut bytes = 0;
    let listed = plan.transform_up_with_subqueries(|plan| {
        let LogicalPlan::TableScan(scan) = plan else { return Ok(Transformed::no(plan)) };
        let Some(source) = scan.source.downcast_ref::<Unlisted>() else {
            return Ok(Transformed::no(LogicalPlan::TableScan(scan)));
        };
        lister.notices.activity.tables_read.add(&source.table.name);
        if source.table.is_in_hbase() {
            let mapped =
                Mapped::new(&source.table, source.portion, &source.schema, &scan.filters, lister, in_small_steps)
                    .map_err(engine_error)?;
            bytes += mapped.selection.bytes;
            let source = provider_as_source(Arc::new(mapped));
            return Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, filters: Vec::new(), ..scan })));
        }
        let listing = list(source, &scan, lister, in_small_steps).map_err(engine_error)?;
        bytes += listing.size();
        let source = provider_as_source(Arc::new(Listed(Arc::new(listing))));
        Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, filters: Vec::new(), ..scan })))
    });
    Ok((listed.map_err(from_engine)?.data, bytes))
}

pub fn reads_only_files(plan: &LogicalPlan) -> bool {
    let mut all = true;
    let _ = plan.apply_with_subqueries(|plan| {
        if let LogicalPlan::TableScan(scan) = plan {
            all &= source_as_provider(&scan.source).is_ok_and(|provider| provider.is::<Listed>());
        }
        Ok(TreeNodeRecursion::Continue)
    });
    all
}

/// Makes the listed scan called `name` read only the files to `keep`, and gives those.
pub fn keep_files(plan: LogicalPlan, name: &str, keep: &dyn Fn(&Entry) -> bool) -> Result<(LogicalPlan, Vec<Entry>)> {
    let mut kept = Vec::new();
    let narrowed = plan.transform_up_with_subqueries(|plan| match plan {
        LogicalPlan::TableScan(scan) if scan.table_name.table() == name => {
            let provider = source_as_provider(&scan.source)?;
            let Some(Listed(listing)) = provider.downcast_ref() else {
                return Ok(Transformed::no(LogicalPlan::TableScan(scan)));
            };
            let mut listing = Listing::clone(listing);
            listing.files.retain(|(file, _)| keep(file));
            kept = listing.files.iter().map(|(file, _)| file.clone()).collect();
            let source = provider_as_source(Arc::new(Listed(Arc::new(listing))));
            Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, ..scan })))
        }
        _ => Ok(Transformed::no(plan)),
    });
    Ok((narrowed.map_err(from_engine)?.data, kept))
}

fn list(source: &Unlisted, scan: &TableScan, lister: Lister, in_small_steps: bool) -> Result<Listing> {
    let (Lister { snapshot, settings, notices, .. }, filters) = (lister, &scan.filters);
    let (table, mut files) = (&source.table, Vec::new());
    let keys = table.storage.columns.len()..table.columns().count();
    let mut tests = filters.iter().map(|filter| Test::new(filter, &source.schema)).collect::<Result<Vec<_>>>()?;
    tests.sort_by_key(Test::is_not_null);
    let (on_keys, tests): (Vec<_>, _) =
        tests.into_iter().partition(|test| table.is_partitioned() && test.columns.iter().all(|at| keys.contains(at)));
    let pin = snapshot.pin();
    let own_format =
        Format::of(&table.storage, &table.properties, settings, snapshot.fs()).ok().filter(Format::is_self_describing);
    let stored = match table.is_partitioned() {
        true => partitions::wanted(table, filters, &on_keys, lister)?,
        false => vec![(table.storage.clone(), Vec::new())],
    };
    let roots = stored.iter().map(|(storage, _)| Location::stored(&storage.location)).collect::<Result<Vec<_>>>()?;
    let listed = transactional::listed(table, lister.catalog()?, &roots, || lister.data_files(&roots))?;
    for (((storage, keys), root), found) in stored.into_iter().zip(&roots).zip(listed) {
        // Files that name their columns are read by the table's schema as it is now.
        let format = match &own_format {
            Some(format)
                if storage.serde == table.storage.serde && storage.input_format == table.storage.input_format =>
            {
                format.clone()
            }
            _ => Format::of(&storage, &table.properties, settings, snapshot.fs())?,
        };
        let columns = if format.is_self_describing() { table.storage.columns.clone() } else { storage.columns };
        let folder = Arc::new(Folder { format, columns, keys, revisions: None });
        let found = transactional::select(root, found, &folder.format, table.is_transactional(), &pin)?;
        files.extend(found.into_iter().filter(|(file, _)| file.size > 0).map(|(file, revisions)| match revisions {
            None => (file, Arc::clone(&folder)),
            revisions => (file, Arc::new(Folder { revisions, ..Folder::clone(&folder) })),
        }));
    }
    Ok(Listing {
        name: scan.table_name.to_string(),
        task_size: lister.spread.map(|spread| spread.task_size),
        table: table.clone(),
        schema: Arc::clone(&source.schema),
        files,
        portion: source.portion,
        tests,
        condition: Condition::All(filters.iter().map(|filter| condition::of(filter, &source.schema)).collect()),
        pin,
        notices: Arc::clone(notices),
        in_small_steps,
    })
}

/// A batch that may have rows and no columns.
pub fn batch(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    Ok(RecordBatch::try_new_with_options(
        Arc::clone(schema),
        columns,
        &RecordBatchOptions::new().with_row_count(Some(rows)),
    )?)
}

struct Listed(Arc<Listing>);

impl std::fmt::Debug for Listed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.0.table.name)
    }
}

#[async_trait]
impl TableProvider for Listed {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>, DataFusionError> {
        let projection = projection.cloned().unwrap_or_else(|| (0..self.0.schema.fields().len()).collect());
        Ok(Arc::new(ScanExec::new(Arc::clone(&self.0), projection, session.config().target_partitions())?))
    }
}
