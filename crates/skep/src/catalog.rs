//! `skep catalog import`.

use clap::{Arg, ArgAction, ArgMatches, Command};
use skep_core::settings::{METASTORE_URIS, REMOTE};
use skep_session::{Console, Failure, Import, Session};
use skep_warehouse::Warehouse;

use crate::hiveserver2::{configured, hiveconf};

const EXAMPLE: &str = "Example:\n  skep catalog import --from thrift://metastore:9083 --data sales 'logs.day_*'";

pub fn options() -> Command {
    let import = Command::new("import")
        .about("Copies definitions from a metastore into the local warehouse. Run again, it goes on where it stopped")
        .after_help(EXAMPLE)
        .arg(Arg::new("from").long("from").value_name("URI").help("By default, hive.metastore.uris"))
        .arg(Arg::new("data").long("data").action(ArgAction::SetTrue).help("Copy the tables' files too"))
        .arg(Arg::new("wanted").value_name("DATABASE[.TABLE]").num_args(0..).help("Globs. By default, everything"))
        .arg(hiveconf());
    Command::new("catalog")
        .about("Copies definitions from a metastore, which it only reads. The status is 1 if anything is left out.")
        .override_usage("skep catalog import [--from URI] [--data] [DATABASE[.TABLE]]...")
        .after_help(EXAMPLE)
        .subcommand_required(true)
        .subcommand(import)
}

pub fn run(given: &ArgMatches, console: &mut Console) -> Result<u8, Failure> {
    let Some((_, given)) = given.subcommand() else { return Ok(2) };
    let (home, mut settings) = configured(given)?;
    given.get_one::<String>("from").map_or(Ok(()), |uris| settings.set(METASTORE_URIS.name, uris))?;
    // The command asks for that in so many words.
    settings.set(REMOTE.name, "true")?;
    let wanted: Vec<String> = given.get_many("wanted").into_iter().flatten().cloned().collect();
    let mut session = Session::new(Warehouse::open(&home)?, settings, console);
    let left_out = session.import_catalog(&Import { wanted: &wanted, with_data: given.get_flag("data") }, console)?;
    Ok(u8::from(left_out > 0))
}
