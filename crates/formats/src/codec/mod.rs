//! Codecs that pack a stream. As in Hadoop, a file's extension chooses one, or the class that its header names.

pub(crate) mod block;
mod chunked;
mod lzo;
pub(crate) mod snappy;
mod zip;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;

use block::Block;
use chunked::{Chunker, Framing, Unchunker};
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use skep_core::settings::{COMPRESS_OUTPUT, OLD_OUTPUT_CODEC, OUTPUT_CODEC};
use skep_core::{Error, Result, Settings};
use skep_fs::Input;

use crate::failed;

pub type Plain<'a> = Box<dyn Read + Send + 'a>;

#[derive(Debug)]
pub struct Codec {
    pub extension: &'static str,
    pub class: &'static str,
    decoder: for<'a> fn(Box<dyn BufRead + Send + 'a>) -> io::Result<Plain<'a>>,
    encoder: fn() -> io::Result<Box<dyn Encoder>>,
}

/// Packs into memory.
pub trait Encoder: Write + Send {
    fn output(&mut self) -> &mut Vec<u8>;
    fn end(self: Box<Self>) -> io::Result<Vec<u8>>;
}

macro_rules! encoders {
    ($($encoder:ty),*) => {$(
        impl Encoder for $encoder {
            fn output(&mut self) -> &mut Vec<u8> {
                self.get_mut()
            }

            fn end(self: Box<Self>) -> io::Result<Vec<u8>> {
                self.finish()
            }
        }
    )*};
}

encoders!(
    flate2::write::GzEncoder<Vec<u8>>,
    flate2::write::ZlibEncoder<Vec<u8>>,
    bzip2::write::BzEncoder<Vec<u8>>,
    zstd::Encoder<'static, Vec<u8>>
);

const DEFLATE: Codec = Codec {
    extension: ".deflate",
    class: "org.apache.hadoop.io.compress.DefaultCodec",
    decoder: |input| Ok(Box::new(ZlibDecoder::new(input))),
    encoder: || Ok(Box::new(flate2::write::ZlibEncoder::new(Vec::new(), Default::default()))),
};

macro_rules! chunked {
    ($extension:literal, $class:literal, $block:expr, $framing:expr) => {
        Codec {
            extension: $extension,
            class: $class,
            decoder: |input| Ok(Box::new(Unchunker::new(input, $block, $framing)?)),
            encoder: || Ok(Box::new(Chunker::new($block, $framing))),
        }
    };
}

static CODECS: [Codec; 9] = [
    Codec {
        extension: ".gz",
        class: "org.apache.hadoop.io.compress.GzipCodec",
        decoder: |input| Ok(Box::new(MultiGzDecoder::new(input))),
        encoder: || Ok(Box::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()))),
    },
    Codec {
        extension: ".bz2",
        class: "org.apache.hadoop.io.compress.BZip2Codec",
        decoder: |input| Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(input))),
        encoder: || Ok(Box::new(bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best()))),
    },
    Codec {
        extension: ".zst",
        class: "org.apache.hadoop.io.compress.ZStandardCodec",
        decoder: |input| Ok(Box::new(zstd::Decoder::with_buffer(input)?)),
        encoder: || Ok(Box::new(zstd::Encoder::new(Vec::new(), 3)?)),
    },
    DEFLATE,
    Codec { class: "org.apache.hadoop.io.compress.DeflateCodec", ..DEFLATE },
    chunked!(".snappy", "org.apache.hadoop.io.compress.SnappyCodec", Block::Snappy, Framing::Hadoop),
    chunked!(".lz4", "org.apache.hadoop.io.compress.Lz4Codec", Block::Lz4, Framing::Hadoop),
    chunked!(".lzo_deflate", "com.hadoop.compression.lzo.LzoCodec", Block::Lzo, Framing::Hadoop),
    chunked!(".lzo", "com.hadoop.compression.lzo.LzopCodec", Block::Lzo, Framing::Lzop),
];

pub(crate) fn has_extension(name: &str, extension: &str) -> bool {
    name.rfind('.').is_some_and(|dot| name[dot..].eq_ignore_ascii_case(extension))
}

/// One file's worth of bytes, and its name if it is inside an archive.
pub type Member = (Option<String>, Plain<'static>);
pub type Members = Box<dyn Iterator<Item = Result<Member>> + Send>;

pub fn is_archive(name: &str) -> bool {
    has_extension(name, ".zip")
}

/// What the file called `name` holds, unpacked: itself, or those members of an archive that start in `range`.
pub fn unpack(name: &str, input: Input, range: Range<u64>) -> Result<Members> {
    match is_archive(name) {
        true => zip::members(input, range),
        false => Ok(Box::new([unpack_stream(name, input).map(|plain| (None, plain))].into_iter())),
    }
}

fn unpack_stream(name: &str, packed: impl Read + Send + 'static) -> Result<Plain<'static>> {
    match Codec::of_file(name) {
        Some(codec) => (codec.decoder)(Box::new(BufReader::with_capacity(1 << 17, packed))).map_err(failed),
        None => Ok(Box::new(packed)),
    }
}

/// The class of the codec that the settings ask for in new files.
pub(crate) fn for_output(settings: &Settings) -> Option<String> {
    settings.flag(&COMPRESS_OUTPUT).then(|| settings.renamed(&OUTPUT_CODEC, &OLD_OUTPUT_CODEC).to_owned())
}

impl Codec {
    /// The codec of the file called `name`, if it is packed.
    pub fn of_file(name: &str) -> Option<&'static Codec> {
        CODECS.iter().find(|codec| has_extension(name, codec.extension))
    }

    /// Only the last part of the name counts, as LZO's classes have moved between packages.
    pub fn of_class(class: &str) -> Result<&'static Codec> {
        let codec = CODECS.iter().find(|codec| class.rsplit('.').next() == codec.class.rsplit('.').next());
        codec.ok_or_else(|| Error::not_implemented(format!("the codec {class}")))
    }

    /// By its class, or as Hadoop abbreviates that: `GzipCodec` or `gzip`.
    pub fn named(name: &str) -> Result<&'static Codec> {
        let short = |class: &str| class.rsplit('.').next().unwrap_or(class).to_ascii_lowercase().replace("codec", "");
        let codec = CODECS.iter().find(|codec| short(codec.class) == short(name));
        let names = || CODECS.iter().map(|codec| short(codec.class)).collect::<Vec<_>>().join(", ");
        codec
            .ok_or_else(|| Error::semantic(format!("there is no codec `{name}`")).with_hint(format!("use {}", names())))
    }

    pub fn encoder(&self) -> Result<Box<dyn Encoder>> {
        (self.encoder)().map_err(failed)
    }

    pub(crate) fn pack(&self, plain: &[u8]) -> Result<Vec<u8>> {
        let mut encoder = self.encoder()?;
        encoder.write_all(plain).and_then(|()| encoder.end()).map_err(failed)
    }

    /// Appends what a whole stream holds.
    pub(crate) fn unpack_into(&self, packed: &[u8], out: &mut Vec<u8>) -> Result<()> {
        read_all((self.decoder)(Box::new(packed)).map_err(failed)?, out)
    }
}

/// Appends a block of a file, unpacked.
pub(crate) fn read_all(plain: impl Read, out: &mut Vec<u8>) -> Result<()> {
    const LARGEST: u64 = 1 << 30;
    match plain.take(LARGEST).read_to_end(out) {
        Ok(length) if length as u64 == LARGEST => Err(Error::execution("a block unpacks to more than 1 GB")),
        outcome => outcome.map(drop).map_err(|cause| Error::execution(format!("a block does not unpack: {cause}"))),
    }
}
