//! Sqoop's command lines, for MySQL, MariaDB and PostgreSQL. An import reads one snapshot and ends in one commit of the
//! warehouse, and an export is one transaction of the database.
//!
//! ```text
//! import:  server -> spell -> Row -> text::Printer or batches -> staged files -> commit
//! export:  files or a Hive table -> Row -> fit -> chunks -> COPY, LOAD DATA or statements -> COMMIT
//! ```

mod address;
mod batches;
mod eval;
mod export;
mod field;
mod files;
mod fit;
pub mod fuzz;
mod hive;
mod import;
mod job;
mod options;
mod progress;
mod row;
mod server;
mod spell;
mod text;

use std::path::Path;

use address::Address;
use options::{Options, Tool};
use skep_core::{Error, IoContext, Notices, Result, Settings, strings};
use skep_fs::{Location, Store};
use skep_session::Console;
use skep_warehouse::Warehouse;

/// What a command needs of its user, besides a [`Console`].
pub trait Terminal: Sync {
    fn password(&self) -> Result<String>;

    /// How many rows have moved so far, or nothing once they have stopped.
    fn progress(&self, rows: Option<u64>);
}

/// One command, and what it works with.
struct Run<'a> {
    options: Options,
    warehouse: Warehouse,
    settings: Settings,
    notices: Notices,
    terminal: &'a dyn Terminal,
    /// The job that is being run, if any.
    job: Option<job::Running>,
}

/// The arguments are those after `sqoop`.
pub fn run(args: &[String], console: &mut Console, terminal: &dyn Terminal) -> Result<()> {
    let args = options::expand(args)?;
    let options = match args.first().map(String::as_str) {
        Some("version" | "--version") => return console.print([VERSION]),
        Some("help" | "--help" | "-h") if args.len() == 1 => return console.print([options::help(None)]),
        Some("help") => Options::of_command(&[args[1].clone(), "--help".to_owned()])?,
        _ => Options::of_command(&args)?,
    };
    if options.has("help") {
        return console.print([options::help(Some(options.tool))]);
    }
    let warehouse = Warehouse::open_default()?;
    let (options, job) = match options.get("exec") {
        Some(name) => job::prepare(name, &options, &warehouse).map(|(options, job)| (options, Some(job)))?,
        None => (options, None),
    };
    let settings = settings(&options, &warehouse)?;
    let run = Run { notices: Notices::new(&settings), options, warehouse, settings, terminal, job };
    let outcome = match run.options.tool {
        Tool::Import => import::one_table(&run, console),
        Tool::ImportAllTables => import::all_tables(&run, console),
        Tool::CreateHiveTable => import::definition(&run, console),
        Tool::Export => export::run(&run, console),
        Tool::Eval => eval::run(&run, console),
        Tool::ListDatabases | Tool::ListTables => eval::list(&run, console),
        Tool::Job => job::manage(&run, console),
    };
    run.notices.take().iter().for_each(|line| (console.tell)(&format!("Notice: {line}")));
    outcome
}

const VERSION: &str = concat!("Sqoop 1.4.7\nas implemented by skep ", env!("CARGO_PKG_VERSION"));

fn settings(options: &Options, warehouse: &Warehouse) -> Result<Settings> {
    let mut settings = warehouse.configured_settings()?;
    let usual = || Some(Path::new(&std::env::var_os("SQOOP_HOME")?).join("conf"));
    if let Some(folder) = std::env::var_os("SQOOP_CONF_DIR").map(Into::into).or_else(usual) {
        settings.read_site_files(&folder)?;
    }
    options.settings.iter().try_for_each(|(name, value)| settings.set(name, value))?;
    warehouse.configure(&settings);
    Ok(settings)
}

impl Run<'_> {
    fn locate(&self, path: &str) -> Result<Location> {
        Location::resolve(path, Store::Warehouse, &self.settings)
    }

    /// Asks for the password, if it is to be asked for.
    fn address(&self) -> Result<Address> {
        let (options, mut defaults) = (&self.options, Default::default());
        if let Some(path) = options.get("connection-param-file") {
            let text = std::fs::read_to_string(path).naming(path)?;
            // The parser's own message would quote the line.
            defaults = java_properties::read(text.trim_start_matches('\u{feff}').as_bytes())
                .map_err(|_| Error::execution(format!("`{path}' is not a file of Java properties")))?;
        }
        let mut address = Address::parse(options.required("connect")?, defaults, &self.notices)?;
        options.exclude(&[["password-file", "password"], ["password-file", "P"]])?;
        address.user = options.get("username").map(str::to_owned).or(address.user);
        if let Some(path) = options.get("password-file") {
            let bytes = self.warehouse.fs().read(&self.locate(path)?);
            let bytes = bytes.map_err(|error| match path.contains(":/") {
                true => error,
                false => error.with_hint("a file on this machine's disk needs file:// before its path"),
            })?;
            // Sqoop would send the line's end too, which no one has ever wanted.
            let text = strings::from_bytes(&bytes);
            address.password = Some(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned());
        } else if options.has("P") {
            address.password = Some(self.terminal.password()?);
        } else if let Some(password) = options.get("password") {
            address.password = Some(password.to_owned());
        }
        Ok(address)
    }
}
