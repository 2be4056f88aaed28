//! A program or library file. Each part of it is read when it is first needed.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;

use faultpad_report::Frame;
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, EndianSlice, LittleEndian, Register, RegisterRule,
    UnwindContext, UnwindSection,
};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSegment, ReadCache};

use super::calls;
use super::symbols::Symbols;

pub type Elf = ElfFile64<'static, object::LittleEndian, &'static ReadCache<File>>;

/// The frames at one address, innermost first, each with whether it is the harness's own.
pub type Frames = Rc<[(Frame<String>, bool)]>;

/// How to find a caller's registers from one address.
pub struct Rules {
    pub frame_address: CfaRule<usize>,
    pub registers: Vec<(Register, RegisterRule<usize>)>,
    pub return_address: Register,
}

pub struct Module {
    name: String,
    path: PathBuf,
    elf: OnceCell<Option<Elf>>,
    symbols: OnceCell<Symbols>,
    rules: RefCell<HashMap<u64, Option<Rc<Rules>>>>,
    frames: RefCell<HashMap<u64, Frames>>,
    imports: RefCell<HashMap<u64, Option<String>>>,
}

impl Module {
    pub fn new(name: String, path: PathBuf) -> Self {
        let (elf, symbols, rules, frames, imports) = Default::default();
        Self { name, path, elf, symbols, rules, frames, imports }
    }

    fn elf(&self) -> Option<&Elf> {
        let open = || {
            // Opening a pipe could wait for ever.
            let file = self.path.is_file().then(|| File::open(&self.path))?.ok()?;
            // The parsers borrow from the cache for the rest of the run.
            Elf::parse(&*Box::leak(Box::new(ReadCache::new(file)))).ok()
        };
        self.elf.get_or_init(open).as_ref()
    }

    /// Whether this address may be one of the file's own.
    pub fn may_hold(&self, offset: u64) -> bool {
        /// No program is this large.
        const FAR: u64 = 1 << 30;
        self.elf().map_or(offset < FAR, |elf| {
            elf.segments().any(|it| offset.wrapping_sub(it.address()) < it.size())
        })
    }

    pub fn rules(&self, offset: u64) -> Option<Rc<Rules>> {
        let find = || find_rules(self.elf()?, offset).map(Rc::new);
        self.rules.borrow_mut().entry(offset).or_insert_with(find).clone()
    }

    pub fn frames(&self, offset: u64) -> Frames {
        let find = || {
            let place =
                Frame { module: self.name.clone(), offset: Some(offset), ..Frame::default() };
            match self.elf() {
                Some(elf) => self.symbols.get_or_init(|| Symbols::load(elf)).frames(offset, &place),
                None => Rc::from([(place, false)]),
            }
        };
        self.frames.borrow_mut().entry(offset).or_insert_with(find).clone()
    }

    pub fn has_call_before(&self, offset: u64) -> bool {
        self.elf().is_some_and(|elf| calls::is_return_address(elf, offset))
    }

    pub fn import_called_before(&self, offset: u64) -> Option<String> {
        let find = || calls::import_called_before(self.elf()?, offset);
        self.imports.borrow_mut().entry(offset).or_insert_with(find).clone()
    }
}

fn find_rules(elf: &Elf, offset: u64) -> Option<Rules> {
    let section = |name| {
        let section = elf.section_by_name(name)?;
        Some((section.address(), EndianSlice::new(section.data().ok()?, LittleEndian)))
    };
    let (address, table) = section(".eh_frame")?;
    let (table, bases) = (EhFrame::from(table), BaseAddresses::default().set_eh_frame(address));
    let indexed = section(".eh_frame_hdr").and_then(|(address, index)| {
        let bases = bases.clone().set_eh_frame_hdr(address);
        let index = EhFrameHdr::from(index).parse(&bases, 8).ok()?;
        Some(index.table()?.fde_for_address(&table, &bases, offset, EhFrame::cie_from_offset))
    });
    let search = || table.fde_for_address(&bases, offset, EhFrame::cie_from_offset);
    let entry = indexed.unwrap_or_else(search).ok()?;
    let mut context = UnwindContext::new();
    let row = entry.unwind_info_for_address(&table, &bases, &mut context, offset).ok()?;
    Some(Rules {
        frame_address: row.cfa().clone(),
        registers: row.registers().cloned().collect(),
        return_address: entry.cie().return_address_register(),
    })
}
