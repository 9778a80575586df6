//! A call of a function in a statement, and the objects in Java that serve it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, ListArray};
use arrow::datatypes::Int32Type;
use skep_core::{Error, Result, Type, lock};
use skep_formats::nested;

use crate::class::{Class, Kind, Link};
use crate::message::{Reply, Request, Verb, damaged};

/// In one request. A window hands on all its rows as one batch.
const MOST_ROWS: usize = 8192;

pub struct Argument {
    pub ty: Type,
    /// One value, which Java gets once and shows to the function as it is initialized.
    pub constant: Option<ArrayRef>,
}

/// How an aggregate is used.
#[derive(Clone, Copy, Default)]
pub struct Groups {
    /// Each group's rows come together, so there are no partial results.
    pub are_whole: bool,
    pub are_frames: bool,
    pub are_distinct: bool,
}

/// What the instances of a call share.
struct Form {
    /// The function's, for errors.
    name: String,
    link: Link,
    opening: Request,
    arguments: Vec<Argument>,
    is_aggregate: bool,
}

/// Threads that are in it at once each have their own instance, as Hive's tasks do.
pub struct Call {
    /// For a table function, a struct of its columns.
    pub result: Type,
    /// What an aggregate hands from one task to another.
    pub partial: Type,
    form: Arc<Form>,
    is_stateful: bool,
    idle: Mutex<Vec<Instance>>,
    /// Planning tries a call on constants several times. Only the first failure shows its cause if a class could not be
    /// initialized.
    failure_on_constants: OnceLock<Error>,
}

impl Call {
    /// Initializes the function, which may refuse the arguments. Only later errors start with `name`.
    pub fn new(name: &str, class: &Class, arguments: Vec<Argument>, groups: Groups) -> Result<Self> {
        let mut opening = class.opening.clone();
        opening.number(arguments.len());
        for Argument { ty, constant } in &arguments {
            if ty.contains(|ty| *ty == Type::TIMESTAMP_LOCAL) {
                return Err(Error::not_implemented(format!("passing a {ty} to Java")));
            }
            opening.ty(ty).number(constant.is_some().into());
            constant.iter().try_for_each(|value| opening.column(value, ty).map(drop))?;
        }
        opening.number(groups.are_whole.into()).number(groups.are_frames.into()).number(groups.are_distinct.into());
        let (name, link, is_aggregate) = (format!("`{name}`"), class.link.clone(), class.kind == Kind::Aggregate);
        let form = Arc::new(Form { name, link, opening, arguments, is_aggregate });
        let first = Instance::open(&form)?;
        let (result, partial, idle) = (first.result.clone(), first.partial.clone(), Mutex::new(vec![first]));
        Ok(Self { result, partial, form, is_stateful: class.is_stateful, idle, failure_on_constants: OnceLock::new() })
    }

    /// One that the caller has to itself.
    pub fn instance(&self) -> Result<Instance> {
        let idle = lock(&self.idle).pop();
        idle.map_or_else(|| Instance::open(&self.form).map_err(|error| error.within(&self.form.name)), Ok)
    }

    /// A stateful function has one instance, which sees every row.
    fn borrow<T>(&self, work: impl FnOnce(&Instance) -> Result<T>) -> Result<T> {
        if self.is_stateful {
            return lock(&self.idle).first().map_or_else(|| Err(Error::internal("no instance")), work);
        }
        let instance = self.instance()?;
        work(&instance).inspect(|_| lock(&self.idle).push(instance))
    }

    /// The result for each row. `column` gives the arguments that are not constant.
    pub fn apply(&self, rows: usize, column: &dyn Fn(usize) -> Result<ArrayRef>) -> Result<ArrayRef> {
        self.failure_on_constants.get().cloned().map_or(Ok(()), Err)?;
        let results = self.borrow(|instance| {
            let (mut pieces, mut done) = (vec![arrow::array::new_empty_array(&self.result.arrow())], 0);
            while done < rows {
                let count = MOST_ROWS.min(rows - done);
                let rest = |at| Ok(column(at)?.slice(done, count));
                let request = &mut instance.request(Verb::Apply);
                let piece = instance.ask(instance.batch(request, count, &rest)?, |it| it.column(&self.result))?;
                done += Some(piece.len()).filter(|rows| *rows > 0).ok_or_else(damaged)?;
                pieces.push(piece);
            }
            Ok(match &pieces[1..] {
                [only] => Arc::clone(only),
                _ => arrow::compute::concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<_>>())?,
            })
        });
        let is_constant = self.form.arguments.iter().all(|argument| argument.constant.is_some());
        results.inspect_err(|error| _ = is_constant.then(|| self.failure_on_constants.set(error.clone())))
    }

    /// An aggregate's result for each list of structs of its arguments.
    pub fn apply_to_groups(&self, groups: &ListArray) -> Result<ArrayRef> {
        let ranges = (0..groups.len()).map(|group| nested::range(groups, group));
        let rows = nested::pick(groups.values(), ranges.clone().flatten().map(Some))?;
        self.borrow(|instance| {
            let request = &mut instance.request(Verb::Apply);
            counts(request.number(groups.len()), ranges.map(|range| range.len()))?;
            let request = instance.batch(request, rows.len(), &|at| Ok(Arc::clone(rows.as_struct().column(at))))?;
            instance.ask(request, |reply| reply.column(&self.result))
        })
    }
}

