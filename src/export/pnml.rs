//! A workflow's net as PNML.

use super::ending::with_one_end;
use super::names::title;
use super::plain::Plain;
use crate::net::{Options, Subject};
use crate::report::printable::printable;

/// No one file can please both: ProM's final markings and invisible transitions are outside the grammar.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Valid by the grammar of ISO/IEC 15909-2 for place/transition nets.
    Standard,
    Prom,
}

/// The one mark of an invisible transition that the grammar allows and pm4py reads.
const STANDARD_SILENCE: &str = "<toolspecific tool=\"StochasticPetriNet\" version=\"0.2\">\
    <property key=\"distributionType\">IMMEDIATE</property><property key=\"priority\">0</property>\
    <property key=\"weight\">1</property><property key=\"invisible\">true</property></toolspecific>";
const PROM_SILENCE: &str = "<toolspecific tool=\"ProM\" version=\"6.4\" activity=\"$invisible$\"/>";

pub fn render(subject: &Subject, dialect: Dialect, options: &Options) -> Result<String, String> {
    let Plain { net, place_titles, final_markings, .. } = with_one_end(subject, options)?;
    let annotation = |tag: &str, text: &str| format!("<{tag}><text>{}</text></{tag}>", escape(text));
    let counted = |tag: &str, count: u32, usual: u32| {
        if count == usual { String::new() } else { annotation(tag, &count.to_string()) }
    };
    let named = |title: &str| if title.is_empty() { String::new() } else { annotation("name", title) };
    let mut objects = Vec::new();
    for (id, (place, title)) in net.places.iter().zip(&place_titles).enumerate() {
        objects.push(format!(
            "<place id=\"p{id}\">{}{}</place>",
            named(title),
            counted("initialMarking", place.initial, 0)
        ));
    }
    for (id, step) in net.transitions.iter().enumerate() {
        let is_action =
            step.executes && step.element.is_some_and(|element| subject.diagram[element].is_action());
        let silence = match dialect {
            _ if is_action => "",
            Dialect::Standard => STANDARD_SILENCE,
            Dialect::Prom => PROM_SILENCE,
        };
        objects.push(format!(
            "<transition id=\"t{id}\">{}{silence}</transition>",
            named(&title(&subject.diagram, step.element))
        ));
    }
    for (id, step) in net.transitions.iter().enumerate() {
        let inputs =
            step.consume.iter().map(|&(place, weight)| (format!("p{place}"), format!("t{id}"), weight));
        let outputs =
            step.produce.iter().map(|&(place, weight)| (format!("t{id}"), format!("p{place}"), weight));
        objects.extend(inputs.chain(outputs).map(|(from, to, weight)| {
            format!(
                "<arc id=\"{from}{to}\" source=\"{from}\" target=\"{to}\">{}</arc>",
                counted("inscription", weight, 1)
            )
        }));
    }
    let mut text = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    text += match dialect {
        Dialect::Standard => "<pnml xmlns=\"http://www.pnml.org/version-2009/grammar/pnml\">\n",
        Dialect::Prom => "<pnml>\n",
    };
    text += "  <net id=\"net\" type=\"http://www.pnml.org/version-2009/grammar/ptnet\">\n";
    text += &format!(
        "    {}\n    <page id=\"page\">\n      {}\n    </page>\n",
        named(&subject.name),
        objects.join("\n      ")
    );
    if dialect == Dialect::Prom && !final_markings.is_empty() {
        text += "    <finalmarkings>\n";
        for marking in final_markings {
            let places = marking
                .iter()
                .map(|(place, tokens)| format!("<place idref=\"p{place}\"><text>{tokens}</text></place>"));
            text += &format!("      <marking>{}</marking>\n", places.collect::<String>());
        }
        text += "    </finalmarkings>\n";
    }
    Ok(text + "  </net>\n</pnml>\n")
}

fn escape(text: &str) -> String {
    maud::html! { (printable(text)) }.into_string()
}
