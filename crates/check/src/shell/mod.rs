//! Follows a shell script from top to bottom, to find the text that it hands to `hive` and `beeline`. It knows variables,
//! functions, and the few programs that scripts build text with. It starts no program and writes no file.

mod clients;
mod expand;
mod grammar;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clients::is_client;
use grammar::{Command, plain};

use crate::call::Step;
use crate::text::Text;

/// Of functions and scripts that call each other.
const DEEPEST: usize = 24;
const MOST_COMMANDS: usize = 100_000;
const MOST_PRINTED: usize = 64 << 20;
/// Their arguments are no command, whatever they say.
const INERT: [&str; 9] = ["echo", "printf", "grep", "pgrep", "pkill", "which", "type", "mail", "logger"];

pub fn is_script(path: &Path) -> bool {
    let mut start = Vec::new();
    let _ = path.is_file() && std::fs::File::open(path).and_then(|file| file.take(80).read_to_end(&mut start)).is_ok();
    let first = String::from_utf8_lossy(&start);
    let first = first.trim_start_matches('\u{feff}').lines().next().unwrap_or_default();
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("sh") || it == "bash")
        || first.starts_with("#!")
            && first.split(['/', ' ']).any(|word| ["sh", "bash", "dash", "ksh", "zsh"].contains(&word))
}

pub fn follow(path: &Path, source: &Text) -> Vec<Step> {
    let mut shell = Shell { folder: path.parent().unwrap_or(path).to_owned(), ..Shell::default() };
    shell.variables.insert("0".to_owned(), Text::new(&path.to_string_lossy(), &source.place(0)));
    shell.script(source);
    // Some are called through a variable, or by another script.
    for (name, body) in shell.functions.clone() {
        if shell.called.insert(name) {
            shell.list(&body);
        }
    }
    if shell.is_cut {
        shell.steps.push(Step::Unseen(source.place(0), "the script is too deep or too long to follow".to_owned()));
    }
    shell.steps
}

#[derive(Default)]
struct Shell {
    steps: Vec<Step>,
    variables: HashMap<String, Text>,
    /// Unknown for the script itself.
    arguments: Option<Vec<Text>>,
    functions: BTreeMap<String, Rc<Vec<Command>>>,
    called: HashSet<String>,
    /// What the script has written, by the path as it spelled it.
    written: HashMap<String, Text>,
    /// Where a relative path is looked for, before the current folder.
    folder: PathBuf,
    depth: usize,
    commands: usize,
    /// The bytes that variables have been replaced by.
    expanded: usize,
    printed: usize,
    is_cut: bool,
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// `NAME=value`.
fn assignment(word: &Text) -> Option<(String, Text)> {
    let (name, value) = word.as_str().split_once('=')?;
    let is_name = !name.is_empty() && name.trim_end_matches('+').chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name.to_owned(), word.slice(name.len() + 1, name.len() + 1 + value.len())))
}

impl Shell {
    fn script(&mut self, source: &Text) -> Text {
        let (commands, is_cut) = grammar::commands(source);
        self.is_cut |= is_cut;
        self.list(&commands)
    }

    /// Gives what the commands print.
    fn list(&mut self, commands: &[Command]) -> Text {
        let (mut printed, mut piped) = (Text::default(), None);
        self.depth += 1;
        for command in commands {
            self.commands += 1;
            if self.depth > DEEPEST || self.commands > MOST_COMMANDS || self.printed > MOST_PRINTED {
                self.is_cut = true;
                break;
            }
            let output = self.command(command, piped.take());
            self.printed += output.as_str().len();
            match &command.to {
                Some((word, appends)) => {
                    let path = self.joined(word);
                    let file = self.written.entry(path.as_str().trim_start_matches("./").to_owned()).or_default();
                    if *appends { file.push(&output) } else { *file = output }
                }
                None if command.is_piped => piped = Some(output),
                None => printed.push(&output),
            }
        }
        self.depth -= 1;
        printed
    }

    fn read(&self, path: &Text) -> Option<Text> {
        let written = self.written.get(path.as_str().trim_start_matches("./")).cloned();
        written.or_else(|| Text::read(&self.find(path)?).ok())
    }

