//! Type checking of one body: syntax in, a [`Typed`] tree out.
//!
//! The checking is bidirectional. An expression is given the type that its context expects, as a hint, and the result
//! is then coerced to it. At the end of each statement, a literal whose type is still unknown takes its default, and
//! any other unknown is an error. `inference.rs` lets later statements decide them first.

mod assertion;
mod assign;
mod c_arguments;
mod c_floats;
mod c_macros;
mod c_records;
mod c_values;
mod call;
mod cast;
mod closure;
mod closure_code;
mod coerce;
mod containers;
mod control;
mod deferred;
mod expr;
mod failures;
mod fixes;
mod inference;
mod loops;
mod method;
mod mismatch;
mod notes;
mod opaque;
mod operators;
mod overloads;
mod path;
mod pattern;
mod place;
mod records;
mod registers;
mod remarks;
mod rights;
mod sequences;
mod slice_pattern;
mod text;
mod unwrapping;
mod volatile;

use rustc_hash::FxHashMap;
use tenon_base::{Diagnostic, SourceFile, Span};
use tenon_names::{FunctionId, ModuleId};
use tenon_syntax::ast::{self, ExprId};
use tenon_types::registers::NamedValues;
use tenon_types::resolve::{LocalConstant, Scope, resolve_type};
use tenon_types::validate::for_each_requirement;
use tenon_types::{Bound, FunctionKind, Generics, Infer, Items, LocalNote, Parameter, Ty, TyKind, UnknownKind};

use crate::finish::{late_error, write_types};
use crate::state::decisions::{Decisions, Pass};
use crate::state::errors::Errors;
use crate::state::frames::Frames;
use crate::state::local_closures::LocalClosures;
use crate::state::obligations::{Obligation, Obligations, Reason};
use crate::state::scopes::{LocalName, Scopes};
use crate::tree::{Kind, Node, NodeId, Origin, Typed, TypedFunction, Variable, VariableId};

/// Few functions have more variables than this, so their tables seldom grow.
const USUAL_NAMES: usize = 28;

/// Walks one body. Its methods are spread over this folder by the form of expression that they check.
struct Checker<'p> {
    items: &'p Items,
    body: &'p ast::Body,
    file: &'p SourceFile,
    module: ModuleId,
    /// `None` for a constant expression.
    function: Option<FunctionId>,
    self_ty: Option<Ty>,
    /// The tree under construction. Its types may still hold unknowns.
    typed: Typed,
    infer: Infer<'p>,
    decisions: Decisions,
    obligations: Obligations,
    scopes: Scopes<'p>,
    frames: Frames<'p>,
    closures: LocalClosures,
    /// The closures that were given for closure parameters.
    given_closures: Vec<closure_code::Given>,
    errors: Errors<'p>,
    /// The nodes that read a bit-field, which may yet turn out to be the left side of an assignment.
    bit_fields: FxHashMap<NodeId, c_records::BitField>,
    /// What `.Name` means where an integer is expected: the values of the register's field that is being used.
    named_values: Option<&'p NamedValues>,
    own_opaques: Option<opaque::OwnOpaques>,
    in_unsafe: bool,
    /// How many operations have needed `unsafe` so far.
    unsafe_uses: u32,
    in_test: bool,
    /// Control cannot reach the point being checked.
    diverges: bool,
}

pub(crate) fn check_function(items: &Items, id: FunctionId, body: &ast::Body) -> Option<TypedFunction> {
    inference::infer_body(items, body.span(), |decisions| walk_function(items, id, body, decisions))
}

