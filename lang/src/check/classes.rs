//! The class diagram: enums, classes, associations, and the members of each.

use ahash::AHashSet;

use super::names::{Property, Table, enter};
use super::ocl::Scope;
use super::states::shared_state_names;
use super::types::BUILT_IN;
use super::{Checker, each};
use crate::model::*;
use crate::syntax::{self, Declaration, Member, Name, Standing};

impl Checker<'_> {
    pub(super) fn class_diagram(&mut self, declarations: &[Declaration]) {
        let (classes, associations) = self.declare_types(declarations);
        self.index_types();
        self.hierarchy(&classes);
        for (id, written) in self.model.association_ids().zip(associations) {
            self.roles(id, written);
        }

        let mut groups: Vec<_> = classes.iter().map(|&(id, class)| (id, &class.members)).collect();
        for declaration in declarations {
            if let Declaration::Context(class, members) = declaration {
                groups.extend(self.class_named(class).map(|id| (id, members)));
            }
        }
        let members =
            || groups.iter().flat_map(|&(id, members)| members.iter().map(move |member| (id, member)));
        let (mut attributes, mut defs) = (Vec::new(), Vec::new());
        for (owner, member) in members() {
            match member {
                Member::Attribute(written) => attributes.push((self.attribute(owner, written), written)),
                Member::Def(written) => defs.push((self.declare_def(owner, written), written)),
                Member::Constraint(_) => {}
            }
        }
        self.declare_globals(declarations);
        self.index_properties();
        self.define_globals(declarations);
        for (id, written) in attributes {
            self.unique_member(self.model[id].owner, Property::Attribute(id), &written.name);
            self.model[id].default = written.default.as_ref().and_then(|value| self.default_value(id, value));
        }
        self.define_defs(&defs);

        let mut seen = vec![Table::new(); classes.len() + 1];
        let inner = members().filter_map(|(owner, member)| match member {
            Member::Constraint(constraint) => Some((Some(owner), constraint)),
            _ => None,
        });
        for (owner, written) in inner.chain(each!(declarations, Constraint).map(|written| (None, written))) {
            if !enter(&mut seen[owner.map_or(0, |class| class.0 + 1)], &written.name.text, ())
                && !self.is_foreign(written.name.span)
            {
                self.repeated("constraint", &written.name);
            }
            self.constraint(owner, written);
        }
        for written in each!(declarations, Initially) {
            self.scope = Scope::default();
            let condition = self.condition(written);
            self.model.initially.extend(condition);
        }
    }

    /// Declares the enums, classes and associations. Returns the classes with their ids, and the associations
    /// in order of id.
    fn declare_types<'d>(
        &mut self,
        declarations: &'d [Declaration],
    ) -> (Vec<(ClassId, &'d syntax::Class)>, Vec<&'d syntax::Association>) {
        let (mut classes, mut associations, mut names) = (Vec::new(), Vec::new(), Vec::new());
        let shared = shared_state_names(declarations);
        let (mut qualified, mut seen) = (Vec::new(), AHashSet::new());
        let mut add = |model: &mut Model, written: &'d syntax::Class, kind| {
            let id = ClassId(model.classes.len());
            let (parents, children, attributes) = Default::default();
            model.classes.push(Class {
                name: written.name.text.clone(),
                kind,
                is_abstract: written.is_abstract,
                overlapping: written.overlapping,
                starts_empty: false,
                is_end: false,
                parents,
                children,
                attributes,
                span: written.name.span,
            });
            classes.push((id, written));
            id
        };
        for declaration in declarations {
            match declaration {
                Declaration::Enum(syntax::Enum { name, literals }) => {
                    self.distinct("literal", literals);
                    let literals = literals.iter().map(|literal| literal.text.clone()).collect();
                    self.model.enums.push(Enum { name: name.text.clone(), literals, span: name.span });
                    names.push(name);
                }
                Declaration::Class(class) => {
                    add(self.model, class, ClassKind::Plain);
                    names.push(&class.name);
                }
                Declaration::Artifact(written) => {
                    let artifact = add(self.model, &written.class, ClassKind::Artifact);
                    names.push(&written.class.name);
                    self.names.artifacts.push((written.span, artifact));
                    for state in &written.states {
                        let id = add(self.model, state, ClassKind::State(artifact));
                        self.model[id].is_end = written.ends.iter().any(|end| end.text == state.name.text);
                        if shared.contains(state.name.text.as_str()) {
                            let name = written.class.name.qualifying(&state.name);
                            self.model[id].name = name.text.clone();
                            qualified.push(Name { span: state.name.span, ..name });
                        }
                        // A state may share its name with other states, and with nothing else.
                        if seen.insert(&state.name.text) || !shared.contains(state.name.text.as_str()) {
                            names.push(&state.name);
                        }
                    }
                }
                Declaration::Association(written) => {
                    let kind = ClassKind::Link(AssociationId(associations.len()));
                    let class = written.class.as_ref().map(|class| add(self.model, class, kind));
                    let Name { text, span, .. } = written.name.clone();
                    let association =
                        Association { name: text, roles: Vec::new(), class, starts_empty: false, span };
                    self.model.associations.push(association);
                    associations.push(written);
                    names.push(&written.name);
                }
                _ => {}
            }
        }
        for name in &names {
            if !self.is_foreign(name.span) && BUILT_IN.iter().any(|(word, _)| *word == name.text) {
                self.error(name.span, format!("`{}` is a built-in type", name.text), "choose another name");
            }
        }
        self.distinct("name", names.into_iter().chain(&qualified));
        self.names.artifacts.sort();
        (classes, associations)
    }

    fn roles(&mut self, id: AssociationId, written: &syntax::Association) {
        let Name { text, span, .. } = &written.name;
        self.distinct("role", written.roles.iter().map(|role| &role.name));
        match written.roles.len() {
            0 | 1 if self.damage.is_incomplete(*span) => {}
            0 | 1 => self.error(
                *span,
                format!("`{text}` needs at least two roles"),
                "add `role name : Class [*]` for each end",
            ),
            count @ 3.. if written.class.is_none() => {
                let message = format!("`{text}` has {count} roles, and a plain association has two");
                self.error(*span, message, "declare it as an `association class`");
            }
            count if count > crate::limits::ROLES => {
                let message = format!("`{text}` has more than {} roles", crate::limits::ROLES);
                return self.error(*span, message, "make it a class with an association to each end");
            }
            _ => {}
        }
        for &syntax::Role { ref name, ref class, lower, upper, ordered, span } in &written.roles {
            if let Some(upper) = upper.filter(|&upper| upper < lower) {
                self.error(
                    span,
                    format!("the lower bound {lower} is above the upper bound {upper}"),
                    "swap the two",
                );
            }
            if let Some(class) = self.class_named(class) {
                self.model[id].roles.push(Role {
                    name: name.text.clone(),
                    class,
                    lower,
                    upper,
                    ordered,
                    span,
                });
            }
        }
        // With a role missing, the navigations along the others would have the wrong types.
        let is_broken = self.model[id].roles.len() < written.roles.len().max(2);
        if is_broken {
            self.model[id].roles.clear();
        }
        if is_broken || self.damage.is_incomplete(*span) {
            let roles = written.roles.iter().map(|role| role.name.text.clone());
            self.damage.names.extend(roles.chain([lower_first(text)]));
        }
    }

    fn attribute(&mut self, owner: ClassId, written: &syntax::Attribute) -> AttributeId {
        let ty = self.resolve(&written.ty).unwrap_or(Type::Void);
        if matches!(ty, Type::Class(_) | Type::Collection(..) | Type::Tuple(_) | Type::Any) {
            let message = format!("an attribute cannot have the type {}", self.show(&ty));
            self.error(
                written.ty.span(),
                message,
                "an attribute holds one value; link to objects with an `association`",
            );
        }
        let id = AttributeId(self.model.attributes.len());
        let &syntax::Attribute { ref name, key, optional, .. } = written;
        let (name, span) = (name.text.clone(), name.span.to(written.ty.span()));
        self.model.attributes.push(Attribute { name, owner, ty, optional, key, default: None, span });
        self.model[owner].attributes.push(id);
        id
    }

    /// Reports a member that repeats an inherited one, or an earlier one of its class.
    pub(super) fn unique_member(&mut self, owner: ClassId, member: Property, name: &Name) {
        if self.has_given_up() {
            return;
        }
        let foreign = self.is_foreign(name.span);
        let clashes = |&(class, other): &(ClassId, Property)| {
            let span = match (member, other) {
                (Property::Attribute(_), Property::Attribute(id)) => self.model[id].span,
                (_, Property::Attribute(id)) if !foreign => self.model[id].span,
                (_, Property::Def(id)) if !foreign => self.model[id].span,
                _ => return false,
            };
            if class == owner { span.start < name.span.start } else { !foreign }
        };
        if let Some((class, _)) = self.properties(owner, &name.text).into_iter().find(clashes) {
            let message = format!("`{}` is already declared in `{}`", name.text, self.model[class].name);
            self.error(name.span, message, "rename or remove one of the two");
        }
    }

    fn default_value(&mut self, id: AttributeId, written: &syntax::Expr) -> Option<(VariableId, Expr)> {
        let this = self.enter_class(self.model[id].owner, written.span);
        Some((this, self.typed(written, &self.model[id].ty.clone())?))
    }

    fn constraint(&mut self, owner: Option<ClassId>, written: &syntax::Constraint) {
        self.scope = Scope::default();
        let context = owner.map(|class| (class, self.enter_class(class, written.name.span)));
        let (name, errors) = (written.name.text.clone(), self.errors.len());
        let body = self.invariant(&written.body);
        if written.standing == Standing::Tentative
            && let Some(error) = self.errors.split_off(errors).first()
        {
            let what = format!("the constraint `{name}`");
            let advice = format!("it cannot be read as OCL: {}", error.message);
            let (span, spoils) = (written.name.span, Spoils::Witnesses);
            return self.unmodelled(Unmodelled { span, what, advice, spoils, class: owner });
        }
        let Some(body) = body else { return };
        if written.standing == Standing::Copy {
            self.imported.copies.push(ConstraintId(self.model.constraints.len()));
        }
        let span = written.name.span.to(body.span);
        self.model.constraints.push(Constraint { name, context, body, span });
    }
}