    fn find(&self, path: &Text) -> Option<PathBuf> {
        let path = path.known()?;
        let found = [self.folder.join(path), path.into()].into_iter().find(|path| path.is_file())?;
        Some(found.components().collect())
    }

    fn assign(&mut self, (name, value): (String, Text)) {
        let own = name.trim_end_matches('+');
        let mut whole = if own == name { Text::default() } else { self.value(own, &value.place(0)) };
        // Messages then name the variable, and not the program that it came from.
        let is_unknown = value.known().is_none() && value.as_str().find('}') == Some(value.as_str().len() - 1);
        whole.push(&if is_unknown && value.as_str().starts_with("${") {
            Text::unknown(own, &value.place(0))
        } else {
            value
        });
        self.variables.insert(own.to_owned(), whole);
    }

    fn command(&mut self, command: &Command, piped: Option<Text>) -> Text {
        if let Some(body) = &command.body {
            let name = command.words.last().and_then(plain).unwrap_or_default();
            self.functions.insert(name.to_owned(), Rc::clone(body));
            return Text::default();
        }
        let mut words = Vec::new();
        for word in &command.words {
            let is_assignment = matches!(word.first(), Some(grammar::Part::Text(start)) if assignment(start).is_some());
            words.extend(if is_assignment { vec![self.joined(word)] } else { self.fields(word, true) });
        }
        let input = match (command.document.as_ref().and_then(|it| it.get()), &command.from) {
            (Some(document), _) => Some(self.joined(document)),
            (_, Some(path)) => Some(self.joined(path)).map(|path| self.contents(&path)),
            _ => piped,
        };
        let (own, words) = words.split_at(words.iter().take_while(|word| assignment(word).is_some()).count());
        own.iter().filter_map(assignment).for_each(|pair| self.assign(pair));
        words.split_first().map_or_else(Text::default, |(program, args)| self.program(program, args, input))
    }

    fn contents(&self, path: &Text) -> Text {
        self.read(path).unwrap_or_else(|| Text::unknown(&format!("(<{})", base_name(path.as_str())), &path.place(0)))
    }

    fn program(&mut self, program: &Text, args: &[Text], input: Option<Text>) -> Text {
        let (name, place) = (base_name(program.as_str()), program.place(0));
        let text = |text: &str| Text::new(text, &place);
        let operands =
            &args[args.iter().take_while(|arg| arg.as_str().starts_with('-') && arg.as_str().len() < 4).count()..];
        let mut printed = Text::default();
        match (name, operands) {
            _ if let Some(body) = self.functions.get(program.as_str()).cloned() => {
                self.called.insert(name.to_owned());
                let outer = self.arguments.replace(args.to_vec());
                printed = self.list(&body);
                self.arguments = outer;
            }
            ("export" | "local" | "declare" | "readonly" | "typeset", _) => {
                args.iter().filter_map(assignment).for_each(|pair| self.assign(pair))
            }
            ("for" | "read" | "select", _) => {
                let names = operands.iter().map(Text::as_str).take_while(|name| *name != "in");
                names.for_each(|name| drop(self.variables.insert(name.to_owned(), Text::unknown(name, &place))))
            }
            ("shift", _) => self.arguments.iter_mut().filter(|all| !all.is_empty()).for_each(|all| drop(all.remove(0))),
            ("cd", [folder]) => {
                self.folder = [self.folder.join(folder.as_str()), folder.as_str().into()]
                    .into_iter()
                    .find(|it| it.is_dir())
                    .unwrap_or(self.folder.clone())
            }
            ("pwd", []) if let Ok(folder) = std::path::absolute(self.folder.join(".")) => {
                printed = text(&folder.to_string_lossy())
            }
            ("dirname", [path]) if let Some(path) = path.known() => {
                printed = text(path.rsplit_once('/').map_or(".", |it| it.0))
            }
            ("readlink" | "realpath", [path]) => printed = path.clone(),
            ("[" | "[[" | "test" | "set" | ":" | "return" | "exit", _) => {}
            ("echo", _) => {
                operands.iter().flat_map(|word| [text(" "), word.clone()]).skip(1).for_each(|it| printed.push(&it));
                printed.push(&text("\n"));
            }
            ("cat" | "tee", _) if let Some(input) = &input => printed = input.clone(),
            ("cat", _) => operands.iter().for_each(|path| printed.push(&self.contents(path))),
            ("eval", _) => {
                args.iter().flat_map(|word| [word.clone(), text(" ")]).for_each(|it| printed.push(&it));
                printed = self.script(&printed);
            }
            ("source" | ".", [path, ..]) if let Some(source) = self.read(path) => printed = self.script(&source),
            ("sh" | "bash", [path, rest @ ..]) if let Some(source) = self.read(path) => {
                printed = self.child(path, &source, rest)
            }
            _ if let Some(path) =
                self.find(program).filter(|path| program.as_str().contains('/') && is_script(path))
                && !is_client(name)
                && !args.first().is_some_and(|first| is_client(first.as_str()))
                && let Ok(source) = Text::read(&path) =>
            {
                printed = self.child(&text(&path.to_string_lossy()), &source, args)
            }
            _ => {
                if !INERT.contains(&name) {
                    self.look_for_client(&[std::slice::from_ref(program), args].concat(), input, &place);
                }
                printed = Text::unknown(&format!("({name})"), &place);
            }
        }
        printed
    }

