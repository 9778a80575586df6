//! A bar for a statement that takes long. It reads the statement's counters, so the engine does not wait for it.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use indicatif::HumanBytes;
use skep_core::{Activity, Notices, status_line, strings};

const PATIENCE: Duration = Duration::from_millis(500);
const INTERVAL: Duration = Duration::from_millis(100);
const BAR_WIDTH: u64 = 24;

fn line(activity: &Activity, seconds: u64) -> String {
    let (read, listed) = (activity.bytes_read.get(), activity.bytes_listed.get());
    // Some work is not measured in bytes, such as a wait for a lock or the end of a sort.
    if read >= listed {
        return format!("{seconds}s working");
    }
    let bar: String = (0..BAR_WIDTH).map(|at| if at < read * BAR_WIDTH / listed { '█' } else { '░' }).collect();
    format!("{seconds}s {bar} {}% of {} read", read * 100 / listed, HumanBytes(listed))
}

/// The bar has gone from the screen once this is dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(statement: &Arc<Notices>) -> Option<Self> {
        let ((stop, stopped), statement) = (channel(), Arc::clone(statement));
        let draw = move || {
            let (start, mut wait) = (Instant::now(), PATIENCE);
            while stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                // Unlike indicatif's bars, it leaves room for the echo of a key, which would push it off its line.
                let width = rustix::termios::tcgetwinsize(io::stderr()).map_or(0, |size| usize::from(size.ws_col));
                let text = line(&statement.activity, start.elapsed().as_secs());
                status_line::draw(&format!(
                    "{} ",
                    strings::truncate(&text, width.checked_sub(6).unwrap_or(usize::MAX))
                ));
                wait = INTERVAL;
            }
            status_line::clear();
        };
        Some(Self(Some((stop, std::thread::Builder::new().spawn(draw).ok()?))))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
