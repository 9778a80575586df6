//! What an agent says on the error output.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use skep_core::{lock, now};
use skep_values::time::{self, Zone};

const REPEAT_AFTER: Duration = Duration::from_secs(300);
const MOST_REMEMBERED: usize = 10_000;

fn write(level: &str, message: impl Display) {
    let mut line = Vec::new();
    time::write_timestamp(Zone::of_session(None).0.clock(i128::from(now() / 1000) * time::SECOND), &mut line);
    line.extend_from_slice(format!(" {level} {message}\n").as_bytes());
    // The log may be on the disk that is full.
    let _ = std::io::stderr().write_all(&line);
}

pub fn info(message: impl Display) {
    write("INFO", message);
}

/// A condition that lasts is met at every poll, so the same words are said only now and then.
pub fn warn(message: impl Display) {
    static SAID: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
    let (mut said, message) = (lock(&SAID), message.to_string());
    if said.get(&message).is_none_or(|when| when.elapsed() > REPEAT_AFTER) {
        if said.len() >= MOST_REMEMBERED {
            said.clear();
        }
        write("WARN", &message);
        said.insert(message, Instant::now());
    }
}
