//! The child process, and the pipes to it. Each thread that is in a call has a pair of pipes, and a thread in Java, to
//! itself. Java's standard output is skep's error output, so nothing that a function prints can be taken for a reply
//! or for a row.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use skep_core::transform::working_folder;
use skep_core::{Error, IoContext, Result, lock};
use tempfile::TempDir;

use crate::message::{Reply, Request};

/// How often a waiting thread looks whether it should go on.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// How long a process whose pipes have closed may take to end.
const LAST_BREATH: Duration = Duration::from_secs(2);
const PIPES: &str = "the pipes to Java";

/// Gives an error once the statement is to stop.
pub type Interrupt = Arc<dyn Fn() -> Result<()> + Send + Sync>;

pub struct Process {
    child: Mutex<Child>,
    idle: Mutex<Vec<Channel>>,
    /// Why it is gone.
    end: OnceLock<Error>,
    /// Java never looks again for a class that some code has missed, even if its jar has been added since.
    has_missed_class: AtomicBool,
    _working_folder: Option<TempDir>,
}

struct Channel {
    requests: File,
    replies: File,
    reply: Vec<u8>,
}

fn program() -> PathBuf {
    let chosen = std::env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/java"));
    chosen.filter(|java| java.is_file()).unwrap_or_else(|| "java".into())
}

