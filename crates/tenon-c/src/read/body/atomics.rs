//! GCC's `__atomic` and `__sync` built-ins. Each is sequentially consistent, whatever order it asks for.
//!
//! They are written in C, as calls of four functions of the compiler's support library. Lowering replaces such a call with
//! an instruction where the CPU has one.

use super::Term;
use crate::CType;
use crate::code::{Atomic, BinaryOp};
use crate::read::Result;
use crate::read::reader::Reader;

/// Without the size that ends each name.
const PRIMITIVES: [(Atomic, &str, &str); 4] = [
    (Atomic::Load, "__atomic_load_", "W @(void *, int);"),
    (Atomic::Store, "__atomic_store_", "void @(void *, W, int);"),
    (Atomic::Add, "__atomic_fetch_add_", "W @(void *, W, int);"),
    (Atomic::CompareSwap, "__sync_val_compare_and_swap_", "W @(void *, W, W);"),
];

/// Nothing moves across a store that is followed by a load.
const FENCE: &str = "({ unsigned word; __atomic_store_n(&word, 0, 5); (void)__atomic_load_n(&word, 5); })";

/// The instruction that does what the function of this name does.
pub(super) fn instruction(name: &str) -> Option<Atomic> {
    let stem = name.strip_suffix(['4', '8'])?;
    PRIMITIVES.iter().find(|primitive| primitive.1 == stem).map(|primitive| primitive.0)
}

/// What an update such as `fetch_or` stores, and whether it gives that or the value before.
fn update(name: &str) -> Option<(&'static str, bool)> {
    let before = name.strip_prefix("fetch_and_").or(name.strip_prefix("fetch_"));
    let stored = match before.or(name.strip_suffix("_and_fetch")).or(name.strip_suffix("_fetch"))? {
        "add" => "old + (U)b",
        "sub" => "old - (U)b",
        "and" => "old & (U)b",
        "or" => "old | (U)b",
        "xor" => "old ^ (U)b",
        "nand" => "~(old & (U)b)",
        _ => return None,
    };
    Some((stored, before.is_none()))
}

impl Reader<'_> {
    /// Whether this is an `_Atomic` number or pointer that code which can run is about to use.
    pub(super) fn is_atomic(&self, ty: &CType) -> bool {
        let is_small = |ty| self.as_number(ty).is_some_and(|number| number.bytes() <= 8);
        matches!(self.resolve(ty), CType::Atomic(inner, _) if is_small(inner)) && self.code.current.is_some()
    }

    /// Reads an `_Atomic` object into a variable. Gives the object's address, and that variable.
    pub(super) fn read_atomic(&mut self, object: Term) -> Result<(Term, Term)> {
        let ty = self.unqualified(&object.ty);
        let (seen, address) = (self.temporary(&ty)?.1, self.address_of(object)?);
        let address = self.cast(address, &ty.pointer())?;
        self.formula("__atomic_load(a, &b, 5)", vec![address.clone(), seen.clone()])?;
        Ok((address, seen))
    }

    /// As `assign`, but it tries again until no other thread has come between.
    pub(super) fn assign_atomic(
        &mut self,
        op: Option<BinaryOp>,
        object: Term,
        value: Term,
    ) -> Result<(Term, Option<Term>)> {
        let (address, seen) = self.read_atomic(object)?;
        let (new, again, after) = (self.temporary(&seen.ty)?.1, self.code.block(), self.code.block());
        self.code.enter(again);
        self.assign(None, new.clone(), seen.clone())?;
        let outcome = self.assign(op, new.clone(), value)?;
        let is_stored = self.formula("__atomic_compare_exchange(a, &b, &c, 0, 5, 5)", vec![address, seen, new])?;
        let is_stored = self.truth(is_stored)?;
        self.code.branch(is_stored, after, again);
        self.code.enter(after);
        Ok(outcome)
    }

    /// `name` is without its prefix. `None` if there is no such built-in, or not for this type.
    pub(super) fn atomic(&mut self, name: &str, arguments: &[Term]) -> Result<Option<Term>> {
        let text = match name {
            "thread_fence" | "signal_fence" | "synchronize" => Some(FENCE.to_owned()),
            "test_and_set" => Some("__atomic_exchange_n((char *)a, 1, 5) != 0".to_owned()),
            "clear" => Some("__atomic_store_n((char *)a, 0, 5)".to_owned()),
            _ => match arguments.first().and_then(|first| self.pointee(&first.ty)) {
                Some(ty) if !self.is_void(ty) => on_object(name, self.size(ty)?),
                _ => None,
            },
        };
        text.map(|text| self.formula(&text, arguments.to_vec())).transpose()
    }
}

/// `T` is the object's type, `U` an unsigned integer of its size, and `W` the word that holds it.
fn on_object(name: &str, size: u64) -> Option<String> {
    let unsigned = |size| [(1, "char"), (2, "short"), (4, "int"), (8, "long long")].into_iter().find(|it| it.0 == size);
    let (narrow, (bytes, wide)) = (unsigned(size)?.1, unsigned(size.max(4))?);
    let [load, store, add, compare_swap] = PRIMITIVES.map(|(_, stem, _)| format!("{stem}{bytes}"));
    let change = |condition: &str, stored: &str| {
        format!(
            "W seen = {load}(word, 5), was;
            do {{
                old = (was = seen) >> shift;
                if (!({condition})) break;
                seen = {compare_swap}(word, was, was & ~((W)(U)-1 << shift) | (W)(U)({stored}) << shift);
            }} while (seen != was);"
        )
    };
    let put = |value: &str| if size < 4 { change("1", value) } else { format!("{store}(word, {value}, 5);") };
    let report = "old == *(U *)b || (*(U *)b = old, 0);";
    let code = match name {
        "load_n" => format!("(T)(U)({load}(word, 5) >> shift);"),
        "load" => format!("(void)(*(U *)b = {load}(word, 5) >> shift);"),
        "store_n" => put("(U)(T)b"),
        "store" => put("*(U *)b"),
        "lock_release" => put("0"),
        "exchange_n" | "lock_test_and_set" => change("1", "(T)b") + "(T)old;",
        "exchange" => change("1", "*(U *)b") + "(void)(*(U *)c = old);",
        "compare_exchange_n" => change("old == *(U *)b", "(T)c") + report,
        "compare_exchange" => change("old == *(U *)b", "*(U *)c") + report,
        "val_compare_and_swap" => change("old == (U)b", "(T)c") + "(T)old;",
        "bool_compare_and_swap" => change("old == (U)b", "(T)c") + "old == (U)b;",
        _ => {
            let (stored, gives_new) = update(name)?;
            let step = match stored.strip_prefix("old ").filter(|rest| size >= 4 && rest.starts_with(['+', '-'])) {
                Some(amount) => format!("old = {add}(word, {amount}, 5);"),
                None => change("1", stored),
            };
            format!("{step} (T)(U)({});", if gives_new { stored } else { "old" })
        }
    };
    let declare = |(_, stem, prototype): (_, &str, &str)| prototype.replace('@', &format!("{stem}{bytes}"));
    let offset = if size < 4 { "(size_t)a & 3" } else { "0" };
    Some(format!(
        "({{ typedef __typeof__((void)0, *a) T; typedef unsigned {narrow} U; typedef unsigned {wide} W; {}
            const int offset = {offset}, shift = 8 * offset; void *word = (char *)a - offset; U old; {code} }})",
        PRIMITIVES.map(declare).concat()
    ))
}
