//! A workflow's net in the text format that LoLA 1 and 2 both read.

use bauml_lang::workflow::{Arc, Condition, Net};

use super::names::{Names, title};
use super::plain::Plain;
use crate::net::{Options, Subject, places_in};

pub fn render(subject: &Subject, options: &Options) -> Result<String, String> {
    let Plain { net, place_titles, .. } = Plain::of(subject, options)?;
    let mut names = Names::default();
    let places: Vec<_> = place_titles.iter().map(|title| names.fresh("p", title)).collect();
    let arcs = |arcs: &[Arc]| {
        arcs.iter()
            .map(|&(place, weight)| format!("{}: {weight}", places[place]))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let marking: Vec<_> = (0..).zip(net.initial_marking()).filter(|arc| arc.1 > 0).collect();
    let mut text = format!("PLACE\n  {};\n\nMARKING\n  {};\n", places.join(",\n  "), arcs(&marking));
    for step in &net.transitions {
        let name = names.fresh("t", &title(&subject.diagram, step.element));
        text += &format!(
            "\nTRANSITION {name}\n  CONSUME {};\n  PRODUCE {};\n",
            arcs(&step.consume),
            arcs(&step.produce)
        );
    }
    // LoLA 2 takes no formula in a net's file, so it stands in a comment.
    let end = formula(&net, &net.proper_end, &places);
    Ok(text
        + &format!(
            "\n{{ The workflow can always come to a proper end:\nFORMULA ALLPATH ALWAYS EXPATH EVENTUALLY {end}\n}}\n"
        ))
}

fn formula(net: &Net, condition: &Condition, places: &[String]) -> String {
    let joined = |parts: Vec<String>, all: bool| match (&parts[..], places.first()) {
        ([], Some(place)) => format!("({place} {} 0)", if all { ">=" } else { "<" }),
        ([only], _) => only.clone(),
        _ => format!("({})", parts.join(if all { " AND " } else { " OR " })),
    };
    match condition {
        Condition::AtLeast(place, tokens) => format!("({} >= {tokens})", places[*place]),
        Condition::Empty(_) | Condition::Drained => joined(
            places_in(net, condition).into_iter().map(|place| format!("({} = 0)", places[place])).collect(),
            true,
        ),
        Condition::Not(inner) => format!("(NOT {})", formula(net, inner, places)),
        Condition::All(parts) | Condition::Any(parts) => joined(
            parts.iter().map(|part| formula(net, part, places)).collect(),
            matches!(condition, Condition::All(_)),
        ),
    }
}
