//! The variables and guards of a data Petri net, as ProM and DPNVerifier save them.

use ahash::AHashSet;
use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{Affects, Basis, Expression, Lowering, Net, Nulls, Slot, Sort, Unmodelled, code};
use num_rational::BigRational;
use roxmltree::Node;

use crate::import::conditions::Language;
use crate::import::xml::{Xml, child, children, tag, text, tidy};

fn slot(xml: &Xml, variable: Node) -> Result<Option<Slot>, Diagnostic> {
    let given =
        |name| variable.attribute(name).map(str::to_owned).or_else(|| child(variable, name).map(content));
    let name = given("name").ok_or_else(|| xml.diagnostic(variable, "this variable has no `name`"))?;
    let sort = match &given("type")
        .unwrap_or_default()
        .rsplit('.')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase()[..]
    {
        "long" | "integer" | "int" | "short" | "date" => Sort::Integer,
        "double" | "float" | "real" => Sort::Real,
        "boolean" | "bool" => Sort::Boolean,
        "string" => Sort::Text,
        _ => return Ok(None),
    };
    let value = |attribute| {
        let Some(written) = given(attribute).filter(|written| !written.ends_with("Infinity")) else {
            return Ok(None);
        };
        match (&sort, Language::Prom.parse(&written)) {
            (Sort::Text, _) => Ok(Some(code(&written))),
            _ if written.trim().is_empty() => Ok(None),
            (Sort::Boolean, Expression::Boolean(truth)) => {
                Ok(Some(BigRational::from_integer(u8::from(truth).into())))
            }
            (_, Expression::Number(number)) if sort == Sort::Real || number.is_integer() => Ok(Some(number)),
            _ => Err(xml.diagnostic(
                variable,
                format!("the {attribute} `{written}` does not suit the type of `{name}`"),
            )),
        }
    };
    let limits = if matches!(sort, Sort::Integer | Sort::Real) {
        [value("minValue")?, value("maxValue")?]
    } else {
        [None, None]
    };
    let initial = value("initialValue")?.or_else(|| Some(first_value(&sort)));
    Ok(Some(Slot { name, sort, limits, initial }))
}

/// Zero, false or the empty text.
fn first_value(sort: &Sort) -> BigRational {
    if *sort == Sort::Text { code("") } else { BigRational::default() }
}

fn content(holder: Node) -> String {
    tidy(&text(child(holder, "text").unwrap_or(holder)))
}

/// Gives each transition its update. `objects` are all those of the net, and `sources` the XML of each transition.
/// Returns the guards that are not understood.
pub fn read(
    xml: &Xml,
    objects: &[Node],
    sources: &[Node],
    net: &mut Net,
) -> Result<Vec<Unmodelled>, Diagnostic> {
    let (mut lowering, mut names) = (Lowering::new(Vec::new()), AHashSet::new());
    for variable in
        objects.iter().filter(|list| tag(**list) == "variables").flat_map(|list| children(*list, "variable"))
    {
        let Some(slot) = slot(xml, variable)? else { continue };
        if !names.insert(slot.name.clone()) {
            return Err(xml.diagnostic(variable, format!("the variable `{}` is declared twice", slot.name)));
        }
        lowering.declare(slot);
    }
    let guard = |source: &Node| {
        let written = source.attribute("guard").filter(|guard| !guard.trim().is_empty());
        let mut guard = written.map_or(Expression::Boolean(true), |guard| Language::Prom.parse(guard));
        guard.replace_variables(&mut |name| match name.rsplit_once('_').filter(|_| !names.contains(name)) {
            Some((plain, "r")) if names.contains(plain) => Expression::Variable(plain.to_owned()),
            Some((plain, "w")) if names.contains(plain) => Expression::Written(plain.to_owned()),
            _ => Expression::Variable(name.to_owned()),
        });
        guard
    };
    let guards: Vec<_> = sources.iter().map(guard).collect();
    lowering.survey(&guards.iter().map(|guard| (guard, Nulls::WhereTested)).collect::<Vec<_>>(), &[]);
    for undeclared in lowering.slots.iter_mut().filter(|slot| slot.initial.is_none()) {
        undeclared.initial = Some(first_value(&undeclared.sort));
    }
    let mut unmodelled = Vec::new();
    for ((source, guard), step) in sources.iter().zip(&guards).zip(&mut net.transitions) {
        let test = lowering.condition((guard, Nulls::WhereTested));
        // A guard that may hold or not, for no known reason, could both hide a deadlock and make one up.
        if lowering.evaluation().is_some() {
            let what = format!("the guard `{}`", tidy(source.attribute("guard").unwrap_or_default()));
            unmodelled.push(Unmodelled { span: xml.span(*source), what, affects: Affects::Everything });
            continue;
        }
        let primed = guard
            .all_parts()
            .filter_map(|part| if let Expression::Written(name) = part { Some(name.clone()) } else { None });
        // A net has no paths, so `cost.tax` is no part of `cost`.
        let slots_named = |name: String| {
            let mut slots = lowering.slots_of(&name);
            slots.retain(|&slot| lowering.slots[slot].name == name);
            slots
        };
        let writes = children(*source, "writeVariable").map(content).chain(primed).flat_map(slots_named);
        step.updates.extend(lowering.write(writes.collect(), test, Basis::Stated));
    }
    net.slots = lowering.slots;
    Ok(unmodelled)
}
