//! Describes one function's stack frame for `tenon frame`.

use tenon_abi::{Register, RegisterClass};
use tenon_base::{Diagnostic, Span, Target};
use tenon_codegen::{AreaKind, Arrival, Bank, CompiledFunction, FrameStep, Line, Outline, Passing, Program, Reg};
use tenon_ir::{Linkage, Module};

/// The suffix that names an export's C entry point, where that is a wrapper around the body.
const C_ENTRY: &str = ".as_c";

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RegionKind {
    Incoming,
    ReturnAddress,
    FramePointer,
    Saved,
    /// Where Xtensa's window handlers put registers.
    Window,
    Local,
    Temporary,
    Spill,
    Outgoing,
    Padding,
}

/// A part of a frame. If the frame is realigned at run time, only one of the two offsets is known.
#[derive(Clone, Debug)]
pub struct Region {
    pub kind: RegionKind,
    /// The name of the parameter, register or variable, or else a description.
    pub name: String,
    pub size: u32,
    /// From the stack pointer.
    pub offset: Option<i64>,
    /// From the top, which is the stack pointer before the call.
    pub from_top: Option<i64>,
}

pub struct FrameView {
    pub name: String,
    pub target: Target,
    /// Whether the output holds the function. If not, this is a copy that was compiled to be shown.
    pub is_in_output: bool,
    pub size: u32,
    pub align: u32,
    pub stack_pointer: &'static str,
    /// The frame pointer's register, and its offset from the top.
    pub frame_pointer: Option<(&'static str, i64)>,
    /// The parameters that arrive in registers.
    pub registers: Vec<(String, Vec<&'static str>)>,
    /// From the highest address down. Locals that are never in use together may overlap.
    pub regions: Vec<Region>,
    /// Each instruction, and what it does.
    pub prologue: Vec<[String; 2]>,
    pub epilogue: Vec<[String; 2]>,
}

/// Finds a function by its name in backtraces. Type arguments may be left out if there is only one instance.
pub(crate) fn find(module: &Module, program: &Program, name: &str) -> Result<FrameView, Box<Diagnostic>> {
    let declared = |function: &CompiledFunction| &module.functions[function.function];
    let is_in_output =
        |function: &CompiledFunction| program.stacks.as_ref().is_none_or(|stacks| stacks.is_emitted(function.function));
    let matching = |is_meant: &dyn Fn(&tenon_ir::Declaration) -> bool| {
        Some(program.functions.iter().filter(|function| is_meant(declared(function))).collect::<Vec<_>>())
            .filter(|found| !found.is_empty())
    };
    let found = matching(&|it| *it.name == *name)
        .or_else(|| matching(&|it| it.linkage == Linkage::Export && name.strip_suffix(C_ENTRY) == Some(&it.name)))
        .or_else(|| matching(&|it| without_type_arguments(&it.name) == name));
    let Some(found) = found else {
        let own = program.functions.iter().map(declared).filter(|it| it.kept);
        let closest = own.min_by_key(|it| strsim::levenshtein(&it.name, name));
        let error = Diagnostic::error(Span::NONE, format!("there is no function `{name}` with code of its own"));
        let error =
            closest.into_iter().fold(error, |error, it| error.note(format!("the closest name is `{}`", it.name)));
        return Err(Box::new(error.note("`tenon stack` lists them; a generic function has code only if it is used")));
    };
    let mut names: Vec<String> = found.iter().map(|function| format!("`{}`", declared(function).name)).collect();
    names.sort();
    names.dedup();
    if names.len() > 1 {
        let error = Diagnostic::error(Span::NONE, format!("`{name}` has several specialisations"));
        return Err(Box::new(error.note(format!("choose one of {}", names.join(", ")))));
    }
    let claim = |function: &&CompiledFunction| {
        (is_in_output(function), declared(function).linkage == Linkage::Local, function.frame.size)
    };
    let function = found.into_iter().max_by_key(claim).expect("one was found");
    Ok(view(
        module,
        function,
        program.passing.get(function.function.0 as usize).unwrap_or(&Passing::default()),
        is_in_output(function),
    ))
}

fn without_type_arguments(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |&character: &char| {
        depth += i32::from(character == '<');
        let was_outside = depth == 0;
        depth -= i32::from(character == '>');
        was_outside
    };
    name.chars().filter(is_outside).collect()
}

pub(crate) fn named_register(target: Target, register: Reg) -> Register {
    let class = if register.bank() == Bank::Float { RegisterClass::Float } else { RegisterClass::General };
    Register::new(target.abi().architecture(), class, register.number()).expect("the back end uses the CPU's registers")
}

/// What is needed to name registers and places.
struct Machine {
    target: Target,
    roles: &'static tenon_abi::RegisterRoles,
    window: Option<&'static tenon_abi::Window>,
}

impl Machine {
    fn register(&self, register: Reg) -> Register {
        named_register(self.target, register)
    }

    fn saved_kind(&self, register: Reg) -> RegionKind {
        match self.register(register) {
            register if Some(register) == self.roles.return_address => RegionKind::ReturnAddress,
            register if register == self.roles.frame_pointer => RegionKind::FramePointer,
            _ => RegionKind::Saved,
        }
    }

    /// Describes the registers that one instruction saves or restores.
    fn saved_names(&self, registers: &[Reg]) -> String {
        let describe = |(index, &register): (usize, &Reg)| match (self.saved_kind(register), self.register(register)) {
            (RegionKind::ReturnAddress, name) => format!("the return address, {name}"),
            (_, name) if index > 0 && registers.len() > 2 => name.to_string(),
            (_, name) => format!("the caller's {name}"),
        };
        let mut names: Vec<String> = registers.iter().enumerate().map(describe).collect();
        let last = names.pop().unwrap_or_default();
        if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
    }
}

fn view(module: &Module, function: &CompiledFunction, passing: &Passing, is_in_output: bool) -> FrameView {
    let (declared, frame, target) = (&module.functions[function.function], &function.frame, module.target);
    let convention =
        declared.signature.foreign.as_ref().map_or(target.abi().convention(), |foreign| foreign.convention);
    let machine = Machine { target, roles: convention.registers(), window: convention.frame().window.as_ref() };
    let outline = function.outline.as_ref().expect("a listing was asked for");
    let home_space = declared.signature.foreign.as_ref().map_or(0, |_| convention.frame().home_space);

    let mut registers: Vec<(String, Vec<&str>)> = Vec::new();
    for (name, arrival) in &passing.arguments {
        let (Arrival::Register(register), name) = (*arrival, name.as_deref().unwrap_or("argument")) else { continue };
        match registers.last_mut().filter(|last| last.0 == name) {
            Some(last) => last.1.push(machine.register(register).name()),
            None => registers.push((name.to_owned(), vec![machine.register(register).name()])),
        }
    }
    let frame_pointer = outline.prologue.iter().flat_map(|line| &line.steps).find_map(|step| match *step {
        FrameStep::FramePointerAt { depth } => Some((machine.roles.frame_pointer.name(), -i64::from(depth))),
        _ => None,
    });
    let on_entry = if machine.roles.return_address.is_none() { target.word_bytes() } else { 0 };
    FrameView {
        name: declared.name.to_string(),
        target,
        is_in_output,
        size: frame.size,
        align: frame.align,
        stack_pointer: machine.roles.stack_pointer.name(),
        frame_pointer,
        registers,
        regions: regions(&machine, function, outline, passing, home_space),
        prologue: explain(&machine, &outline.prologue, on_entry),
        epilogue: explain(&machine, &outline.epilogue, frame.size),
    }
}

fn regions(
    machine: &Machine,
    function: &CompiledFunction,
    outline: &Outline,
    passing: &Passing,
    home_space: u32,
) -> Vec<Region> {
    let (frame, word) = (&function.frame, machine.target.word_bytes());
    let distance = (frame.depth() == frame.size).then_some(i64::from(frame.size));
    let upper = |kind, name: &str, from_top: i64, size| Region {
        kind,
        name: name.to_owned(),
        size,
        offset: distance.map(|distance| from_top + distance),
        from_top: Some(from_top),
    };
    let lower = |kind, name: &str, offset: i64, size| Region {
        kind,
        name: name.to_owned(),
        size,
        offset: Some(offset),
        from_top: distance.map(|distance| offset - distance),
    };

    let mut regions =
        Vec::from_iter((home_space > 0).then(|| upper(RegionKind::Incoming, "home space", 0, home_space)));
    for (name, arrival) in &passing.arguments {
        let (Arrival::Stack { offset, size }, name) = (*arrival, name.as_deref().unwrap_or("argument")) else {
            continue;
        };
        match regions.last_mut().filter(|last| last.name == name) {
            Some(last) => last.size = offset + size - last.from_top.unwrap_or(0) as u32,
            None => regions.push(upper(RegionKind::Incoming, name, offset.into(), size)),
        }
    }
    if machine.roles.return_address.is_none() {
        regions.push(upper(RegionKind::ReturnAddress, "return address", -i64::from(word), word));
    }
    for &step in outline.prologue.iter().flat_map(|line| &line.steps) {
        let FrameStep::Saved { register, depth } = step else { continue };
        let (kind, name) = (machine.saved_kind(register), machine.register(register).name());
        let size = if register.bank() == Bank::Float { machine.roles.preserved_float_bytes } else { word };
        regions.push(upper(
            kind,
            if kind == RegionKind::ReturnAddress { "return address" } else { name },
            -i64::from(depth),
            size,
        ));
    }
    if let Some(window) = machine.window {
        let (base, all) = (window.spill_below_stack_pointer, window.spill_at_top_of_frame);
        regions.push(upper(RegionKind::Window, "a0-a3 of the caller's caller", -i64::from(base), base));
        regions.push(upper(RegionKind::Window, "its own a4-a7", -i64::from(all), all - base));
        regions.push(lower(RegionKind::Window, "the caller's a0-a3", -i64::from(base), base));
        if distance.is_none() {
            regions.push(lower(RegionKind::Saved, "address of the top", (frame.size - all - word).into(), word));
        }
    }
    regions.extend(frame.areas.iter().filter(|area| area.size > 0).map(|area| {
        let (kind, name) = match &area.kind {
            AreaKind::Outgoing => (RegionKind::Outgoing, "outgoing arguments"),
            AreaKind::Spill => (RegionKind::Spill, "spill"),
            AreaKind::Local(_, Some(name)) => (RegionKind::Local, &**name),
            AreaKind::Local(_, None) => (RegionKind::Temporary, "temporary"),
        };
        lower(kind, name, area.offset.into(), area.size)
    }));

    // Sorted as if the stack pointer had not been rounded down.
    let start = |region: &Region| region.offset.unwrap_or(region.from_top.unwrap_or(0) + i64::from(frame.size));
    regions.sort_by_key(|region| (start(region), std::cmp::Reverse(region.size)));
    let (mut padded, mut end, mut was_lower) = (Vec::new(), 0, true);
    for region in regions {
        let (gap, is_lower) = ((start(&region) - end).max(0) as u32, region.offset.is_some());
        if std::mem::replace(&mut was_lower, is_lower) != is_lower {
            padded.push(lower(
                RegionKind::Padding,
                &format!("padding, and up to {} more", frame.depth() - frame.size),
                end,
                gap,
            ));
        } else if gap > 0 && is_lower {
            padded.push(lower(RegionKind::Padding, "padding", end, gap));
        } else if gap > 0 {
            padded.push(upper(RegionKind::Padding, "padding", end - i64::from(frame.size), gap));
        }
        end = end.max(start(&region) + i64::from(region.size));
        padded.push(region);
    }
    padded.reverse();
    padded
}

/// Pairs each instruction with an explanation. `depth` is how far the stack pointer is below the top at the start.
fn explain(machine: &Machine, lines: &[Line], mut depth: u32) -> Vec<[String; 2]> {
    let (stack_pointer, frame_pointer) = (machine.roles.stack_pointer, machine.roles.frame_pointer);
    let is_probed = lines.iter().any(|line| line.purpose.as_ref().is_some_and(|purpose| purpose.contains("page")));
    let mut explain_line = |line: &Line| {
        let (mut saved, mut restored, mut others, before) = (Vec::new(), Vec::new(), Vec::new(), depth);
        for &step in &line.steps {
            match step {
                FrameStep::StackPointerAt { depth: now } => depth = now,
                FrameStep::Saved { register, .. } => saved.push(register),
                FrameStep::Restored { register } => restored.push(register),
                FrameStep::FramePointerAt { .. } => {
                    others.push(format!("link this frame into the chain, in {frame_pointer}"))
                }
                FrameStep::Realigned { align } => {
                    others.push(format!("round {stack_pointer} down to a multiple of {align}"))
                }
                FrameStep::Shadowed { .. } => others.push("copy the return address to the shadow stack".to_owned()),
                FrameStep::Unshadowed { .. } => others.push("take the return address from the shadow stack".to_owned()),
                FrameStep::Framed | FrameStep::Frameless | FrameStep::FramePointerIn { .. } => {}
            }
        }
        match () {
            () if !saved.is_empty() => {
                format!("{} {}", if depth > before { "push" } else { "save" }, machine.saved_names(&saved))
            }
            () if !restored.is_empty() => {
                let returns = if line.text.ends_with("pc}") { ", and return" } else { "" };
                format!(
                    "{} {}{returns}",
                    if depth < before { "pop" } else { "restore" },
                    machine.saved_names(&restored)
                )
            }
            () if !others.is_empty() => others.join("; "),
            () if before == 0 && depth > 0 && machine.window.is_some() => {
                format!("turn the register window, and take {depth} bytes")
            }
            () if depth > before && before == 0 => format!("take {depth} bytes"),
            () if depth > before && is_probed => format!("take the rest, for {depth} bytes in all"),
            () if depth > before => format!("take {} more bytes", depth - before),
            () if depth < before => format!("give back {} bytes", before - depth),
            () if !line.steps.is_empty() => "undo the rounding".to_owned(),
            () if line.text.ends_with(':') => String::new(),
            () => line.purpose.clone().unwrap_or_else(|| "prepare the next step".to_owned()),
        }
    };
    lines.iter().map(|line| [line.text.clone(), explain_line(line)]).collect()
}
