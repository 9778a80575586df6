//! An open file that is being read.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::remote::RemoteFile;

/// The first `size` bytes of a file, whatever has been appended since it was listed.
#[derive(Clone, Debug)]
pub struct Input {
    source: Arc<Source>,
    size: u64,
    /// How far [`Read`] has come.
    position: u64,
}

#[derive(Debug)]
enum Source {
    Disk(File),
    Remote(RemoteFile),
}

pub(crate) fn cut_short() -> io::Error {
    io::Error::other("the file was cut short while it was being read")
}

impl Input {
    pub fn new(file: File, size: u64) -> Self {
        Self { source: Arc::new(Source::Disk(file)), size, position: 0 }
    }

    pub(crate) fn remote(file: RemoteFile, size: u64) -> Self {
        Self { source: Arc::new(Source::Remote(file)), size, position: 0 }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Present if it is on this machine, where the kernel can do the copying.
    pub fn file(&self) -> Option<&File> {
        if let Source::Disk(file) = &*self.source { Some(file) } else { None }
    }

    /// Copies all of one that has just been opened.
    pub fn copy_to(&self, out: &mut impl Write) -> io::Result<()> {
        let copied = match &*self.source {
            Source::Disk(file) => io::copy(&mut file.take(self.size), out)?,
            Source::Remote(file) => file.read(0..self.size, |bytes| out.write_all(bytes)).map(|()| self.size)?,
        };
        if copied < self.size { Err(cut_short()) } else { Ok(()) }
    }

    /// Appends the bytes of `range` to `out`.
    pub fn read_into(&self, range: Range<u64>, out: &mut Vec<u8>) -> io::Result<()> {
        if range.start > range.end || range.end > self.size {
            return Err(io::Error::other("the file ends before the data that it describes"));
        }
        let mut at = range.start;
        out.reserve((range.end - at) as usize);
        let file = match &*self.source {
            Source::Disk(file) => file,
            Source::Remote(file) => return file.read(range, |bytes| out.write_all(bytes)),
        };
        while at < range.end {
            // Into memory that has not been zeroed first.
            let room = &mut out.spare_capacity_mut()[..(range.end - at) as usize];
            let count = match rustix::io::pread(file, room, at) {
                Ok(([], _)) => return Err(cut_short()),
                Ok((read, _)) => read.len(),
                Err(rustix::io::Errno::INTR) => 0,
                Err(error) => return Err(error.into()),
            };
            // SAFETY: that many bytes after the end were just written.
            unsafe { out.set_len(out.len() + count) };
            at += count as u64;
        }
        Ok(())
    }

    pub fn range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_into(range, &mut bytes).map(|()| bytes)
    }

    /// Compares a little at first, since files that differ mostly do so at once.
    pub fn has_same_bytes(&self, other: &Input) -> io::Result<bool> {
        let (mut at, mut is_same) = (0, self.size == other.size);
        while is_same && at < self.size {
            let range = at..self.size.min(at + at.clamp(4 << 10, 1 << 20));
            (at, is_same) = (range.end, self.range(range.clone())? == other.range(range)?);
        }
        Ok(is_same)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = buffer.len().min(self.size.saturating_sub(self.position).try_into().unwrap_or(usize::MAX));
        let (mut room, range) = (&mut buffer[..wanted], self.position..self.position + wanted as u64);
        let count = match &*self.source {
            Source::Disk(file) => file.read_at(room, self.position)?,
            Source::Remote(file) => file.read(range, |bytes| room.write_all(bytes)).map(|()| wanted)?,
        };
        match count {
            0 if wanted > 0 => Err(cut_short()),
            count => {
                self.position += count as u64;
                Ok(count)
            }
        }
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_shrinks_is_an_error() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"0123456789").unwrap();
        let input = Input::new(file.try_clone().unwrap(), 10);
        assert_eq!(input.range(5..8).unwrap(), b"567");
        file.set_len(6).unwrap();
        assert!(input.range(5..8).unwrap_err().to_string().contains("cut short"));
    }
}
