//! The interactive prompt. An error or Ctrl-C ends the statement, not the session.

use std::sync::mpsc::{Sender, channel};

use rustyline::error::ReadlineError;
use rustyline::history::{FileHistory, History};
use rustyline::{ColorMode, CompletionType, Config};
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;
use skep_core::settings::{PRINT_CURRENT_DB, PROMPT};
use skep_core::{IoContext, Result, Settings};
use skep_session::{Cancel, Console, Engine, Failure, Script, Session};
use skep_syntax::script;
use skep_syntax::secrets::Secrets;
use skep_warehouse::Warehouse;

use super::editor::Editor;
use super::lines::failed;

const REMEMBERED: usize = 1000;

pub fn run(session: &mut Session, warehouse: &Warehouse, console: &mut Console) -> Result<(), Failure> {
    let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let config = Config::builder().max_history_size(REMEMBERED).map_err(failed)?.completion_type(CompletionType::List);
    let config = config.color_mode(if is_plain { ColorMode::Disabled } else { ColorMode::Enabled }).build();
    let (history, mut saved) = (warehouse.home().join("history"), FileHistory::with_config(&config));
    let mut editor = rustyline::Editor::<Editor, FileHistory>::with_config(config).map_err(failed)?;
    // There is none the first time, and the prompt works without.
    let _ = (editor.load_history(&history), saved.load(&history));
    let (engine, statements) = (Engine::new(Settings::default().threads())?, on_interrupt()?);
    loop {
        let (database, functions) = (session.database().to_owned(), session.function_names().unwrap_or_default());
        let shown = if session.settings().flag(&PRINT_CURRENT_DB) { format!(" ({database})") } else { String::new() };
        editor.set_helper(Some(Editor { warehouse: warehouse.clone(), database, functions }));
        let entered = match editor.readline(&format!("{}{shown}> ", session.settings().text(&PROMPT))) {
            Ok(entered) => entered,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(error) => return Err(failed(error).into()),
        };
        let _ = editor.add_history_entry(entered.trim());
        if may_be_saved(&entered) {
            let _ = saved.add(entered.trim()).and_then(|_| saved.append(&history));
        }
        let cancel = Cancel::default();
        session.share(&engine, &cancel);
        let _ = statements.send(cancel);
        match session.run(&Script::new("prompt", entered.as_bytes()), console) {
            Ok(flow) if flow.is_break() => return Ok(()),
            Ok(_) => {}
            Err(failure) => drop(failure.tell(console)),
        }
    }
}

/// What the history of statements would hide is recalled only until the session ends.
fn may_be_saved(entered: &str) -> bool {
    let is_harmless = |text: &str| Secrets::default().statement(text).split_whitespace().eq(text.split_whitespace());
    !skep_syntax::secrets::suggests_secret(entered) && script::statements(entered).all(|it| is_harmless(it.text))
}

/// Ctrl-C cancels the last statement that was sent here. If that has no effect, a second one ends the process.
fn on_interrupt() -> Result<Sender<Cancel>> {
    let (mut signals, (sender, statements)) = (Signals::new([SIGINT]).naming("Ctrl-C")?, channel::<Cancel>());
    let watch = move || {
        for _ in signals.forever() {
            match statements.try_iter().last() {
                Some(cancel) => cancel.now(),
                None => std::process::exit(128 + SIGINT),
            }
        }
    };
    std::thread::Builder::new().spawn(watch).naming("a thread").map(|_| sender)
}