/// Makes one pass over a function, and gives its parameters and its root.
fn walk_function<'p>(
    items: &'p Items,
    id: FunctionId,
    body: &'p ast::Body,
    decisions: Decisions,
) -> Option<(Checker<'p>, Vec<VariableId>, NodeId)> {
    let function = items.function(id);
    let syntax = &items.names.syntax.functions[id].syntax.function;
    let scope = items.owner_scope(function.module, function.owner);
    let mut checker = Checker::new(items, &function.generics, scope, body, function.result)?;
    checker.infer.is_surveying = decisions.pass == Pass::Survey;
    checker.decisions = decisions;
    checker.scopes.reserve(USUAL_NAMES);
    checker.typed.variables.as_vec_mut().reserve(USUAL_NAMES);
    checker.function = Some(id);
    checker.in_unsafe = function.is_unsafe;
    checker.in_test = function.kind == FunctionKind::Test;
    checker.typed.has_unsafe = function.is_unsafe;
    let receiver = syntax.receiver.map(|receiver| receiver.kind == ast::ReceiverKind::Value { mutable: true });
    let mutable = receiver.into_iter().chain(syntax.parameters.iter().map(|param| param.mutable));
    let declare = |(param, mutable): (&Parameter, bool)| {
        checker.declare(function.anchor().absolute(param.span), param.ty, Origin::Parameter, mutable)
    };
    let params = function.params.iter().zip(mutable).map(declare).collect();
    let root = checker.statement(|checker| {
        if !function.opaques.is_empty() {
            checker.open_result(id);
        }
        checker.returned_body(body.root)
    });
    Some((checker, params, root))
}

/// Checks a constant expression of type `wanted`, or of any integer type if that is `None`.
pub(crate) fn check_constant(
    items: &Items,
    scope: Scope,
    body: &ast::Body,
    expr: ExprId,
    wanted: Option<Ty>,
) -> Option<(Typed, NodeId)> {
    let generics = Generics { params: scope.params.to_vec(), inherited: 0 };
    let walk = |decisions: Decisions| {
        let mut checker = Checker::new(items, &generics, scope, body, Ty::NEVER)?;
        checker.infer.is_surveying = decisions.pass == Pass::Survey;
        checker.decisions = decisions;
        scope.constants.iter().for_each(|constant| checker.declare_constant(constant.clone()));
        let root = checker.statement(|checker| match wanted {
            Some(ty) => checker.expect(expr, ty),
            None => checker.integer(expr, Ty::USIZE, "a size is an integer"),
        });
        Some((checker, Vec::new(), root))
    };
    // Only a declaration's own block gets several passes. For constants inside others, the passes would multiply.
    let (typed, root) =
        if wanted.is_some() && expr == body.root && matches!(body[expr].kind, ast::ExprKind::Block { .. }) {
            inference::infer_body(items, body.span(), walk).map(|checked| (checked.typed, checked.root))?
        } else {
            let (checker, _, root) = walk(Decisions::new(Pass::Final))?;
            (checker.finish()?, root)
        };
    Some((crate::reveal::reveal_tree(items, typed)?, root))
}

impl<'p> Checker<'p> {
    fn new(items: &'p Items, generics: &'p Generics, scope: Scope, body: &'p ast::Body, result: Ty) -> Option<Self> {
        Some(Checker {
            items,
            infer: Infer::new(items, generics),
            body,
            file: items.sources.file(items.sources.file_at(body.span().start)?),
            module: scope.module,
            function: None,
            self_ty: scope.self_ty,
            typed: Typed::new(),
            decisions: Decisions::new(Pass::Final),
            obligations: Obligations::default(),
            scopes: Scopes::default(),
            frames: Frames::new(result),
            closures: LocalClosures::default(),
            given_closures: Vec::new(),
            errors: Errors::default(),
            bit_fields: FxHashMap::default(),
            named_values: None,
            own_opaques: None,
            in_unsafe: false,
            unsafe_uses: 0,
            in_test: false,
            diverges: false,
        })
    }

    /// `None` if the body has errors.
    fn finish(mut self) -> Option<Typed> {
        let is_sound = self.complete_tree().is_some();
        if is_sound || self.decisions.pass == Pass::Final {
            self.note_variables();
        }
        if !self.errors.has_reported && self.errors.unknown_names.is_empty() {
            self.errors.held.extend(self.errors.uninferred.take());
        }
        if !self.errors.held.is_empty() {
            self.release_errors(0, self.typed.nodes.len());
        }
        is_sound.then_some(self.typed)
    }

