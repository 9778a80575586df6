//! What skep does for a person at a terminal, and never for a pipe.

mod editor;
pub mod lines;
mod progress;
pub mod prompt;
mod table;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use progress::Progress;
use skep_core::Notices;
use skep_core::table::Column;
use skep_session::{Layout, Screen};

pub struct Terminal(Option<Progress>);

impl Terminal {
    /// Nothing unless standard output is a terminal, or standard error is one and standard output a file. A program at
    /// the end of a pipe may be drawing on the same terminal.
    pub fn find() -> Option<Self> {
        let is_file = || {
            rustix::fs::fstat(io::stdout()).is_ok_and(|it| rustix::fs::FileType::from_raw_mode(it.st_mode).is_file())
        };
        (io::stdout().is_terminal() || io::stderr().is_terminal() && is_file()).then_some(Self(None))
    }
}

impl Screen for Terminal {
    fn watch(&mut self, statement: Option<&Arc<Notices>>) {
        let can_redraw = || io::stderr().is_terminal() && std::env::var("TERM").is_ok_and(|name| name != "dumb");
        self.0 = statement.filter(|_| can_redraw()).and_then(Progress::start);
    }

    fn table(&self, columns: &[Column]) -> Option<Box<dyn Layout>> {
        // The size is unknown on a serial line.
        let width = rustix::termios::tcgetwinsize(io::stdout()).ok()?.ws_col;
        Some(Box::new(table::Table::new(columns, if width == 0 { usize::MAX } else { width.into() })))
    }
}
