//! Makes compiled Tenon and compiled C call each other. See `support/both-ways.c` for what is checked.

mod c_side;
mod tenon_side;

use tenon_abi::Type;
use tenon_base::OptLevel;
use tenon_lang::Emit;
use tenon_rig::{Result, Rig};

use crate::{Case, CaseType, batch, tenon};

const SUPPORT: [(&str, &str); 3] = [
    ("both-ways.h", include_str!("../../support/both-ways.h")),
    ("both-ways.c", include_str!("../../support/both-ways.c")),
    ("guard.S", include_str!("../../support/guard.S")),
];

/// The reference compilers of every target that Tenon builds for.
pub fn rigs() -> impl Iterator<Item = Rig> {
    let targets = tenon_base::Target::ALL.into_iter().filter(|target| target.abi().name() == target.name);
    targets.map(|target| Rig::new(target.abi())).chain([Rig::X86_64_LINUX_CLANG])
}

/// Runs the cases in one program, and describes each that fails.
pub fn check(rig: Rig, level: OptLevel, cases: &[Case]) -> Result<Vec<String>> {
    let failures = batch::run(rig, cases, |cases| {
        let mut files = SUPPORT.map(|(name, text)| (name, text.into())).to_vec();
        files.push(("cases.c", c_side::write(rig.target, cases).into()));
        files.push(("tenon.o", tenon::build(rig.target, level, Emit::Object, &tenon_side::write(cases))?));
        Ok(files)
    })?;
    Ok(failures.into_iter().map(|(case, report)| format!("{rig}, {level:?}:\n{}{report}", case.to_c())).collect())
}

/// One scalar of a value, with the fields and indices that lead to it in both languages. A 128-bit integer is
/// two leaves.
struct Leaf<'a> {
    path: String,
    ty: &'a CaseType,
    /// For a 128-bit integer, 0 for its low half and 1 for its high half.
    half: Option<usize>,
}

impl Case {
    /// Only one member of a union holds a value.
    fn chosen_member(&self, record: &crate::Record) -> usize {
        (self.number as usize / 2) % record.fields.len()
    }

    fn leaves<'a>(&self, ty: &'a CaseType) -> Vec<Leaf<'a>> {
        let within = |step: String, inner| {
            self.leaves(inner).into_iter().map(move |leaf| Leaf { path: format!("{step}{}", leaf.path), ..leaf })
        };
        match ty {
            CaseType::Array(element, length) => {
                (0..length.unwrap_or(0)).flat_map(|index| within(format!("[{index}]"), element)).collect()
            }
            CaseType::Record(record) => (record.fields.iter().enumerate())
                .filter(|&(index, _)| !record.is_union || index == self.chosen_member(record))
                .flat_map(|(index, field)| within(format!(".m{index}"), &field.ty))
                .collect(),
            CaseType::Scalar(Type::I128 | Type::U128) => {
                [0, 1].map(|half| Leaf { path: String::new(), ty, half: Some(half) }).into()
            }
            _ => vec![Leaf { path: String::new(), ty, half: None }],
        }
    }
}