    /// Writes the inferred types into the tree, and makes the checks that had to wait for them.
    fn complete_tree(&mut self) -> Option<()> {
        if let Some(open) = self.obligations.pending().first().filter(|_| !self.errors.failed) {
            self.error(open.span, "cannot infer a type here");
        }
        if self.errors.failed {
            return None;
        }
        self.closures.discount_harmless_borrows(&mut self.typed);
        write_types(&mut self.typed, &self.infer);
        for node in self.typed.nodes.ids() {
            let Node { ty, ref kind, .. } = self.typed.nodes[node];
            if self.items.types.has_error(ty) {
                return None;
            }
            let is_plain = matches!(
                kind,
                Kind::Variable(_) | Kind::Deref(_) | Kind::Index { .. } | Kind::Binary(..) | Kind::Assign { .. }
            );
            // An earlier error explains a type that was not inferred.
            let is_unknown = self.items.types.has_unknowns(ty);
            let needs_check = if is_unknown { !self.errors.failed } else { !is_plain };
            if needs_check && let Some(diagnostic) = late_error(self.items, &self.typed, node) {
                self.report(diagnostic);
            }
        }
        self.require_rights();
        if self.items.has_volatile_in(self.module) {
            self.read_volatile_places_once();
        }
        (!self.errors.failed).then_some(())
    }

