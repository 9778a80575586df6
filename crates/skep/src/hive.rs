//! Hive's shell: its options, and where its statements come from.

use std::io::{self, BufRead, IsTerminal};

use clap::{Arg, ArgAction, ArgMatches, Command};
use skep_core::settings::{AUX_JARS, SILENT};
use skep_core::{Error, IoContext, Result, Settings, strings};
use skep_session::{Console, Failure, Script, Session};
use skep_warehouse::Warehouse;

use crate::terminal::{Terminal, prompt};
use crate::{VERSION, history, say, shims, with_options};

/// Hive takes these with one dash as well as with two.
const LONG_OPTIONS: [&str; 8] = ["hiveconf", "hivevar", "define", "database", "silent", "verbose", "help", "service"];

fn options() -> Command {
    let flag = |name, short, help| Arg::new(name).long(name).short(short).action(ArgAction::SetTrue).help(help);
    let pairs = |name, help| Arg::new(name).long(name).value_name("KEY=VALUE").action(ArgAction::Append).help(help);
    Command::new("hive")
        .about("Runs HiveQL from -e, from -f, from standard input or at a prompt.")
        .after_help(
            "Example:\n  hive -S --hivevar day=2024-03-05 -e \"select count(*) from visits where day = '\\${day}'\"",
        )
        .override_usage("hive [OPTIONS]")
        .args_override_self(true)
        .arg(Arg::new("statements").short('e').value_name("SQL").allow_hyphen_values(true).help("Run these statements"))
        .arg(
            Arg::new("file")
                .short('f')
                .value_name("FILE")
                .conflicts_with("statements")
                .help("Run the statements of a file"),
        )
        .arg(
            Arg::new("init")
                .short('i')
                .value_name("FILE")
                .action(ArgAction::Append)
                .help("Run a file first, in place of ~/.hiverc"),
        )
        .arg(flag("silent", 'S', "Print only plain rows: no OK, timings, boxes or progress"))
        .arg(flag("verbose", 'v', "Print each statement before its rows"))
        .arg(Arg::new("database").long("database").value_name("NAME").help("Start in this database"))
        .arg(pairs("hivevar", "Set a variable for ${KEY}").short('d').visible_alias("define"))
        .arg(pairs("hiveconf", "Set a setting"))
        .arg(Arg::new("auxpath").long("auxpath").value_name("JARS").help("Jars that need no ADD JAR"))
        .arg(
            Arg::new("service")
                .long("service")
                .value_name("NAME")
                .help("`cli`, `hiveserver2`, `beeline`, or `metastore`, which skep does not need"),
        )
        .arg(Arg::new("version").long("version").action(ArgAction::SetTrue).help("Print the version"))
        .disable_help_flag(true)
        .arg(Arg::new("help").long("help").short('H').short_alias('h').action(ArgAction::Help).help("Print this"))
}

pub fn with_two_dashes(args: &[String]) -> Vec<String> {
    let is_long = |arg: &str| {
        arg.strip_prefix('-').is_some_and(|rest| LONG_OPTIONS.contains(&rest.split('=').next().unwrap_or(rest)))
    };
    args.iter().map(|arg| if is_long(arg) { format!("-{arg}") } else { arg.clone() }).collect()
}

pub fn run(args: &[String], console: &mut Console) -> Result<u8, Failure> {
    let args = with_two_dashes(args);
    // A service has options of its own.
    let at = args.windows(2).position(|pair| pair[0] == "--service");
    let others = || at.map_or(Vec::new(), |at| [&args[..at], &args[at + 2..]].concat());
    match at.map(|at| args[at + 1].as_str()) {
        Some("hiveserver2") => return crate::hiveserver2::run(&others(), console),
        Some("beeline") => return crate::beeline::run(&others(), console),
        None | Some("cli") => {}
        Some("metastore") => return shims::not_needed("metastore", console),
        Some(other) => return Err(Error::not_implemented(format!("the service `{other}`")).into()),
    }
    with_options(options(), &args, run_shell, console)
}

