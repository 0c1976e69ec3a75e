//! `bauml eval`

use std::path::PathBuf;

use bauml::interpret::{State, Value, evaluate, ocl_literal};
use bauml::report::printable;
use bauml::saved::{Reader, SavedState};
use bauml_lang::model::{Model, Type};
use bauml_lang::source::Diagnostic;

use super::console::{self, Failure};
use super::{Exit, files};

/// Evaluate an OCL expression, and print its value
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml eval 'Set{1..10}->select(n | n.mod(3) = 0)->sum()'
  bauml eval --model shop.bauml --state state.json 'order1.lines.price->sum()'")]
pub struct Args {
    /// The model whose classes and enums the expression may use
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,

    /// Objects and links in JSON, as in a witness; the expression may name the objects
    #[arg(long, value_name = "FILE", requires = "model")]
    state: Option<PathBuf>,

    /// The expression
    #[arg(value_name = "EXPR", allow_hyphen_values = true)]
    expression: String,
}

pub fn run(args: Args) -> Exit {
    let (mut model, mut sources) = args.model.as_deref().map(files::model).transpose()?.unwrap_or_default();
    let mut reader = Reader::new(&model);
    let mut state = State::default();
    if let Some(path) = &args.state {
        let saved: SavedState = files::json(path, |text| serde_json::from_str(text))?;
        state = reader
            .state(&saved)
            .map_err(|error| format!("{} does not fit the model: {error}", path.display()))?;
    }
    let names = reader.names;
    let objects = state.objects();
    let variables: Vec<_> =
        objects.iter().map(|&object| (names.of(object), static_type(&model, &state, object))).collect();

    let file = sources.add("expression".into(), args.expression.clone());
    let checked = bauml_lang::expression(&mut model, &args.expression, file, &variables);
    let checked = checked.map_err(|errors| Failure::at(&sources, &errors))?;
    let bindings: Vec<_> =
        checked.variables.into_iter().zip(objects.into_iter().map(Value::Object)).collect();
    let value = evaluate(&model, &state, &bindings, &checked.expr).map_err(|limit| {
        Failure::at(
            &sources,
            &[Diagnostic { span: Some(checked.expr.span), message: limit.to_string(), help: None }],
        )
    })?;
    console::print(&format!("{}\n", printable(&ocl_literal(&model, &names, &value, &checked.expr.ty))))
        .map(|()| 0)
}

/// The most specific class that the object is in; of several, the first.
fn static_type(model: &Model, state: &State, object: bauml::interpret::scenario::ObjectId) -> Type {
    state.types_of(model, object).first().map_or(Type::Void, |&class| Type::Class(class))
}
