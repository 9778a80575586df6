//! From a script's text to syntax trees: [`script`] cuts it into statements, [`variables`] fills in `${...}`, and
//! [`parse`] reads one statement. Nothing here looks up a name or knows what a function does.

pub mod ast;
mod lexer;
pub mod outline;
mod parser;
pub mod quote;
pub mod script;
pub mod secrets;
pub mod variables;

pub use parser::{parse, parse_expr, parse_query, parse_type};
