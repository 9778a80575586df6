//! Names and texts as HiveQL, for the statements that skep writes.

pub fn name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Hive's shell would end the statement at a semicolon, even in quotes.
pub fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '\t' => "\\t".to_owned(),
        '\'' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() || c == ';' => format!("\\{:03o}", c as u32),
        _ => c.to_string(),
    };
    format!("'{}'", text.chars().map(escape).collect::<String>())
}

#[test]
fn the_lexer_gives_back_any_text() {
    let mut random = fastrand::Rng::with_seed(13);
    for _ in 0..2000 {
        let text: String = (0..random.usize(..6))
            .filter_map(|_| random.choice("'\"\\;\n\t\u{1}\u{85}0u中".chars().collect::<Vec<_>>()))
            .collect();
        assert_eq!(crate::lexer::tokens(&literal(&text)).unwrap()[0].unescaped(), text);
    }
}
