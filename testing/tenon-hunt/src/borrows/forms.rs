//! The features of the language that the hunt counts, to show what the accepted programs covered.

macro_rules! forms {
    ($($form:ident: $description:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Debug)]
        pub enum Form { $($form,)* }

        impl Form {
            pub const ALL: &[Form] = &[$(Form::$form,)*];

            pub fn description(self) -> &'static str {
                match self { $(Form::$form => $description,)* }
            }
        }
    };
}

forms! {
    ClosureInField: "a closure in a field",
    ClosureInResult: "a closure in a result",
    ClosureInTypeArgument: "a closure in a type argument",
    ClosureTakesClosure: "a closure that takes a closure",
    ClosureReturnsBorrow: "a closure that returns a borrow",
    ClosureCapturesField: "a closure that captures a field",
    ClosureMovesCapture: "a `move fn` that moves a capture",
    GenericFunctionValue: "a generic function as a value",
    FunctionWithBorrow: "a generic function instantiated with a borrow",
    StructWithBorrow: "a generic struct instantiated with a borrow",
    EnumWithBorrow: "a generic enum instantiated with a borrow",
    ImplForClosure: "an impl for a closure type",
    DefaultMethod: "a call of a default method",
    BoundChain: "a chain of bounds",
    DropStores: "a drop that stores",
    DropCalls: "a drop that calls",
    Dyn: "a `dyn` value",
    DynHoldsExclusive: "a `dyn` value that holds a `&+`",
    OwnFieldStore: "a store or call between a value's own fields",
    RecursiveType: "a recursive type",
    RecursiveFunction: "a recursive function",
    Clone: "`Clone`",
    Keeps: "`@keeps`",
    Vec: "`Vec`",
    Box: "`Box`",
    Map: "`Map`",
    Deque: "`Deque`",
    Optional: "an optional",
    Error: "`error`",
    Buffer: "`Buffer`",
    Iterator: "an iterator",
    IteratorAdapter: "an iterator's adapter",
    IteratorImpl: "an impl of `Iterator`",
    // The rest are those of the programs that share values.
    ScopedThread: "a thread in a scope",
    FreeThread: "a thread outside any scope",
    NestedThread: "a thread started in an inner block or another thread",
    ThreadFromGeneric: "a thread started by a generic function",
    ThreadResult: "a thread with a result",
    Mutex: "a `Mutex`",
    Static: "a static `Mutex`",
    Channel: "a `Channel`",
    Weak: "a `Weak`",
    Atomic: "an `Atomic`",
    PointerInDyn: "a raw pointer in a `dyn` value",
    PointerInClosure: "a raw pointer in a closure",
    MadeJob: "a `dyn` value that a closure or another `dyn` value made",
}

/// A set of forms.
#[derive(Clone, Copy, Default)]
pub struct Forms(u64);

impl Forms {
    pub fn insert(&mut self, form: Form) {
        self.0 |= 1 << form as u32;
    }

    pub fn contains(self, form: Form) -> bool {
        self.0 >> form as u32 & 1 == 1
    }
}
