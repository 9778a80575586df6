//! The commands that start with `!`.

use std::fs::File;
use std::process::{Command, Stdio};

use skep_core::{Error, IoContext, transform};
use skep_thrift::Method;

use super::connection::Connection;
use super::url::Url;
use super::{Failed, Line, Shell, Slot, TITLE, failed};
use crate::idl::*;

type Outcome = Result<(), Failed>;
/// Takes the words after the command's name, and also the text that they were cut from.
type Run = fn(&mut Shell, &[&str], &str) -> Outcome;

/// The names, the arguments, and what it does.
#[rustfmt::skip]
const COMMANDS: [(&str, &str, &str, Run); 26] = [
    ("brief", "", "Has no effect", |_, _, _| Ok(())),
    ("close", "", "Close the current connection", |shell, _, _| shell.close()),
    ("closeall", "", "Close every connection", |shell, _, _| { shell.close_all(); Ok(()) }),
    ("columns", "TABLE", "List a table's columns", |shell, words, _| shell.columns(words[0])),
    ("connect open", "URL [USER [PASSWORD]]", "Open a connection", |shell, words, _| {
        shell.connect(words[0], words.get(1).map(|it| it.to_string()), words.get(2).map(|it| it.to_string()))
    }),
    ("describe", "TABLE", "The same as !columns, or as !tables", |shell, words, _| if words[0] == "tables" { shell.tables(&[]) } else { shell.columns(words[0]) }),
    ("exportedkeys", "TABLE", "List the keys that refer to a table", |shell, words, _| shell.keys(Some(words[0]), None)),
    ("go", "NUMBER", "Make a connection the current one", |shell, words, _| shell.go(words[0])),
    ("help ?", "", "Print this", |shell, _, _| shell.say(COMMANDS.iter().map(|it| format!("{:<32}{}", usage(it.0, it.1), it.2)))),
    ("history", "", "List the lines that were typed", |shell, _, _| shell.say((1..).zip(shell.input.history()).map(|(at, line)| format!("{at:<6}: {line}")))),
    ("importedkeys", "TABLE", "List a table's foreign keys", |shell, words, _| shell.keys(None, Some(words[0]))),
    ("list", "", "List the connections", |shell, _, _| shell.list()),
    ("nullemptystring", "true|false", "Print NULL as nothing", |shell, words, _| shell.set(&["nullEmptyString", words[0]])),
    ("outputformat", "FORMAT", "Choose how rows are printed", |shell, words, _| shell.set(&["outputFormat", words[0]])),
    ("primarykeys", "TABLE", "List a table's primary key", |shell, words, _| {
        let (schema, name) = qualified(words[0], &shell.database());
        shell.look_up(|session| GetPrimaryKeys { request: Search { session, schema, name, column: None } })
    }),
    ("quit done exit q", "", "End", |shell, _, _| { shell.is_quitting = true; Ok(()) }),
    ("reconnect", "", "Open the current connection anew", |shell, _, _| shell.close().and_then(|()| shell.open())),
    ("record", "[FILE]", "Copy all output to a file, or stop that", |shell, words, _| shell.record(words.first())),
    ("rehash", "", "Has no effect", |_, _, _| Ok(())),
    ("run", "FILE", "Run a file", |shell, words, _| shell.run_file(words[0])),
    ("set", "[OPTION VALUE]", "Set an option, or list them", |shell, words, _| shell.set(words)),
    ("sh", "COMMAND", "Run a program on this machine", |shell, words, _| shell.program(words)),
    ("sql", "STATEMENT", "Run a statement", |shell, _, text| shell.execute(text)),
    ("tables", "[PATTERN]", "List the tables", |shell, words, _| shell.tables(words)),
    ("typeinfo", "", "List the types", |shell, _, _| shell.look_up(|session| GetTypeInfo { request: OfSession { session } })),
    ("verbose", "", "Has no effect", |_, _, _| Ok(())),
];

