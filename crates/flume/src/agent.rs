//! An agent's life: its start, its threads, a change of its file, and its end.

use std::os::fd::AsFd;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use rustix::process::{Resource, getrlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use skep_core::{Error, IoContext, Result};
use skep_warehouse::Warehouse;

use crate::bell::{Bell, readable};
use crate::channel::{self, Outlet};
use crate::config::Config;
use crate::log;
use crate::pump::Pump;
use crate::sink::Surroundings;
use crate::store::{self, Shelf};
use crate::topology::Topology;

const RELOAD_INTERVAL: Duration = Duration::from_secs(30);

pub struct Options<'a> {
    /// The agent's, which its keys start with.
    pub name: &'a str,
    pub file: &'a str,
    /// Java's system properties, which may also be skep's settings.
    pub properties: Vec<(&'a str, &'a str)>,
    /// Whether a change of the file restarts the agent.
    pub reloads: bool,
    /// Flume passes over these, so commands that work have some, as in `-Dflume.root.logger=INFO, console`.
    pub stray_words: Vec<&'a str>,
    /// Whether only to check the file.
    pub is_dry_run: bool,
}

struct Agent<'a> {
    options: &'a Options<'a>,
    surroundings: Surroundings,
    /// The file, as it was last read.
    text: Vec<u8>,
    signalled: Bell,
}

/// As SIGHUP is under `nohup`.
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeroes are a valid action, and with no new one given the call only reads the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Runs until SIGTERM, SIGINT or SIGHUP, and then closes and publishes every file.
pub fn run(options: &Options, warehouse: Warehouse) -> Result<()> {
    let signalled = Bell::new()?;
    for signal in [SIGTERM, SIGINT].into_iter().chain((!is_ignored(SIGHUP)).then_some(SIGHUP)) {
        signalled
            .rope
            .try_clone()
            .and_then(|rope| signal_hook::low_level::pipe::register(signal, rope))
            .naming("a signal")?;
    }
    // A write past the limit of a file's size then fails as on a full disk, and does not kill.
    signal_hook::flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false))).naming("a signal")?;
    // As Java does, since each tailed file takes a descriptor. The lower limit serves if this is refused.
    let limit = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, rustix::process::Rlimit { current: limit.maximum, ..limit });

    if options.properties.iter().any(|(name, _)| *name == "flume.monitoring.type") {
        log::warn("`flume.monitoring.type` is not implemented, so no counters are served");
    }
    for word in &options.stray_words {
        log::warn(format!("`{word}` belongs to no option, and is passed over"));
    }
    let mut surroundings = Surroundings { settings: warehouse.configured_settings()?, warehouse };
    options.properties.iter().try_for_each(|(name, value)| surroundings.settings.set(name, value))?;
    surroundings.warehouse.configure(&surroundings.settings);
    let mut agent = Agent { options, surroundings, text: std::fs::read(options.file).naming(options.file)?, signalled };
    let mut next = Some(agent.topology()?);
    if options.is_dry_run {
        log::info(format!("{} can start", options.name));
        return Ok(());
    }
    while let Some(topology) = next {
        next = agent.serve(topology)?;
    }
    log::info(format!("{} has stopped", options.name));
    Ok(())
}

/// Stops the agent if its thread ends badly, even by a panic.
struct Alarm<'a>(Option<&'a Bell>);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        self.0.inspect(|stop| stop.ring());
    }
}

fn guarded(stop: &Bell, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut alarm = Alarm(Some(stop));
    work().inspect(|()| alarm.0 = None)
}

fn join(thread: ScopedJoinHandle<Result<()>>) -> Result<()> {
    thread.join().unwrap_or_else(|_| Err(Error::internal("a thread of the agent panicked")))
}

impl Agent<'_> {
    fn topology(&self) -> Result<Topology> {
        let config = Config::parse(self.options.file, &self.text, &self.options.properties)?;
        Topology::read(&config, self.options.name, &self.surroundings)
    }

    /// Gives the topology that is to follow, if the file changed.
    fn serve(&mut self, Topology { sources, routes }: Topology) -> Result<Option<Topology>> {
        let (warehouse, stop) = (self.surroundings.warehouse.clone(), Arc::new(Bell::new()?));
        // Held until the last checkpoint, so that a successor starts from it.
        let mut claims = Vec::new();
        for (name, source) in sources.iter().filter(|(_, source)| !source.shares_input()) {
            let claim = source.input().map(|input| store::claim(&warehouse, &input));
            claims.push(claim.transpose().map_err(|error| error.within(name))?);
        }
        let pump = Pump::new(routes, store::persist(&self.signalled, || Shelf::open(self.surroundings.clone()))?);
        thread::scope(|scope| {
            let (sender, batches) = mpsc::sync_channel(channel::CAPACITY);
            let (mut threads, stop) = (Vec::new(), &stop);
            let pump = thread::Builder::new()
                .stack_size(skep_session::STACK_SIZE)
                .spawn_scoped(scope, move || guarded(stop, || pump.run(batches, stop)));
            threads.push(pump.naming("a thread")?);
            for (index, (name, source)) in sources.into_iter().enumerate() {
                let (prefix, warehouse) = (source.input().unwrap_or_default() + "\n", warehouse.clone());
                let outlet =
                    Outlet { name, source: index, prefix, sender: sender.clone(), stop: Arc::clone(stop), warehouse };
                threads.push(scope.spawn(move || guarded(stop, || source.run(outlet))));
            }
            drop(sender);
            log::info(format!("{} has started", self.options.name));
            let next = self.watch(stop);
            stop.ring();
            threads.into_iter().map(join).fold(Ok(()), Result::and).map(|()| next)
        })
    }

    /// Waits for a reason to stop.
    fn watch(&mut self, stop: &Bell) -> Option<Topology> {
        let Options { file, reloads, .. } = *self.options;
        while readable([self.signalled.as_fd(), stop.as_fd()], reloads.then_some(RELOAD_INTERVAL)) == [false; 2] {
            let Some(text) = std::fs::read(file).ok().filter(|text| *text != self.text) else { continue };
            self.text = text;
            match self.topology() {
                Ok(topology) => {
                    log::info(format!("`{file}' has changed, so the agent starts again"));
                    return Some(topology);
                }
                Err(error) => log::warn(format!("{error}; the agent goes on as it was")),
            }
        }
        None
    }
}
