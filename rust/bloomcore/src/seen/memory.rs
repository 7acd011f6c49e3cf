//! Allocates the large, zeroed tables of cache lines that the seen sets are stored in.

use std::ops::{Deref, DerefMut};

use memmap2::MmapMut;

use super::error::Error;

pub const LINE_BYTES: usize = 64;
pub type Line = [u8; LINE_BYTES];

/// A table in an anonymous memory map. Unlike a `Vec`, it is aligned, it can use huge pages, and running out
/// of memory is an error rather than an abort.
pub struct CacheLines(MmapMut);

impl CacheLines {
    pub fn zeroed(count: u64) -> Result<Self, Error> {
        let wanted = u128::from(count) * LINE_BYTES as u128;
        // The kernel may grant more than it has, and kill the process when the pages are touched.
        let map = (wanted <= u128::from(memory_limit()))
            .then(|| MmapMut::map_anon(wanted as usize).ok())
            .flatten()
            .ok_or(Error::OutOfMemory { wanted })?;
        // Random access to a large table misses the TLB as often as the cache. If the kernel refuses huge
        // pages, only speed is lost.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Self(map))
    }

    /// Maps a uniformly random number to the index of a line.
    #[inline]
    pub fn index(&self, random: u64) -> usize {
        scale_to(random, self.len())
    }

    #[inline]
    pub fn prefetch(&self, index: usize) {
        prefetch(self.0.as_ptr().wrapping_add(index * LINE_BYTES));
    }
}

#[inline]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 and AArch64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Maps a uniformly random number to `0..count` without a division.
#[inline]
pub fn scale_to(random: u64, count: usize) -> usize {
    ((u128::from(random) * count as u128) >> 64) as usize
}

impl Deref for CacheLines {
    type Target = [Line];

    #[inline]
    fn deref(&self) -> &[Line] {
        self.0.as_chunks().0
    }
}

impl DerefMut for CacheLines {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Line] {
        self.0.as_chunks_mut().0
    }
}

/// Returns the machine's memory in bytes, or the container's limit if that is less.
fn memory_limit() -> u64 {
    // SAFETY: sysconf only reads a setting.
    let (pages, page_size) =
        unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    let machine = (pages as u64).saturating_mul(page_size as u64);
    ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
        .iter()
        .filter_map(|path| std::fs::read_to_string(path).ok()?.trim().parse().ok())
        .fold(machine, u64::min)
}
