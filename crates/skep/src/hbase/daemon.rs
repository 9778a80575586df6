//! `hbase-daemon.sh`, which runs the Thrift gateway in the background. HBase's other daemons are not needed.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use skep_core::{Error, IoContext, Result};
use skep_session::{Console, Failure};
use skep_warehouse::Warehouse;

use super::LISTENING;
use crate::{misuse, say, shims};

/// In the home. The gateway holds a lock on it, so a number that is left over is never taken for a running one.
const PID_FILE: &str = "hbase-thrift.pid";
const LOG_FILE: &str = "hbase-thrift.log";

pub fn run(args: &[String], console: &mut Console) -> Result<u8, Failure> {
    let (config, args) = args.split_at(if args.len() > 1 && args[0] == "--config" { 2 } else { 0 });
    let [verb, daemon, options @ ..] = args else {
        let usage = "Usage: hbase-daemon.sh start|stop|restart thrift [OPTIONS]\n\nExample:\n  hbase-daemon.sh start thrift -p 9090";
        return if args == ["--help"] || args == ["-h"] { say(usage, console) } else { misuse(usage, console) };
    };
    let home = || Warehouse::open_default().map(|warehouse| warehouse.home().to_owned());
    match (verb.as_str(), daemon.as_str()) {
        (_, "master" | "regionserver" | "zookeeper") => shims::not_needed(daemon, console),
        ("stop", "thrift") => Ok(stop(&home()?).map(|()| 0)?),
        ("start" | "restart", "thrift") => {
            if verb == "restart" {
                stop(&home()?)?;
            }
            say(start(&home()?, &[config, options].concat())?.trim_end(), console)
        }
        _ => Err(Error::not_implemented(format!("`hbase-daemon.sh {verb} {daemon}`")).into()),
    }
}

fn pid_file(home: &Path) -> Result<File> {
    File::options().read(true).create(true).append(true).open(home.join(PID_FILE)).naming(PID_FILE)
}

/// Waits until the gateway listens, and gives what it has said.
fn start(home: &Path, options: &[String]) -> Result<String> {
    let (lock, log) = (pid_file(home)?, home.join(LOG_FILE));
    lock.try_lock().map_err(|_| Error::execution("a gateway is running").with_hint("stop it first"))?;
    let output = File::create(&log).naming(log.display())?;
    let mut command = Command::new(std::env::current_exe().naming("skep")?);
    command.arg0("hbase").args(["thrift", "start"]).args(options).process_group(0);
    let mut gateway =
        command.stdin(lock).stdout(output.try_clone().naming(LOG_FILE)?).stderr(output).spawn().naming("skep")?;
    fs::write(home.join(PID_FILE), gateway.id().to_string()).naming(PID_FILE)?;
    loop {
        let (has_ended, said) =
            (gateway.try_wait().naming("skep")?.is_some(), fs::read_to_string(&log).naming(LOG_FILE)?);
        if has_ended {
            return Err(Error::execution(said.trim_start_matches("ERROR: ").trim_end()));
        } else if said.contains(LISTENING) && said.ends_with('\n') {
            return Ok(said);
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Waits until the gateway has ended, if one runs.
fn stop(home: &Path) -> Result<()> {
    let lock = pid_file(home)?;
    if lock.try_lock().is_ok() {
        return Ok(());
    }
    let number = fs::read_to_string(home.join(PID_FILE)).naming(PID_FILE)?.parse().ok().filter(|number| *number > 1);
    let pid = number.and_then(Pid::from_raw).ok_or_else(|| Error::execution("the gateway is still starting"))?;
    kill_process(pid, Signal::TERM).map_err(std::io::Error::from).and_then(|()| lock.lock()).naming("the gateway")
}
