//! Gives each key a number, from 0 as they come.

#[derive(Clone, Copy)]
struct Slot {
    /// The halves of a fingerprint, which take less room than the whole.
    name: [u32; 2],
    number: u32,
}

/// A hash table of fingerprints. Unlike a library's, it lets the CPU fetch a slot ahead of its use.
#[derive(Default)]
pub(super) struct Numbers {
    slots: Vec<Slot>,
    count: u32,
}

impl Numbers {
    const FREE: u32 = u32::MAX;

    #[inline]
    fn home(&self, name: u32) -> usize {
        ((u64::from(name) * self.slots.len() as u64) >> 32) as usize
    }

    #[inline]
    pub fn prefetch(&self, fingerprint: u64) {
        prefetch_index::prefetch_index(&self.slots, self.home(fingerprint as u32));
    }

    pub fn count(&self) -> usize {
        self.count as usize
    }

    #[inline]
    pub fn of(&mut self, fingerprint: u64) -> u32 {
        let name = [fingerprint as u32, (fingerprint >> 32) as u32];
        if self.count as usize >= self.slots.len() / 4 * 3 {
            self.grow();
        }
        let index = self.find(name);
        if self.slots[index].number == Numbers::FREE {
            self.slots[index] = Slot { name, number: self.count };
            self.count += 1;
        }
        self.slots[index].number
    }

    #[inline]
    fn find(&self, name: [u32; 2]) -> usize {
        let mut index = self.home(name[0]);
        while self.slots[index].name != name && self.slots[index].number != Numbers::FREE {
            index = if index + 1 == self.slots.len() { 0 } else { index + 1 };
        }
        index
    }

    #[cold]
    fn grow(&mut self) {
        let slots = vec![Slot { name: [0; 2], number: Numbers::FREE }; (self.slots.len() / 2 * 3).max(64)];
        let old = std::mem::replace(&mut self.slots, slots);
        for slot in old.into_iter().filter(|slot| slot.number != Numbers::FREE) {
            let index = self.find(slot.name);
            self.slots[index] = slot;
        }
    }

    /// Half of each key's fingerprint, by its number.
    pub fn into_names(mut self) -> Vec<u32> {
        // The table gives back its spare memory before the list takes any.
        self.slots.retain(|slot| slot.number != Numbers::FREE);
        self.slots.shrink_to_fit();
        let mut names = vec![0; self.count()];
        self.slots.iter().for_each(|slot| names[slot.number as usize] = slot.name[0]);
        names
    }
}
