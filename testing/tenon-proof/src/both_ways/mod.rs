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

/// The compilers that are not their targets' reference compilers.
pub const SECOND_RIGS: [Rig; 2] = [Rig::X86_64_LINUX_CLANG, Rig::RISCV32_LINUX_CLANG];

/// The reference compilers of every target that Tenon builds for.
pub fn rigs() -> impl Iterator<Item = Rig> {
    let targets = tenon_base::Target::ALL.into_iter().filter(|target| target.abi().name() == target.name);
    targets.map(|target| Rig::new(target.abi())).chain(SECOND_RIGS)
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

/// One scalar of a value. One of 16 bytes is two leaves.
struct Leaf {
    /// The fields and indices that lead to it in Tenon.
    path: String,
    /// Those that lead in C to the scalar, or to the complex number or vector that it is part of.
    c_path: String,
    /// Where it is in what `c_path` leads to.
    offset: usize,
    ty: CaseType,
    /// For a scalar of 16 bytes, 0 for its low half and 1 for its high half.
    half: Option<usize>,
}

impl Case {
    /// Only one member of a union holds a value.
    fn chosen_member(&self, record: &crate::Record) -> usize {
        (self.number as usize / 2) % record.fields.len()
    }

    fn leaves(&self, ty: &CaseType) -> Vec<Leaf> {
        let within = |step: String, inner| {
            let lead =
                move |leaf: Leaf| Leaf { path: step.clone() + &leaf.path, c_path: step.clone() + &leaf.c_path, ..leaf };
            self.leaves(inner).into_iter().map(lead)
        };
        let element = |step: String, index: usize, ty: &Type| {
            let ty = CaseType::Scalar(ty.clone());
            let offset = index * ty.size(self.target);
            self.leaves(&ty).into_iter().map(move |leaf| Leaf {
                path: step.clone(),
                offset: offset + leaf.offset,
                ..leaf
            })
        };
        let leaf = |half: Option<usize>| Leaf {
            path: String::new(),
            c_path: String::new(),
            offset: 8 * half.unwrap_or(0),
            ty: ty.clone(),
            half,
        };
        match ty {
            CaseType::Array(element, length) => {
                (0..length.unwrap_or(0)).flat_map(|index| within(format!("[{index}]"), element)).collect()
            }
            CaseType::Record(record) => (record.fields.iter().enumerate())
                .filter(|&(index, _)| !record.is_union || index == self.chosen_member(record))
                .flat_map(|(index, field)| within(format!(".m{index}"), &field.ty))
                .collect(),
            CaseType::Vector { element: lane, length, .. } => {
                (0..*length as usize).flat_map(|index| element(format!(".lanes[{index}]"), index, lane)).collect()
            }
            CaseType::Scalar(ty) if let Some(half) = ty.complex_half() => {
                element(".re".to_owned(), 0, half).chain(element(".im".to_owned(), 1, half)).collect()
            }
            _ if ty.size(self.target) == 16 => vec![leaf(Some(0)), leaf(Some(1))],
            _ => vec![leaf(None)],
        }
    }
}
