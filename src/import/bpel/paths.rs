//! Paths such as `order.payload/n:total`: a variable, perhaps a part, and steps from a node to its children.

use bauml_lang::workflow::Expression;

use crate::import::xml::local;

/// How one path lies to another, which is written.
#[derive(PartialEq, Eq)]
pub enum Position<'p> {
    /// It is the same with this added, which may be nothing.
    Within(&'p str),
    /// It holds the other.
    Around,
    /// The two may meet, in a way that is not known.
    Unknown,
    Apart,
}

pub fn variable(path: &str) -> &str {
    path.split(['.', '/']).next().unwrap_or(path)
}

/// The variable or the part that a path lies in.
pub fn holder(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

/// Whether a step goes to a child or an attribute by its name alone.
pub fn is_plain(step: &str) -> bool {
    step.starts_with(|first: char| first.is_alphabetic() || matches!(first, '_' | '@'))
        && step.chars().all(|next| next.is_alphanumeric() || "_-.:@".contains(next))
        && !step.contains("::")
}

/// The path whose nodes or characters an expression counts, if it is a plain one.
pub fn counted(count: &Expression) -> Option<&str> {
    let Expression::Count(text) = count else { return None };
    let path = text.split_once('(')?.1.strip_suffix(')')?;
    path.split('/').all(|step| is_plain(&step.replace('#', ""))).then_some(path)
}

fn rest<'p>(path: &'p str, start: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(start)?;
    (rest.is_empty() || rest.starts_with('/') || (rest.starts_with('.') && start == variable(start)))
        .then_some(rest)
}

/// With `may_name_root`, either path may begin with its part's own element, which the other leaves out.
pub fn position<'p>(path: &'p str, written: &str, may_name_root: bool) -> Position<'p> {
    if let Some(rest) = rest(path, written) {
        return Position::Within(rest);
    } else if rest(written, path).is_some() {
        return Position::Around;
    }
    let holders = [holder(path), holder(written)];
    if holders[0] != holders[1] {
        let is_whole = holders.contains(&variable(path)) && variable(path) == variable(written);
        return if is_whole { Position::Unknown } else { Position::Apart };
    }
    // Two prefixes may stand for one namespace.
    let differ = |skipped: [usize; 2]| {
        let mut pairs = path.split('/').skip(skipped[0]).zip(written.split('/').skip(skipped[1]));
        pairs.any(|(one, other)| local(one.trim_start_matches('@')) != local(other.trim_start_matches('@')))
    };
    let depths = [path, written].map(|path| path.split('/').count());
    let is_apart = [path, written].iter().all(|path| path.split('/').skip(1).all(is_plain))
        && differ([1, 1])
        && !(may_name_root && ((depths[0] > 2 && !differ([2, 1])) || (depths[1] > 2 && !differ([1, 2]))));
    if is_apart { Position::Apart } else { Position::Unknown }
}
