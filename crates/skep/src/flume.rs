//! `flume-ng`: its commands and options.

use clap::{Arg, ArgAction, ArgMatches, Command};
use skep_core::Error;
use skep_flume::Options;
use skep_session::{Console, Failure};
use skep_warehouse::Warehouse;

use crate::{VERSION, history, misuse, say, with_options};

fn options() -> Command {
    let value = |name, short, help| Arg::new(name).long(name).short(short).help(help);
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let java = |name, short| Arg::new(name).short(short).action(ArgAction::Append);
    Command::new("flume-ng")
        .about("Runs a Flume agent until SIGTERM or Ctrl-C.")
        .after_help("Example:\n  flume-ng agent -n a1 -f agent.conf")
        .override_usage("flume-ng agent --name NAME --conf-file FILE [OPTIONS]")
        .args_override_self(true)
        .arg(value("name", 'n', "The agent's name in the file").value_name("NAME").required(true))
        .arg(value("conf-file", 'f', "The properties file").value_name("FILE").required(true))
        .arg(value("conf", 'c', "The folder of Java's options, which skep does not need").value_name("DIR"))
        .arg(flag("no-reload-conf", "Do not start again when the file changes"))
        .arg(flag("dryrun", "Check the file, and start nothing").short('d'))
        .arg(java("property", 'D').value_name("KEY=VALUE").help("A Java property, or one of skep's settings"))
        .arg(java("option", 'X').hide(true))
        .arg(value("classpath", 'C', "").hide(true))
        .arg(Arg::new("plugins-path").long("plugins-path").hide(true))
        .arg(Arg::new("stray").action(ArgAction::Append).hide(true))
}

pub fn run(args: &[String], console: &mut Console) -> Result<u8, Failure> {
    match args.first().map(String::as_str) {
        Some("agent") => with_options(options(), &with_two_dashes(&args[1..]), agent, console),
        Some("version") => say(VERSION, console),
        Some("help" | "--help" | "-h") => say(options().render_help().to_string().trim_end(), console),
        Some(other @ ("avro-client" | "tool")) => Err(Error::not_implemented(format!("`flume-ng {other}`")).into()),
        _ => misuse(&options().render_help().to_string(), console),
    }
}

/// Flume takes long options with one dash as well.
fn with_two_dashes(args: &[String]) -> Vec<String> {
    let is_long = |arg: &str| ["-name", "-conf", "-conf-file", "-no-reload-conf"].contains(&arg);
    args.iter().map(|arg| if is_long(arg) { format!("-{arg}") } else { arg.clone() }).collect()
}

fn agent(given: &ArgMatches, console: &mut Console) -> Result<u8, Failure> {
    let text = |name| given.get_one::<String>(name).map_or("", String::as_str);
    let all = |name| given.get_many::<String>(name).into_iter().flatten().map(String::as_str);
    let options = Options {
        name: text("name"),
        file: text("conf-file"),
        properties: all("property").filter_map(|pair| pair.split_once('=')).collect(),
        stray_words: all("stray").collect(),
        is_dry_run: given.get_flag("dryrun"),
        reloads: !given.get_flag("no-reload-conf"),
    };
    let line = ["flume-ng", "agent", "-n", options.name, "-f", options.file];
    Ok(history::recorded(&line, console, |_, _| skep_flume::run(&options, Warehouse::open_default()?).map(|()| 0))?)
}