    fn scope(&self) -> Scope<'_> {
        Scope {
            module: self.module,
            params: &self.infer.generics.params,
            self_ty: self.self_ty,
            constants: self.scopes.constants(),
        }
    }

    #[inline]
    fn text(&self, span: Span) -> &'p str {
        self.file.slice(span)
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.errors.report(diagnostic);
    }

    /// Reports, and gives a node that causes no further errors.
    fn refuse(&mut self, diagnostic: Diagnostic) -> NodeId {
        let span = diagnostic.primary.span;
        self.report(diagnostic);
        self.error_node(span)
    }

    fn error(&mut self, span: Span, message: impl Into<String>) -> NodeId {
        self.refuse(Diagnostic::error(span, message))
    }

    fn error_node(&mut self, span: Span) -> NodeId {
        self.errors.failed |= !self.errors.probing;
        self.add(Kind::Error, Ty::ERROR, span)
    }

    fn add(&mut self, kind: Kind, ty: Ty, span: Span) -> NodeId {
        self.typed.add(kind, ty, span)
    }

    fn node(&self, node: NodeId) -> &Kind {
        &self.typed.nodes[node].kind
    }

    #[inline]
    fn ty(&self, node: NodeId) -> Ty {
        self.infer.shallow(self.typed.nodes[node].ty)
    }

    fn span(&self, node: NodeId) -> Span {
        self.typed.nodes[node].span
    }

    #[inline]
    fn kind(&self, ty: Ty) -> &'p TyKind {
        self.infer.kind(ty)
    }

    fn intern(&self, kind: TyKind) -> Ty {
        self.items.types.intern(kind)
    }

    fn show(&self, ty: Ty) -> String {
        self.infer.show(ty)
    }

    fn fresh(&mut self, origin: Span) -> Ty {
        self.infer.fresh(UnknownKind::Any, origin)
    }

    fn written_type(&mut self, written: &ast::Type) -> Ty {
        let ty = resolve_type(self.items, self.scope(), written);
        self.require_well_formed(ty, written.span);
        ty
    }

    fn require_well_formed(&mut self, ty: Ty, span: Span) {
        let items = self.items;
        for_each_requirement(items, self.infer.shallow(ty), &mut |argument, bound| {
            self.require(argument, bound, span, Reason::Other("required by this type"));
        });
    }

    fn require_unsafe(&mut self, span: Span, what: &str) {
        self.unsafe_uses += 1;
        if !self.in_unsafe && !std::mem::replace(&mut self.errors.lacks_unsafe, true) {
            self.report(
                Diagnostic::error(span, format!("{what} needs `unsafe`")).note("put it inside `unsafe { ... }`"),
            );
        }
    }

    fn new_variable(&mut self, name: Span, ty: Ty, origin: Origin, mutable: bool) -> VariableId {
        self.typed.variables.push(Variable { name, ty, origin, mutable, depth: self.frames.depth(), owning_uses: 0 })
    }

    fn declare(&mut self, name: Span, ty: Ty, origin: Origin, mutable: bool) -> VariableId {
        let variable = self.new_variable(name, ty, origin, mutable);
        self.scopes.bind(self.text(name), LocalName::Variable(variable));
        variable
    }

    fn declare_constant(&mut self, constant: LocalConstant) {
        if let Some(notes) = &self.items.local_notes {
            notes.own().insert(constant.name, LocalNote { keyword: "const ", ty: constant.ty });
        }
        self.scopes.bind_constant(self.text(constant.name), constant);
    }

    /// Forgets the names that `inside` declares.
    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.scopes.enter();
        let outcome = inside(self);
        self.scopes.leave(start);
        outcome
    }

    /// Checks code that may not run, so that a `return` in it does not make what follows unreachable.
    fn conditionally<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::take(&mut self.diverges);
        let outcome = inside(self);
        self.diverges = before;
        outcome
    }

    fn require(&mut self, ty: Ty, bound: Bound, span: Span, reason: Reason) {
        self.obligations.require(&mut self.infer, &mut self.errors, Obligation { ty, bound, span, reason });
    }

    fn solve_pending(&mut self) {
        self.obligations.solve(&mut self.infer, &mut self.errors);
    }

    /// The type, whose outermost constructor must be inferred by now, as for `value.field`. A literal's type may stay
    /// unknown.
    fn require_known(&mut self, ty: Ty, span: Span) -> Ty {
        if self.infer.unknown_kind(ty) == Some(UnknownKind::Any) {
            self.solve_pending();
        }
        if self.infer.unknown_kind(ty) == Some(UnknownKind::Any) {
            if !self.errors.failed {
                self.report(
                    Diagnostic::error(span, "the type of this must be known here")
                        .note("write the type where the value is declared"),
                );
            }
            if !self.is_surveying() {
                self.infer.unify(ty, Ty::ERROR);
            }
            return Ty::ERROR;
        }
        self.infer.shallow(ty)
    }

    /// Checks one statement. At its end, its unknowns must be inferred or take their defaults.
    fn statement<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.infer.unknowns.len();
        let (first_error, first_node) = (self.errors.held.len(), self.typed.nodes.len());
        let outer = if self.is_surveying() { Obligations::default() } else { std::mem::take(&mut self.obligations) };
        self.infer.level += 1;
        let outcome = inside(self);
        if self.is_surveying() {
            self.leave_open(first);
        } else if self.infer.unknowns.len() > first || !self.obligations.pending().is_empty() {
            self.apply_defaults(first);
        }
        self.infer.level -= 1;
        self.errors.lacks_unsafe = false;
        if !self.is_surveying() {
            self.obligations.resume(outer);
        }
        if self.errors.held.len() > first_error {
            self.release_errors(first_error, first_node);
        }
        outcome
    }

    fn apply_defaults(&mut self, first: usize) {
        let level = self.infer.level;
        for kinds in [
            &[UnknownKind::Integer, UnknownKind::Float][..],
            &[UnknownKind::Integer, UnknownKind::Float, UnknownKind::Any],
        ] {
            self.solve_pending();
            for index in first..self.infer.unknowns.len() {
                let unknown = self.infer.unknowns[index];
                if unknown.value.is_some() || unknown.level < level || !kinds.contains(&unknown.kind) {
                    continue;
                }
                if unknown.kind != UnknownKind::Any {
                    let default = self.infer.with_defaults(unknown.ty);
                    self.infer.unify(unknown.ty, default);
                } else if unknown.origin != Span::NONE {
                    if !self.errors.failed {
                        let diagnostic = Diagnostic::error(unknown.origin, "cannot infer a type here");
                        let is_parameter = self
                            .typed
                            .variables
                            .iter()
                            .any(|it| it.name == unknown.origin && it.origin == Origin::Parameter);
                        self.errors.failed = true;
                        self.errors.uninferred = Some(diagnostic.note(match is_parameter {
                            true => "nothing says what this parameter is: write it, as in `|x: i32|`",
                            false => {
                                "nothing in this function says what it is: write it, as in `let v: Vec<u8> = Vec.new();`"
                            }
                        }));
                    }
                    self.infer.unify(unknown.ty, Ty::ERROR);
                }
            }
        }
        self.solve_pending();
    }
}