/// Beeline has these too.
const REFUSED: &str = "addlocaldriverjar addlocaldrivername all autocommit batch call commit dbinfo delimiter dropall \
    indexes isolation manual metadata nativesql procedures properties rollback save scan script";

fn usage(names: &str, arguments: &str) -> String {
    format!("!{} {arguments}", names.split(' ').next().unwrap_or(names))
}

/// Whether a line is a `!connect` with more than a URL and a user, however that is shortened.
pub fn may_hold_password(line: &str) -> bool {
    line.split('!').skip(1).any(|command| {
        let mut words = command.split_whitespace();
        words.next().is_some_and(|word| ["connect", "open"].iter().any(|name| name.starts_with(&word.to_lowercase())))
            && words.count() > 2
    })
}

fn qualified(name: &str, database: &str) -> (Option<String>, Option<String>) {
    let (database, table) = name.split_once('.').unwrap_or((database, name));
    (Some(database.to_owned()).filter(|it| !it.is_empty()), Some(table.to_owned()))
}

impl Shell<'_, '_> {
    /// `text` follows the `!`. Any start of a name will do that no other name shares.
    pub(super) fn command(&mut self, text: &str) -> Outcome {
        let text = text.trim().trim_end_matches(';');
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let word = &*word.to_ascii_lowercase();
        let named = |is_meant: &dyn Fn(&str) -> bool| {
            Vec::from_iter(COMMANDS.iter().filter(|it| it.0.split(' ').any(is_meant)))
        };
        let exact = named(&|name| name == word);
        let (names, arguments, _, run) = match (&exact[..], &named(&|name| name.starts_with(word))[..]) {
            _ if REFUSED.split(' ').any(|name| name == word) => {
                return Err(failed(Error::not_implemented(format!("!{word}"))));
            }
            ([command], _) | (_, [command]) => command,
            (_, []) => {
                return Err(failed(Error::parse(format!("Unknown command: {word}")).with_hint("!help lists them")));
            }
            _ => return Err(failed(Error::parse(format!("Ambiguous command: {word}")))),
        };
        let words = transform::words(rest, &[' ', '\t']);
        if words.is_empty() && !arguments.is_empty() && !arguments.starts_with('[') {
            return Err(failed(Error::parse(format!("Usage: {}", usage(names, arguments)))));
        }
        run(self, &Vec::from_iter(words.iter().map(String::as_str)), rest)
    }

    fn say(&mut self, lines: impl Iterator<Item = String>) -> Outcome {
        self.print(lines.map(|line| line + "\n").collect::<String>().as_bytes())
    }

    /// What is not given is asked for: of the terminal, or else of the script's next lines.
    pub(super) fn connect(&mut self, url: &str, user: Option<String>, password: Option<String>) -> Outcome {
        let url = Url::parse(url).map_err(failed)?;
        self.inform(&format!("Connecting to {}", url.shown));
        let login = [(user, "user", "username"), (password, "password", "password")].map(|(given, option, what)| {
            let prompt = format!("Enter {what} for {}: ", url.shown);
            match given.or(url.option(option).map(str::to_owned)) {
                Some(given) => given,
                None if option == "password" && self.is_at_terminal() => {
                    self.input.password(&prompt).unwrap_or_default()
                }
                None if let Line::Text(line) = self.next_line(&prompt) => line,
                None => String::new(),
            }
        });
        self.slots.push(Slot { database: String::new(), url, login: login.into(), connection: None });
        self.current = self.slots.len() - 1;
        self.open()
    }

    fn open(&mut self) -> Outcome {
        let slot = self.slots.get_mut(self.current).ok_or_else(|| failed(Error::execution("No current connection")))?;
        let opened = Connection::open(&slot.url, &slot.login, &self.configuration, self.warehouse, &self.settings)?;
        slot.database = slot.url.database.clone();
        let connection = slot.connection.insert(opened);
        if !self.options.flag("silent") {
            let (name, version) = (connection.info(DBMS_NAME)?, connection.info(DBMS_VERSION)?);
            self.tell(&format!("Connected to: {name} (version {version})\nDriver: {TITLE}"));
        }
        // Taken, so that a `!connect` in one of them does not start them over.
        let files = std::mem::take(&mut self.first_files);
        let outcome = files.iter().try_for_each(|path| {
            self.inform(&format!("Running init script {path}"));
            self.run_file(path)
        });
        self.first_files = files;
        outcome.inspect_err(|_| drop(self.close()))
    }

