//! `skep web`.

use clap::{Arg, ArgMatches, Command};
use skep_core::settings::WEB_PORT;
use skep_core::status_line::say;
use skep_session::{Console, Failure};

use crate::hiveserver2::{configured, hiveconf};

pub fn options() -> Command {
    Command::new("web")
        .about("Serves a page to browse the warehouse, query it and draw charts, until SIGTERM or Ctrl-C.")
        .override_usage("skep web [OPTIONS]")
        .after_help("Example:\n  skep web --port 8080")
        .arg(Arg::new("port").long("port").value_name("PORT").help("The port, if not 10002. 0 takes a free one"))
        .arg(hiveconf())
}

pub fn run(given: &ArgMatches, _: &mut Console) -> Result<u8, Failure> {
    let (home, mut settings) = configured(given)?;
    given.get_one::<String>("port").map_or(Ok(()), |port| settings.set(WEB_PORT.name, port))?;
    let announce = |address: &str| say(&format!("Open {address}\nKeep the address to yourself. Ctrl-C stops skep."));
    Ok(skep_web::serve(home, settings, announce, &say).map(|()| 0)?)
}
