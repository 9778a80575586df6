//! The binary: arguments and the terminal. It acts on the name that it is called by, or else on its first argument.

mod beeline;
mod catalog;
mod check;
mod cluster;
mod flume;
mod hadoop;
mod hbase;
mod help;
mod history;
mod hive;
mod hiveserver2;
mod infer;
mod shims;
mod sqoop;
mod terminal;
mod upkeep;
mod user;
mod web;

use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use skep_core::{Error, Result, strings};
use skep_session::{Console, Failure, STACK_SIZE, reference};
use skep_warehouse::Warehouse;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Gives the exit status.
type Command = fn(&[String], &mut Console) -> Result<u8, Failure>;

/// The commands that `skep shims` links, besides the daemons' scripts.
const COMMANDS: [(&str, Command); 9] = [
    ("beeline", beeline::run),
    ("flume-ng", flume::run),
    ("hive", hive::run),
    ("hiveserver2", hiveserver2::run),
    ("hdfs", hadoop::hdfs),
    ("hadoop", hadoop::hadoop),
    ("hbase", hbase::run),
    ("hbase-daemon.sh", hbase::daemon::run),
    ("sqoop", sqoop::run),
];

fn main() -> ExitCode {
    skep_session::start_with_small_pages();
    let args: Vec<_> = std::env::args_os().map(|arg| strings::from_bytes(arg.as_bytes()).into_owned()).collect();
    let work = move || {
        let (mut out, mut tell) =
            (BufWriter::with_capacity(64 << 10, raw_output()), |line: &str| drop(writeln!(io::stderr(), "{line}")));
        let mut console = Console { out: &mut out, tell: &mut tell };
        let name = args.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default();
        let args = args.get(1..).unwrap_or_default();
        let outcome = dispatch(name, args, &mut console).unwrap_or_else(|| skep(args, &mut console));
        let flushed = console.out.flush().map_err(|error| Error::output(error).into());
        outcome
            .and_then(|status| flushed.map(|()| status))
            .unwrap_or_else(|failure| failure.tell(&mut console).exit_status())
    };
    let status =
        std::thread::Builder::new().stack_size(STACK_SIZE).spawn(work).ok().and_then(|thread| thread.join().ok());
    ExitCode::from(status.unwrap_or(1))
}

/// Standard output without the buffer that `io::stdout` searches for line ends.
fn raw_output() -> Box<dyn Write> {
    match std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned() {
        Ok(descriptor) => Box::new(std::fs::File::from(descriptor)),
        Err(_) => Box::new(io::stdout()),
    }
}

fn dispatch(name: &str, args: &[String], console: &mut Console) -> Option<Result<u8, Failure>> {
    if shims::DAEMON_SCRIPTS.contains(&name) {
        return Some(shims::not_needed(name, console));
    } else if sqoop::SCRIPTS.contains(&name) {
        return Some(sqoop::script(name, args, console));
    }
    COMMANDS.iter().find(|(own, _)| *own == name).map(|(_, command)| command(args, console))
}

fn skep(args: &[String], console: &mut Console) -> Result<u8, Failure> {
    if let Some(outcome) = args.split_first().and_then(|(name, args)| dispatch(name, args, console)) {
        return outcome;
    }
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["shims", folder] if !folder.starts_with('-') => Ok(shims::link(folder.as_ref()).map(|()| 0)?),
        ["infer", first, ref others @ ..] if !first.starts_with('-') => {
            say(&infer::create_table(first, others)?, console)
        }
        ["restore"] => upkeep::restore(None, console),
        ["restore", wanted] if !wanted.starts_with('-') => upkeep::restore(Some(wanted), console),
        ["doctor"] => upkeep::doctor(console),
        ["udf", "classpath"] => say(&skep_jvm::api_jar(Warehouse::open_default()?.home())?.to_string_lossy(), console),
        ["check", ref rest @ ..] => with_options(check::options(), rest, check::run, console),
        ["catalog", ref rest @ ..] => with_options(catalog::options(), rest, catalog::run, console),
        ["cluster", ref rest @ ..] => with_options(cluster::options(), rest, cluster::run, console),
        ["history", ref rest @ ..] => with_options(history::options(), rest, history::run, console),
        ["web", ref rest @ ..] => with_options(web::options(), rest, web::run, console),
        ["user", ref rest @ ..] => user::run(rest, console),
        ["reference", "functions"] => say(reference::functions().trim_end(), console),
        ["reference", "settings"] => say(reference::settings().trim_end(), console),
        ["--version" | "-V" | "version"] => say(VERSION, console),
        ["completions", shell] if !shell.starts_with('-') => help::completions(shell, console),
        ["complete", ref words @ ..] => help::complete(words, console),
        ["--help" | "-h" | "help"] => say(&help::overview(), console),
        [name, "--help" | "-h"] if let Some(help) = help::brief(name) => say(&help, console),
        _ => misuse(&args.first().and_then(|name| help::brief(name)).unwrap_or_else(help::overview), console),
    }
}

/// Runs a command once its line has been understood.
fn with_options(
    options: clap::Command,
    args: &[impl AsRef<str>],
    run: fn(&clap::ArgMatches, &mut Console) -> Result<u8, Failure>,
    console: &mut Console,
) -> Result<u8, Failure> {
    match options.no_binary_name(true).try_get_matches_from(args.iter().map(AsRef::as_ref)) {
        Ok(given) => run(&given, console),
        Err(error) if error.use_stderr() => misuse(&error.to_string(), console),
        Err(help) => say(help.to_string().trim_end(), console),
    }
}

const VERSION: &str = concat!("skep ", env!("CARGO_PKG_VERSION"));

fn say(text: &str, console: &mut Console) -> Result<u8, Failure> {
    Ok(writeln!(console.out, "{text}").map(|()| 0).map_err(Error::output)?)
}

fn misuse(usage: &str, console: &mut Console) -> Result<u8, Failure> {
    (console.tell)(usage.trim_end());
    Ok(2)
}
