//! A workflow's net as PNML, with final markings as ProM and pm4py read them.

use super::names::title;
use super::plain::Plain;
use crate::net::{Options, Subject};
use crate::report::printable::printable;

pub fn render(subject: &Subject, options: &Options) -> Result<String, String> {
    let Plain { net, place_titles, final_markings, .. } = Plain::of(subject, options)?;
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
        let silence = if is_action {
            ""
        } else {
            "<toolspecific tool=\"ProM\" version=\"6.4\" activity=\"$invisible$\"/>"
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
    let mut text = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<pnml>\n");
    text += "  <net id=\"net\" type=\"http://www.pnml.org/version-2009/grammar/ptnet\">\n";
    text += &format!(
        "    {}\n    <page id=\"page\">\n      {}\n    </page>\n",
        named(&subject.name),
        objects.join("\n      ")
    );
    if !final_markings.is_empty() {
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
