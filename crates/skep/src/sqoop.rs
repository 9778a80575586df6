//! `sqoop`: its password prompt and its progress.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use skep_core::{Error, IoContext, Result, lock};
use skep_session::{Console, Failure};

use crate::history;

/// A log gets a line this often. A terminal has one line that is kept up to date.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

/// The options that the history shows. Any other may be a password, if only by a slip of the hand.
const RECORDED: &str = "--connect --table --target-dir --warehouse-dir --export-dir --hive-database --hive-table \
    --hcatalog-database --hcatalog-table --hbase-table --exec --options-file";

#[derive(Default)]
struct Terminal {
    meter: Mutex<Option<Meter>>,
    /// Those of the transfers that have ended.
    rows: AtomicU64,
}

struct Meter {
    bar: ProgressBar,
    logged: Instant,
}

impl skep_sqoop::Terminal for Terminal {
    fn password(&self) -> Result<String> {
        if io::stdin().is_terminal() {
            return rpassword::prompt_password("Enter password: ").naming("the terminal");
        }
        let unasked = || Error::execution("there is nobody to ask for the password").with_hint("use --password-file");
        io::stdin().lines().next().ok_or_else(unasked)?.naming("standard input")
    }

    fn progress(&self, rows: Option<u64>) {
        let mut meter = lock(&self.meter);
        let Some(rows) = rows else {
            return meter.take().iter().for_each(|Meter { bar, .. }| {
                self.rows.fetch_add(bar.position(), Relaxed);
                bar.finish_and_clear()
            });
        };
        let Meter { bar, logged } = meter.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {human_pos} rows in {elapsed}");
            let bar = ProgressBar::new_spinner().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            Meter { bar, logged: Instant::now() }
        });
        bar.set_position(rows.max(bar.position()));
        if bar.is_hidden() && logged.elapsed() >= LOG_INTERVAL {
            *logged = Instant::now();
            let _ = writeln!(io::stderr(), "{} rows so far", HumanCount(rows));
        }
    }
}

/// Sqoop ends with 1 whatever went wrong.
pub fn run(args: &[String], console: &mut Console) -> Result<u8, Failure> {
    let (terminal, all) = (Terminal::default(), Vec::from_iter(args.iter().map(String::as_str)));
    let shown = all.windows(2).filter(|pair| RECORDED.split(' ').any(|name| name == pair[0])).flatten();
    let line: Vec<_> =
        ["sqoop"].iter().chain(all.first().filter(|it| !it.starts_with('-'))).chain(shown).copied().collect();
    let outcome = match all[..] {
        [] | ["help" | "version" | "--version", ..] | [.., "--help" | "-h"] => {
            skep_sqoop::run(args, console, &terminal).map(|()| 0)
        }
        _ => history::recorded(&line, console, |notices, console| {
            skep_sqoop::run(args, console, &terminal)?;
            notices.activity.rows.add(terminal.rows.load(Relaxed));
            Ok(0)
        }),
    };
    Ok(outcome.unwrap_or_else(|error| Failure::from(error).tell(console).exit_status().min(1)))
}

/// The scripts that each stand for `sqoop TOOL`.
pub const SCRIPTS: [&str; 8] = [
    "sqoop-create-hive-table",
    "sqoop-eval",
    "sqoop-export",
    "sqoop-import",
    "sqoop-import-all-tables",
    "sqoop-job",
    "sqoop-list-databases",
    "sqoop-list-tables",
];

pub fn script(name: &str, args: &[String], console: &mut Console) -> Result<u8, Failure> {
    run(&[&[name.trim_start_matches("sqoop-").to_owned()], args].concat(), console)
}
