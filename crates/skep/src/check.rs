//! `skep check`.

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};
use skep_check::{Level, Surroundings};
use skep_core::strings;
use skep_session::{Console, Failure};
use skep_warehouse::Warehouse;

use crate::hive;

pub fn options() -> Command {
    let flag = |name, help| Arg::new(name).long(name).action(ArgAction::SetTrue).help(help);
    let pairs = |name, help| Arg::new(name).long(name).value_name("KEY=VALUE").action(ArgAction::Append).help(help);
    let paths = Arg::new("paths").value_name("PATH").value_hint(ValueHint::AnyPath).num_args(1..).required(true);
    Command::new("check")
        .about("Tells whether scripts will run, and runs nothing.")
        .override_usage("skep check [OPTIONS] PATH...")
        .after_help("Example:\n  skep check --hivevar day=2024-03-05 jobs/")
        .arg(paths.help("HiveQL files, shell scripts, or folders of them"))
        .arg(pairs("hivevar", "Set a variable for ${KEY}"))
        .arg(pairs("hiveconf", "Set a setting"))
        .arg(flag("empty", "Start from an empty catalog, and not from a copy of the home's"))
        .arg(flag("strict", "Fail also for what differs from Hive or is unchecked"))
}

pub fn run(given: &ArgMatches, console: &mut Console) -> Result<u8, Failure> {
    let home = Warehouse::default_home()?;
    let surroundings = Surroundings {
        settings: hive::with_given(skep_warehouse::configured_settings(&home)?, given)?,
        home: Some(home).filter(|_| !given.get_flag("empty")),
        startup_files: hive::startup_files(),
    };
    let paths: Vec<_> =
        given.get_many::<String>("paths").into_iter().flatten().map(|it| strings::to_path(it)).collect();
    let report = match skep_check::check(&paths, &surroundings) {
        Ok(report) => report,
        Err(error) => return crate::misuse(Failure::from(error).report(), console),
    };
    console.print(report.findings.iter().map(ToString::to_string))?;
    console.out.flush().map_err(skep_core::Error::output)?;
    let count = |level| report.findings.iter().filter(|finding| finding.level == level).count();
    let [errors, unsupported, differs, unchecked] =
        [Level::Error, Level::Unsupported, Level::Differs, Level::Unchecked].map(count);
    (console.tell)(&format!(
        "{} statement(s) in {} file(s): {errors} error(s), {unsupported} unsupported, {differs} differing, {unchecked} unchecked",
        report.statements, report.files
    ));
    Ok(u8::from(errors + unsupported > 0 || given.get_flag("strict") && !report.findings.is_empty()))
}
