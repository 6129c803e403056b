//! How a function is entered and left, for people: where its arguments arrive, and its prologue and epilogue as text.
//!
//! The emitter leaves [`Note`](crate::marks::Note)s among the lines of a listing, and they are read back here.

use std::sync::Arc;

use tenon_ir::{FunctionId, Module, Type};

use crate::convention::{Conventions, Position};
use crate::marks::NOTE_MARK;
use crate::{FrameStep, Reg};

#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub steps: Vec<FrameStep>,
    pub purpose: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Arrival {
    Register(Reg),
    /// In the caller's argument area.
    Stack {
        offset: u32,
        size: u32,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Outline {
    pub prologue: Vec<Line>,
    /// The last epilogue in the code. Empty if the function never returns.
    pub epilogue: Vec<Line>,
}

impl Outline {
    pub(crate) fn read(listing: &str, steps: &[(u32, FrameStep)]) -> Outline {
        let (mut outline, mut lines, mut purpose) = (Outline::default(), Vec::<Line>::new(), None);
        let mut open = None;
        for text in listing.lines() {
            match text.strip_prefix(NOTE_MARK).and_then(|note| note.split_at_checked(1)) {
                Some((part @ ("p" | "e"), _)) => (open, purpose) = (Some(part), None),
                Some(("x", _)) if open.take() == Some("p") => outline.prologue = std::mem::take(&mut lines),
                Some(("x", _)) => outline.epilogue = std::mem::take(&mut lines),
                Some(("s", index)) => {
                    let step = index.parse().ok().map(|index: usize| steps[index].1);
                    lines.last_mut().into_iter().for_each(|line| line.steps.extend(step));
                    purpose = None;
                }
                Some((_, text)) => purpose = Some(text.to_owned()),
                None if open.is_some() => {
                    lines.push(Line { text: text.trim().to_owned(), steps: Vec::new(), purpose: purpose.clone() })
                }
                None => {}
            }
        }
        outline
    }
}

/// Where a function's arguments arrive and its results leave.
#[derive(Clone, Debug, Default)]
pub struct Passing {
    /// Each scalar argument, with the name of the source parameter that it belongs to, if known.
    pub arguments: Vec<(Option<Arc<str>>, Arrival)>,
    pub results: Vec<Reg>,
}

impl Passing {
    /// `legal` is `original` after legalisation, which splits a 64-bit parameter into two words. A C signature has its
    /// places from the start.
    pub(crate) fn of([original, legal]: [&Module; 2], conventions: &Conventions, function: FunctionId) -> Passing {
        let (declared, word) = (&original.functions[function], original.target.word_bytes());
        let signature = declared.signature.foreign.as_ref().map_or(&legal.functions[function], |_| declared);
        let signature = &signature.signature;
        let words = |ty: Type| 0..ty.bytes().div_ceil(word);
        let names = declared.signature.parameters.iter().enumerate().flat_map(|(index, parameter)| {
            let name = declared.details.as_ref().and_then(|details| details.parameter_names.get(index).cloned());
            words(parameter.ty).map(move |_| name.clone())
        });
        let (types, mut positions) = (signature.parameters.iter().map(|parameter| parameter.ty), Vec::new());
        conventions.place_arguments(signature.foreign.as_ref(), types.clone(), &mut positions);
        let arrivals = positions.into_iter().zip(types).flat_map(|(position, ty)| {
            words(ty).map(move |index| match position {
                // A double register of 32-bit Arm is two single ones.
                Position::Register(register) if index > 0 => Some(Arrival::Register(Reg::float(register.number() + 1))),
                Position::Register(register) => Some(Arrival::Register(register)),
                Position::Stack(at) => {
                    Some(Arrival::Stack { offset: at as u32 + index * word, size: ty.bytes().min(word) })
                }
                Position::StackBlock { offset, size, .. } => Some(Arrival::Stack { offset: offset as u32, size }),
                Position::X87 | Position::Upper => None,
            })
        });
        let arguments = names.zip(arrivals).filter_map(|(name, arrival)| Some((name, arrival?))).collect();
        let mut results = Vec::new();
        conventions.place_results(signature.foreign.as_ref(), signature.results.iter().copied(), &mut results);
        let register = |position| if let Position::Register(register) = position { Some(register) } else { None };
        Passing { arguments, results: results.into_iter().filter_map(register).collect() }
    }
}
