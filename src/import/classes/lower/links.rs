//! Binary associations in which two objects may have several links: once for each value of the qualifiers,
//! or any number of times if an end is not unique. Each link is an object, and each end a `def` over them.

use bauml_lang::model::{CollectionKind, lower_first};
use bauml_lang::print::name as quote;
use bauml_lang::syntax::{self, Declaration, Def, DiagramNote, Member, Name, Stored, TypeName, Writers};

use super::attributes::{Holder, deletion};
use super::{Lowering, Traversal, within};
use crate::import::classes::diagram::*;

fn many(class: &Name, kind: CollectionKind) -> TypeName {
    TypeName::Collection(Some(kind), Box::new(TypeName::Named(class.clone())), class.span)
}

fn qualifier_names(end: &End) -> impl Iterator<Item = String> {
    end.qualifiers.iter().map(|qualifier| quote(&qualifier.name.text))
}

/// OCL for the links of `self` with given qualifier values. `source` is put before each qualifier's name to
/// read its value: an object and a dot, or nothing for a variable.
fn filed_under(links: &Holder, from: &End, source: &str) -> String {
    let same: String = qualifier_names(from).map(|key| format!(" and link.{key} = {source}{key}")).collect();
    format!("self.{}->select(link | true{same})", links.role)
}

impl Lowering<'_> {
    pub(super) fn link_objects(&mut self, association: &Association) {
        let Association { name: link, ends, .. } = association;
        if !self.hierarchy.contains(&link.text) {
            self.file.declarations.push(Declaration::Class(syntax::Class::plain(link.clone(), Vec::new())));
        }
        for step in association.steps() {
            let links = self.attach_links(step);
            self.define_end(step, &links);
            self.bound_end(step, &links);
        }
        if ends.iter().all(|end| end.is_unique) {
            let identity = ends.iter().flat_map(|end| qualifier_names(end).chain([quote(&end.role.text)]));
            let same: String = identity.map(|part| format!(" and x.{part} = self.{part}")).collect();
            let rule =
                format!("{}.allInstances()->forAll(x | true{same} implies x = self)", quote(&link.text));
            self.require(link, format!("links of {} differ", link.text), &rule, link.span);
        }
    }

    /// Gives each link its object at the step's first end, and that end's qualifiers.
    fn attach_links(&mut self, Traversal { association, from, to }: Traversal) -> Holder {
        let (link, named) = (&association.name, |text: String| Name::new(text, to.span));
        let role = named(format!("{} as {}", link.text, from.role.text));
        let ends = vec![
            End::new(from.role.clone(), from.class.clone(), Range::ONE),
            End::new(role.clone(), link.clone(), Range::ANY),
        ];
        let name = named(format!("{}.{}", link.text, from.role.text));
        self.association(&Association { name: name.clone(), ends, is_attribute: true }, None);
        self.note(DiagramNote::Holder(name));
        for syntax::Parameter { name, ty } in &from.qualifiers {
            self.attribute(
                link,
                &Attribute { name: name.clone(), ty: ty.clone(), multiplicity: None, initial: None },
            );
        }
        Holder { class: link.clone(), role: quote(&role.text), owner_role: quote(&from.role.text) }
    }

    fn define_end(&mut self, Traversal { association, from, to }: Traversal, links: &Holder) {
        let (link, named) = (&association.name, |text: String| Name::new(text, to.span));
        let (far, is_single) = (quote(&to.role.text), to.hull().upper == Some(1));
        let chosen = filed_under(links, from, "");
        let (ty, value) = match CollectionKind::of(to.ordered, to.is_unique) {
            _ if is_single => (TypeName::Named(to.class.clone()), format!("{chosen}.{far}->any(true)")),
            kind if kind.is_ordered() => (many(&to.class, kind), format!("{chosen}->asSequence().{far}")),
            kind => (many(&to.class, kind), format!("{chosen}.{far}")),
        };
        let (parameters, body) = (from.qualifiers.clone(), self.ocl(&value, to.span));
        self.add_member(&from.class, Member::Def(Def { name: to.role.clone(), parameters, ty, body }));

        let (bag, every) = (many(&to.class, CollectionKind::Bag), format!("self.{}.{far}", links.role));
        self.define(&from.class, &named(full_role(&link.text, &to.role.text)), &bag, &every);
        if !from.qualifiers.is_empty() {
            self.define(&from.class, &to.role, &bag, &every);
        }
        if from.class.text != to.class.text {
            let (name, ty) = (named(lower_first(&link.text)), many(link, CollectionKind::Set));
            self.define(&from.class, &name, &ty, &format!("self.{}", links.role));
        }

        // With qualifiers, an object alone does not say which link is meant.
        let is_writable = association.ends.iter().all(|end| end.qualifiers.is_empty()) && !is_single;
        let writers = is_writable.then(|| {
            let old = format!("self.{}@pre", links.role);
            let posts = [
                links.creation("e", "self", &format!("e.{far} = item")),
                deletion(link, &format!("{old}->select(e | e.{far}@pre = item)")),
                deletion(link, &old),
                "true".into(),
            ];
            let [add, remove, clear, define] = posts.map(|post| self.ocl(&post, to.span));
            Writers { add, remove, clear, define }
        });
        let stored =
            Stored { class: from.class.clone(), name: to.role.clone(), is_mandatory: false, writers };
        self.note(DiagramNote::Stored(Box::new(stored)));
    }

    /// The multiplicity of a qualified end holds for each value in use, and its lower bound for the total.
    fn bound_end(&mut self, step @ Traversal { from, to, .. }: Traversal, links: &Holder) {
        let all = format!("self.{}", links.role);
        let rule = if !from.qualifiers.is_empty() {
            let each = within(&format!("{}->size()", filed_under(links, from, "other.")), &to.multiplicity);
            format!("{all}->forAll(other | {each}) and {all}->size() >= {}", to.hull().lower)
        } else if to.is_unique {
            within(&format!("self.{}->asSet()->size()", step.role()), &to.multiplicity)
        } else {
            within(&format!("{all}->size()"), &to.multiplicity)
        };
        self.require(&from.class, format!("multiplicity of {}", to.role.text), &rule, to.span);
    }
}
