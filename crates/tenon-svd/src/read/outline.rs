//! One quick pass over the whole file, which checks that its tags match and finds the parts that can wait.

use std::ops::Range;

use quick_xml::Reader;
use quick_xml::events::Event;

use super::Problem;

// The parser that builds the trees recurses on nesting, and takes quadratic time over the other two.
const MAX_DEPTH: usize = 64;
const MAX_TAG_BYTES: usize = 4096;
const MAX_ADJACENT_CDATA: u32 = 64;

/// How many elements enclose a child of a `<peripheral>`.
const PERIPHERAL_DEPTH: usize = 3;

#[derive(Default)]
pub(super) struct Outline {
    /// Each `<registers>`.
    pub registers: Vec<Range<usize>>,
    /// What lies between those, without the `<addressBlock>`s, which nothing needs.
    pub rest: Vec<Range<usize>>,
}

impl Outline {
    pub fn of(text: &str) -> Result<Outline, Problem> {
        let (mut reader, mut outline) = (Reader::from_str(text), Outline::default());
        reader.config_mut().expand_empty_elements = true;
        // Where each open element starts.
        let mut open: Vec<usize> = Vec::new();
        let (mut rest_start, mut sections, mut has_device) = (0, 0, false);
        loop {
            let start = reader.buffer_position() as usize;
            let refuse = |message: &str| Err(Problem::new(start, message));
            let event = reader.read_event().map_err(|error| {
                Problem::new(start.max(reader.error_position() as usize), format!("this is not XML: {error}"))
            })?;
            match event {
                Event::Start(tag) if tag.len() > MAX_TAG_BYTES => {
                    return refuse(&format!("this tag is longer than {MAX_TAG_BYTES} bytes"));
                }
                Event::Start(_) if open.len() == MAX_DEPTH => {
                    return refuse(&format!("elements nest more than {MAX_DEPTH} deep"));
                }
                Event::Start(tag) if open.is_empty() && tag.name().0 != "device" => {
                    return refuse("an SVD file holds one <device>, and this is something else");
                }
                Event::Start(_) => {
                    open.push(start);
                    (sections, has_device) = (0, true);
                }
                Event::End(tag) => {
                    let (element, name) =
                        (open.pop().unwrap_or(start)..reader.buffer_position() as usize, tag.name().0);
                    if open.len() == PERIPHERAL_DEPTH && matches!(name, "registers" | "addressBlock") {
                        outline.rest.push(rest_start..element.start);
                        rest_start = element.end;
                        outline.registers.extend((name == "registers").then_some(element));
                    }
                }
                Event::CData(_) if sections == MAX_ADJACENT_CDATA => {
                    return refuse(&format!("this text has more than {MAX_ADJACENT_CDATA} CDATA sections"));
                }
                Event::CData(_) => sections += 1,
                Event::DocType(_) => return refuse("an SVD file cannot have a DOCTYPE or declare entities"),
                Event::Eof => break,
                _ => {}
            }
        }
        outline.rest.push(rest_start..text.len());
        match open.last() {
            Some(&start) => Err(Problem::new(start, "the file ends before this element does")),
            None if !has_device => Err(Problem::new(0, "this is not an SVD file: it has no <device>")),
            None => Ok(outline),
        }
    }
}
