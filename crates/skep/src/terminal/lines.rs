//! The prompt of `beeline` and of `hbase shell`: one line at a time, with a history that holds no password.

use std::path::PathBuf;

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use skep_core::settings::is_secret;
use skep_core::{Error, Result};
use skep_server::beeline::{Line, may_hold_password};

pub struct Lines {
    editor: DefaultEditor,
    history: PathBuf,
}

pub fn failed(error: ReadlineError) -> Error {
    Error::execution(format!("cannot read the terminal: {error}"))
}

impl Lines {
    pub fn new(history: PathBuf) -> Result<Self> {
        let mut editor = DefaultEditor::new().map_err(failed)?;
        // There is none the first time, and the prompt works without.
        let _ = editor.load_history(&history);
        Ok(Self { editor, history })
    }

    pub fn read(&mut self, prompt: &str) -> Result<Line> {
        match self.editor.readline(prompt) {
            Ok(line) => {
                if !is_secret(&line) && !may_hold_password(&line) {
                    let _ =
                        self.editor.add_history_entry(&line).and_then(|_| self.editor.append_history(&self.history));
                }
                Ok(Line::Text(line))
            }
            Err(ReadlineError::Interrupted) => Ok(Line::Interrupted),
            Err(ReadlineError::Eof) => Ok(Line::End),
            Err(error) => Err(failed(error)),
        }
    }

    pub fn history(&self) -> impl Iterator<Item = &String> {
        self.editor.history().iter()
    }
}
