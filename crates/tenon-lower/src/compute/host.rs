//! Gives the interpreter a constant's functions and data, and refuses it everything else.

use rustc_hash::FxHashMap;
use tenon_base::Diagnostic;
use tenon_c::code::DefinitionKind;
use tenon_check::{BodyId, FunctionKind, Ty};
use tenon_interpret::{Callee, Halt, HeapRole, Host, Memory, Reply, Stop};
use tenon_ir::{Align, Contents, Declaration, FunctionId, Global, GlobalId, Linkage, Signature};

use super::MEMORY_HELD;
use crate::context::Context;
use crate::graph::{MAX_WEIGHT, lower_item};
use crate::item::{Item, Product};

/// The limit on the functions and data that one constant refers to. It stops recursion with ever new type arguments.
const MAX_ITEMS: usize = 100_000;
/// How often the type arguments may reach a new largest size. It counts over the whole run, and not along one chain.
const MAX_GROWTH: u32 = 256;
/// How much of a static gets addresses. An access past that is still refused, only with a vaguer error.
const MAX_VARIABLE: u64 = 1 << 20;

/// The lowered items. They never move, so frames can borrow them while more are added.
pub type Store = boxcar::Vec<Product>;

/// Why the host ended a run.
pub enum Cause {
    /// What the code does, worded to follow "it".
    Effect(&'static str),
    SystemCall,
    EndlessSpecialisation,
    Refused(Box<Diagnostic>),
    /// A function has errors of its own.
    Reported,
}

pub struct Code<'a> {
    pub context: &'a Context<'a>,
    pub cause: Option<Cause>,
    store: &'a Store,
    /// The ids of functions and globals are both positions here.
    items: Vec<(Item, Option<&'a Product>)>,
    ids: FxHashMap<Item, u32>,
    /// The size of the largest type arguments so far, and how often that has grown.
    greatest_weight: u32,
    growth: u32,
}

impl<'a> Code<'a> {
    pub fn new(context: &'a Context<'a>, store: &'a Store) -> Code<'a> {
        Code {
            context,
            cause: None,
            store,
            items: Vec::new(),
            ids: FxHashMap::default(),
            greatest_weight: 0,
            growth: 0,
        }
    }

    pub fn item(&self, id: u32) -> &Item {
        &self.items[id as usize].0
    }

    pub fn function_id(&mut self, item: Item) -> FunctionId {
        FunctionId(self.id(item))
    }

    pub fn receives_result(&self, id: FunctionId) -> bool {
        self.runtime_name(self.item(id.0)) == Some("constant_lies_at")
    }

    fn id(&mut self, item: Item) -> u32 {
        *self.ids.entry(item).or_insert_with_key(|item| {
            self.items.push((item.clone(), None));
            self.items.len() as u32 - 1
        })
    }

    /// The item's name, if it is a function of the prelude.
    fn runtime_name(&self, item: &Item) -> Option<&'a str> {
        let &Item::Code(function, BodyId::FUNCTION, _) = item else { return None };
        let program = self.context.program;
        let name = &program.function(function).name;
        (program.names.prelude_function(name) == Some(function)).then_some(name)
    }

    fn stop(&mut self, cause: Cause) -> Stop {
        self.cause = Some(cause);
        Box::new(Halt::Host)
    }

    fn keep(&mut self, id: u32, product: Product) -> &'a Product {
        let store = self.store;
        self.items[id as usize].1.insert(&store[store.push(product)])
    }