    /// A script in a process of its own.
    fn child(&mut self, path: &Text, source: &Text, args: &[Text]) -> Text {
        let outer = (self.variables.clone(), self.arguments.replace(args.to_vec()), self.folder.clone());
        self.variables.insert("0".to_owned(), path.clone());
        let printed = self.script(source);
        (self.variables, self.arguments, self.folder) = outer;
        printed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Place;

    fn statements(script: &str) -> Vec<String> {
        let steps = follow(Path::new("/none/job.sh"), &Text::new(script, &Place::default()));
        let scripts =
            steps.into_iter().flat_map(|step| if let Step::Call(call) = step { call.scripts } else { Vec::new() });
        scripts.map(|text| text.as_str().trim_end().to_owned()).collect()
    }

    /// The shell itself is the judge, with a `hive` that prints its statements.
    #[test]
    fn calls_get_the_text_that_bash_gives_them() {
        let scripts = [
            "a='x  y'; b=\"$a\"z; hive -e \"select '$b', \\\"\\$.k\\\", '\\t', \\`c\\` \\\nfrom ${a}\"",
            "run() { local t=$1; { hive -e \"from $t ${2:-x}\"; }; }\nrun a; run b 'c d' # hive -e no",
            "function run {\n hive \"$@\"\n}\nh='run -e'; $h \"$(echo 1 `echo 2`)\" 2>&1",
            "t=a; s=$(cat <<E\nselect '$t' \\$x )\nE\n); s+=' 2'; if true; then hive -e \"$s\" | cat; fi",
            "s=$(cat <<-'E'\n$t \\n\n\tE\n); case a in hive) ;; a) (( 1 << 2 )); eval 'hive -e \"$s\"';; esac",
        ];
        for script in scripts {
            let whole = format!("hive() {{ printf '%s\\0' \"$2\"; }}\n{script}");
            let printed =
                String::from_utf8(std::process::Command::new("bash").args(["-c", &whole]).output().unwrap().stdout)
                    .unwrap();
            assert!(!printed.is_empty());
            assert_eq!(statements(script), Vec::from_iter(printed.split_terminator('\0')), "{script}");
        }
    }

    #[test]
    fn any_text_is_followed_to_an_end() {
        let parts: Vec<_> = "'~\"~`~\\~$~$(~${~(~)~{~}~ ~\n~<<~<~>~2~|~&~;~#~=~a~é~f() { f;f; }~hive -e ~eval ~$a~:-~function ~-i ~--hivevar".split('~').collect();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..20_000 {
            let script: String = (0..random.usize(..14)).map(|_| parts[random.usize(..parts.len())]).collect();
            statements(&script.replace("f;f;", if random.u16(..) < 10 { "f;f;" } else { "f;" }));
        }
        assert!(statements(&"$(".repeat(10_000)).is_empty());
        assert_eq!(statements(&format!("a=1234;{} hive -e 1", "a=$a$a;".repeat(60))), ["1"]);
    }
}
