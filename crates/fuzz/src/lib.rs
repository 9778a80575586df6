//! Each target hands any bytes to some of our parsers and decoders. They may refuse them, but must not panic, hang,
//! exhaust the memory or touch any that is not theirs. `finds/TARGET` has the inputs that once did.
#![expect(clippy::unwrap_used, reason = "a panic is how a target reports")]

mod files;
#[cfg(feature = "ingest")]
mod ingest;
#[cfg(test)]
mod mutation;
mod pages;
mod values;

use skep_core::Settings;
use skep_hbase::Embedded;
use skep_hbase::shell::{Mode, Shell};
use skep_syntax::{script, variables};
use skep_warehouse::Warehouse;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Good inputs, for the fuzzer to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    Target { name: "files", run: files::read, seeds: files::seeds },
    Target { name: "pages", run: pages::read, seeds: pages::seeds },
    Target { name: "values", run: values::parse, seeds: values::seeds },
    Target { name: "hiveql", run: hiveql, seeds: statements },
    Target { name: "hbase", run: hbase, seeds: || COMMANDS.lines().map(Vec::from).collect() },
    Target { name: "thrift", run: thrift, seeds: || CALLS.map(Vec::from).into() },
    #[cfg(feature = "ingest")]
    Target { name: "sqoop", run: |input| _ = ingest::sqoop(input), seeds: || ingest::SQOOP.map(Vec::from).into() },
    #[cfg(feature = "ingest")]
    Target { name: "flume", run: |input| _ = ingest::flume(input), seeds: || ingest::FLUME.map(Vec::from).into() },
];

fn hiveql(input: &[u8]) {
    let (text, settings) = (String::from_utf8_lossy(input), Settings::default());
    for statement in script::statements(&text) {
        let _ = variables::substitute(statement.text, &settings).and_then(|text| skep_syntax::parse(&text));
    }
}

/// Those of the project's own tests.
fn statements() -> Vec<Vec<u8>> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../skep/tests/scripts")).unwrap();
    let texts: Vec<_> = files.filter_map(|file| std::fs::read_to_string(file.ok()?.path()).ok()).collect();
    let all = texts.iter().flat_map(|text| script::statements(text));
    all.filter(|statement| skep_syntax::parse(statement.text).is_ok()).map(|statement| statement.text.into()).collect()
}

const COMMANDS: &str = r#"create 'u', {NAME => 'f', VERSIONS => 3, TTL => 9}, 'g'; describe 'u'; alter 'u', 'delete' => 'g'
t = get_table 't'; t.put "r\x00", 'f:a', "v\n", 7; t.get "r\x00", {COLUMNS => ['f:a'], TIMERANGE => [1, 9]}
scan 't', {STARTROW => 'a', LIMIT => 2, FILTER => "SKIP ValueFilter(!=, 'binary:x') OR (PrefixFilter('r') AND PageFilter(1))"}
scan 't', FILTER => "SingleColumnValueFilter('f', 'a', =, 'regexstring:v.*', true, false)", REVERSED => true
incr 't', 'r', 'f:n', -3; append 't', 'r', 'f:a', 'x'; deleteall 't', 'r'; count 't' # a remark"#;

fn hbase(input: &[u8]) {
    // On a disk, nearly all the time would go to syncs.
    let home = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let mut shell = Shell::new(Box::new(Embedded::new(Warehouse::open(home.path()).unwrap())));
    shell.start("input", Mode::Script);
    for commands in [&b"create 't', 'f'; put 't', 'r', 'f:a', 'v'\n"[..], input, b""] {
        let _ = shell.feed(commands, &mut std::io::sink());
    }
}

/// One in each protocol.
const CALLS: [&[u8]; 2] = [
    b"\x80\x01\0\x01\0\0\0\x01m\0\0\0\0\x0f\0\x01\x0c\0\0\0\x01\x02\0\x01\x01\0\0",
    b"\x82\x21\0\x01m\x1b\x01\x85\x01k\x02\0",
];

fn thrift(mut input: &[u8]) {
    let _ = skep_thrift::Call::read(&mut input, 1 << 20).and_then(skep_thrift::Call::unknown);
}

#[test]
fn seeds_and_past_finds_do_no_harm() {
    for Target { name, run, seeds } in TARGETS {
        let finds = std::fs::read_dir(format!("finds/{name}")).into_iter().flatten();
        finds.map(|find| std::fs::read(find.unwrap().path()).unwrap()).chain(seeds()).for_each(|input| run(&input));
    }
}
