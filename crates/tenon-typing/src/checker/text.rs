//! Interpolation: its values are evaluated first, and then written piece by piece to a `Writer`.

use tenon_base::{Diagnostic, Span};
use tenon_syntax::ast::{Align, Format, Piece};
use tenon_types::{Access, Bound, Ty, Verdict};

use super::Checker;
use crate::members::library_method;
use crate::state::obligations::Reason;
use crate::tree::{Conversion, Kind, NodeId, Statement, VariableId};

#[derive(Clone, Copy)]
pub(super) enum Sink {
    /// A new `String`.
    Text,
    Stream {
        number: i128,
        newline: bool,
    },
    /// The report of a failed `assert`.
    Assertion,
    /// A `&+Writer`.
    Writer(NodeId),
    /// A `&+BufferedWriter<W>`. `owner` is that type as it is declared, and `sink` is this call's `W`.
    Buffered {
        receiver: NodeId,
        owner: Ty,
        sink: Ty,
        newline: bool,
    },
}

impl Checker<'_> {
    pub(super) fn interpolate(&mut self, pieces: &[Piece], sink: Sink, span: Span) -> NodeId {
        let mut statements = Vec::new();
        let mut held = |checker: &mut Self, value| {
            let (variable, statement) = checker.bind_hidden(value);
            statements.push(statement);
            variable
        };
        let given = match sink {
            Sink::Writer(receiver) | Sink::Buffered { receiver, .. } => Some(held(self, receiver)),
            _ => None,
        };
        let call_buffered = |checker: &mut Self, name| {
            let (Sink::Buffered { owner, sink, .. }, Some(receiver)) = (sink, given) else { return None };
            let (method, receiver) = (library_method(&checker.infer, owner, name), checker.lend_writer(receiver, span));
            Some(checker.direct_call(method, &[sink], vec![receiver], span))
        };
        let mut values = Vec::new();
        for piece in pieces {
            if let Piece::Value { value, .. } = piece {
                let node = self.check(*value, None);
                let node = self.macro_as_text(node);
                let place = self.through_borrows(node);
                let is_copied = self.infer.is_number(self.ty(place)) || self.ty(place) == Ty::BOOL;
                let value = if is_copied { place } else { self.implicit_borrow(place) };
                values.push(held(self, value));
            }
        }
        let buffer = call_buffered(self, "begin_print").map(|buffer| held(self, buffer));
        let writer = buffer.or(given).unwrap_or_else(|| {
            let writer = match sink {
                Sink::Stream { number, .. } => {
                    let stream = self.add(Kind::Int(number), Ty::U32, span);
                    self.library_call("print_writer", &[], vec![stream], span)
                }
                Sink::Assertion => self.library_call("assertion_writer", &[], Vec::new(), span),
                _ => self.library_call("text_writer", &[], Vec::new(), span),
            };
            held(self, writer)
        });
        let ending = if matches!(sink, Sink::Stream { newline: true, .. } | Sink::Buffered { newline: true, .. }) {
            "\n"
        } else {
            ""
        };
        let mut values = values.into_iter();
        for (index, piece) in pieces.iter().enumerate() {
            let ending = if index + 1 == pieces.len() { ending } else { "" };
            let text = match piece {
                Piece::Text(text) => format!("{text}{ending}"),
                Piece::Value { format, .. } => {
                    statements
                        .extend(values.next().map(|value| Statement::Run(self.write_value(writer, value, *format))));
                    ending.into()
                }
            };
            if !text.is_empty() {
                let operands = vec![self.lend_writer(writer, span), self.typed.text_literal(&text, span)];
                let write = library_method(&self.infer, self.items.lang.writer, "write");
                statements.push(Statement::Run(self.direct_call(write, &[], operands, span)));
            }
        }
        let value = given.is_none().then(|| {
            let writer = self.variable(writer, span);
            let writer = self.move_implicitly(writer);
            let finish = match sink {
                Sink::Text => "finish_text",
                Sink::Assertion => "finish_assertion",
                _ => "finish_print",
            };
            self.library_call(finish, &[], vec![writer], span)
        });
        let value = value.or_else(|| call_buffered(self, "end_print"));
        let ty = value.map_or(Ty::VOID, |value| self.ty(value));
        let block = self.add(Kind::Block { statements, value }, ty, span);
        if matches!(sink, Sink::Text) { self.typed.converted(Conversion::Interpolated, block, ty) } else { block }
    }

    fn lend_writer(&mut self, writer: VariableId, span: Span) -> NodeId {
        let writer = self.variable(writer, span);
        let place = self.through_borrows(writer);
        self.borrow(Access::Write, place, false, span)
    }

    fn write_value(&mut self, writer: VariableId, value: VariableId, format: Format) -> NodeId {
        let (items, span) = (self.items, self.typed.variables[value].name);
        let (out, value) = (self.lend_writer(writer, span), self.variable(value, span));
        let place = self.through_borrows(value);
        let ty = self.ty(place);
        let number = |checker: &mut Self, value: i64, ty| checker.add(Kind::Int(value.into()), ty, span);
        let width = number(self, format.width.into(), Ty::U32);
        let align = number(self, format.align as i64, Ty::U32);
        let is_float = self.infer.probe(|infer| infer.solve(ty, &Bound::Float)) == Verdict::Yes;
        if format.precision.is_some() || (format.align == Align::Zeros && is_float) {
            self.require(ty, Bound::Float, span, Reason::Other("only a float has a precision"));
            let precision = number(self, format.precision.map_or(-1, i64::from), Ty::I32);
            return self.library_call("write_float", &[ty], vec![out, place, precision, width, align], span);
        }
        if format.style.is_some() || format.align == Align::Zeros {
            if self.infer.is_number(ty) || self.infer.unknown_kind(ty).is_some() || ty == Ty::ERROR {
                self.require(ty, Bound::Integer, span, Reason::Other("this format is for integers"));
            } else {
                self.report(Diagnostic::error(
                    format.span,
                    format!("this format is for integers, not for `{}`", self.show(ty)),
                ));
            }
            let style = number(self, format.style.unwrap_or(b'd').into(), Ty::U32);
            return self.library_call("write_integer", &[ty], vec![out, place, style, width, align], span);
        }
        self.require(
            ty,
            Bound::Interface(items.lang.show, Box::default()),
            span,
            Reason::Other("required to interpolate it"),
        );
        let borrow = self.borrow(Access::Read, place, false, span);
        match format.width {
            0 => self.direct_call(
                items.method_named(&items.interface(items.lang.show).methods, "show"),
                &[ty],
                vec![borrow, out],
                span,
            ),
            _ => self.library_call("write_padded", &[ty], vec![out, borrow, width, align], span),
        }
    }
}
