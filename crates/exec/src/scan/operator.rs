//! The scan as an operator: each partition reads one stretch of the table's bytes, so that the partitions in turn
//! give the rows in the order of the files.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::EquivalenceProperties;
use datafusion::physical_expr::expressions::DynamicFilterPhysicalExpr;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType, apply_expression_roots};
use datafusion::physical_plan::filter_pushdown::{ChildPushdownResult, FilterPushdownPhase, FilterPushdownPropagation};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PhysicalExpr, PlanProperties,
};
use skep_functions::engine_error;

use super::listing::{Folder, Listing};
use super::pieces::Pieces;
use super::sample::Sample;
use super::split::Split;
use super::test::Test;

/// The least that is worth a task of its own.
const SMALLEST_SHARE: u64 = 1 << 20;
/// On a cluster.
const MOST_TASKS: u64 = 10_000;
const SMALL_STEP: u64 = 4 << 20;

#[derive(Clone)]
pub struct ScanExec {
    listing: Arc<Listing>,
    projection: Vec<usize>,
    shares: Vec<Vec<Split>>,
    /// What joins and top-N sorts above will have no use for, as far as they know yet.
    hints: Vec<Test>,
    properties: Arc<PlanProperties>,
    sample: Arc<OnceLock<Sample>>,
}

/// Cuts the files into about `count` runs of equal size. One that cannot be split goes whole to the run it starts in.
fn share_out(listing: &Listing, count: u64) -> Vec<Vec<Split>> {
    let total = listing.portion.bytes_of(listing.size());
    let share = match listing.task_size {
        Some(size) => size.max(total.div_ceil(MOST_TASKS)),
        None => total.div_ceil(count).max(SMALLEST_SHARE),
    };
    let (mut shares, mut passed) = (Vec::<Vec<Split>>::new(), 0);
    for (at, (file, folder)) in listing.files.iter().enumerate() {
        let (can_split, mut start) = (folder.format.can_split(file.location.name()), 0);
        while start < file.size && passed < total {
            let end =
                if can_split { file.size.min(start + (share - passed % share).min(total - passed)) } else { file.size };
            let own = ((passed + (end - start) / 2) / share) as usize;
            shares.resize(shares.len().max(own + 1), Vec::new());
            shares[own].push((at, start..end));
            (passed, start) = (passed + end - start, end);
        }
    }
    shares.retain(|splits| !splits.is_empty());
    shares.resize(shares.len().max(1), Vec::new());
    shares
}

impl ScanExec {
    pub fn new(listing: Arc<Listing>, projection: Vec<usize>, threads: usize) -> Result<Self> {
        let count = if listing.in_small_steps { listing.size() / SMALL_STEP } else { 0 };
        let shares = share_out(&listing, count.max(threads as u64));
        let columns = EquivalenceProperties::new(Arc::new(listing.schema.project(&projection)?));
        let partitioning = Partitioning::UnknownPartitioning(shares.len());
        let properties =
            Arc::new(PlanProperties::new(columns, partitioning, EmissionType::Incremental, Boundedness::Bounded));
        Ok(Self { listing, projection, shares, hints: Vec::new(), properties, sample: Arc::default() })
    }

    /// Of the columns, it has only those that joins use as keys, which they ask not to be NULL.
    fn sample(&self) -> (&Sample, Vec<usize>) {
        let keys: Vec<_> =
            self.listing.tests.iter().filter(|test| test.is_not_null()).map(|test| test.columns[0]).collect();
        (self.sample.get_or_init(|| Sample::of(&self.listing, &keys, true)), keys)
    }

    /// A second pass over the same rows, for some of the columns. It leaves flaws and progress for this one to report.
    pub fn again(&self, columns: &[usize]) -> Result<Self> {
        let listing = Arc::new(Listing { notices: Arc::default(), ..Listing::clone(&self.listing) });
        Self::new(listing, columns.iter().map(|at| self.projection[*at]).collect(), self.shares.len())
    }

    pub fn sample_of(&self, columns: &[usize], is_filtered: bool) -> Sample {
        Sample::of(&self.listing, &Vec::from_iter(columns.iter().map(|at| self.projection[*at])), is_filtered)
    }

    /// A guess at the rows in the files, and at the share of them that the filters leave.
    pub fn rows(&self) -> (f64, f64) {
        let (sample, _) = self.sample();
        (sample.rows, sample.kept)
    }

    /// A guess at the bytes of a whole row, unpacked.
    pub fn row_size(&self) -> f64 {
        const PACKING: f64 = 4.0;
        let is_packed = |(file, folder): &(skep_fs::Entry, Arc<Folder>)| {
            folder.format.is_self_describing() || !folder.format.can_split(file.location.name())
        };
        self.listing.size() as f64 / self.rows().0.max(1.0)
            * if self.listing.files.iter().any(is_packed) { PACKING } else { 1.0 }
    }

    pub fn distinct(&self, column: usize) -> Option<f64> {
        let (sample, keys) = self.sample();
        keys.iter().position(|key| *key == self.projection[column]).and_then(|at| sample.distinct(at..at + 1))
    }
}

impl fmt::Debug for ScanExec {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Listing { table, files, tests, .. } = &*self.listing;
        let columns: Vec<_> = self.projection.iter().map(|at| &**self.listing.schema.field(*at).name()).collect();
        write!(
            f,
            "ScanExec: {}, files={}, bytes={}, columns=[{}]",
            table.name,
            files.len(),
            self.listing.size(),
            columns.join(", ")
        )?;
        tests.iter().try_for_each(|test| write!(f, ", filter={}", test.condition))
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &str {
        "ScanExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        apply_expression_roots(self.hints.iter().map(|hint| &hint.condition), visit)
    }

    /// Takes the filters that change as the plan runs. The operators that make them do not rely on their being used.
    fn handle_child_pushdown_result(
        &self,
        _: FilterPushdownPhase,
        offered: ChildPushdownResult,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn ExecutionPlan>>> {
        let mut scan = self.clone();
        for offer in offered.parent_filters.iter().filter(|it| it.filter.is::<DynamicFilterPhysicalExpr>()) {
            scan.hints.push(Test::compiled(Arc::clone(&offer.filter), &self.listing.schema)?);
        }
        let answer = FilterPushdownPropagation::all_unsupported(offered);
        Ok(if scan.hints.len() > self.hints.len() { answer.with_updated_node(Arc::new(scan)) } else { answer })
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut pieces = Pieces::new(
            Arc::clone(&self.listing),
            self.projection.clone(),
            self.schema(),
            self.shares[partition].clone(),
            &self.hints,
        );
        let batches = std::iter::from_fn(move || pieces.next().map_err(engine_error).transpose());
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::iter(batches))))
    }
}
