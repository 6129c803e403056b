//! One binary, since each costs a link.

mod declarations;
mod placements;
mod registers;
