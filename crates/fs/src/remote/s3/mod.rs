//! S3, as Hadoop's S3A lays files out in it: a folder is the start of its files' names, and an empty one is a *marker*, an
//! empty object whose name ends with a slash.

mod access;

use std::io::{self, ErrorKind};
use std::sync::Arc;

use access::Access;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, WriteMultipart};
use skep_core::{Result, Settings};

use super::{Ranges, Remote, SOCKETS, Upload, identity, in_parallel, wait};
use crate::{Entry, Location};

/// An object has at most 10,000 parts.
const PART: usize = 16 << 20;
const PARTS_AT_ONCE: usize = 3;
/// S3 copies no more than this in one request.
const LARGEST_COPY: u64 = 5 << 30;

pub struct Bucket {
    objects: AmazonS3,
    access: Access,
}

fn key(location: &Location) -> io::Result<Path> {
    Path::parse(location.path()).map_err(|_| io::Error::other("S3 cannot have a name with a control character"))
}

/// The server's own words if it sent any, and otherwise the first cause.
fn explain(error: object_store::Error) -> io::Error {
    use object_store::Error::*;
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    let (whole, first) = (error.to_string(), causes.last().map(ToString::to_string).unwrap_or_default());
    let element = |name: &str| Some(whole.split_once(&format!("<{name}>"))?.1.split_once("</")?.0);
    let kind = match (&error, element("Code")) {
        (_, Some("NoSuchBucket")) => ErrorKind::Other,
        (NotFound { .. }, _) => return io::Error::new(ErrorKind::NotFound, "No such file or directory"),
        (PermissionDenied { .. } | Unauthenticated { .. }, _) => ErrorKind::PermissionDenied,
        _ => ErrorKind::Other,
    };
    io::Error::new(kind, element("Message").or(element("Code")).unwrap_or(&first))
}

fn call<T>(request: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
    wait(request).map_err(explain)
}

fn file(location: Location, object: &ObjectMeta) -> Entry {
    let (id, modified) = (identity(&location, &object.e_tag), object.last_modified.timestamp_millis());
    Entry { location, is_folder: false, size: object.size, modified, mode: 0o666, id, ownership: None }
}

fn folder(location: Location) -> Entry {
    Entry { id: identity(&location, ()), location, is_folder: true, size: 0, modified: 0, mode: 0o777, ownership: None }
}

impl Bucket {
    pub fn connect(address: &str, settings: &Settings) -> Result<Self> {
        let (objects, access) = Access::new(address.rsplit('/').next().unwrap_or_default(), settings)?;
        Ok(Self { objects, access })
    }

    /// Whether the folder has a marker, and whether it has anything else.
    fn glance(&self, folder: &Location) -> io::Result<(bool, bool)> {
        let own = key(folder)?;
        let prefix = folder.parent().map(|_| format!("{own}/"));
        let options = PaginatedListOptions { delimiter: Some("/".into()), max_keys: Some(2), ..Default::default() };
        let found = call(self.objects.list_paginated(prefix.as_deref(), options))?.result;
        let (markers, others): (Vec<_>, Vec<_>) = found.objects.iter().partition(|object| object.location == own);
        Ok((!markers.is_empty(), !others.is_empty() || !found.common_prefixes.is_empty()))
    }

    fn mark(&self, folder: &Location, exists: bool) -> io::Result<()> {
        wait(self.access.send(&self.objects, if exists { "PUT" } else { "DELETE" }, &format!("{}/", key(folder)?)))
    }

    /// Through this machine.
    fn copy_large(&self, from: &Location, to: &Location) -> io::Result<()> {
        let (mut parts, mut upload) = (call(self.objects.get(&key(from)?))?.into_stream(), self.create(to)?);
        while let Some(bytes) = call(parts.try_next())? {
            upload.write(bytes)?;
        }
        upload.finish()
    }
}

impl Remote for Bucket {
    fn entry(&self, location: &Location) -> io::Result<Option<Entry>> {
        if self.glance(location)? != (false, false) || location.parent().is_none() {
            return Ok(Some(folder(location.clone())));
        }
        match call(self.objects.head(&key(location)?)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            object => Ok(Some(file(location.clone(), &object?))),
        }
    }

