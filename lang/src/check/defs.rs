//! Derived attributes and query operations.

use super::Checker;
use super::names::Property;
use super::ocl::Scope;
use crate::model::*;
use crate::{graph, limits, syntax};

impl Checker<'_> {
    /// Enters the signature. The body is `null` until [`Self::define_defs`].
    pub(super) fn declare_def(&mut self, owner: ClassId, written: &syntax::Def) -> DefId {
        let span = written.name.span;
        let def = Def {
            name: written.name.text.clone(),
            owner,
            this: self.model.add_variable("self", Type::Class(owner), span),
            parameters: self.parameters(&written.parameters),
            ty: self.resolve(&written.ty).unwrap_or(Type::Void),
            body: Expr::literal(Literal::Null, span),
            recursive: false,
            span,
        };
        let id = DefId(self.model.defs.len());
        self.model.defs.push(def);
        if matches!(written.body.kind, syntax::ExprKind::In(syntax::Dialect::Standard, _)) {
            let name = format!("{} is invalid", written.name.text);
            self.model.defs.push(Def { name, ty: Type::Boolean, ..self.model[id].clone() });
            self.dialects.def_faults.insert(id, DefId(id.0 + 1));
        }
        id
    }

    pub(super) fn define_defs(&mut self, defs: &[(DefId, &syntax::Def)]) {
        for &(id, written) in defs {
            let Def { owner, this, parameters, ty, .. } = self.model[id].clone();
            self.unique_member(owner, Property::Def(id), &written.name);
            self.scope = Scope::inside(this).with(&parameters);
            if let Some(body) = self.typed(&written.body, &ty) {
                self.model[id].body = body;
                if let Some(&fault) = self.dialects.def_faults.get(&id)
                    && let Some(body) = self.invalidity(&written.body, &ty)
                {
                    self.model[fault].body = body;
                }
            }
        }
        self.dispatch();
        self.recursion();
    }

    /// Dynamic dispatch: rewrites each overridden def so that it calls the overriding one for objects of that
    /// subclass.
    fn dispatch(&mut self) {
        let mut overriding: Vec<_> =
            self.model.def_ids().filter(|&id| self.is_foreign(self.model[id].span)).collect();
        // The test for the most specific class ends up outermost.
        overriding.sort_by_cached_key(|&id| self.model.ancestors(self.model[id].owner).len());
        for def in overriding {
            let Def { owner: class, ref name, .. } = self.model[def];
            for (owner, property) in self.properties(class, name) {
                let Property::Def(base) = property else { continue };
                let (old, new) = (&self.model[base], &self.model[def]);
                if owner == class || old.parameters.len() != new.parameters.len() {
                    continue;
                }
                let (span, ty) = (old.body.span, old.ty.clone());
                let this = || Box::new(self.model.variable(old.this, span));
                let moment = Moment::Now;
                let kind = ExprKind::Classify { object: this(), test: ClassTest::IsKindOf, class, moment };
                let test = Expr { kind, ty: Type::Boolean, span };
                let arguments =
                    old.parameters.iter().map(|&parameter| self.model.variable(parameter, span)).collect();
                let kind = ExprKind::Call { object: this(), def, arguments, moment };
                if let Some(call) = self.coerce(Expr { kind, ty: new.ty.clone(), span: new.span }, &ty) {
                    let body =
                        std::mem::replace(&mut self.model[base].body, Expr::literal(Literal::Null, span));
                    self.model[base].body = Expr::conditional(test, call, body, ty);
                }
            }
        }
    }

    fn recursion(&mut self) {
        let calls: Vec<_> = call_graph(self.model);
        let mut depths = vec![0; calls.len()];
        for component in graph::components(&calls) {
            let recursive = graph::is_cyclic(&calls, &component);
            for &position in &component {
                let def = &mut self.model.defs[position];
                def.recursive = recursive;
                let (name, span, depth) = (def.name.clone(), def.span, depth(&def.body, &depths));
                if recursive && !self.is_foreign(span) {
                    let message =
                        format!("`{name}` is recursive: it calls itself, directly or through another `def`");
                    self.error(span, message, "to follow links any number of times, use `->closure(…)`");
                } else if depth > limits::TREE_DEPTH {
                    let message = format!(
                        "with the `def`s that it calls, `{name}` is more than {} levels deep",
                        limits::TREE_DEPTH
                    );
                    self.error(span, message, "shorten the chain of calls");
                } else if !recursive {
                    depths[position] = depth;
                }
            }
        }
    }
}

/// For each def, those that it calls.
pub fn call_graph(model: &Model) -> Vec<Vec<usize>> {
    model.defs.iter().map(|def| calls_in(&def.body)).collect()
}

fn calls_in(body: &Expr) -> Vec<usize> {
    let mut calls = Vec::new();
    body.walk(&mut |part| {
        if let ExprKind::Call { def, .. } = part.kind {
            calls.push(def.0);
        }
    });
    calls
}

/// The levels of the expression, given those of each def that it may call.
fn depth(expr: &Expr, defs: &[usize]) -> usize {
    let called = if let ExprKind::Call { def, .. } = expr.kind { defs[def.0] } else { 0 };
    1 + expr.children().into_iter().map(|child| depth(child, defs)).fold(called, usize::max)
}
