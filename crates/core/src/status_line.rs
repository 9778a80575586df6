//! The last line of the terminal, on which a progress bar is drawn. What must be said in the middle of a statement goes
//! above it.

use std::io::{self, Write};
use std::sync::Mutex;

use crate::lock;

/// Back to the start of the line, which is cleared.
const WIPE: &str = "\r\x1b[K";

static IS_DRAWN: Mutex<bool> = Mutex::new(false);

/// In one write, since many threads may speak.
fn replace(text: &str, stays: bool) {
    let mut is_drawn = lock(&IS_DRAWN);
    let wipe = if std::mem::replace(&mut *is_drawn, stays) || stays { WIPE } else { "" };
    // There is nowhere to report a failure to.
    let _ = io::stderr().write_all([wipe, text].concat().as_bytes());
}

pub fn draw(text: &str) {
    replace(text, true);
}

pub fn clear() {
    replace("", false);
}

/// Prints a line on the error output at once.
pub fn say(line: &str) {
    replace(&format!("{line}\n"), false);
}