    fn close(&mut self) -> Outcome {
        if let Some(slot) = self.slots.get_mut(self.current).filter(|slot| slot.connection.is_some()) {
            slot.connection = None;
            let line = format!("Closing: {}: {}", self.current, slot.url.shown);
            self.inform(&line);
        }
        Ok(())
    }

    pub(super) fn close_all(&mut self) {
        for at in 0..self.slots.len() {
            self.current = at;
            let _ = self.close();
        }
        self.slots.clear();
    }

    fn go(&mut self, number: &str) -> Outcome {
        let at = number.parse().ok().filter(|at| *at < self.slots.len());
        self.current = at.ok_or_else(|| failed(Error::semantic(format!("Invalid connection: {number}"))))?;
        Ok(())
    }

    fn list(&mut self) -> Outcome {
        let state = |slot: &Slot| if slot.connection.is_some() { "open" } else { "closed" };
        let line = |(at, slot): (usize, &Slot)| format!(" #{at:<3}{:<9}{}", state(slot), slot.url.shown);
        self.say(Vec::from_iter(self.slots.iter().enumerate().map(line)).into_iter())
    }

    fn set(&mut self, words: &[&str]) -> Outcome {
        match words {
            [] => self.say(Vec::from_iter(self.options.lines()).into_iter()),
            [name, value] => self.options.set(name, value).map_err(failed),
            _ => Err(failed(Error::parse("Usage: !set OPTION VALUE"))),
        }
    }

    fn record(&mut self, path: Option<&&str>) -> Outcome {
        let file =
            path.map(|path| Ok((path.to_string(), File::create(path).naming(path)?))).transpose().map_err(failed)?;
        self.record = None;
        self.inform(&path.map_or("Recording stopped.".to_owned(), |path| format!("Saving all output to \"{path}\".")));
        self.record = file;
        Ok(())
    }

    /// As in beeline, no shell reads the line.
    fn program(&mut self, words: &[&str]) -> Outcome {
        let mut command = Command::new(words[0]);
        let child = command.args(&words[1..]).stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output = child.naming(words[0]).map_err(failed)?;
        self.print(&output.stdout)?;
        output
            .status
            .success()
            .then_some(())
            .ok_or_else(|| failed(Error::execution(format!("`{}` failed with {}", words[0], output.status))))
    }

    fn database(&self) -> String {
        self.slots.get(self.current).map_or(String::new(), |slot| slot.database.clone())
    }

    fn look_up<M: Method<Output = Started>>(&mut self, method: impl FnOnce(SessionHandle) -> M) -> Outcome {
        self.operate(|connection, session| connection.call(&method(session))).map(drop)
    }

    fn tables(&mut self, words: &[&str]) -> Outcome {
        let (schema, name) = qualified(words.first().unwrap_or(&"%"), "%");
        self.look_up(|session| GetTables { request: TableSearch { session, schema, name, kinds: None } })
    }

    fn columns(&mut self, table: &str) -> Outcome {
        let (schema, name) = qualified(table, "%");
        self.look_up(|session| GetColumns { request: Search { session, schema, name, column: Some("%".to_owned()) } })
    }

    fn keys(&mut self, parent: Option<&str>, child: Option<&str>) -> Outcome {
        let [(parent_schema, parent), (child_schema, child)] =
            [parent, child].map(|name| name.map_or((None, None), |name| qualified(name, &self.database())));
        self.look_up(|session| GetCrossReference {
            request: KeySearch { session, parent_schema, parent, child_schema, child },
        })
    }
}
