//! Which checks, and which files, a run is about.

use std::collections::BTreeSet;
use std::str::FromStr;

use bauml_lang::source::closest;
use wildmatch::WildMatchPattern;

/// Patterns on the ids of checks, in which `*` stands for any text.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// A check must match one of these, if there are any.
    pub only: Vec<String>,
    /// It must match none of these.
    pub skip: Vec<String>,
}

impl Selection {
    /// Whether the check with this id is to run.
    pub fn takes(&self, id: &str) -> bool {
        (self.only.is_empty() || Self::matches(&self.only, id)) && !Self::matches(&self.skip, id)
    }

    /// Whether one of the patterns matches the id.
    pub fn matches(patterns: &[String], id: &str) -> bool {
        // The wildcard for one character is NUL, which no command line can hold.
        patterns.iter().any(|pattern| WildMatchPattern::<'*', '\0'>::new(pattern).matches(id))
    }

    /// The patterns that name one check each.
    pub(super) fn exact(&self) -> impl Iterator<Item = &String> {
        self.only.iter().filter(|pattern| !pattern.contains('*'))
    }

    /// What to say if it names a check that is not among the ids. A renamed query must not drop out unseen.
    pub fn missing(&self, ids: &BTreeSet<String>) -> Option<String> {
        let missing = self.exact().find(|id| !ids.contains(*id))?;
        let lacks_its_kind = |id: &&String| id.split_once(':').is_some_and(|(_, name)| name == missing);
        let meant = ids.iter().find(lacks_its_kind).map(String::as_str);
        let hint = match meant.or_else(|| closest(missing, ids.iter().map(String::as_str))) {
            Some(id) => format!("did you mean `{id}`?"),
            None => "`check --verbose` lists the ids, and `*` is the wildcard".into(),
        };
        Some(format!("no check matches --only '{missing}'; {hint}"))
    }

    /// What to say when it leaves nothing to check.
    pub fn no_match(&self) -> String {
        let only = self.only.iter().map(|pattern| format!("--only '{pattern}'"));
        let options: Vec<_> =
            only.chain(self.skip.iter().map(|pattern| format!("--skip '{pattern}'"))).collect();
        if options.is_empty() {
            return "there is nothing to check".into();
        }
        format!(
            "no check is left by {}; ids look like `live:NAME` or `query:NAME`, and `*` is the wildcard",
            options.join(" ")
        )
    }
}

/// One of several parts of a list of files, written `I/N` with `I` from 1 to `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    /// Files are dealt in turn, so that a folder of large models does not fall to one shard.
    pub(super) fn takes(self, position: usize) -> bool {
        position % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        let shard = numbers.filter(|&(number, count)| (1..=count).contains(&number));
        shard.map(|(number, count)| Self { number, count }).ok_or("write I/N with I from 1 to N, such as 2/4")
    }
}