    fn lower(&mut self, id: u32) -> Result<&'a Product, Stop> {
        let (item, known) = self.items[id as usize].clone();
        if let Some(product) = known {
            return Ok(product);
        }
        let program = self.context.program;
        let weight = item.types().iter().fold(0u32, |sum, &ty| sum.saturating_add(program.types.weight(ty)));
        self.growth += u32::from(weight > self.greatest_weight);
        self.greatest_weight = self.greatest_weight.max(weight);
        if weight > MAX_WEIGHT || self.growth > MAX_GROWTH || self.items.len() > MAX_ITEMS {
            return Err(self.stop(Cause::EndlessSpecialisation));
        }
        if let Some((function, _)) = item.source()
            && self.has_errors(function)
        {
            // Without this report, a missing body would be reported too late to count as the cause.
            tenon_check::validate::validate_function(program, function);
            return Err(self.stop(Cause::Reported));
        }
        let (mut product, references) =
            lower_item(self.context, &item).map_err(|refusal| self.stop(Cause::Refused(refusal)))?;
        let ids: Vec<u32> = references.items.into_iter().map(|(item, _)| self.id(item)).collect();
        let function = |id: FunctionId| FunctionId(ids[id.0 as usize]);
        let global = |id: GlobalId| GlobalId(ids[id.0 as usize]);
        match &mut product {
            Product::Function(_, Some(body)) => body.renumber(function, global),
            Product::Data(data) => data.renumber(function, global),
            Product::Function(_, None) => {}
        }
        Ok(self.keep(id, product))
    }

    fn has_errors(&self, function: tenon_check::FunctionId) -> bool {
        let kind = self.context.program.function(function).kind;
        !matches!(kind, FunctionKind::Required | FunctionKind::Intrinsic | FunctionKind::Extern(_))
            && self.context.bodies(function).is_none()
    }
}

impl<'a> Host<'a> for Code<'a> {
    fn function(&mut self, id: FunctionId, memory: &Memory) -> Result<Callee<'a>, Stop> {
        let heap_role = match self.runtime_name(self.item(id.0)) {
            Some("allocate") => Some(HeapRole::Allocate),
            Some("release") => Some(HeapRole::Release),
            Some("reallocate") => Some(HeapRole::Reallocate),
            Some("live_blocks") => return Err(self.stop(Cause::Effect("reads the state of the heap"))),
            Some("print_writer") => return Err(self.stop(Cause::Effect("does I/O"))),
            _ => None,
        };
        let product = if heap_role.is_some() || self.receives_result(id) {
            self.keep(id.0, Product::Function(Declaration::new("", Signature::default()), None))
        } else {
            // Checking the function may run other constants.
            let held = MEMORY_HELD.replace(MEMORY_HELD.get() + memory.used());
            let product = self.lower(id.0);
            MEMORY_HELD.set(held);
            product?
        };
        let Product::Function(declaration, body) = product else { unreachable!("the id is a function's") };
        Ok(Callee { declaration, body: body.as_ref(), heap_role })
    }

    fn global(&mut self, id: GlobalId) -> Result<Option<&'a Global>, Stop> {
        let program = self.context.program;
        let variable = match *self.item(id.0) {
            Item::Static(global) if program.global(global).is_static => Some(program.global(global).ty),
            Item::FileNames | Item::CallTable | Item::ThreadStacks => Some(Ty::VOID),
            Item::C(header, ref symbol) => match &program.headers.definition(header, symbol).kind {
                DefinitionKind::Data(data) if !data.is_writable => None,
                _ => Some(Ty::U8),
            },
            _ => None,
        };
        let product = match variable {
            // It has an address, but any access to it ends the run.
            Some(ty) => {
                let size = program.layout(ty).map_or(0, |layout| layout.size.min(MAX_VARIABLE));
                let empty = Global::constant("", Vec::new(), Vec::new(), Align::BYTE);
                let global = Global { linkage: Linkage::Import, contents: Contents::Zeroed(size), ..empty };
                self.keep(id.0, Product::Data(global))
            }
            None => self.lower(id.0)?,
        };
        let Product::Data(global) = product else { unreachable!("the id is a global's") };
        Ok(Some(global))
    }

    fn system_call(&mut self, _: &mut Memory, _: [u64; 7], _: u64) -> Result<Reply, Stop> {
        Err(self.stop(Cause::SystemCall))
    }

    fn volatile_access(&mut self) -> Result<(), Stop> {
        Err(self.stop(Cause::Effect("does I/O through a volatile access")))
    }

    fn trap_handler(&self, _: u32) -> Option<(FunctionId, [u32; 3])> {
        None
    }
}
