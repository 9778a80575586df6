//! What `hdfs dfs -text` prints for a file: unpacked, and with a SequenceFile's or an Avro file's records as lines.

use std::io::{self, Cursor, Read};

use skep_core::{Error, Result};
use skep_fs::Input;
use skep_values::number::{write_float, write_integer};

use crate::avro::AvroReader;
use crate::codec;
use crate::frames::Frames;
use crate::magic::Kind;
use crate::rows::next_values;
use crate::writable::{self, Header, read_int, read_long, sized};

pub fn as_text(name: &str, input: Input) -> Result<Box<dyn Read>> {
    let name = match Kind::of(&input) {
        Kind::SequenceFile => return sequence_file(input),
        Kind::Avro => {
            let mut reader = AvroReader::whole(input)?;
            return Ok(printed(move |out| reader.write_json(out)));
        }
        Kind::Packed(".gz") => ".gz",
        _ => name,
    };
    let members = codec::unpack(name, input.clone(), 0..input.size())?.collect::<Result<Vec<_>>>()?;
    let chain = |before: Box<dyn Read>, (_, member)| Box::new(before.chain(member)) as Box<dyn Read>;
    Ok(members.into_iter().fold(Box::new(io::empty()), chain))
}

/// What `print` appends, until it gives false.
fn printed(print: impl FnMut(&mut Vec<u8>) -> Result<bool> + 'static) -> Box<dyn Read> {
    struct Printed<F>(F, Cursor<Vec<u8>>);

    impl<F: FnMut(&mut Vec<u8>) -> Result<bool>> Read for Printed<F> {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            if self.1.position() == self.1.get_ref().len() as u64 {
                let mut text = Vec::new();
                while text.len() < out.len() && self.0(&mut text).map_err(|it| io::Error::other(it.to_string()))? {}
                self.1 = Cursor::new(text);
            }
            self.1.read(out)
        }
    }

    Box::new(Printed(print, Cursor::default()))
}

/// Takes a Writable, and appends its `toString`.
type Show = fn(&mut &[u8], &mut Vec<u8>) -> Option<()>;

fn fixed<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.first_chunk().copied()
}

fn writable(class: &str) -> Result<Show> {
    Ok(match class.strip_prefix("org.apache.hadoop.io.").unwrap_or_default() {
        "Text" => |bytes, out| sized(bytes, read_long).map(|text| out.extend_from_slice(text)),
        "BytesWritable" => |bytes, out| {
            let hex = Vec::from_iter(sized(bytes, read_int)?.iter().map(|byte| format!("{byte:02x}")));
            out.extend(hex.join(" ").bytes());
            Some(())
        },
        "NullWritable" => |_, out| {
            out.extend(b"(null)");
            Some(())
        },
        "BooleanWritable" => |bytes, out| fixed(bytes).map(|[byte]| out.extend((byte != 0).to_string().bytes())),
        "ByteWritable" => |bytes, out| fixed(bytes).map(|it| write_integer(i8::from_be_bytes(it), out)),
        "ShortWritable" => |bytes, out| fixed(bytes).map(|it| write_integer(i16::from_be_bytes(it), out)),
        "IntWritable" => |bytes, out| fixed(bytes).map(|it| write_integer(i32::from_be_bytes(it), out)),
        "LongWritable" => |bytes, out| fixed(bytes).map(|it| write_integer(i64::from_be_bytes(it), out)),
        "VIntWritable" | "VLongWritable" => |bytes, out| read_long(bytes).map(|it| write_integer(it, out)),
        "FloatWritable" => |bytes, out| fixed(bytes).map(|it| write_float(f32::from_be_bytes(it), out)),
        "DoubleWritable" => |bytes, out| fixed(bytes).map(|it| write_float(f64::from_be_bytes(it), out)),
        _ => return Err(Error::not_implemented(format!("showing a {class}"))),
    })
}

fn sequence_file(input: Input) -> Result<Box<dyn Read>> {
    let (size, mut frames) = (input.size(), Frames::new("SequenceFile", input));
    let header = Header::read(&mut frames, 0..size)?;
    let (shows, mut unpacked) = ([writable(&header.classes[0])?, writable(&header.classes[1])?], Vec::new());
    Ok(printed(move |out| {
        if !writable::has_record(&mut frames)? {
            return Ok(false);
        }
        let mut keys = Vec::new();
        let (count, values) = next_values(&mut frames, &header, Some(&mut keys), &mut unpacked)?;
        let mut sides = [&keys[..], values];
        let mut show = |(show, (bytes, end)): (&Show, (&mut &[u8], u8))| show(bytes, out).map(|()| out.push(end));
        match (0..count).try_for_each(|_| shows.iter().zip(sides.iter_mut().zip(*b"\t\n")).try_for_each(&mut show)) {
            Some(()) if sides.iter().all(|rest| rest.is_empty()) => Ok(true),
            _ => Err(frames.damaged("a record has the wrong length")),
        }
    }))
}
