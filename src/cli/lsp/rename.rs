//! Renames a symbol in every model of the workspace that holds it.
//!
//! The rules for what a name may be are the checker's, so the rename is tried out: each model is read with the new texts,
//! and must have no new error, with every name standing for the same symbol as before.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;

use bauml_lang::index::Occurrence;
use bauml_lang::model::{ClassId, Model, lower_first};
use bauml_lang::parse::{self, lexer};
use bauml_lang::source::Span;
use gen_lsp_types as lsp;

use super::Server;
use super::analysis::{Analysis, File, file_name, is_bauml};
use super::navigation::Declared;
use super::workspace::Cursor;

/// By the identity of each file, its edits in order.
type Edits = BTreeMap<PathBuf, (File, BTreeMap<usize, (Range<usize>, String)>)>;

impl Server {
    fn to_rename(
        &self,
        place: &lsp::TextDocumentPositionParams,
    ) -> Result<(Cursor, Occurrence, Declared), String> {
        let found = self.workspace.cursor(place).and_then(|cursor| {
            let occurrence = cursor.model.index.at(cursor.file, cursor.offset)?;
            let declared = Declared::of(&cursor.model, occurrence.symbol)?;
            Some((cursor, occurrence, declared))
        });
        let (cursor, occurrence, declared) = found.ok_or("there is no name here that the model declares")?;
        refuse_what_cannot_be_edited(&cursor.model, &declared)?;
        Ok((cursor, occurrence, declared))
    }

    pub(super) fn prepare_rename(
        &mut self,
        place: lsp::TextDocumentPositionParams,
    ) -> Result<lsp::PrepareRenamePlaceholder, String> {
        let (cursor, occurrence, declared) = self.to_rename(&place)?;
        Ok(lsp::PrepareRenamePlaceholder {
            range: cursor.model.range(occurrence.span),
            placeholder: declared.name,
        })
    }

    pub(super) fn rename(&mut self, params: lsp::RenameParams) -> Result<lsp::WorkspaceEdit, String> {
        let (cursor, _, declared) = self.to_rename(&params.text_document_position_params)?;
        let name = new_name(&params.new_name)?;
        let mut models = self.models_with(&declared, &cursor.model);
        let mut edits = Edits::new();
        for model in &models {
            refuse_what_cannot_be_edited(model, &declared)?;
            refuse_unknown_uses(model, &declared)?;
            for Occurrence { span, form, .. } in declared.occurrences(model) {
                let file = &model.files[span.file];
                let (_, in_file) =
                    edits.entry(file.identity.clone()).or_insert_with(|| (file.clone(), BTreeMap::new()));
                in_file.insert(span.start, (span.start..span.end, form.spell(&name)));
            }
        }

        let mut renamed = self.workspace.documents.clone();
        for (file, in_file) in edits.values() {
            // A file that only uses the name may be imported by a model that declares the name itself.
            self.workspace.add_models_with(&file.identity, &mut models);
            let text = file.text.edited(in_file.values().map(|(bytes, new)| (bytes.clone(), new.as_str())));
            renamed.put(file.uri.clone(), file.path.clone(), 0, text);
        }
        for before in &models {
            if let Some(why) = harm(before, &Analysis::of(&before.root, &renamed), &name) {
                return Err(format!(
                    "cannot rename `{}` to `{name}`: in {}, {why}",
                    declared.name,
                    file_name(&before.root)
                ));
            }
        }
        let changes = edits.into_values().map(|(File { uri, text, .. }, in_file)| {
            (uri, in_file.into_values().map(|(bytes, new)| text.edit(bytes, new)).collect())
        });
        Ok(lsp::WorkspaceEdit { changes: Some(HashMap::from_iter(changes)), ..Default::default() })
    }
}

/// It may be given with or without the double quotes that it needs.
fn new_name(given: &str) -> Result<String, String> {
    let name = match lexer::tokens(given, 0)[..] {
        [(token @ lexer::Token::Quoted(_), _)] => parse::name_of(token).unwrap_or_default(),
        _ => given.trim().into(),
    };
    let is_usable = !name.is_empty() && !name.contains(char::is_control);
    if is_usable { Ok(name) } else { Err("a name has at least one character, and stands on one line".into()) }
}