impl Process {
    /// With `files`, it works in a folder that has them, as a task does.
    pub fn start(api: &Path, options: &[String], files: &[PathBuf]) -> Result<Self> {
        let (mut command, mut crash_report) = (Command::new(program()), OsString::from("-XX:ErrorFile="));
        crash_report.push(api.with_file_name("crash-%p.log"));
        command.arg(crash_report).args(["-Xshare:auto", "-XX:-UsePerfData", "-Dfile.encoding=UTF-8"]);
        // Java would leave out the stack of an exception that compiled code throws.
        command.args(["-XX:-OmitStackTraceInFastThrow", "-Djava.awt.headless=true"]);
        if !options.iter().any(|option| option.starts_with("-XX:+Use") && option.ends_with("GC")) {
            command.arg("-XX:+UseParallelGC");
        }
        // In cron's locale, Java could open only the files whose names are ASCII.
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(std::env::var_os).find(|it| !it.is_empty());
        if locale.is_none_or(|locale| locale == "C" || locale == "POSIX") {
            command.env("LC_ALL", "C.UTF-8");
        }
        let folder = (!files.is_empty()).then(|| working_folder(files)).transpose()?;
        if let Some(folder) = &folder {
            command.current_dir(folder);
        }
        command.args(options).arg("-jar").arg(api).stdin(Stdio::piped()).stdout(io::stderr());
        let child = match command.spawn() {
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::execution(
                "it needs Java 8 or later, and there is no `java` in $JAVA_HOME/bin or on the PATH",
            )
            .with_hint("install one, as with `apt install default-jre-headless`")),
            child => child.naming(program().display()),
        };
        let (child, idle, has_missed_class) = (Mutex::new(child?), Mutex::default(), AtomicBool::new(false));
        Ok(Self { child, idle, end: OnceLock::new(), has_missed_class, _working_folder: folder })
    }

    pub fn is_fit(&self) -> bool {
        self.is_running() && !self.has_missed_class.load(Ordering::Relaxed)
    }

    fn is_running(&self) -> bool {
        self.end.get().is_none() && matches!(lock(&self.child).try_wait(), Ok(None))
    }

    /// Gives the first reason that was given, which is what every call gets from now on. Nothing in the process is
    /// worth saving, and Java would take a third of a second to leave by itself.
    pub fn kill(&self, reason: Error) -> Error {
        let (reason, mut child) = (self.end.get_or_init(|| reason).clone(), lock(&self.child));
        // It may have ended already.
        let _ = child.kill().and_then(|()| child.wait());
        reason
    }

    fn explain_end(&self) -> Error {
        let start = Instant::now();
        while self.is_running() && start.elapsed() < LAST_BREATH {
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = lock(&self.child).try_wait().ok().flatten();
        self.kill(match status {
            Some(status) if status.code().is_none() => Error::execution(format!("Java crashed, with {status}")),
            Some(status) => Error::execution(format!("Java ended with {status}"))
                .with_hint("unless Java has said why above, a function called System.exit"),
            None => Error::execution("Java stopped answering"),
        })
    }

    pub fn ask<T>(
        &self,
        request: &mut Request,
        interrupt: &Interrupt,
        read: impl FnOnce(&mut Reply) -> Result<T>,
    ) -> Result<T> {
        self.end.get().cloned().map_or(Ok(()), Err)?;
        let idle = lock(&self.idle).pop();
        let mut channel = idle.map_or_else(|| self.connect(interrupt), Ok)?;
        channel.requests.write_all(request.framed()?).map_err(|_| self.explain_end())?;
        self.receive(&mut channel, interrupt)?;
        let mut reply = Reply(&channel.reply);
        let answer = match reply.number()? {
            outcome @ Reply::NO_MEMORY => reply.check(outcome).map_err(|error| self.kill(error)),
            outcome => {
                self.has_missed_class.fetch_or(outcome == Reply::NO_CLASS, Ordering::Relaxed);
                reply.check(outcome)
            }
        };
        let answer = answer.and_then(|()| read(&mut reply));
        lock(&self.idle).push(channel);
        answer
    }

    /// Named pipes are what Java 8 can open. They have their names only until it has.
    fn connect(&self, interrupt: &Interrupt) -> Result<Channel> {
        let folder = tempfile::Builder::new().prefix("skep-java-").tempdir().naming(std::env::temp_dir().display())?;
        let pipe = |name: &str, access: OFlags| -> io::Result<(File, File)> {
            let path = folder.path().join(name);
            let open = |access| rustix::fs::open(&path, access | OFlags::CLOEXEC, Mode::empty()).map(File::from);
            rustix::fs::mkfifoat(rustix::fs::CWD, &path, Mode::RUSR | Mode::WUSR)?;
            // While a pipe is open both ways, opening it does not wait for the other side.
            let (both, own) = (open(OFlags::RDWR)?, open(access)?);
            // With the usual 64 KB, which is all that some machines allow, a batch takes more turns.
            #[cfg(target_os = "linux")]
            let _ = rustix::pipe::fcntl_setpipe_size(&own, 1 << 20);
            Ok((own, both))
        };
        let (requests, _held) = pipe("requests", OFlags::WRONLY).naming(PIPES)?;
        let (replies, _held) = pipe("replies", OFlags::RDONLY).naming(PIPES)?;
        let line = [std::path::absolute(&folder).naming(PIPES)?.as_os_str().as_bytes(), b"\n"].concat();
        let sent = lock(&self.child).stdin.as_mut().map(|input| input.write_all(&line));
        sent.transpose().map_err(|_| self.explain_end())?;
        let mut channel = Channel { requests, replies, reply: Vec::new() };
        self.receive(&mut channel, interrupt).map(|()| channel)
    }

    fn receive(&self, channel: &mut Channel, interrupt: &Interrupt) -> Result<()> {
        let is_ready = || poll(&mut [PollFd::new(&channel.replies.as_fd(), PollFlags::IN)], Some(&PATIENCE)) == Ok(1);
        if !is_ready() {
            // In a server, other statements need this thread's place in the engine.
            tokio::task::block_in_place(|| {
                loop {
                    interrupt().map_err(|reason| self.kill(reason))?;
                    match is_ready() {
                        true => return Ok(()),
                        false if !self.is_running() => return Err(self.explain_end()),
                        false => {}
                    }
                }
            })?;
        }
        let mut length = [0; 4];
        let received = channel.replies.read_exact(&mut length).and_then(|()| {
            channel.reply.resize(u32::from_le_bytes(length) as usize, 0);
            channel.replies.read_exact(&mut channel.reply)
        });
        received.map_err(|_| self.explain_end())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill(Error::internal("Java was used after its end"));
    }
}
