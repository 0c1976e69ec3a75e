//! Takes any bytes through one reader, to the checked model or net. A panic here is a fault.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use bauml::import::conditions::{Language, ocl};
use bauml::import::decode;
use bauml::solver::datalog;
use bauml::{InMemory, net, report, saved};
use bauml_lang::Loaded;
use bauml_lang::model::Model;
use bauml_lang::source::Span;
use bauml_lang::workflow::{Lowering, Nulls};

/// Each format, as the extension of its seeds, with the sources of its reader.
pub const FORMATS: [(&str, &[&str]); 13] = [
    ("bauml", &["lang/src/parse", "lang/src/check"]),
    ("lp", &["src/solver/datalog/parse.rs", "src/solver/datalog/resolve.rs"]),
    ("json", &["src/saved"]),
    ("bpmn", &["src/import/bpmn"]),
    ("bpel", &["src/import/bpel"]),
    ("uml", &["src/import/xmi", "src/import/classes/xmi"]),
    ("use", &["src/import/classes", "lang/src/check/ocl"]),
    ("ocl", &["src/import/classes/complete_ocl.rs", "lang/src/check/ocl"]),
    ("pnml", &["src/import/nets/pnml.rs"]),
    ("condition", &["src/import/conditions"]),
    ("lola", &["src/import/nets/lola.rs"]),
    ("tpn", &["src/import/nets/tpn.rs"]),
    ("xml", &["src/import/wbm"]),
];

/// What saved runs are replayed against.
static MODELS: LazyLock<Vec<Model>> = LazyLock::new(|| {
    let texts = [
        include_str!("../../examples/bicing.bauml"),
        include_str!("../../examples/bank.bauml"),
        include_str!("../../examples/car-rental.bauml"),
        include_str!("../../examples/order-to-cash.bauml"),
    ];
    texts.iter().filter_map(|text| bauml_lang::load_text(text).model).collect()
});

/// Whether the bytes are accepted.
pub fn read(format: &str, bytes: &[u8]) -> bool {
    let text = decode(bytes, 0).0;
    let name = format!("m.{format}");
    let read = || match format {
        "lp" => schema(&text),
        "json" => runs(&text),
        "condition" => condition(&text),
        "ocl" => {
            let main = ("m.bauml", r#"import "zoo.uml" import "m.ocl""#);
            model(&[main, ("zoo.uml", include_str!("seeds/zoo.uml")), (&name, &text)], &[])
        }
        _ => {
            let queries = text.lines().filter_map(|line| Some(line.strip_prefix("--query ")?.to_owned()));
            model(&[(&name, &text)], &queries.collect::<Vec<_>>())
        }
    };
    bauml::on_pool(Some(1), read).unwrap()
}

/// Whether some language understands the text. Each reading is then lowered, as a condition and as an assigned value.
fn condition(text: &str) -> bool {
    let languages = [Language::Juel, Language::Feel, Language::Script, Language::XPath, Language::Prom];
    let readings = languages.map(|language| (language.parse(text), language.nulls()));
    for (expression, nulls) in readings.into_iter().chain(ocl(text).map(|ocl| (ocl, Nulls::WhereTested))) {
        let (mut lowering, spoken) = (Lowering::new(Vec::new()), (&expression, nulls));
        lowering.survey(&[spoken], &[("x", spoken)]);
        let tests = lowering.branching(&[spoken]).holds;
        let assigned = lowering.assignment("x", spoken).into_iter().map(|update| update.test.clone());
        assert!(assigned.chain(tests).flat_map(|test| test.reads()).all(|slot| slot < lowering.slots.len()));
    }
    languages.iter().any(|language| language.try_parse(text).is_some())
}

/// The short string literals in a reader's sources.
pub fn vocabulary(root: &str, format: &str) -> Vec<String> {
    let (_, sources) = FORMATS.iter().find(|known| known.0 == format).unwrap();
    let mut paths: Vec<_> = sources.iter().map(|source| Path::new(root).join(source)).collect();
    let mut words = BTreeSet::new();
    while let Some(path) = paths.pop() {
        paths.extend(path.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()));
        let source = std::fs::read_to_string(path).unwrap_or_default();
        let literals = source.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
        words.extend(literals.filter(|word| word.len() < 40 && !word.contains(' ')).map(str::to_owned));
    }
    words.into_iter().collect()
}

/// Loads the first file.
pub fn load(files: &[(&str, &str)], queries: &[String]) -> Loaded {
    bauml::load_from(&InMemory::from_iter(files.iter().copied()), Path::new(files[0].0), queries)
}

fn model(files: &[(&str, &str)], queries: &[String]) -> bool {
    let loaded = load(files, queries);
    let assert_within = |span: Span| {
        let text = loaded.sources.get(span.file).unwrap().source();
        assert!(text.get(span.start..span.end).is_some(), "{span:?} is no part of the text");
    };
    assert_eq!(loaded.model.is_some(), loaded.errors.is_empty());
    for diagnostic in loaded.errors.iter().chain(&loaded.warnings) {
        assert!(!diagnostic.message.is_empty());
        diagnostic.span.into_iter().for_each(assert_within);
    }
    let (errors, warnings) = (loaded.errors.len().min(2), loaded.warnings.len().min(2));
    report::text::diagnostics(&loaded.sources, &loaded.errors[..errors], &loaded.warnings[..warnings]);
    let Some(model) = &loaded.model else { return false };
    let (options, no_check) = (net::Options::default(), |_: &str| false);
    let events =
        model.events.iter().map(|event| net::check_subject(net::of_event(event), &options, &no_check));
    for report in events.chain(net::check_workflows(&model.workflows, &model.temporal, &options, &no_check)) {
        report.diagram.elements.iter().for_each(|element| assert_within(element.span));
    }
    true
}

/// The goal is in a comment on the first line.
fn schema(text: &str) -> bool {
    let goal = text.lines().next().unwrap_or_default().trim_start_matches('%');
    let parsed = datalog::parse_goal(text, goal);
    match &parsed {
        Ok((schema, ..)) => assert!(!schema.to_text(&[], &|_| String::new()).is_empty()),
        Err(error) => assert!(text.get(error.place.clone()).is_some(), "{error:?}"),
    }
    parsed.is_ok()
}

fn runs(text: &str) -> bool {
    let Ok(runs) = saved::parse(text, Path::new("m.bauml")) else { return false };
    runs.iter().filter(|run| !MODELS.iter().any(|model| saved::follow(model, run).is_ok())).count() == 0
}
