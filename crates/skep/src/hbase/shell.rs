//! Where the commands of `hbase shell` come from: a file, a pipe or the terminal.

use std::io::{self, IsTerminal, Read};
use std::ops::ControlFlow;

use skep_core::{Error, IoContext, Result, Settings};
use skep_hbase::shell::{Mode, Shell};
use skep_server::beeline::Line;
use skep_session::Console;
use skep_warehouse::Warehouse;

use super::unknown_option;
use crate::terminal::lines::Lines;

pub fn run(options: &[&str], (warehouse, settings): (Warehouse, Settings), console: &mut Console) -> Result<u8> {
    let (mut is_batch, mut file) = (false, None);
    for option in options {
        match *option {
            "-n" | "--noninteractive" => is_batch = true,
            "-d" | "--debug" | "-r" | "--return-values" => {}
            _ if option.starts_with('-') || file.is_some() => return Err(unknown_option(option)),
            _ => file = Some(*option),
        }
    }
    let (mut shell, mode) =
        (Shell::new(skep_hbase::connect(&warehouse, &settings)?), |own| if is_batch { Mode::Batch } else { own });
    shell.width = rustix::termios::tcgetwinsize(io::stdout()).map_or(0, |size| size.ws_col.into());
    if let Some(file) = file {
        shell.start(file, mode(Mode::Script));
        // As in HBase, the shell goes on after a file that does not exit.
        if let ControlFlow::Break(status) = feed(&mut shell, std::fs::File::open(file).naming(file)?, file, console)? {
            return Ok(status);
        }
    }
    if io::stdin().is_terminal() && !is_batch {
        return prompt(&mut shell, Lines::new(warehouse.home().join("hbase-history"))?, console);
    }
    shell.start("stdin", mode(Mode::Piped));
    Ok(feed(&mut shell, io::stdin(), "standard input", console)?.break_value().unwrap_or(0))
}

/// Runs each command as soon as it is whole, so that another program can hold a dialogue.
fn feed(shell: &mut Shell, mut input: impl Read, name: &str, console: &mut Console) -> Result<ControlFlow<u8>> {
    let mut buffer = vec![0; 1 << 20];
    loop {
        let count = input.read(&mut buffer).naming(name)?;
        let flow = shell.feed(&buffer[..count], console.out)?;
        console.out.flush().map_err(Error::output)?;
        if flow.is_break() || count == 0 {
            return Ok(flow);
        }
    }
}

fn prompt(shell: &mut Shell, mut lines: Lines, console: &mut Console) -> Result<u8> {
    (console.tell)(
        "HBase Shell\nUse \"help\" to get list of supported commands.\nUse \"exit\" to quit this interactive shell.",
    );
    shell.start("prompt", Mode::Terminal);
    for number in 1.. {
        let mark = if shell.is_unfinished() { '*' } else { '>' };
        let line = match lines.read(&format!("hbase(main):{number:03}:0{mark} "))? {
            Line::Text(line) => line,
            Line::Interrupted => {
                shell.start("prompt", Mode::Terminal);
                continue;
            }
            Line::End => break,
        };
        if let ControlFlow::Break(status) = shell.feed(format!("{line}\n").as_bytes(), console.out)? {
            return Ok(status);
        }
        console.out.flush().map_err(Error::output)?;
    }
    Ok(0)
}
