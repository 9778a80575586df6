//! A recursive-descent parser. This file holds the cursor over tokens, and each other file one part of the grammar.
//!
//! Keywords are matched as phrases: `self.eat("if not exists")` takes all three words or none.

mod alter;
mod columns;
mod create;
mod expr;
mod from;
mod primary;
mod query;
mod show;
mod statement;
mod types;
mod write;

use skep_core::table::Properties;
use skep_core::{Error, Result, Span, Type};

use crate::ast::{Expr, Name, Query, Statement, TableRef, Text};
use crate::lexer::{self, Kind, Token};
use crate::variables::LONGEST_STATEMENT;

/// How deep a syntax tree may be. Chains of `AND`, `OR` and `UNION` are flat, and may have any length.
const DEEPEST: usize = 1000;

pub fn parse(text: &str) -> Result<Statement> {
    Parser::new(text)?.whole(Parser::statement)
}

/// Parses the stored text of a view.
pub fn parse_query(text: &str) -> Result<Query> {
    Parser::new(text)?.whole(Parser::query)
}

/// Parses the stored text of a default or a `CHECK`.
pub fn parse_expr(text: &str) -> Result<Expr> {
    Parser::new(text)?.whole(Parser::expr)
}

/// Parses a type as the metastore spells it.
pub fn parse_type(text: &str) -> Result<Type> {
    Parser::new(text)?.whole(Parser::data_type)
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Result<Self> {
        if text.len() > LONGEST_STATEMENT {
            return Err(Error::parse(format!("the statement is longer than {} MB", LONGEST_STATEMENT >> 20)));
        }
        Ok(Self { text, tokens: lexer::tokens(text)?, at: 0, depth: 0 })
    }

    fn whole<T>(mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let tree = rule(&mut self)?;
        if self.peek().kind == Kind::End { Ok(tree) } else { Err(self.expected("the end of the statement")) }
    }

    fn ahead(&self, count: usize) -> Token<'a> {
        self.tokens[(self.at + count).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.at.saturating_sub(1)].span)
    }

    fn sees(&self, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(at, word)| self.ahead(at).is(word))
    }

    fn sees_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.sees(phrase))
    }

    fn eat(&mut self, phrase: &str) -> bool {
        let found = self.sees(phrase);
        self.at += if found { phrase.split(' ').count() } else { 0 };
        found
    }

    fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    /// Takes the first phrase of the table that comes next, and gives its value.
    fn choose<T: Clone>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|(phrase, _)| self.eat(phrase)).map(|(_, value)| value.clone())
    }

    fn expect(&mut self, phrase: &str) -> Result<()> {
        match phrase.split(' ').find(|word| !self.eat(word)) {
            Some(missing) => Err(self.expected(&format!("`{}`", missing.to_uppercase()))),
            None => Ok(()),
        }
    }

    fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        let found = match token.kind {
            Kind::End => "the end of the statement".to_owned(),
            _ => format!("`{}`", skep_core::strings::truncate(token.text, 40)),
        };
        Error::parse(format!("expected {what}, found {found}")).at(token.span)
    }

    /// Refuses any of these phrases, which are Hive's and which skep does not have yet.
    fn refuse(&self, phrases: &[&str]) -> Result<()> {
        match phrases.iter().find(|phrase| self.sees(phrase)) {
            Some(phrase) => {
                Err(Error::not_implemented(phrase.trim_end_matches(" (").to_uppercase()).at(self.peek().span))
            }
            None => Ok(()),
        }
    }

    /// Applies `rule` if `phrase` comes next.
    fn after<T>(&mut self, phrase: &str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(phrase).then(|| rule(self)).transpose()
    }

    /// What `rule` gives, and the text that it took.
    fn with_text<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, String)> {
        let (start, tree) = (self.peek().span, rule(self)?);
        Ok((tree, self.text[start.start..self.since(start).end].to_owned()))
    }

    /// One or more, separated by commas.
    fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    /// A list if `phrase` comes next, and otherwise nothing.
    fn list_after<T>(&mut self, phrase: &str, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat(phrase) { self.list(rule) } else { Ok(Vec::new()) }
    }

    fn in_parentheses<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inside = rule(self)?;
        self.expect(")")?;
        Ok(inside)
    }

    fn tuple<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.in_parentheses(|parser| parser.list(rule))
    }

    /// Counts one more level of the tree, until the enclosing [`Self::nested`] ends.
    fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        match self.depth > DEEPEST {
            true => Err(Error::parse(format!("the statement nests more than {DEEPEST} deep")).at(self.peek().span)),
            false => Ok(()),
        }
    }

    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let tree = rule(self);
        self.depth = depth;
        tree
    }

    fn sees_name(&self) -> bool {
        matches!(self.peek().kind, Kind::Word | Kind::QuotedName)
    }

    fn name(&mut self) -> Result<Name> {
        let Token { kind, text, span } = self.peek();
        let text = match kind {
            Kind::Word => text.to_lowercase(),
            Kind::QuotedName if text.len() > 2 => text[1..text.len() - 1].replace("``", "`").to_lowercase(),
            _ => return Err(self.expected("a name")),
        };
        self.advance();
        Ok(Name { text, span })
    }

    /// Names in parentheses, if any come next.
    fn names(&mut self) -> Result<Vec<Name>> {
        if self.sees("(") { self.tuple(Self::name) } else { Ok(Vec::new()) }
    }

    fn table_ref(&mut self) -> Result<TableRef> {
        let first = self.name()?;
        let (database, table) = match (self.after(".", Self::name)?, first.text.split_once('.')) {
            (Some(second), _) => (Some(first.text), second.text),
            // Hive reads `db.table` in one pair of back quotes as two names, and prints it so.
            (None, Some((database, table))) => (Some(database.to_owned()), table.to_owned()),
            (None, None) => (None, first.text),
        };
        Ok(TableRef { database, table, span: self.since(first.span) })
    }

    /// Adjacent literals join.
    fn string(&mut self) -> Result<Text> {
        let (start, mut value) = (self.peek(), String::new());
        if start.kind != Kind::String {
            return Err(self.expected("a string"));
        }
        while self.peek().kind == Kind::String {
            value += &self.advance().unescaped();
        }
        Ok(Text { value, span: self.since(start.span) })
    }

    fn string_value(&mut self) -> Result<String> {
        Ok(self.string()?.value)
    }

    fn integer<T: std::str::FromStr>(&mut self) -> Result<T> {
        let value = self.peek().text.parse().map_err(|_| self.expected("a whole number"))?;
        self.advance();
        Ok(value)
    }

    /// `('key' = 'value', ...)`.
    fn properties(&mut self) -> Result<Properties> {
        let pairs = self.tuple(|parser| {
            let key = parser.string_value()?;
            parser.expect("=")?;
            Ok((key, parser.string_value()?))
        })?;
        Ok(pairs.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STATEMENTS: [&str; 9] = [
        "with c as ( select 1 ) select a . b [ 0 ] , - 1.5 , case when x in ( 1 , 2 ) then 'é' end y , sum ( distinct z ) \
         over ( partition by p order by q rows between 1 preceding and current row ) from t left join ( select * from u ) v \
         on not a between 1 and 2 lateral view explode ( m ) e as k group by a with rollup order by 1 desc limit 3",
        "create external table if not exists d . t ( a map < string , array < decimal ( 5 , 2 ) > > comment 'c' ) partitioned \
         by ( p int ) row format delimited fields terminated by '\\001' stored as orc location '/x' tblproperties ( 'a' = 'b' )",
        "from s insert overwrite table t partition ( p = 1 , q ) select * where x is not null insert into u ( a ) select 1",
        "merge into t x using ( select 1 k ) s on x . k = s . k when matched and v > 1 then update set v = default when matched \
         then delete when not matched then insert values ( 1 , 2 )",
        "create temporary table t ( a int constraint n not null enable , b int default 1 check ( b > a ) , foreign key ( a ) \
         references p ( k ) disable ) skewed by ( a , b ) on ( ( 1 , 'x' ) , ( - 2 , 3 ) ) stored as directories",
        "from t tablesample ( 1.5 percent ) map a , b row format delimited fields terminated by ',' using 'cat' as x int , y",
        "import external table t partition ( p = 1 ) from '/a' location '/b'",
        "alter table t drop if exists partition ( p < 3 ) , partition ( q = 'x' )",
        "select cast ( a as char ( 3 ) ) , date '2024-01-01' + interval '1' day from t union all select 1 , 2",
    ];

    #[test]
    fn sort_keys_in_parentheses_are_read_once() {
        let keys = |text: &str| parse_query(&format!("select 1 order by {text} limit 1")).unwrap().order_by;
        let directions = |text| keys(text).iter().map(|key| (key.ascending, key.nulls_first)).collect::<Vec<_>>();
        assert_eq!(directions("(a, f(b, c) desc)"), [(true, true), (false, false)]);
        assert_eq!(directions("(a nulls last)"), [(true, false)]);
        for text in ["((a) desc)", "(f(a, b)) desc", "(t.desc) + 1 desc", "(select a from t order by a, b) desc"] {
            assert_eq!(directions(text), [(false, false)], "{text}");
        }
        let deep = (0..40).fold("1".to_owned(), |inner, _| format!("(rank() over (order by {inner})) desc"));
        let parser = std::thread::Builder::new().stack_size(64 << 20).spawn(move || keys(&deep).len());
        assert_eq!(parser.unwrap().join().unwrap(), 1);
    }

    #[test]
    fn damaged_statements_parse_or_point_into_their_text() {
        let mut random = fastrand::Rng::with_seed(10);
        let all_words: Vec<_> =
            STATEMENTS.iter().flat_map(|text| text.split(' ')).chain(["'", "`", "\\", "/*", "${"]).collect();
        for statement in STATEMENTS {
            parse(statement).unwrap();
            for _ in 0..3000 {
                let mut words: Vec<_> = statement.split(' ').collect();
                let at = random.usize(..words.len());
                match random.u8(..3) {
                    0 => words.truncate(at),
                    1 => drop(words.remove(at)),
                    _ => words[at] = all_words[random.usize(..all_words.len())],
                }
                let text = words.join(if random.u8(..8) == 0 { "" } else { " " });
                if let Err(error) = parse(&text) {
                    let span = error.span().unwrap_or_else(|| panic!("{error} has no place in: {text}"));
                    assert!(text.get(span.start..span.end).is_some(), "{text}");
                }
            }
        }
    }
}
