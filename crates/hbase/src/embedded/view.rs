//! A table as it was at one moment. A view holds its files open and no lock, so it holds up nobody.

use std::sync::Arc;

use skep_core::Result;

use super::merge::{Layer, Merge};
use super::run::STRIDE;
use crate::cell::{self, Cell, LATEST};
use crate::definition::{Definition, Name};
use crate::filter::{self, Candidate, Filter};
use crate::scan::{Keys, Rows, Scan, Visitor};
use crate::versions::Retention;

#[derive(Clone)]
pub struct View {
    pub name: Name,
    pub definition: Definition,
    pub(super) layers: Arc<[Layer]>,
}

impl View {
    pub fn scan(&self, mut scan: Scan) -> Result<Box<dyn Rows>> {
        self.definition.check_use(&self.name, scan.columns.iter().map(|column| &column.family[..]))?;
        let (filter, mut ranges) =
            (scan.filter.as_deref().map(filter::parse).transpose()?, std::mem::take(&mut scan.ranges));
        if let Some(filter) = &filter {
            ranges = ranges.into_iter().filter_map(|keys| filter.possible(keys, scan.is_reversed)).collect();
        }
        let (layers, retention) = (Arc::clone(&self.layers), Retention::new(&self.definition, skep_core::now()));
        Ok(Box::new(Scanning { layers, retention, scan, ranges: ranges.into_iter(), merge: None, filter, given: 0 }))
    }

    /// A guess at the bytes of the rows in `ranges`, and sorted keys that cut those into equal parts.
    pub fn measure(&self, ranges: &[Keys]) -> Result<(u64, Vec<Vec<u8>>)> {
        let (mut rest, mut cuts) = (0, Vec::new());
        for layer in self.layers.iter().filter(|_| ranges.iter().any(|keys| keys.only_key().is_none())) {
            match layer {
                Layer::Held(held) => rest += held.size() as u64,
                Layer::Run(run) => {
                    rest += run.size().min(STRIDE as u64);
                    cuts.extend(run.landmarks()?.into_iter().filter(|key| ranges.iter().any(|it| it.contains(key))));
                }
            }
        }
        cuts.sort_unstable();
        Ok((rest + (cuts.len() * STRIDE) as u64, cuts))
    }
}

struct Scanning {
    layers: Arc<[Layer]>,
    retention: Retention,
    scan: Scan,
    ranges: std::vec::IntoIter<Keys>,
    merge: Option<Merge>,
    filter: Option<Filter>,
    given: usize,
}

fn keep_newest(cells: &mut Vec<Cell>, versions: usize) {
    let (mut column, mut seen) = (None, 0);
    cells.retain(|cell| {
        seen = if column.replace(cell.column()) == Some(cell.column()) { seen + 1 } else { 1 };
        seen <= versions
    });
}

impl Rows for Scanning {
    fn visit(&mut self, visitor: &mut Visitor) -> Result<()> {
        let (scan, is_reversed) = (&self.scan, self.scan.is_reversed);
        let wants_all = scan.columns.is_empty() && scan.times == (0..LATEST);
        let drops_values = self.filter.as_ref().is_some_and(Filter::drops_values);
        while !self.filter.as_ref().is_some_and(|filter| filter.has_ended(self.given)) {
            let Some(row) = self.merge.as_mut().map(Merge::next).transpose()?.flatten() else {
                let Some(keys) = self.ranges.next() else { break };
                self.merge = Some(Merge::new(&self.layers, keys, is_reversed)?);
                continue;
            };
            let mut cells = cell::decode(row.changes)?;
            let has_versions = self.retention.settle(&mut cells);
            if !wants_all {
                cells.retain(|cell| scan.wants(cell));
            }
            // As in HBase, a filter sees older versions too.
            if let Some(filter) = &mut self.filter {
                let mut kept = vec![true; cells.len()];
                filter.narrow(&Candidate { key: row.key, cells: &cells, given: self.given, is_reversed }, &mut kept)?;
                let mut kept = kept.into_iter();
                cells.retain(|_| kept.next() == Some(true));
                cells.iter_mut().filter(|_| drops_values).for_each(|cell| cell.value = &[]);
            }
            if has_versions || scan.versions == 0 {
                keep_newest(&mut cells, scan.versions);
            }
            self.given += usize::from(!cells.is_empty());
            if !cells.is_empty() && visitor(row.key, &cells)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}
