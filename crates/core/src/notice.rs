//! What a statement has to say besides its rows. The session prints it on the error output when the statement ends.

use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use crate::settings::STRICT;
use crate::{Activity, Error, Result, Settings, lock};

/// One statement's notices. Each is kept once, however often it is raised.
#[derive(Debug, Default)]
pub struct Notices {
    pub activity: Activity,
    is_strict: bool,
    lines: Mutex<Vec<String>>,
    /// How many of the lines have been taken.
    taken: AtomicUsize,
    tallies: Mutex<BTreeMap<String, Tally>>,
}

/// Warnings of one kind, which many threads may raise and which make one notice.
pub struct Tally {
    pub count: u64,
    /// Decides which of them was the first.
    pub order: (usize, u64),
    /// Makes the notice, for the first of them, from their total.
    pub describe: Box<dyn Fn(u64) -> String + Send>,
}

/// What one process has noticed of a statement that another reports.
#[derive(Default, Serialize, Deserialize)]
pub struct Noticed {
    lines: Vec<String>,
    tallies: Vec<Counted>,
    rows: u64,
}

#[derive(Serialize, Deserialize)]
struct Counted {
    kind: String,
    count: u64,
    order: (usize, u64),
    /// The notice for one, and for [`MANY`].
    texts: [String; 2],
}

/// Stands for a total that is not known yet.
const MANY: u64 = u64::MAX - 1;

impl Debug for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} from {:?}", self.count, self.order)
    }
}

impl Notices {
    pub fn new(settings: &Settings) -> Self {
        Self { is_strict: settings.flag(&STRICT), ..Self::default() }
    }

    pub fn mention(&self, line: impl Display) {
        let (mut lines, line) = (lock(&self.lines), line.to_string());
        if !lines.contains(&line) {
            lines.push(line);
        }
    }

    /// A sign that the data is wrong, which `skep.strict` makes an error.
    pub fn warn(&self, line: impl Display) -> Result<()> {
        if self.is_strict {
            return Err(Error::execution(line).with_hint(format!("`{}` makes this an error", STRICT.name)));
        }
        self.mention(line);
        Ok(())
    }

    /// Like [`Self::warn`], but adds up those of one `kind`.
    pub fn tally(&self, kind: String, tally: Tally) -> Result<()> {
        if self.is_strict {
            return self.warn((tally.describe)(tally.count));
        }
        self.add_up(kind, tally);
        Ok(())
    }

    /// Like [`Self::mention`], but adds up those of one `kind`.
    pub fn add_up(&self, kind: String, mut tally: Tally) {
        let mut tallies = lock(&self.tallies);
        if let Some(known) = tallies.remove(&kind) {
            let count = known.count + tally.count;
            tally = Tally { count, ..if known.order <= tally.order { known } else { tally } };
        }
        tallies.insert(kind, tally);
    }

    pub fn hand_over(&self) -> Noticed {
        let counted =
            |(kind, Tally { count, order, describe })| Counted { kind, count, order, texts: [1, MANY].map(describe) };
        let tallies = std::mem::take(&mut *crate::lock(&self.tallies)).into_iter().map(counted).collect();
        Noticed { tallies, lines: self.take(), rows: self.activity.rows.get() }
    }

    pub fn take_over(&self, noticed: Noticed) -> Result<()> {
        self.activity.rows.add(noticed.rows);
        noticed.lines.iter().for_each(|line| self.mention(line));
        noticed.tallies.into_iter().try_for_each(|Counted { kind, count, order, texts }| {
            let describe =
                move |total: u64| texts[usize::from(total > 1)].replace(&MANY.to_string(), &total.to_string());
            self.tally(kind, Tally { count, order, describe: Box::new(describe) })
        })
    }

    /// Those that have not been taken yet.
    pub fn take(&self) -> Vec<String> {
        let all = self.all();
        all.iter().skip(self.taken.fetch_max(all.len(), Relaxed)).cloned().collect()
    }

    pub fn all(&self) -> Vec<String> {
        let tallies = std::mem::take(&mut *lock(&self.tallies));
        tallies.into_values().for_each(|tally| self.mention((tally.describe)(tally.count)));
        lock(&self.lines).clone()
    }
}
