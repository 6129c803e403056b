//! Tells the story of a borrow error: where the borrow began, what ended it, and where it is still used.

use rustc_hash::FxHashSet;
use tenon_base::{Diagnostic, Id, Span};
use tenon_body::{Body, Local};
use tenon_names::Anchor;
use tenon_types::{Access, Items, TyKind};

use super::ops::{Action, Loan, Plan, Use};
use crate::contracts::{Cause, Constraint, Contract, End, Signature, Via};

/// An action that broke a loan.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub loan: u32,
    pub action: Action,
    pub span: Span,
    /// The place, as it is written.
    pub name: Span,
    /// The callee by which the loan came to its region.
    pub cause: Cause,
}

/// Why a region can no longer be used.
#[derive(Clone, Copy)]
pub enum Fault {
    Broken(Conflict),
    /// It has a loan that was made and ended inside a call.
    Expired {
        cause: Cause,
        call: Span,
    },
}

pub struct Reporter<'a> {
    items: &'a Items,
    pub anchor: Anchor,
    body: &'a Body,
    plan: &'a Plan,
    signature: &'a Signature,
    pub diagnostics: Vec<Diagnostic>,
    /// The places that errors have been reported for. One mistake spoils many later uses, and gets one error.
    blamed: FxHashSet<Span>,
}

/// Adds a label, unless its place is unknown or shown already.
fn with_label(diagnostic: Diagnostic, span: Span, text: impl Into<String>) -> Diagnostic {
    let is_shown = span == diagnostic.primary.span || diagnostic.related.iter().any(|label| label.span == span);
    if span == Span::NONE || is_shown { diagnostic } else { diagnostic.related(span, text) }
}

/// Points to the line in a callee that passed the borrow on.
fn with_cause(diagnostic: Diagnostic, cause: Cause) -> Diagnostic {
    let text = match cause.via {
        Via::Plain => return diagnostic,
        Via::Trusted => "this function cannot be checked, so it is taken to pass the borrow on",
        Via::Returns => "the callee returns the borrow here",
        Via::Stores => "the callee stores the borrow here",
        Via::Keeps => "the method may keep the borrow",
        Via::Latent => "the closure passes its argument on, and its type here does not say so",
    };
    with_label(diagnostic, cause.at, text)
}

impl<'a> Reporter<'a> {
    pub fn new(items: &'a Items, anchor: Anchor, body: &'a Body, plan: &'a Plan, signature: &'a Signature) -> Self {
        Reporter { items, anchor, body, plan, signature, diagnostics: Vec::new(), blamed: FxHashSet::default() }
    }

    fn report_once(&mut self, cause: Span, diagnostic: Diagnostic) {
        if self.blamed.insert(cause) {
            self.diagnostics.push(diagnostic);
        }
    }

    fn name_of(&self, local: Local) -> String {
        match self.body.locals[local] {
            declared if declared.is_named => format!("`{}`", self.items.text(self.anchor.absolute(declared.span))),
            _ => "a temporary".into(),
        }
    }

    fn is_scope(&self, local: Local) -> bool {
        let scope = self.items.lang.threads.map(|threads| threads.scope);
        matches!(*self.items.kind(self.body.locals[local].ty), TyKind::Adt(adt, _) if Some(adt) == scope)
    }

    fn is_capture(&self, loan: &Loan) -> bool {
        self.body.is_capture(self.anchor.relative(loan.name), self.anchor.relative(loan.span))
    }

    fn beginning(&self, loan: &Loan) -> String {
        let (name, how) = (self.items.text(loan.name), if loan.access == Access::Write { "&+" } else { "&" });
        if loan.is_freeze {
            format!("`{name}` is in use from here")
        } else if self.is_capture(loan) {
            format!("this closure borrows `{name}` with `{how}`")
        } else {
            format!("`{name}` is borrowed here with `{how}`")
        }
    }

    fn with_use(&self, diagnostic: Diagnostic, usage: Use, after: Span) -> Diagnostic {
        let (span, text) = match usage {
            Use::Plain(span) if span.end <= after.start => {
                (span, "the borrow is used here, in the next turn of the loop".into())
            }
            Use::Plain(span) => (span, "the borrow is used later, here".into()),
            Use::Drop(local, span) => {
                (span, format!("the borrow is used when {} is dropped here", self.name_of(local)))
            }
            Use::Result(span) => (span, "the borrow is returned here".into()),
            Use::TailCall(span) => (span, "the frame is released before this call".into()),
            Use::Escape(span) => (span, "a static or a thread gets the borrow here, and may keep it for ever".into()),
            Use::Caller(sink) => match self.signature.param_of(sink).map(|position| Local::new(position + 1)) {
                Some(param) if self.is_scope(param) => (
                    self.anchor.absolute(self.body.locals[param].span),
                    "a thread of this scope has the borrow until the scope ends".into(),
                ),
                Some(param) if self.body.locals[param].is_named => (
                    self.anchor.absolute(self.body.locals[param].span),
                    format!("the borrow is stored where the caller sees it, through {}", self.name_of(param)),
                ),
                Some(_) => {
                    (self.anchor.absolute(self.body.span), "the borrow is stored in what this closure captured".into())
                }
                None => {
                    return diagnostic
                        .note("a type parameter's value keeps the borrow, and may last as long as the caller likes");
                }
            },
        };
        if span == diagnostic.primary.span { diagnostic } else { diagnostic.related(span, text) }
    }

