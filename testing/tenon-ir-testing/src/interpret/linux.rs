//! Emulates the Linux system calls that the standard library uses. Files are in memory, and the clock is simulated.

use tenon_base::{Cpu, Target};
use tenon_interpret::{Halt, Kind, Memory, Reply, Stop, fault};
use tenon_ir::{Align, Type};

use super::Options;
use crate::linux_calls::LinuxCalls;

#[derive(Clone, Copy)]
enum SystemCall {
    Read,
    Write,
    OpenAt,
    Close,
    UnlinkAt,
    Ioctl,
    Map,
    Unmap,
    Remap,
    Clock,
    Sleep,
    Yield,
    Affinity,
    Futex,
    Clone,
    ThreadId,
    Protect,
    EndThread,
    Exit,
}

impl SystemCall {
    fn numbered(calls: &LinuxCalls, number: u64) -> Option<SystemCall> {
        let all = [
            (calls.read, SystemCall::Read),
            (calls.write, SystemCall::Write),
            (calls.openat, SystemCall::OpenAt),
            (calls.close, SystemCall::Close),
            (calls.unlinkat, SystemCall::UnlinkAt),
            (calls.ioctl, SystemCall::Ioctl),
            (calls.mmap, SystemCall::Map),
            (calls.munmap, SystemCall::Unmap),
            (calls.mremap, SystemCall::Remap),
            (calls.clock_gettime, SystemCall::Clock),
            (calls.clock_nanosleep, SystemCall::Sleep),
            (calls.sched_yield, SystemCall::Yield),
            (calls.sched_getaffinity, SystemCall::Affinity),
            (calls.futex, SystemCall::Futex),
            (calls.clone, SystemCall::Clone),
            (calls.gettid, SystemCall::ThreadId),
            (calls.mprotect, SystemCall::Protect),
            (calls.exit, SystemCall::EndThread),
            (calls.exit_group, SystemCall::Exit),
        ];
        all.into_iter().find(|&(known, _)| known == number).map(|(_, call)| call)
    }
}

/// Each is returned negated.
#[derive(Clone, Copy)]
enum Errno {
    NoEntry = 2,
    BadDescriptor = 9,
    TryAgain = 11,
    NoMemory = 12,
    Exists = 17,
    NotTerminal = 25,
    NotImplemented = 38,
}

const ACCESS_MODE: u64 = 0o3;
const READ_ONLY: u64 = 0o0;
const WRITE_ONLY: u64 = 0o1;
const CREATE: u64 = 0o100;
const EXCLUSIVE: u64 = 0o200;
const TRUNCATE: u64 = 0o1000;
const APPEND: u64 = 0o2000;

const FUTEX_WAKE: u64 = 1;

const PAGE: u64 = 4096;
const NANOSECONDS: u64 = 1_000_000_000;
/// Any date would do.
const FIRST_SECOND: u64 = 1_700_000_000;

enum Descriptor {
    Stdin { position: usize },
    Stdout,
    Stderr,
    File { path: Vec<u8>, position: usize, flags: u64 },
}

pub(super) struct Linux {
    target: Target,
    pub world: Options,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub exit_status: Option<u8>,
    descriptors: Vec<Option<Descriptor>>,
    nanoseconds: u64,
    has_threads: bool,
}

impl Linux {
    pub fn new(target: Target, world: Options) -> Linux {
        let descriptors = [Descriptor::Stdin { position: 0 }, Descriptor::Stdout, Descriptor::Stderr].map(Some).into();
        Linux {
            target,
            world,
            stdout: Vec::new(),
            stderr: Vec::new(),
            exit_status: None,
            descriptors,
            nanoseconds: FIRST_SECOND * NANOSECONDS,
            has_threads: false,
        }
    }

