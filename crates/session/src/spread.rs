//! Statements on a cluster. The client plans one while it notes all that the plan depends on, as the statement's brief. From
//! that, a worker makes the same plan with the same code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use skep_catalog::{Consulted, Watched};
use skep_cluster::{Assignment, Job};
use skep_core::settings::{
    CLUSTER, CLUSTER_LEAST, CLUSTER_SECRET, CLUSTER_TASK_SIZE, CLUSTER_WIDTH, MEMORY_LIMIT, TIME_ZONE,
};
use skep_core::table::{Properties, Storage, Table};
use skep_core::{Error, Notices, Result, Settings};
use skep_exec::{Cancel, Engine, Files, Listed, Lister, Prepared, Purpose, Spread};
use skep_fs::{Location, Store};
use skep_jvm::Java;
use skep_plan::Resources;
use skep_syntax::ast::Statement;
use skep_values::time::Zone;
use skep_warehouse::{Lent, Snapshot, Transaction, Warehouse};

use crate::{Console, Session};

/// Which of a statement's queries is meant.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Part {
    Query,
    /// By its place among those of the statement.
    Insert(usize),
    /// The one that fills this new table.
    Selected(Box<Table>),
}

/// Where the rows are written.
pub(crate) struct Target<'a> {
    pub storage: &'a Storage,
    pub properties: &'a Properties,
    pub transaction: &'a Transaction,
}

#[derive(Serialize, Deserialize)]
struct Brief {
    text: String,
    part: Part,
    settings: Settings,
    database: String,
    user: String,
    /// Nanoseconds since 1970.
    now: u64,
    /// The statements that made them.
    macros: Vec<String>,
    functions: BTreeMap<String, String>,
    files: Vec<Location>,
    jars: Vec<Location>,
    home: PathBuf,
    snapshot: u64,
    catalog: Consulted,
    data_files: Files,
    target: Option<(Storage, Properties, Lent)>,
}

impl Session {
    pub(crate) fn has_cluster(&self) -> bool {
        !self.settings.text(&CLUSTER).is_empty() && !self.warehouse.is_sealed()
    }

    fn spread_by<'a>(&self, catalog: &'a Watched, files: Files, work_folder: PathBuf) -> Spread<'a> {
        let (task_size, width) =
            (self.settings.size(&CLUSTER_TASK_SIZE).max(1) as u64, self.settings.count(&CLUSTER_WIDTH));
        Spread { catalog, is_replayed: false, files: Mutex::new(files), task_size, width, work_folder }
    }

    /// Gives nothing for an insert that `IF NOT EXISTS` makes needless.
    fn list_part(&self, part: &Part, spread: &Spread, snapshot: &Snapshot) -> Result<Option<Listed>> {
        let mut binder = self.binder(spread.catalog);
        let plan = match (&skep_syntax::parse(&self.text)?, part) {
            (Statement::Query(query), Part::Query) => binder.printed(query)?.plan,
            (Statement::CreateTable(create), Part::Selected(table)) if let Some(query) = &create.query => {
                binder.insert(table, &Vec::new(), &[], query, create.name.span)?.plan
            }
            (Statement::Insert(inserts), Part::Insert(at)) if let Some(insert) = inserts.each.get(*at) => {
                let source = inserts.shared.as_ref().map(|(with, from)| binder.share(with, from)).transpose()?;
                let Some((rows, _)) = self.bind_insert(insert, &mut binder, spread.catalog)? else { return Ok(None) };
                source.iter().try_fold(rows.plan, skep_exec::with_own_source)?
            }
            _ => return Ok(None),
        };
        Lister { spread: Some(spread), ..self.lister(snapshot) }.list(plan, Purpose::Store).map(Some)
    }

    /// A part of the running statement as a job of the cluster, if there is one and the part is worth it. Workers write its
    /// rows themselves, unless those are for this machine's disk.
    pub(crate) fn spread(
        &self,
        part: Part,
        target: Option<Target>,
        engine: &Engine,
        snapshot: &Snapshot,
    ) -> Result<Option<Prepared>> {
        if !self.has_cluster() {
            return Ok(None);
        }
        let catalog = Watched::new(Some(snapshot.catalog()?), Consulted::default());
        let (spread, least) =
            (self.spread_by(&catalog, Files::new(), snapshot.work_folder()), self.settings.size(&CLUSTER_LEAST));
        let Some(listed) = self.list_part(&part, &spread, snapshot)?.filter(|it| it.is_worth_spreading(least as u64))
        else {
            return Ok(None);
        };
        let lend = |Target { storage, properties, transaction }| {
            let folder = Some(Location::stored(&storage.location)?).filter(|folder| folder.store != Store::Local);
            folder
                .map(|folder| Ok::<_, Error>((storage.clone(), properties.clone(), transaction.lend(&folder)?)))
                .transpose()
        };
        let target = target.map(lend).transpose()?.flatten();
        let stages = engine
            .stages(&listed, &self.settings, target.as_ref().is_some_and(|it| it.0.buckets.is_some()))
            .inspect_err(|error| {
                let cause = error.message().lines().next().unwrap_or_default();
                self.notices.mention(format!("the statement runs on this machine, as it cannot be divided: {cause}"));
            });
        let Ok(stages) = stages else { return Ok(None) };
        let mut settings = self.settings.clone();
        settings.reset(Some(CLUSTER_SECRET.name), &Settings::default());
        if settings.text(&TIME_ZONE).eq_ignore_ascii_case(TIME_ZONE.default) {
            settings.set(TIME_ZONE.name, Zone::local_name())?;
        }
        let origins =
            |paths: &[PathBuf]| paths.iter().map(|path| self.warehouse.origin_of(path)).collect::<Result<_>>();
        let macros = self.resources.macros.keys().filter_map(|name| self.macro_texts.get(name).cloned()).collect();
        #[rustfmt::skip]
        let brief = Brief {
            text: self.text.clone(), part, settings, database: self.database.clone(), user: self.user.clone(),
            now: self.started.as_nanos() as u64, macros, functions: self.resources.functions.clone(),
            files: origins(&self.resources.files)?, jars: origins(&self.resources.jars)?, home: self.warehouse.home().to_owned(),
            snapshot: snapshot.number(), catalog: catalog.answers(), data_files: skep_core::lock(&spread.files).clone(), target,
        };
        let json = serde_json::to_vec(&brief).map_err(Error::internal)?;
        let (writes, brief) = (brief.target.is_some(), zstd::encode_all(&json[..], 1).map_err(Error::internal)?);
        Job { stages, brief, writes, notices: Arc::clone(&self.notices), pin: snapshot.pin() }
            .prepare(&self.settings)
            .map(Some)
    }
}