    fn with_advice(&self, diagnostic: Diagnostic, loan: &Loan) -> Diagnostic {
        let is_inside = |span: Span| loan.span.start < span.start && span.end <= loan.span.end;
        // If the closure's body hands the borrow on, owning the value would not help.
        if self.is_capture(loan) && diagnostic.related.iter().any(|label| is_inside(label.span)) {
            diagnostic
        } else if self.is_capture(loan) {
            diagnostic.fix("let the closure own what it uses", Span::point(loan.span.start), "move ")
        } else if self.body.locals[loan.local].is_named {
            diagnostic
        } else {
            diagnostic.note("a temporary lasts to the end of its statement: give it a name with `let` to keep it")
        }
    }

    pub fn fault(&mut self, fault: &Fault, usage: Use) {
        match *fault {
            Fault::Broken(conflict) => self.conflict(conflict, usage),
            Fault::Expired { cause, call } => self.expired(cause, call, usage),
        }
    }

    /// A loan of the frame would outlive it.
    pub fn escape(&mut self, loan: u32, usage: Use, cause: Cause) {
        let loan = &self.plan.loans[loan as usize];
        let name = self.name_of(loan.local);
        let message = match usage {
            Use::TailCall(_) => format!("`become` releases the frame, but the call borrows {name} from it"),
            Use::Result(_) => format!("cannot return a borrow of {name}, which ends with this function"),
            Use::Escape(_) => format!("{name} ends with this function, so a static or a thread cannot borrow it"),
            _ => format!("{name} does not live long enough"),
        };
        let diagnostic = with_cause(Diagnostic::error(loan.span, message).label(self.beginning(loan)), cause);
        let diagnostic = self.with_use(diagnostic, usage, loan.span);
        let diagnostic = match usage {
            Use::TailCall(_) => diagnostic.note("pass it by value, or make an ordinary call with `return`"),
            _ if self.is_capture(loan) => self.with_advice(diagnostic, loan),
            _ => diagnostic.note("hand on an owned value, such as a `String` for a `&str`, or borrow from a parameter"),
        };
        let diagnostic = match usage {
            Use::Escape(_) => diagnostic.note("a thread that `thread.scope` starts may borrow from its caller"),
            _ => diagnostic,
        };
        // A closure and its captures are two loans, and one mistake.
        self.report_once(if let Use::TailCall(call) = usage { call } else { loan.span }, diagnostic);
    }

    /// A value that must stay on its thread would leave it, in the statement at `span`.
    pub fn confined(&mut self, hidden: Cause, span: Span, step: Cause) {
        let Some((ty, found)) = hidden.confined.and_then(|ty| Some((ty, self.items.confinement(ty)?))) else { return };
        let owner = match *self.items.kind(ty) {
            TyKind::Ref(_, target) => target,
            _ => ty,
        };
        let (name, article) = match hidden.lent {
            Span::NONE => (self.items.show(owner), "a "),
            name => (self.items.text(name).to_owned(), ""),
        };
        let diagnostic = Diagnostic::error(span, format!("{article}`{name}` cannot go to another thread"));
        let is_here = span.start <= hidden.ended.start && hidden.ended.end <= span.end;
        let mut diagnostic = with_label(diagnostic, step.at, "it is handed on here");
        if !is_here {
            let how =
                if hidden.lent == Span::NONE { "it becomes a `dyn` value here" } else { "this closure captures it" };
            diagnostic = with_label(diagnostic, hidden.ended, how);
        }
        self.report_once(span, self.items.explain_confinement(diagnostic, &name, &found));
    }