fn refuse_what_cannot_be_edited(model: &Analysis, declared: &Declared) -> Result<(), String> {
    let (name, all) = (&declared.name, &model.index.occurrences);
    for own in declared.occurrences(model) {
        let path = &model.files[own.span.file].path;
        if !is_bauml(path) {
            return Err(format!("`{name}` stands in {}, and only .bauml files are edited", file_name(path)));
        }
        let mut there = all[all.partition_point(|other| other.span < own.span)..]
            .iter()
            .take_while(|other| other.span == own.span);
        if there.any(|other| other.symbol != own.symbol) {
            return Err(format!("at {}, `{name}` stands for something else as well", line(model, own.span)));
        }
    }
    Ok(())
}

/// Where an error keeps the checker from a name, that may be a use which the rename would miss.
fn refuse_unknown_uses(model: &Analysis, declared: &Declared) -> Result<(), String> {
    let spellings = [declared.name.clone(), lower_first(&declared.name)];
    for (id, file) in model.files.iter().enumerate().filter(|_| !model.loaded.errors.is_empty()) {
        let mut names =
            parse::names(&file.text.body, id).into_iter().filter(|name| spellings.contains(&name.text));
        if let Some(name) = names.find(|name| model.index.at(id, name.span.start).is_none()) {
            let place = line(model, name.span);
            return Err(format!(
                "the model has errors, so it is not known what `{}` at {place} stands for; mend them first",
                name.text
            ));
        }
    }
    Ok(())
}

fn line(model: &Analysis, span: Span) -> String {
    format!("{}:{}", file_name(&model.files[span.file].path), model.range(span).start.line + 1)
}

/// What the rename would do to the model besides changing a name.
fn harm(before: &Analysis, after: &Analysis, name: &str) -> Option<String> {
    let line_of =
        |model: &Analysis, span: Option<Span>| span.map(|span| (span.file, model.range(span).start.line));
    let had_error: BTreeSet<_> =
        before.loaded.errors.iter().map(|error| line_of(before, error.span)).collect();
    let errors = &after.loaded.errors;
    let new = errors.iter().filter(|error| !had_error.contains(&line_of(after, error.span)));
    // An error that quotes the name is about the clash, and the others follow from it.
    let new = new.min_by_key(|error| !error.message.contains(&format!("`{name}`")));
    if let Some(error) = new.or(errors.get(before.loaded.errors.len())) {
        return Some(error.message.clone());
    }
    // The edits keep the order of the names, and so the symbols keep their numbers.
    let meanings = |model: &Analysis| Vec::from_iter(model.index.occurrences.iter().map(|one| one.symbol));
    if meanings(before) != meanings(after) {
        return Some("the name is in use already, and would come to stand for something else".into());
    }
    let [before, after] =
        [before, after].map(|model| model.loaded.model.as_ref().map_or(0, ambiguous_properties));
    (after > before).then(|| "a class would have two properties of that name".into())
}

/// The checker objects to a role that shares its name only where that name is used.
fn ambiguous_properties(model: &Model) -> usize {
    let mut own = vec![Vec::new(); model.classes.len()];
    model.attributes.iter().for_each(|attribute| own[attribute.owner.0].push(attribute.name.clone()));
    model.defs.iter().for_each(|def| own[def.owner.0].push(def.name.clone()));
    for association in &model.associations {
        for (position, role) in association.roles.iter().enumerate() {
            let others = association.roles.iter().enumerate().filter(|(other, _)| *other != position);
            own[role.class.0].extend(others.map(|(_, other)| other.name.clone()));
            if let Some(class) = association.class {
                own[role.class.0].push(lower_first(&association.name));
                own[class.0].push(role.name.clone());
            }
        }
    }
    let repeats = |class: ClassId| {
        let names: Vec<_> = model.ancestors(class).into_iter().flat_map(|above| &own[above.0]).collect();
        names.len() - BTreeSet::from_iter(&names).len()
    };
    model.class_ids().map(repeats).sum()
}