    /// Lays out the argument count, the arguments, the environment and an empty auxiliary vector.
    pub fn first_stack(target: Target, world: &Options, memory: &mut Memory) -> Result<u64, Stop> {
        let mut place = |bytes: &[u8]| {
            let address = memory.allocate(Kind::Variable, bytes.len() as u64, Align::new(16));
            let address = address.ok_or_else(|| fault("the arguments are too large"))?;
            memory.write(address, bytes.len() as u64)?.copy_from_slice(bytes);
            Ok(address)
        };
        let mut words = vec![world.arguments.len() as u64];
        for texts in [&world.arguments, &world.environment] {
            for text in texts {
                words.push(place(&[text.as_slice(), &[0]].concat())?);
            }
            words.push(0);
        }
        words.extend([0, 0]);
        let word_bytes = target.word_bytes() as usize;
        place(&words.iter().flat_map(|word| word.to_le_bytes().into_iter().take(word_bytes)).collect::<Vec<_>>())
    }

    pub fn system_call(
        &mut self,
        memory: &mut Memory,
        [number, first, second, third, fourth, fifth, _]: [u64; 7],
        now: u64,
    ) -> Result<Reply, Stop> {
        let result = match SystemCall::numbered(LinuxCalls::of(self.target.cpu), number) {
            Some(SystemCall::Read) => self.read(first, memory.write(second, third)?),
            Some(SystemCall::Write) => self.write(first, memory.read(second, third)?),
            Some(SystemCall::OpenAt) => self.open(memory.c_string(second)?, third),
            Some(SystemCall::Close) => {
                self.descriptors.get_mut(first as usize).and_then(Option::take).map(|_| 0).ok_or(Errno::BadDescriptor)
            }
            Some(SystemCall::UnlinkAt) => {
                self.world.files.remove(memory.c_string(second)?).map(|_| 0).ok_or(Errno::NoEntry)
            }
            Some(SystemCall::Ioctl) => Err(Errno::NotTerminal),
            Some(SystemCall::Map) => map(memory, second),
            Some(SystemCall::Unmap) => unmap(memory, first, second).map(|()| Ok(0))?,
            Some(SystemCall::Remap) => match map(memory, third) {
                Ok(address) => {
                    let kept = memory.read(first, second.min(third))?.to_vec();
                    memory.write(address, kept.len() as u64)?.copy_from_slice(&kept);
                    unmap(memory, first, second).map(|()| Ok(address))?
                }
                failure => failure,
            },
            Some(SystemCall::Clock) => {
                self.nanoseconds = self.nanoseconds.saturating_add(1000);
                let time = self.nanoseconds.saturating_add(now);
                memory.store(second, Type::I64, time / NANOSECONDS)?;
                memory.store(second + 8, Type::I64, time % NANOSECONDS).map(|()| Ok(0))?
            }
            Some(SystemCall::Sleep) => return Ok(Reply::Wait { word: 0, nanoseconds: Some(duration(memory, third)?) }),
            Some(SystemCall::Yield) => return Ok(Reply::Wait { word: 0, nanoseconds: Some(0) }),
            // Two cores.
            Some(SystemCall::Affinity) => memory.store(third, Type::I8, 0b11).map(|()| Ok(8))?,
            Some(SystemCall::Futex) if second & FUTEX_WAKE != 0 => return Ok(Reply::Wake { word: first }),
            Some(SystemCall::Futex) if memory.load(first, Type::I32)? != third => Err(Errno::TryAgain),
            Some(SystemCall::Futex) => {
                let nanoseconds = (fourth != 0).then(|| duration(memory, fourth)).transpose()?;
                return Ok(Reply::Wait { word: first, nanoseconds });
            }
            Some(SystemCall::Clone) => {
                self.has_threads = true;
                let (cleared_at_end, thread_pointer) =
                    if self.target.cpu == Cpu::X86_64 { (fourth, fifth) } else { (fifth, fourth) };
                return Ok(Reply::StartThread { stack: second, thread_pointer, cleared_at_end });
            }
            Some(SystemCall::ThreadId) => return Ok(Reply::ThreadId),
            // Only a stack's guard is protected, and the machine's frames lie elsewhere.
            Some(SystemCall::Protect) => Ok(0),
            Some(SystemCall::EndThread) if self.has_threads => return Ok(Reply::EndThread),
            Some(SystemCall::Exit | SystemCall::EndThread) => {
                self.exit_status = Some(first as u8);
                return Err(Box::new(Halt::Host));
            }
            None => Err(Errno::NotImplemented),
        };
        Ok(Reply::Value(result.unwrap_or_else(|errno| (errno as u64).wrapping_neg())))
    }

