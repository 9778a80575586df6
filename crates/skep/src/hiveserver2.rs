//! `hiveserver2`.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Command};
use skep_core::settings::{BINARY_PORT, BIND_HOST, HTTP_PORT, TRANSPORT_MODE};
use skep_core::{Settings, status_line};
use skep_session::{Console, Failure};
use skep_warehouse::Warehouse;

use crate::{hive, with_options};

/// As in Hive, these win over the settings.
const VARIABLES: [(&str, &str); 4] = [
    ("HIVE_SERVER2_THRIFT_BIND_HOST", BIND_HOST.name),
    ("HIVE_SERVER2_THRIFT_PORT", BINARY_PORT.name),
    ("HIVE_SERVER2_THRIFT_HTTP_PORT", HTTP_PORT.name),
    ("HIVE_SERVER2_TRANSPORT_MODE", TRANSPORT_MODE.name),
];

pub fn run(args: &[String], console: &mut Console) -> Result<u8, Failure> {
    let options = Command::new("hiveserver2")
        .about("Serves the warehouse to JDBC, PyHive, impyla and beeline, until SIGTERM or Ctrl-C.")
        .after_help("Example:\n  hiveserver2 --hiveconf hive.server2.thrift.port=10000")
        .override_usage("hiveserver2 [OPTIONS]")
        .arg(hiveconf())
        // Hive pays no heed to it, so guides pass it.
        .arg(Arg::new("start").value_parser(["start"]).hide(true));
    with_options(options, &hive::with_two_dashes(args), serve, console)
}

fn serve(given: &ArgMatches, _: &mut Console) -> Result<u8, Failure> {
    let (home, mut settings) = configured(given)?;
    for (variable, name) in VARIABLES {
        std::env::var(variable)
            .ok()
            .filter(|value| !value.is_empty())
            .map_or(Ok(()), |value| settings.set(name, &value))?;
    }
    Ok(skep_server::serve(home, settings, &status_line::say).map(|()| 0)?)
}

pub fn hiveconf() -> Arg {
    Arg::new("hiveconf").long("hiveconf").value_name("KEY=VALUE").action(ArgAction::Append).help("Set a setting")
}

/// A server's home, and its settings with those of [`hiveconf`].
pub fn configured(given: &ArgMatches) -> skep_core::Result<(PathBuf, Settings)> {
    let warehouse = Warehouse::open_default()?;
    let mut settings = warehouse.configured_settings()?;
    hive::pairs(given, "hiveconf").try_for_each(|(name, value)| settings.set(name, value))?;
    Ok((warehouse.home().to_owned(), settings))
}
