//! What can be done with jars without starting Java.

use std::fs::File;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use skep_core::{Error, IoContext, Result};
use zip::ZipArchive;

const API: &[u8] = include_bytes!("../udf.jar");
/// How a class file names the classes that a function extends, each up to a part that several share.
const BASES: [&str; 2] = ["org/apache/hadoop/hive/ql/exec/UD", "org/apache/hadoop/hive/ql/udf/generic/"];
const LARGEST_CLASS: u64 = 1 << 20;

/// The jar with Hive's API and the host, which is written into `home` when it is first needed.
pub fn api_jar(home: &Path) -> Result<PathBuf> {
    keep(home, &format!("skep-udf-{:08x}", crc32fast::hash(API)), API)
}

fn keep(home: &Path, name: &str, jar: &[u8]) -> Result<PathBuf> {
    let folder = std::path::absolute(home.join("java")).naming(home.display())?;
    let path = folder.join(format!("{name}.jar"));
    if !std::fs::read(&path).is_ok_and(|bytes| bytes == jar) {
        let write = || {
            std::fs::create_dir_all(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(jar)?;
            Ok(file.persist(&path)?)
        };
        write().naming(path.display())?;
    }
    Ok(path)
}

/// A jar's bytes at one moment.
pub struct Contents(Vec<u8>);

impl Contents {
    pub fn read(jar: &Path) -> Result<Self> {
        std::fs::read(jar).map(Self).naming(jar.display())
    }

    pub fn digest(&self) -> String {
        skep_core::strings::hex(&Sha256::digest(&self.0))
    }

    /// A copy that no statement can change.
    pub fn keep(&self, home: &Path) -> Result<PathBuf> {
        keep(home, &self.digest(), &self.0)
    }
}

/// Whether the first jar that has `class` shows it to be a function. If not, only Java can tell.
pub fn holds_function(jars: &[PathBuf], class: &str) -> Result<bool> {
    let entry = format!("{}.class", class.replace('.', "/"));
    for jar in jars.iter().filter(|jar| !jar.is_dir()) {
        let mut archive = ZipArchive::new(BufReader::new(File::open(jar).naming(jar.display())?))
            .map_err(|cause| Error::execution(format!("`{}' is not a jar: {cause}", jar.display())))?;
        let (Ok(file), mut bytes) = (archive.by_name(&entry), Vec::new()) else { continue };
        file.take(LARGEST_CLASS).read_to_end(&mut bytes).naming(jar.display())?;
        return Ok(superclass(&bytes).is_some_and(|name| BASES.iter().any(|base| name.starts_with(base.as_bytes()))));
    }
    Ok(false)
}

/// From a class file, by chapter 4 of the Java Virtual Machine Specification.
fn superclass(mut file: &[u8]) -> Option<&[u8]> {
    let index = |bytes: &[u8]| bytes.last_chunk().map(|last| usize::from(u16::from_be_bytes(*last)));
    let (count, mut constants) = (index(file.split_off(..10)?)?, vec![&file[..0]]);
    while constants.len() < count {
        let length = match file.split_off_first()? {
            1 => index(file.split_off(..2)?)?,
            7 | 8 | 16 | 19 | 20 => 2,
            15 => 3,
            5 | 6 => {
                // These count twice.
                constants.push(&[]);
                8
            }
            _ => 4,
        };
        constants.push(file.split_off(..length)?);
    }
    let class = constants.get(index(file.get(..6)?)?)?;
    constants.get(index(class)?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_file_names_its_superclass_and_a_damaged_one_does_not_panic() {
        let (mut archive, mut bytes) = (ZipArchive::new(std::io::Cursor::new(API)).unwrap(), Vec::new());
        archive.by_name("org/apache/hadoop/hive/common/type/Date.class").unwrap().read_to_end(&mut bytes).unwrap();
        assert_eq!(superclass(&bytes), Some(&b"org/apache/hadoop/hive/common/type/WallClock"[..]));
        let mut rng = fastrand::Rng::with_seed(9);
        for _ in 0..5000 {
            let mut damaged = bytes[..rng.usize(1..bytes.len())].to_vec();
            let at = rng.usize(..damaged.len());
            damaged[at] = rng.u8(..);
            superclass(&damaged);
        }
    }
}
