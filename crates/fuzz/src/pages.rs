//! Parquet's flat columns. In a small file, nearly every change lands in the footer. So here the footer is sound, and an
//! input is a byte that picks a file, and the pages to put in it.

use std::sync::LazyLock;

use skep_core::table::PARQUET;
use skep_formats::condition::Condition;

use crate::files::Kind;

const MAGIC: usize = 4;

/// With dictionaries and without, each with its file and where the footer starts.
static FILES: LazyLock<[(Kind, Vec<u8>, usize); 2]> = LazyLock::new(|| {
    ["true", "false"].map(|has_dictionaries| {
        let mut kind =
            Kind::new((&PARQUET, "", "UNCOMPRESSED"), &[("parquet.enable.dictionary", has_dictionaries)]).unwrap();
        kind.columns.retain(|column| column.ty.is_primitive());
        let file = kind.sample(20).unwrap();
        let (rest, length) = file[..file.len() - MAGIC].split_last_chunk().unwrap();
        let footer = rest.len() - u32::from_le_bytes(*length) as usize;
        (kind, file, footer)
    })
});

pub fn seeds() -> Vec<Vec<u8>> {
    FILES.iter().zip(0..).map(|((_, file, footer), number)| [&[number], &file[MAGIC..*footer]].concat()).collect()
}

pub fn read(input: &[u8]) {
    let Some((number, pages)) = input.split_first() else { return };
    let (kind, file, footer) = &FILES[usize::from(*number) % FILES.len()];
    let mut file = file.clone();
    file[MAGIC..*footer].iter_mut().zip(pages).for_each(|(byte, new)| *byte = *new);
    for drops_rows in [false, true] {
        let _ = kind.read(&file, 0, Condition::ALWAYS, drops_rows);
    }
}
