//! Reads an SVD file. The list of peripherals is parsed at once, and the registers of each when they are first needed.

mod derived;
mod outline;
mod register;
mod xml;

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use roxmltree::Node;
use rustc_hash::FxHashMap;
use svd_parser::elementext::ElementExt;
use svd_parser::svd::{self, RegisterCluster, RegisterProperties};
use tenon_base::{FileId, SourceMap};

pub(crate) use self::derived::{Block, Part, dim_of};
use self::outline::Outline;
pub(crate) use self::register::{Field, Register, Value, ones};
use self::xml::Excerpt;

/// Something wrong, at an offset in the file.
#[derive(Clone)]
pub(crate) struct Problem {
    pub offset: usize,
    pub message: String,
}

impl Problem {
    pub fn new(offset: usize, message: impl Into<String>) -> Problem {
        Problem { offset, message: message.into() }
    }
}

pub(crate) struct Device<'a> {
    files: &'a SourceMap,
    file: FileId,
    defaults: RegisterProperties,
    pub peripherals: Vec<Peripheral>,
    by_name: FxHashMap<String, usize>,
    /// How many elements of arrays have been parsed.
    elements: Cell<u64>,
}

pub(crate) struct Peripheral {
    /// Without its registers.
    pub head: svd::Peripheral,
    pub offset: usize,
    /// Where its `<registers>` is.
    body: Option<Range<usize>>,
    contents: OnceCell<Result<Contents, Problem>>,
}

#[derive(Default)]
struct Contents {
    children: Vec<RegisterCluster>,
    /// One for each child.
    offsets: Vec<usize>,
}

impl<'a> Device<'a> {
    pub fn read(files: &'a SourceMap, file: FileId) -> Result<Device<'a>, String> {
        let (defaults, peripherals, by_name, elements) = Default::default();
        let mut device = Device { files, file, defaults, peripherals, by_name, elements };
        device.read_peripherals().map_err(|problem| device.explain(&problem))?;
        Ok(device)
    }

    fn text(&self) -> &'a str {
        &self.files.file(self.file).text
    }

    /// As `FILE:LINE:COLUMN: MESSAGE`.
    pub fn explain(&self, problem: &Problem) -> String {
        let file = self.files.file(self.file);
        let place = self.files.locate(file.start + file.text.floor_char_boundary(problem.offset) as u32);
        let (line, column) = place.map_or((1, 1), |place| (place.line, place.column));
        let message = problem.message.replace(char::is_control, " ");
        format!("{}:{line}:{column}: {message}", file.name)
    }

    fn read_peripherals(&mut self) -> Result<(), Problem> {
        let outline = Outline::of(self.text())?;
        let excerpt = Excerpt::new(self.text(), outline.rest);
        let document = excerpt.document(&self.elements)?;
        let root = document.root_element();
        self.defaults = excerpt.parse::<RegisterProperties>(root)?;
        if let Some(unit) = root.get_child("addressUnitBits").filter(|_| root.get_child_u32("addressUnitBits") != Ok(8))
        {
            return Err(excerpt.problem(unit, "only chips whose addresses count bytes of 8 bits are supported"));
        }
        let list = root.get_child("peripherals").ok_or_else(|| excerpt.problem(root, "this has no <peripherals>"))?;
        for node in list.children().filter(Node::is_element) {
            let (offset, end) = (excerpt.offset(node.range().start), excerpt.offset(node.range().end - 1));
            let next = outline.registers.partition_point(|body| body.start < offset);
            let body = outline.registers.get(next).filter(|body| body.start < end).cloned();
            let head = excerpt.parse::<svd::Peripheral>(node)?;
            self.by_name.entry(head.name.clone()).or_insert(self.peripherals.len());
            self.peripherals.push(Peripheral { head, offset, body, contents: OnceCell::new() });
        }
        self.peripherals.iter().try_for_each(|peripheral| self.bases(peripheral).map(drop))
    }

    fn contents<'d>(&self, peripheral: &'d Peripheral) -> Result<&'d Contents, Problem> {
        let read = || {
            let mut contents = Contents::default();
            let Some(body) = &peripheral.body else { return Ok(contents) };
            let excerpt = Excerpt::new(self.text(), vec![body.clone()]);
            for node in excerpt.document(&self.elements)?.root_element().children().filter(Node::is_element) {
                contents.children.push(excerpt.parse::<RegisterCluster>(node)?);
                contents.offsets.push(excerpt.offset(node.range().start));
            }
            Ok(contents)
        };
        peripheral.contents.get_or_init(read).as_ref().map_err(Problem::clone)
    }
}