    fn open(&mut self, path: &[u8], flags: u64) -> Result<u64, Errno> {
        match self.world.files.contains_key(path) {
            true if flags & CREATE != 0 && flags & EXCLUSIVE != 0 => return Err(Errno::Exists),
            true if flags & TRUNCATE == 0 => {}
            false if flags & CREATE == 0 || path.is_empty() => return Err(Errno::NoEntry),
            _ => _ = self.world.files.insert(path.to_vec(), Vec::new()),
        }
        let number = self.descriptors.iter().position(Option::is_none).unwrap_or_else(|| {
            self.descriptors.push(None);
            self.descriptors.len() - 1
        });
        self.descriptors[number] = Some(Descriptor::File { path: path.to_vec(), position: 0, flags });
        Ok(number as u64)
    }

    fn read(&mut self, descriptor: u64, buffer: &mut [u8]) -> Result<u64, Errno> {
        let (contents, position) = match self.descriptors.get_mut(descriptor as usize) {
            Some(Some(Descriptor::Stdin { position })) => (Some(&self.world.stdin), position),
            Some(Some(Descriptor::File { path, position, flags })) if *flags & ACCESS_MODE != WRITE_ONLY => {
                (self.world.files.get(path), position)
            }
            _ => return Err(Errno::BadDescriptor),
        };
        let rest = contents.and_then(|contents| contents.get(*position..)).unwrap_or_default();
        let count = rest.len().min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        *position += count;
        Ok(count as u64)
    }

    fn write(&mut self, descriptor: u64, bytes: &[u8]) -> Result<u64, Errno> {
        match self.descriptors.get_mut(descriptor as usize) {
            Some(Some(Descriptor::Stdout)) => self.stdout.extend_from_slice(bytes),
            Some(Some(Descriptor::Stderr)) => self.stderr.extend_from_slice(bytes),
            Some(Some(Descriptor::File { path, position, flags })) if *flags & ACCESS_MODE != READ_ONLY => {
                // Writing to a file that was removed succeeds, and is lost.
                if let Some(contents) = self.world.files.get_mut(path) {
                    let start = if *flags & APPEND != 0 { contents.len() } else { *position };
                    *position = start + bytes.len();
                    contents.resize(contents.len().max(*position), 0);
                    contents[start..*position].copy_from_slice(bytes);
                }
            }
            _ => return Err(Errno::BadDescriptor),
        }
        Ok(bytes.len() as u64)
    }
}

/// Reads a `timespec` as nanoseconds.
fn duration(memory: &Memory, address: u64) -> Result<u64, Stop> {
    let seconds = memory.load(address, Type::I64)?;
    Ok(seconds.saturating_mul(NANOSECONDS).saturating_add(memory.load(address + 8, Type::I64)?))
}

/// Every mapping is anonymous, and goes where the interpreter chooses.
fn map(memory: &mut Memory, size: u64) -> Result<u64, Errno> {
    let size = size.checked_next_multiple_of(PAGE).ok_or(Errno::NoMemory)?;
    memory.allocate(Kind::Mapping, size, Align::new(PAGE)).ok_or(Errno::NoMemory)
}

fn unmap(memory: &mut Memory, address: u64, size: u64) -> Result<(), Stop> {
    if !matches!(memory.kind_at(address), Some((Kind::Mapping, _))) || memory.read(address, size).is_err() {
        return Err(fault(format_args!("cannot unmap {size} bytes at {}", memory.describe(address))));
    }
    // A mapping that is only trimmed stays whole here.
    if memory.object(address).is_some_and(|object| object.bytes.len() as u64 / PAGE == size.div_ceil(PAGE)) {
        memory.free(address, Kind::Unmapped);
    }
    Ok(())
}