    fn expired(&mut self, cause: Cause, call: Span, usage: Use) {
        let (message, step) = match cause.via {
            Via::Latent => {
                ("a closure passes on a borrow that it is only lent", "this closure returns or stores its argument")
            }
            _ => ("a closure or method keeps a borrow that it is only lent", "it keeps its argument here"),
        };
        let mut diagnostic = Diagnostic::error(call, message);
        if cause.via > Via::Trusted {
            diagnostic = if cause.at == call { diagnostic.label(step) } else { with_label(diagnostic, cause.at, step) };
        }
        diagnostic = with_label(diagnostic, cause.lent, "it is given something that does not last");
        diagnostic = with_label(diagnostic, cause.ended, "that borrow ends here");
        if cause.lent == Span::NONE {
            diagnostic = diagnostic.note("the callee may show it a temporary");
        }
        let is_inside = matches!(usage, Use::Plain(span) if call.start <= span.start && span.end <= call.end);
        if !is_inside {
            diagnostic = self.with_use(diagnostic, usage, call);
        }
        self.report_once(call, diagnostic.note("keep an owned copy, such as a `String` for a `&str`"));
    }

    fn conflict(&mut self, conflict: Conflict, usage: Use) {
        let loan = &self.plan.loans[conflict.loan as usize];
        if self.blamed.contains(&loan.span) {
            return;
        }
        let (action, label) = match conflict.action {
            Action::Inspect | Action::Read => ("use", "used here"),
            Action::Borrow => ("borrow", "borrowed here"),
            Action::BorrowExclusively => ("change", "borrowed here with `&+`"),
            Action::Move => ("move", "moved here"),
            Action::Assign => ("assign to", "assigned here"),
            Action::Release => return self.released(conflict, usage),
        };
        let state = match loan.access {
            _ if loan.is_freeze => "it is in use",
            Access::Read => "it is borrowed",
            Access::Write => "it is borrowed with `&+`",
        };
        let name = self.items.text(conflict.name);
        let mut diagnostic =
            Diagnostic::error(conflict.span, format!("cannot {action} `{name}` while {state}")).label(label);
        let is_same =
            loan.span.start == conflict.span.start || loan.span.end == conflict.span.end && loan.name == conflict.name;
        diagnostic = match is_same {
            true => diagnostic.label("borrowed here in an earlier turn of the loop too"),
            false => diagnostic.related(loan.span, self.beginning(loan)),
        };
        diagnostic = with_cause(diagnostic, conflict.cause);
        diagnostic = match usage {
            _ if loan.is_freeze => diagnostic.note(
                "a receiver, what is indexed and what is matched must stay as they are: compute this first, with `let`",
            ),
            Use::Plain(span) if span == conflict.span && !is_same => {
                diagnostic.label(format!("{label}, which also uses the borrow")).note(format!(
                    "`{name}` holds a borrow of itself, so nothing can change it: keep an owned copy or an index"
                ))
            }
            _ => self.with_use(diagnostic, usage, conflict.span),
        };
        if !self.blamed.contains(&conflict.span) {
            self.diagnostics.push(diagnostic);
        }
        self.blamed.extend([loan.span, conflict.span]);
    }

    fn released(&mut self, conflict: Conflict, usage: Use) {
        let loan = &self.plan.loans[conflict.loan as usize];
        if matches!(usage, Use::Result(_)) && !loan.is_reborrow() {
            return self.escape(conflict.loan, usage, conflict.cause);
        }
        let name = self.name_of(loan.local);
        let diagnostic =
            Diagnostic::error(loan.span, format!("{name} does not live long enough")).label(self.beginning(loan));
        let diagnostic = with_cause(diagnostic, conflict.cause).related(conflict.span, format!("{name} ends here"));
        let mut diagnostic = self.with_use(diagnostic, usage, conflict.span);
        if matches!(usage, Use::Drop(_, span) if span == conflict.span) {
            diagnostic = diagnostic.note("values are dropped in reverse order: declare what is borrowed first");
        }
        self.report_once(loan.span, self.with_advice(diagnostic, loan));
    }
}

/// A closure is called through its type, which cannot name the storage of its captures.
pub fn escaping_captures(anchor: Anchor, body: &Body, contract: &Contract) -> Option<Diagnostic> {
    let escapes = |it: &&Constraint| {
        it.from == End::Region(0) && matches!(it.to, End::Region(to) if contract.signature.is_lasting(to))
    };
    let escape = contract.constraints.iter().find(escapes)?;
    let mut diagnostic =
        Diagnostic::error(anchor.absolute(body.span), "a borrow of this closure's own captures escapes from it");
    for capture in body.captures.iter().filter(|capture| capture.borrow != Some(Access::Read)) {
        let text =
            if capture.borrow.is_some() { "it has this to itself, as a `&+`" } else { "it has its own copy of this" };
        diagnostic = diagnostic.related(anchor.absolute(capture.name), text);
    }
    if escape.cause.via == Via::Stores {
        diagnostic = with_label(diagnostic, escape.cause.at, "the borrow is stored here");
    }
    Some(diagnostic.note("borrow the variable outside the closure, and use that `&` inside"))
}
