//! The `exec` source: the lines that a command prints. They cannot be read again, so none is marked.

use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use skep_core::strings::to_path;
use skep_core::{IoContext, Result};

use super::Source;
use super::text::{self, Decoding, Stream};
use crate::bell::readable;
use crate::channel::{Batch, Outlet};
use crate::config::Section;
use crate::event::{Events, Headers, LARGEST};
use crate::log;

/// How long a command has to end after SIGTERM.
const GRACE: Duration = Duration::from_secs(2);

struct Exec {
    words: Vec<String>,
    place: String,
    /// The pause before it is run again, if it is to be.
    restart: Option<Duration>,
    shows_errors: bool,
    decoding: Decoding,
}

pub fn configure(section: &Section) -> Result<Box<dyn Source>> {
    let command = section.required("command")?;
    // Without a shell, Flume splits at spaces and knows no quotes.
    let words: Vec<_> = match section.text("shell") {
        Some(shell) => shell.split_ascii_whitespace().chain([command]).collect(),
        None => command.split_ascii_whitespace().collect(),
    };
    section.tuning("batchSize batchTimeout")?;
    Ok(Box::new(Exec {
        words: words.into_iter().map(str::to_owned).collect(),
        place: section.place("command"),
        restart: section.flag("restart", false)?.then_some(section.milliseconds("restartThrottle", 10_000)?),
        shows_errors: section.flag("logStdErr", false)?,
        decoding: Decoding::from(text::charset(section, "charset")?),
    }))
}

/// A command and its children, which end with it.
struct Running(Child);

impl Running {
    fn signal(&self, signal: Signal) {
        // They may all have ended.
        let _ = kill_process_group(Pid::from_child(&self.0), signal);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            self.signal(Signal::KILL);
            let _ = self.0.wait();
        }
    }
}

impl Source for Exec {
    fn run(self: Box<Self>, outlet: Outlet) -> Result<()> {
        loop {
            let mut command = Command::new(to_path(&self.words[0]));
            command.args(self.words[1..].iter().map(|word| to_path(word))).process_group(0);
            command.stdin(Stdio::null()).stdout(Stdio::piped());
            command.stderr(if self.shows_errors { Stdio::inherit() } else { Stdio::null() });
            let child = command.spawn().naming(&self.words[0]).map_err(|error| error.within(&self.place))?;
            self.follow(Running(child), &outlet)?;
            if self.restart.is_none_or(|pause| outlet.stop.sleep(pause)) {
                return Ok(());
            }
        }
    }
}

impl Exec {
    fn follow(&self, mut running: Running, outlet: &Outlet) -> Result<()> {
        let Some(mut output) = running.0.stdout.take() else { return Ok(()) };
        let send = |lines: Vec<u8>| match lines.is_empty() {
            true => Ok(()),
            false => outlet.send(Batch::of(vec![Events::lines(
                Headers::new(),
                self.decoding.apply(text::without_returns(lines)),
            )])),
        };
        let (mut stream, mut deadline) = (Stream::default(), None);
        loop {
            if deadline.is_none() && outlet.stop.wait(&output, None) {
                running.signal(Signal::TERM);
                deadline = Some(Instant::now() + GRACE);
            }
            // What it has printed by the time that it ends is still delivered.
            let is_over = |deadline: Instant| {
                deadline
                    .checked_duration_since(Instant::now())
                    .is_none_or(|left| readable([output.as_fd()], Some(left)) == [false])
            };
            if deadline.is_some_and(is_over) {
                running.signal(Signal::KILL);
                break;
            }
            let Some(lines) = stream.read(&mut output).naming(&self.words[0])? else { break };
            send(lines)?;
            if stream.unfinished() >= LARGEST {
                log::warn(format!("{}: a line of more than 16 MB becomes several", outlet.name));
                send(stream.finish())?;
            }
        }
        send(stream.finish())?;
        while deadline.is_none() {
            if let Some(status) = running.0.try_wait().naming(&self.words[0])? {
                let report = format!("{}: the command has ended ({status})", outlet.name);
                if status.success() {
                    log::info(report)
                } else {
                    log::warn(report)
                }
                break;
            } else if outlet.stop.sleep(Duration::from_millis(50)) {
                break;
            }
        }
        Ok(())
    }
}
