//! `skep cluster`.

use clap::{Arg, ArgMatches, Command};
use skep_cluster::{USUAL_PORT, Worker};
use skep_core::settings::{CLUSTER, THREADS};
use skep_core::{Error, IoContext};
use skep_session::{Console, Failure};
use skep_warehouse::Warehouse;

use crate::hiveserver2::{configured, hiveconf};

pub fn options() -> Command {
    let bind = Arg::new("bind").long("bind").value_name("HOST").default_value("127.0.0.1");
    let bind = bind.help("The address to listen on. Any but loopback needs skep.cluster.secret");
    let port =
        |help| Arg::new("port").long("port").value_name("PORT").value_parser(clap::value_parser!(u16)).help(help);
    let cores = Arg::new("cores").long("cores").value_name("N").value_parser(clap::value_parser!(u16).range(1..));
    let scheduler = Command::new("scheduler")
        .about("Hands the tasks of statements to workers")
        .after_help("Example:\n  skep cluster scheduler --port 50050")
        .args([bind.clone(), port("The port, if not 50050. 0 takes a free one"), hiveconf()]);
    let worker = Command::new("worker")
        .about("Runs tasks, until SIGTERM or Ctrl-C")
        .after_help("Example:\n  skep cluster worker --scheduler 127.0.0.1:50050 --cores 4")
        .arg(Arg::new("scheduler").long("scheduler").value_name("HOST:PORT").help("By default, skep.cluster"))
        .args([bind, port("The port for other workers and for clients. By default, a free one")])
        .args([cores.help("How many tasks run at once. By default, one for each core"), hiveconf()]);
    Command::new("cluster")
        .about("Runs one process of a cluster. `SET skep.cluster=HOST:PORT` sends a session's large statements there.")
        .override_usage("skep cluster scheduler|worker [OPTIONS]")
        .after_help("Example:\n  skep cluster scheduler &\n  skep cluster worker --scheduler 127.0.0.1:50050")
        .subcommand_required(true)
        .subcommands([scheduler, worker])
}

pub fn run(given: &ArgMatches, console: &mut Console) -> Result<u8, Failure> {
    let Some((role, given)) = given.subcommand() else { return Ok(2) };
    let ((home, settings), host) =
        (configured(given)?, given.get_one::<String>("bind").map_or("", |it| it.trim_matches(['[', ']'])));
    let address = |usual: u16| {
        let port = given.get_one("port").copied().unwrap_or(usual);
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    };
    let ready = |own| (console.tell)(&format!("The {role} is listening on {own}"));
    if role == "scheduler" {
        return Ok(skep_cluster::schedule(&address(USUAL_PORT), &settings, ready).map(|()| 0)?);
    }
    let scheduler = given.get_one::<String>("scheduler").map_or(settings.text(&CLUSTER), String::as_str);
    if scheduler.is_empty() {
        return Err(Error::semantic("no scheduler is named").with_hint("give --scheduler HOST:PORT").into());
    }
    let cores = given.get_one::<u16>("cores").map_or(settings.count(&THREADS), |cores| usize::from(*cores));
    let cores = if cores > 0 { cores } else { std::thread::available_parallelism().map_or(1, usize::from) };
    // What a dead worker has left there is swept like any transaction's files.
    let scratch = Warehouse::open(&home)?.begin();
    let folder = scratch.warehouse().local_path(&scratch.scratch()?)?;
    std::fs::create_dir(&folder).naming(folder.display())?;
    scratch.warehouse().trash()?;
    let planner = skep_session::planner(&home, &settings, cores)?;
    Ok(skep_cluster::work(
        Worker { scheduler, address: &address(0), cores, folder: &folder, planner },
        &settings,
        ready,
    )
    .map(|()| 0)?)
}
