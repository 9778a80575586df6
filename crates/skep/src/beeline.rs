//! `beeline`: the terminal behind its prompt.

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;

use skep_core::{IoContext, Result, strings};
use skep_server::beeline::{self, Input, Line};
use skep_session::{Console, Failure};
use skep_warehouse::Warehouse;

use crate::terminal::lines::Lines;

struct Terminal {
    lines: Option<Lines>,
    history: PathBuf,
}

pub fn run(args: &[String], console: &mut Console) -> Result<u8, Failure> {
    let warehouse = Warehouse::open_default()?;
    let mut terminal = Terminal { lines: None, history: warehouse.home().join("beeline-history") };
    Ok(beeline::run(args, &warehouse, &mut terminal, console)?)
}

impl Input for Terminal {
    fn is_terminal(&self) -> bool {
        io::stdin().is_terminal()
    }

    fn line(&mut self, prompt: &str) -> Result<Line> {
        if !self.is_terminal() {
            let mut bytes = Vec::new();
            let length = io::stdin().lock().read_until(b'\n', &mut bytes).naming("standard input")?;
            let text = strings::from_bytes(&bytes);
            return Ok(if length == 0 {
                Line::End
            } else {
                Line::Text(text.trim_end_matches(['\r', '\n']).to_owned())
            });
        }
        match &mut self.lines {
            Some(lines) => lines.read(prompt),
            none => none.insert(Lines::new(self.history.clone())?).read(prompt),
        }
    }

    fn password(&mut self, prompt: &str) -> Result<String> {
        rpassword::prompt_password(prompt).naming("the terminal")
    }

    fn history(&self) -> Vec<String> {
        self.lines.iter().flat_map(Lines::history).cloned().collect()
    }
}
