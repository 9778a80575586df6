//! A session's Java, and the classes that it loads.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use skep_core::settings::{JAVA_OPTIONS, MAP_AGGREGATION};
use skep_core::transform::words;
use skep_core::{Error, IoContext, Result, Settings, lock};

use crate::api_jar;
use crate::message::{Reply, Request, Verb, damaged};
use crate::process::{Interrupt, Process};

/// Starts a process when a class is first needed, and keeps it while it is fit for use.
pub struct Java {
    home: PathBuf,
    running: Mutex<Option<Running>>,
}

/// What a statement needs Java to have.
pub struct Launch<'a> {
    pub jars: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
    pub settings: &'a Settings,
    /// What functions are told besides the settings.
    pub facts: Vec<(&'a str, &'a str)>,
    pub interrupt: Interrupt,
}

struct Running {
    process: Arc<Process>,
    options: Vec<String>,
    files: Vec<Dated>,
    jars: Vec<Dated>,
}

/// A file, and the time at which it had last changed.
#[derive(PartialEq)]
struct Dated(PathBuf, Option<SystemTime>);

impl Dated {
    fn new(path: &PathBuf) -> Self {
        Self(path.clone(), std::fs::metadata(path).and_then(|metadata| metadata.modified()).ok())
    }
}

impl Drop for Java {
    /// A thread that a failed statement left in a function would keep the process.
    fn drop(&mut self) {
        lock(&self.running)
            .iter()
            .for_each(|running| _ = running.process.kill(Error::execution("the session has ended")));
    }
}

impl Java {
    pub fn new(home: PathBuf) -> Self {
        Self { home, running: Mutex::default() }
    }

    /// A process cannot forget a class, so this is how a jar is taken away.
    pub fn stop(&self) {
        lock(&self.running).take();
    }

    /// A process that is replaced goes on while the calls that were bound to it do.
    fn link(&self, launch: &Launch) -> Result<Link> {
        let (options, mut slot) = (words(launch.settings.text(&JAVA_OPTIONS), &[' ', '\t', '\n']), lock(&self.running));
        let files: Vec<_> = launch.files.iter().map(Dated::new).collect();
        let is_fit = |running: &Running| {
            running.process.is_fit()
                && running.options == options
                && files.iter().all(|file| running.files.contains(file))
                && running.jars.iter().all(|jar| Dated::new(&jar.0) == *jar)
        };
        let running = match slot.take().filter(is_fit) {
            Some(running) => slot.insert(running),
            None => {
                let process = Process::start(&api_jar(&self.home)?, &options, &launch.files)?.into();
                slot.insert(Running { process, options, files, jars: Vec::new() })
            }
        };
        let link = Link { process: Arc::clone(&running.process), interrupt: Arc::clone(&launch.interrupt) };
        for jar in &launch.jars {
            if running.jars.iter().all(|known| known.0 != *jar) {
                let path = jar.metadata().and_then(|_| std::path::absolute(jar)).naming(jar.display())?;
                link.ask(Request::new(Verb::AddJar).text(&path.to_string_lossy()), |_| Ok(()))?;
                running.jars.push(Dated::new(jar));
            }
        }
        Ok(link)
    }

    /// None of the class's code runs yet.
    pub fn class(&self, name: &str, launch: &Launch) -> Result<Class> {
        let (link, mut opening, mut settings) = (self.link(launch)?, Request::default(), launch.settings.all());
        settings.extend(launch.facts.iter().copied());
        opening.text(name).number(settings.len());
        settings.into_iter().for_each(|(name, value)| _ = opening.text(name).text(value));
        link.clone().ask(Request::new(Verb::Describe).text(name), |reply| {
            let kind = *[Kind::Scalar, Kind::Table, Kind::Aggregate].get(reply.number()?).ok_or_else(damaged)?;
            let makes_partials = reply.number()? != 0 && launch.settings.flag(&MAP_AGGREGATION);
            let (is_deterministic, is_stateful) = (reply.number()? != 0, reply.number()? != 0);
            let (help, details) = (reply.text()?, reply.text()?);
            let (name, is_pure) = (name.to_owned(), is_deterministic && !is_stateful);
            Ok(Class { name, kind, is_pure, makes_partials, is_stateful, help, details, link, opening })
        })
    }
}

/// The way to the process, for one statement.
#[derive(Clone)]
pub(crate) struct Link {
    process: Arc<Process>,
    interrupt: Interrupt,
}

impl Link {
    pub fn ask<T>(&self, request: &mut Request, read: impl FnOnce(&mut Reply) -> Result<T>) -> Result<T> {
        self.process.ask(request, &self.interrupt, read)
    }
}

/// In the order of `Instance.Kind`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Scalar,
    Table,
    Aggregate,
}

pub struct Class {
    pub name: String,
    pub kind: Kind,
    /// Whether it claims to give the same result for the same arguments.
    pub is_pure: bool,
    /// False for an aggregate that is to get each group whole.
    pub makes_partials: bool,
    pub is_stateful: bool,
    /// From its `Description`, in which `_FUNC_` stands for the function's name. Empty if it has none.
    pub help: String,
    pub details: String,
    pub(crate) link: Link,
    /// Its name and the session's settings, with which each of its instances is opened.
    pub(crate) opening: Request,
}