    fn list(&self, parent: &Location) -> io::Result<Vec<Entry>> {
        let own = key(parent)?;
        let found = call(self.objects.list_with_delimiter(Some(&own)))?;
        let child = |path: &Path| parent.join(path.filename().unwrap_or_default());
        // Hadoop's older client marked a folder with a file beside it.
        let is_marker =
            |object: &&ObjectMeta| object.location == own || object.location.as_ref().ends_with("_$folder$");
        let files =
            found.objects.iter().filter(|it| !is_marker(it)).map(|object| file(child(&object.location), object));
        Ok(files.chain(found.common_prefixes.iter().map(|path| folder(child(path)))).collect())
    }

    /// A copy may have another tag. It is one of ours, though, under a name that is never used again.
    fn open(&self, listed: &Entry, at: &Location) -> io::Result<Arc<Ranges>> {
        let (objects, path, listed, is_copy) = (self.objects.clone(), key(at)?, listed.clone(), *at != listed.location);
        Ok(Arc::new(move |range| {
            let answer = call(objects.get_opts(&path, GetOptions { range: Some(range.into()), ..Default::default() }));
            let is_same = |now: &ObjectMeta| {
                now.size == listed.size && (is_copy || identity(&listed.location, &now.e_tag) == listed.id)
            };
            match answer {
                Ok(answer) if is_same(&answer.meta) => call(answer.bytes()),
                // A shorter file that has taken its name has no such range.
                Err(error) if call(objects.head(&path)).ok().is_none_or(|now| is_same(&now)) => Err(error),
                _ => Err(ErrorKind::NotFound.into()),
            }
        }))
    }

    fn create(&self, file: &Location) -> io::Result<Box<dyn Upload>> {
        Ok(Box::new(Object { objects: self.objects.clone(), path: key(file)?, first: Vec::new(), parts: None }))
    }

    fn make_folder(&self, folder: &Location) -> io::Result<()> {
        self.keep_if_empty(folder, true)
    }

    fn rename(&self, from: &Location, to: &Location, size: u64) -> io::Result<()> {
        if size > LARGEST_COPY { self.copy_large(from, to) } else { call(self.objects.copy(&key(from)?, &key(to)?)) }?;
        call(self.objects.delete(&key(from)?))
    }

    fn remove(&self, location: &Location) -> io::Result<()> {
        if self.glance(location)? == (false, false) {
            return call(self.objects.delete(&key(location)?));
        }
        let (folders, files): (Vec<_>, Vec<_>) = self.list(location)?.into_iter().partition(|entry| entry.is_folder);
        let keys = files.iter().map(|file| key(&file.location).map(Ok)).collect::<io::Result<Vec<_>>>()?;
        call(self.objects.delete_stream(futures::stream::iter(keys).boxed()).try_collect::<Vec<_>>())?;
        in_parallel(&folders, |folder| self.remove(&folder.location))?;
        self.mark(location, false)
    }

    /// To Hadoop before 3.1.4, a folder with a marker is empty. So one that holds something must have none.
    fn keep_if_empty(&self, folder: &Location, exists: bool) -> io::Result<()> {
        let (has_marker, has_others) = self.glance(folder)?;
        let needs_marker = exists && !has_others && folder.parent().is_some();
        // Some servers have real folders, which outlive their files and show no marker.
        if needs_marker == has_marker && (exists || has_others) {
            Ok(())
        } else {
            self.mark(folder, needs_marker)
                .or_else(|error| if needs_marker == has_marker { Ok(()) } else { Err(error) })
        }
    }
}

/// A small one is sent in one request.
struct Object {
    objects: AmazonS3,
    path: Path,
    first: Vec<Bytes>,
    parts: Option<WriteMultipart>,
}

impl Upload for Object {
    fn write(&mut self, bytes: Bytes) -> io::Result<()> {
        self.first.push(bytes);
        if self.parts.is_none() && self.first.iter().map(Bytes::len).sum::<usize>() > PART {
            self.parts = Some(WriteMultipart::new_with_chunk_size(call(self.objects.put_multipart(&self.path))?, PART));
        }
        let Some(parts) = &mut self.parts else { return Ok(()) };
        call(parts.wait_for_capacity(PARTS_AT_ONCE))?;
        let _inside = SOCKETS.enter();
        self.first.drain(..).for_each(|bytes| parts.put(bytes));
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        match self.parts.take() {
            Some(parts) => call(parts.finish()),
            None => call(self.objects.put(&self.path, PutPayload::from_iter(self.first.drain(..)))),
        }
        .map(drop)
    }
}

/// Parts that belong to no object are in no listing, and are still paid for.
impl Drop for Object {
    fn drop(&mut self) {
        self.parts.take().into_iter().for_each(|parts| drop(call(parts.abort())));
    }
}