fn run_shell(given: &ArgMatches, console: &mut Console) -> Result<u8, Failure> {
    if given.get_flag("version") {
        return say(VERSION, console);
    }
    let warehouse = Warehouse::open_default()?;
    let settings = settings(given, &warehouse)?;
    let mut session = Session::new(warehouse.clone(), settings, console);
    if !session.settings().flag(&SILENT) {
        session.screen = Terminal::find().map(|terminal| Box::new(terminal) as _);
    }
    let outcome = run_session(&mut session, given, &warehouse, console);
    session.close();
    outcome.map(|()| 0)
}

pub fn pairs<'g>(given: &'g ArgMatches, name: &str) -> impl Iterator<Item = (&'g str, &'g str)> {
    given.get_many::<String>(name).into_iter().flatten().map(|pair| pair.split_once('=').unwrap_or((pair, "true")))
}

/// Adds what `--hiveconf` and `--hivevar` give.
pub fn with_given(mut settings: Settings, given: &ArgMatches) -> Result<Settings> {
    pairs(given, "hiveconf").try_for_each(|(name, value)| settings.set(name, value))?;
    settings.variables.extend(pairs(given, "hivevar").map(|(name, value)| (name.to_owned(), value.to_owned())));
    if let Some(jars) = given.get_one::<String>("auxpath") {
        settings.set(AUX_JARS.name, &format!("{},{jars}", settings.text(&AUX_JARS)))?;
    }
    Ok(settings)
}

fn settings(given: &ArgMatches, warehouse: &Warehouse) -> Result<Settings> {
    let mut settings = with_given(warehouse.configured_settings()?, given)?;
    if given.get_flag("silent") {
        settings.set(SILENT.name, "true")?;
    }
    Ok(settings)
}

/// The files that Hive runs first when there is no `-i`.
pub fn startup_files() -> Vec<String> {
    let folders = [("HIVE_CONF_DIR", "/.hiverc"), ("HOME", "/.hiverc")].into_iter();
    folders
        .filter_map(|(variable, name)| Some(std::env::var(variable).ok()? + name))
        .filter(|path| std::fs::exists(path).unwrap_or(false))
        .collect()
}

fn run_session(
    session: &mut Session,
    given: &ArgMatches,
    warehouse: &Warehouse,
    console: &mut Console,
) -> Result<(), Failure> {
    let text = |name| given.get_one::<String>(name);
    let database = text("database")
        .map(|name| Ok(Script::new("--database", format!("use {}", skep_syntax::quote::name(name)).as_bytes())));
    let files = given.get_many::<String>("init").map_or_else(startup_files, |files| files.cloned().collect());
    for script in
        database.into_iter().chain(files.iter().map(|path| session.read_script(path))).collect::<Result<Vec<_>>>()?
    {
        if session.run(&script, console)?.is_break() {
            return Ok(());
        }
    }
    session.echoes = given.get_flag("verbose");
    match (text("statements"), text("file")) {
        (Some(statements), _) => session.run(&Script::new("-e", &strings::to_bytes(statements)), console).map(drop),
        (_, Some(path)) => match session.read_script(path) {
            Ok(script) => session.run(&script, console).map(drop),
            // No statement would tell the history of this.
            Err(error) => Ok(history::recorded(&["hive", "-f", path], console, |_, _| Err(error)).map(drop)?),
        },
        _ if io::stdin().is_terminal() => prompt::run(session, warehouse, console),
        _ => run_input(session, console),
    }
}

/// Runs each statement of standard input as soon as it is whole, so that another program can hold a dialogue.
fn run_input(session: &mut Session, console: &mut Console) -> Result<(), Failure> {
    let (mut input, mut pending, mut first_line) = (io::stdin().lock(), Vec::new(), 1);
    loop {
        let length = input.read_until(b'\n', &mut pending).naming("standard input")?;
        if length > 0 && !pending[pending.len() - length..].contains(&b';') {
            continue;
        }
        let script = Script::new("stdin", &pending).from_line(first_line);
        if length > 0 && script.is_unfinished() {
            continue;
        }
        if session.run(&script, console)?.is_break() || length == 0 {
            return Ok(());
        }
        first_line += pending.drain(..).filter(|byte| *byte == b'\n').count();
    }
}
