//! `--help`, and the completions for shells, which offer what the help lists.

use std::collections::BTreeSet;

use skep_session::{Console, Failure};

use crate::{COMMANDS, misuse, say};

/// How each command is called, what it is for, and an example.
#[rustfmt::skip]
const ALL: &[(&str, &str, &str)] = &[
    ("hive [OPTIONS]", "Hive's shell", "hive -e 'show databases'"),
    ("hdfs dfs -VERB ...", "Hadoop's file commands", "hdfs dfs -ls /"),
    ("hadoop fs -VERB ...", "The same", "hadoop fs -put visits.log /logs"),
    ("flume-ng agent ...", "A Flume agent", "flume-ng agent -n a1 -f agent.conf"),
    ("sqoop TOOL [OPTIONS]", "Move tables to and from MySQL and PostgreSQL", "sqoop help"),
    ("hbase COMMAND ...", "HBase's shell, ImportTsv and Thrift gateway", "hbase shell"),
    ("hiveserver2", "Serve JDBC, PyHive and beeline on 127.0.0.1:10000", "hiveserver2"),
    ("beeline -u URL ...", "HiveServer2's shell", "beeline -u jdbc:hive2://localhost:10000"),
    ("web", "A page to browse tables, run queries and draw charts", "web --port 8080"),
    ("check PATH...", "Tell whether scripts will run, and run nothing", "check jobs/"),
    ("history [OPTIONS]", "List the statements that have run", "history --since 12h --failed"),
    ("restore [WHAT]", "List the trash, or bring back a table, a path or an id", "restore sales.orders"),
    ("doctor", "Compare the catalog with the folders", "doctor || echo 'they differ'"),
    ("infer FILE...", "Print the CREATE TABLE for CSV, TSV, JSON, ORC, Parquet or Avro files", "infer sales.csv"),
    ("catalog import [NAME...]", "Copy tables from a metastore", "catalog import --from thrift://metastore:9083 sales"),
    ("cluster scheduler|worker", "Run large statements on several machines", "cluster worker --scheduler 127.0.0.1:50050"),
    ("user add|remove|list", "The users that servers admit", "user add ada --role writer"),
    ("udf classpath", "Print the class path for compiling a Java function", "udf classpath"),
    ("shims DIR", "Link hive, hdfs, hadoop and the daemons' scripts into DIR/bin", "shims ~/skep-stack"),
    ("completions bash|zsh|fish", "Print the script that completes commands and options", "completions bash >> ~/.bashrc"),
    ("reference functions|settings", "List the functions or the settings", "reference settings | grep memory"),
];

fn name_of(usage: &str) -> &str {
    usage.split(' ').next().unwrap_or(usage)
}

pub fn overview() -> String {
    let lines: String = ALL.iter().map(|(usage, purpose, _)| format!("  skep {usage:30}{purpose}\n")).collect();
    let examples: String = ALL.iter().take(2).map(|(.., example)| format!("\n  skep {example}")).collect();
    format!(
        "skep runs Hive batch pipelines unchanged, with no JVM and no daemon.\n\nUsage:\n{lines}  skep --version\n\n\
        Each takes --help. Everything is kept in $SKEP_HOME, by default `skep` in your data folder.\n\nExample:{examples}"
    )
}

/// For a command that has no more to say.
pub fn brief(name: &str) -> Option<String> {
    let (usage, purpose, example) = ALL.iter().find(|(usage, ..)| name_of(usage) == name)?;
    Some(format!("{purpose}.\n\nUsage: skep {usage}\n\nExample:\n  skep {example}"))
}

/// Each script asks `skep complete`, and falls back on the names of files.
pub fn completions(shell: &str, console: &mut Console) -> Result<u8, Failure> {
    let programs = Vec::from_iter(["skep"].into_iter().chain(COMMANDS.map(|(name, _)| name))).join(" ");
    let script = match shell {
        "bash" => format!(
            "_skep() {{ mapfile -t COMPREPLY < <(skep complete \"${{COMP_WORDS[@]:0:COMP_CWORD+1}}\" 2>/dev/null); }}\n\
            complete -o default -F _skep {programs}"
        ),
        "zsh" => format!(
            "_skep() {{ compadd -- ${{(f)\"$(skep complete \"${{(@)words[1,CURRENT]}}\" 2>/dev/null)\"}} || _files; }}\n\
            compdef _skep {programs}"
        ),
        "fish" => format!(
            "for program in {programs}\n    \
            complete -c $program -a '(set -l typed (commandline -ct); skep complete (commandline -opc) \"$typed\" 2>/dev/null)'\nend"
        ),
        _ => return misuse(&brief("completions").unwrap_or_default(), console),
    };
    say(&script, console)
}

/// Prints what the last of a command line's `words` may be the start of.
pub fn complete(words: &[&str], console: &mut Console) -> Result<u8, Failure> {
    let Some((typed, [program, others @ ..])) = words.split_last() else { return Ok(0) };
    let program = program.rsplit('/').next().filter(|name| *name != "skep");
    let before: Vec<_> = program.into_iter().chain(others.iter().copied()).collect();
    let usage = ALL.iter().map(|(usage, ..)| *usage).find(|usage| before.first() == Some(&name_of(usage)));
    // Only known words are passed on, so that asking for help can do nothing else.
    let asked = match before[..] {
        ["sqoop", tool, ..] => vec!["sqoop", "help", tool],
        [name @ ("hdfs" | "hadoop"), _, ..] => vec![name, "dfs", "-help"],
        _ => usage.map(name_of).into_iter().chain(["--help"]).collect(),
    };
    let mut help = Vec::new();
    let _ = crate::skep(
        &Vec::from_iter(asked.into_iter().map(String::from)),
        &mut Console { out: &mut help, tell: &mut |_| {} },
    );
    let help = String::from_utf8_lossy(&help);
    let is_keyword = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let found: BTreeSet<_> = match before[..] {
        _ if typed.starts_with('-') => {
            let words = help.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            words.filter(|word| word.starts_with('-') && word.contains(char::is_lowercase) || word.len() == 2).collect()
        }
        [] => ALL.iter().map(|(usage, ..)| name_of(usage)).collect(),
        ["sqoop"] => crate::sqoop::SCRIPTS.iter().map(|name| name.trim_start_matches("sqoop-")).collect(),
        ["hbase"] => ["shell", "thrift"].into(),
        [_] => usage.and_then(|usage| usage.split(' ').nth(1)).unwrap_or("?").split('|').filter(is_keyword).collect(),
        _ => BTreeSet::new(),
    };
    Ok(console.print(found.into_iter().filter(|word| word.starts_with(typed))).map(|()| 0)?)
}
