//! Hands parts of the file to `svd-parser`, and finds the place of what that refuses.

use std::cell::Cell;
use std::ops::Range;

use roxmltree::{Document, Node};
use svd_parser::svd::{self, ValidateLevel};
use svd_parser::{Config, Parse, SVDErrorAt};

use super::Problem;

/// The most elements of all the arrays and lists that are parsed.
const MAX_ELEMENTS: u64 = 1 << 20;

const MAX_NAME_BYTES: usize = 255;

/// Some ranges of the file, joined.
pub(super) struct Excerpt {
    text: String,
    /// Where each range starts in `text`, and in the file.
    starts: Vec<(usize, usize)>,
}

impl Excerpt {
    pub fn new(file: &str, ranges: Vec<Range<usize>>) -> Excerpt {
        let mut excerpt = Excerpt { text: String::new(), starts: Vec::new() };
        for mut range in ranges {
            // XML allows nothing before its declaration, but a blank line there should change nothing.
            if excerpt.starts.is_empty() {
                range.start = range.end - file[range.clone()].trim_start().len();
            }
            excerpt.starts.push((excerpt.text.len(), range.start));
            excerpt.text += &file[range];
        }
        excerpt
    }

    /// The offset in the file of one in the excerpt.
    pub fn offset(&self, offset: usize) -> usize {
        let (own, in_file) = self.starts[self.starts.partition_point(|&(own, _)| own <= offset) - 1];
        in_file + offset - own
    }

    pub fn problem(&self, node: Node, message: impl Into<String>) -> Problem {
        Problem::new(self.offset(node.range().start), message)
    }

    /// The tree, checked for whatever would make `svd-parser` panic or run out of memory.
    pub fn document(&self, elements: &Cell<u64>) -> Result<Document<'_>, Problem> {
        let document = Document::parse(&self.text).map_err(|error| {
            let at = error.pos();
            let line: usize = self.text.split_inclusive('\n').take(at.row as usize - 1).map(str::len).sum();
            let column: usize = self.text[line..].chars().take(at.col as usize - 1).map(char::len_utf8).sum();
            let cause = error.to_string().replace(&format!(" at {at}"), "");
            Problem::new(self.offset(line + column), format!("this is not XML: {cause}"))
        })?;
        for node in document.descendants().filter(Node::is_element) {
            if let Some(message) = hazard(node, elements) {
                return Err(self.problem(node, message));
            }
        }
        Ok(document)
    }

    pub fn parse<T: Parse<Error = SVDErrorAt, Config = Config>>(&self, node: Node) -> Result<T::Object, Problem> {
        T::parse(&node, &config()).map_err(|error| {
            let (node, cause) = culprit(node).unwrap_or((node, error.to_string()));
            self.problem(node, format!("cannot read this <{}>: {cause}", node.tag_name().name()))
        })
    }
}

/// Makers' files break many of the standard's rules in parts that a program never uses.
fn config() -> Config {
    Config::default().validate_level(ValidateLevel::Disabled)
}

fn hazard(node: Node, elements: &Cell<u64>) -> Option<String> {
    let text = || node.text().unwrap_or_default().trim();
    let count = |more: u64| {
        elements.set(elements.get().saturating_add(more));
        (elements.get() > MAX_ELEMENTS).then(|| format!("the arrays have more than {MAX_ELEMENTS} elements in all"))
    };
    match node.tag_name().name() {
        "dim" => count(u64::parse(&node, &()).ok()?),
        "dimIndex" if text().split(',').any(|index| index.len() > MAX_NAME_BYTES) => {
            Some(format!("this has an index that is longer than {MAX_NAME_BYTES} bytes"))
        }
        "dimIndex" => {
            let (first, last) = text().split_once('-')?;
            count(last.parse::<u64>().ok()?.saturating_sub(first.parse().ok()?))
        }
        "name" | "alternateGroup" if text().len() > MAX_NAME_BYTES => {
            Some(format!("this name is longer than {MAX_NAME_BYTES} bytes"))
        }
        "msb" if u32::parse(&node, &()) == Ok(u32::MAX) => Some("no register has this bit".into()),
        "bitRange" if text().contains(&u32::MAX.to_string()) => Some("no register has these bits".into()),
        "writeConstraint" if node.first_element_child().is_none() => Some("this <writeConstraint> is empty".into()),
        _ => None,
    }
}

/// The innermost element that fails to parse, and why. `svd-parser` keeps the place of an error to itself.
fn culprit<'a, 'x>(parent: Node<'a, 'x>) -> Option<(Node<'a, 'x>, String)> {
    fn failure<T: Parse<Error = SVDErrorAt, Config = Config>>(node: Node) -> Option<String> {
        T::parse(&node, &config()).err().map(|error| error.to_string())
    }
    parent.children().filter(Node::is_element).find_map(|node| {
        let cause = match node.tag_name().name() {
            "fields" | "enumeratedValues" => return culprit(node),
            "cluster" => failure::<svd::Cluster>(node),
            "register" => failure::<svd::Register>(node),
            "field" => failure::<svd::Field>(node),
            "enumeratedValue" => failure::<svd::EnumeratedValue>(node),
            "interrupt" => failure::<svd::Interrupt>(node),
            "access" => failure::<svd::Access>(node),
            "modifiedWriteValues" => failure::<svd::ModifiedWriteValues>(node),
            "readAction" => failure::<svd::ReadAction>(node),
            "baseAddress" | "resetValue" | "resetMask" | "value" => {
                u64::parse(&node, &()).is_err().then(|| "it is not a number of at most 64 bits".into())
            }
            "addressOffset" | "size" | "dim" | "dimIncrement" | "bitOffset" | "bitWidth" | "lsb" | "msb" => {
                u32::parse(&node, &()).is_err().then(|| "it is not a number of at most 32 bits".into())
            }
            _ => None,
        }?;
        Some(culprit(node).unwrap_or((node, cause)))
    })
}
