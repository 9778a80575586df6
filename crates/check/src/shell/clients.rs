//! Finds `hive`, `beeline` and Sqoop in the words of a command that the shell does not know.

use super::{Shell, base_name};
use crate::call::{self, Step};
use crate::text::{Place, Text};

impl Shell {
    /// A client may stand behind any wrapper, such as `sudo`, `nohup` or `timeout`.
    pub(super) fn look_for_client(&mut self, words: &[Text], input: Option<Text>, place: &Place) {
        let has_option = |at: usize| words.get(at + 1).is_some_and(|next| next.as_str().starts_with('-'));
        let is_call = |at: &usize| match base_name(words[*at].as_str()) {
            name if *at == 0 && words[0].known().is_none() => {
                is_client(name)
                    || has_option(0) && ["hive", "beeline"].iter().any(|it| name.to_ascii_lowercase().contains(it))
            }
            name if *at == 0 => is_client(name),
            // Not the user in `sudo -u hive`, nor the folder in `ls /opt/hive -l`.
            name => {
                is_client(name)
                    && has_option(*at)
                    && (input.is_some() || words[*at..].iter().any(|it| ["-e", "-f"].contains(&it.as_str())))
            }
        };
        let value =
            |option: &str| words.windows(2).find(|pair| pair[0].as_str() == option).map(|pair| pair[1].as_str());
        let is_sqoop = words.iter().any(|word| base_name(word.as_str()).starts_with("sqoop"));
        let makes_table =
            words.iter().any(|word| word.as_str().ends_with("hive-import") || word.as_str().contains("create-h"));
        if is_sqoop && makes_table {
            let table = ["--hive-table", "--hcatalog-table", "--table"].into_iter().find_map(value);
            self.steps.push(match table {
                Some(table) => Step::Table(table.to_owned()),
                None => {
                    Step::Unseen(place.clone(), "Sqoop makes tables whose names only its database knows".to_owned())
                }
            });
        } else if let Some(at) = (0..words.len()).find(is_call) {
            let steps = call::steps(&words[at], &words[at + 1..], input, &|path| self.read(path));
            self.steps.extend(steps);
        } else if let Some(line) =
            words[1..].iter().find(|it| ["hive -", "beeline -"].iter().any(|own| it.as_str().contains(own)))
        {
            // As after `ssh`, `su -c` or `bash -c`.
            self.script(line);
        }
    }
}

pub fn is_client(name: &str) -> bool {
    ["hive", "beeline"].contains(&name)
}
