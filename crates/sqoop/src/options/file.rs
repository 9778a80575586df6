//! `--options-file`: one argument to a line.

use skep_core::{Error, IoContext, Result, strings};

/// The arguments, with each file's in its place.
pub fn expand(args: &[String]) -> Result<Vec<String>> {
    let (mut expanded, mut args) = (Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        let path = match arg.strip_prefix("--options-file") {
            Some("") => args.next().ok_or_else(|| Error::semantic("--options-file needs a value"))?,
            Some(joined) if let Some(path) = joined.strip_prefix('=') => path,
            _ => {
                expanded.push(arg.clone());
                continue;
            }
        };
        let bytes = std::fs::read(path).naming(path)?;
        expanded.extend(arguments(&strings::from_bytes(&bytes)).map_err(|error| error.within(format!("`{path}'")))?);
    }
    Ok(expanded)
}

pub fn arguments(text: &str) -> Result<Vec<String>> {
    let (mut arguments, mut continued) = (Vec::new(), String::new());
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        } else if let Some(start) = line.strip_suffix('\\') {
            continued += start;
            continue;
        }
        let line = std::mem::take(&mut continued) + line;
        let unclosed = || Error::parse(format!("line {number} does not close the quote that it starts with"));
        arguments.push(match line.chars().next() {
            Some(quote @ ('"' | '\'')) if line[1..].contains(quote) && !line.ends_with(quote) => line,
            Some(quote @ ('"' | '\'')) => line[1..].strip_suffix(quote).ok_or_else(unclosed)?.to_owned(),
            _ => line,
        });
    }
    match continued.is_empty() {
        true => Ok(arguments),
        false => Err(Error::parse("the last line ends with `\\`").with_hint("put a lone backslash in quotes")),
    }
}

#[cfg(test)]
mod tests {
    use super::arguments;

    #[test]
    fn lines_are_trimmed_joined_and_unquoted() {
        let text = "\u{feff}import\r\n\r\n # why\r\n--query\n select 1 \\\n from t where a = 'b' \n' '\n\"a\" > 1";
        assert_eq!(arguments(text).unwrap(), ["import", "--query", "select 1 from t where a = 'b'", " ", "\"a\" > 1"]);
        assert!(arguments("--password\n'secret").unwrap_err().message().starts_with("line 2"));
    }
}