fn counts(request: &mut Request, counts: impl Iterator<Item = usize>) -> Result<&mut Request> {
    request.column(&(Arc::new(Int32Array::from_iter_values(counts.map(|count| count as i32))) as _), &Type::Int)
}

/// Dropping it closes the function.
pub struct Instance {
    form: Arc<Form>,
    id: u32,
    result: Type,
    partial: Type,
    is_closed: bool,
}

impl Instance {
    fn open(form: &Arc<Form>) -> Result<Self> {
        static LAST_ID: AtomicU32 = AtomicU32::new(0);
        let (id, mut request) = (LAST_ID.fetch_add(1, Ordering::Relaxed), Request::new(Verb::Open));
        request.number(id as usize).0.extend(&form.opening.0);
        form.link.ask(&mut request, |reply| {
            let (result, partial) = (reply.ty()?, if form.is_aggregate { reply.ty()? } else { Type::Void });
            Ok(Self { form: Arc::clone(form), id, result, partial, is_closed: false })
        })
    }

    fn request(&self, verb: Verb) -> Request {
        let mut request = Request::new(verb);
        request.number(self.id as usize);
        request
    }

    fn batch<'r>(
        &self,
        request: &'r mut Request,
        rows: usize,
        column: &dyn Fn(usize) -> Result<ArrayRef>,
    ) -> Result<&'r mut Request> {
        let mut varying = self.form.arguments.iter().enumerate().filter(|(_, argument)| argument.constant.is_none());
        varying.try_fold(request.number(rows), |request, (at, argument)| request.column(&column(at)?, &argument.ty))
    }

    fn ask<T>(&self, request: &mut Request, read: impl FnOnce(&mut Reply) -> Result<T>) -> Result<T> {
        self.form.link.ask(request, read).map_err(|error| error.within(&self.form.name))
    }

    fn lists_of_rows(&self, reply: &mut Reply) -> Result<ArrayRef> {
        let (counts, rows) = (reply.column(&Type::Int)?, reply.column(&self.result)?);
        nested::list(counts.as_primitive::<Int32Type>().values().iter().map(|count| *count as usize), rows, None)
    }

    /// A list of a table function's rows for each row of arguments. If they are many, only for the first rows.
    pub fn process(&self, rows: usize, columns: &[ArrayRef]) -> Result<ArrayRef> {
        let (request, rows) = (&mut self.request(Verb::Apply), rows.min(MOST_ROWS));
        self.ask(self.batch(request, rows, &|at| Ok(columns[at].slice(0, rows)))?, |reply| self.lists_of_rows(reply))
    }

    /// One list, of the rows that a table function gives as it is closed.
    pub fn finish(mut self) -> Result<ArrayRef> {
        self.is_closed = true;
        self.ask(&mut self.request(Verb::Close), |reply| self.lists_of_rows(reply))
    }

    /// Adds each row to its group.
    pub fn iterate(&self, groups: &[usize], columns: &[ArrayRef]) -> Result<()> {
        let request = &mut self.request(Verb::Iterate);
        counts(request, groups.iter().copied())?;
        self.ask(self.batch(request, groups.len(), &|at| Ok(Arc::clone(&columns[at])))?, |_| Ok(()))
    }

    pub fn merge(&self, groups: &[usize], partials: &ArrayRef) -> Result<()> {
        let request = &mut self.request(Verb::Merge);
        counts(request, groups.iter().copied())?.number(groups.len()).column(partials, &self.partial)?;
        self.ask(request, |_| Ok(()))
    }

    /// Takes out the first groups, as partial results or as final ones. The others move up.
    pub fn emit(&self, groups: usize, is_final: bool) -> Result<ArrayRef> {
        let (verb, ty) = if is_final { (Verb::Results, &self.result) } else { (Verb::Partials, &self.partial) };
        self.ask(self.request(verb).number(groups), |reply| reply.column(ty))
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        if !self.is_closed {
            // The statement has its rows or its error by now.
            let _ = self.ask(&mut self.request(Verb::Close), |_| Ok(()));
        }
    }
}