/// Plans briefs for a worker that runs so many tasks at once, with this home and these settings of its own.
pub fn planner(home: &Path, own: &Settings, cores: usize) -> Result<Arc<skep_cluster::Planner>> {
    let (home, own, engine) = (home.to_owned(), own.clone(), Engine::new(cores)?);
    let limit = (skep_exec::memory_limit(&own) / cores).to_string();
    Ok(Arc::new(move |brief| {
        let json = zstd::decode_all(brief).map_err(Error::internal)?;
        let mut brief: Brief =
            serde_json::from_slice(&json).map_err(|_| Error::execution("a worker runs another release of skep"))?;
        let role = std::mem::take(&mut brief.settings.role);
        brief.settings.fall_back_on(&own.only(&["fs.", "dfs.", "ipc.", "hadoop."]));
        brief.settings.set(MEMORY_LIMIT.name, &limit)?;
        brief.settings.role = role;
        replay(brief, &Warehouse::open(&home)?, Arc::new(engine.share(1, &Cancel::default())))
    }))
}

/// `own` is the worker's home.
fn replay(brief: Brief, own: &Warehouse, engine: Arc<Engine>) -> Result<Assignment> {
    own.configure(&brief.settings);
    let local = |all: &[Location]| all.iter().map(|location| own.local_path(location)).collect::<Result<_>>();
    let mut resources = Resources {
        functions: brief.functions,
        files: local(&brief.files)?,
        jars: local(&brief.jars)?,
        ..Resources::default()
    };
    for text in &brief.macros {
        if let Statement::CreateMacro(name, definition) = skep_syntax::parse(text)? {
            resources.macros.insert(name.text, definition);
        }
    }
    let console = &mut Console { out: &mut std::io::sink(), tell: &mut |_| {} };
    #[rustfmt::skip]
    let session = Session {
        notices: Notices::new(&brief.settings).into(), text: brief.text, database: brief.database, user: brief.user, resources,
        started: std::time::Duration::from_nanos(brief.now), java: Java::new(own.home().to_owned()),
        ..Session::new(Warehouse::visit(brief.home), brief.settings, console)
    };
    let (snapshot, catalog) = (session.warehouse.borrowed_snapshot(brief.snapshot), Watched::new(None, brief.catalog));
    let spread = session.spread_by(&catalog, brief.data_files, own.borrowed_snapshot(0).work_folder());
    let listed = session.list_part(&brief.part, &Spread { is_replayed: true, ..spread }, &snapshot)?;
    let listed = listed.ok_or_else(|| Error::internal("the brief has no query"))?;
    let stages =
        engine.stages(&listed, &session.settings, brief.target.as_ref().is_some_and(|it| it.0.buckets.is_some()))?;
    let writer = |(storage, properties, lent)| {
        Ok::<_, Error>((session.destination(&storage, &properties)?, Arc::new(own.assist(lent))))
    };
    let (writer, notices) = (brief.target.map(writer).transpose()?, Arc::clone(&session.notices));
    Ok(Assignment { engine, stages, notices, writer, held: Box::new(session) })
}
