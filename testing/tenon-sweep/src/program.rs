//! A use of a function or macro as C and Tenon write it, and what Tenon makes of many.

use anyhow::{Result, bail};
use tenon_base::OptLevel;
use tenon_lang::{Emit, report};

use crate::workshop::Workshop;

#[derive(Clone, PartialEq)]
pub enum Argument {
    /// A variable, with its type in C and in Tenon.
    Variable(String, String),
    /// A literal or a type, as C and Tenon write it.
    Written(String, String),
}

impl Argument {
    pub fn variable(c: &str, tenon: &str) -> Argument {
        Argument::Variable(c.to_owned(), tenon.to_owned())
    }

    pub fn written(c: &str, tenon: &str) -> Argument {
        Argument::Written(c.to_owned(), tenon.to_owned())
    }
}

#[derive(Clone, PartialEq)]
pub struct Use {
    pub name: String,
    pub arguments: Option<Vec<Argument>>,
    /// It ends with a `;`, so C cannot use its value.
    pub is_statement: bool,
}

/// A C name as it follows a header's alias.
pub fn tenon_name(name: &str) -> String {
    format!("h.{name}{}", if tenon_syntax::is_reserved(name) { "_" } else { "" })
}

impl Use {
    pub fn name(name: &str) -> Use {
        Use { name: name.to_owned(), arguments: None, is_statement: false }
    }

    fn call(&self, name: String, is_c: bool) -> String {
        let write = |(index, argument): (usize, &Argument)| match argument {
            Argument::Variable(..) => format!("given{index}"),
            Argument::Written(c, tenon) => String::clone(if is_c { c } else { tenon }),
        };
        let list = self.arguments.as_ref().map(|all| all.iter().enumerate().map(write).collect::<Vec<_>>().join(", "));
        list.map_or(name.clone(), |list| format!("{name}({list})"))
    }

    pub fn in_c(&self) -> String {
        self.call(self.name.clone(), true)
    }

    pub fn in_tenon(&self) -> String {
        self.call(tenon_name(&self.name), false)
    }

    /// The position of each variable among the arguments, and its type in C and in Tenon.
    pub fn variables(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        self.arguments.iter().flatten().enumerate().filter_map(|(index, argument)| match argument {
            Argument::Variable(c, tenon) => Some((index, &**c, &**tenon)),
            _ => None,
        })
    }
}

/// For each use, the reason if Tenon cannot build it.
pub fn refusals(workshop: &Workshop, uses: &[&Use]) -> Result<Vec<Option<String>>> {
    let line = |(number, used): (usize, &&Use)| {
        let variables: String =
            used.variables().map(|(index, _, ty)| format!("var given{index} = *(all as *({ty})); ")).collect();
        format!("export fn use{number}(all: *u8) {{ unsafe {{ {variables}_ = {}; }} }}", used.in_tenon())
    };
    Ok(build(workshop, uses.iter().enumerate().map(line).collect(), OptLevel::None)?.1)
}

/// Builds an object from the lines that Tenon takes. Gives that, and the reason for each line that it refuses.
pub fn build(workshop: &Workshop, mut lines: Vec<String>, level: OptLevel) -> Result<(Vec<u8>, Vec<Option<String>>)> {
    let mut refusals = vec![None; lines.len()];
    loop {
        let mut compilation = workshop.tenon(&lines.join("\n"), level);
        if let Some(object) = compilation.build(Emit::Object) {
            return Ok((object, refusals));
        }
        for error in compilation.diagnostics.iter().filter(|it| it.is_error()) {
            let place = compilation.sources.locate(error.primary.span.start);
            let place = place.filter(|at| compilation.sources.file(at.file).name == "uses.tn");
            let Some(index) = place.map(|at| at.line as usize - 1).filter(|&index| index < lines.len()) else {
                bail!("{}", report::text(&compilation.sources, std::slice::from_ref(error), false));
            };
            refusals[index].get_or_insert(error.notes.first().unwrap_or(&error.message).clone());
            lines[index].clear();
        }
    }
}
