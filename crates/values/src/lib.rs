//! Java's and Hive's rules for single values: how numbers and dates parse and print, Java's patterns for both, the
//! dialect of regular expressions, JSON paths, XPath and URLs. Nothing here knows a column, a table or a statement.

pub mod date_pattern;
pub mod decimal;
pub mod hash;
pub mod json;
pub mod marks;
pub mod number;
pub mod number_pattern;
pub mod printf;
pub mod random;
pub mod regex;
pub mod sentences;
pub mod time;
pub mod url;
pub mod utf8;
pub mod wide;
pub mod word;
pub mod xpath;
pub mod zone;
