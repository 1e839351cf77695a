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

    /// Grows in place, since a second table beside this one would be the peak of a large file's memory.
    #[cold]
    fn grow(&mut self) {
        const EMPTY: Slot = Slot { name: [0; 2], number: Numbers::FREE };
        let old = self.slots.len();
        self.slots.reserve_exact((old / 4).max(64));
        self.slots.resize(old + (old / 4).max(64), EMPTY);
        // Every home moves up, so from the top down a key lands among those that have moved already. The few that
        // would land lower, or past the end, wait until all have.
        let mut waiting = Vec::new();
        for index in (0..old).rev() {
            let slot = std::mem::replace(&mut self.slots[index], EMPTY);
            if slot.number != Numbers::FREE {
                let home = self.home(slot.name[0]);
                match self.slots[home..]
                    .iter_mut()
                    .find(|it| it.number == Numbers::FREE)
                    .filter(|_| home >= index)
                {
                    Some(free) => *free = slot,
                    None => waiting.push(slot),
                }
            }
        }
        for slot in waiting {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_their_numbers_while_the_table_grows() {
        // Some crowd at the table's two ends, where growing in place is hardest.
        let fingerprint = |key: u32| match xxhash_rust::xxh3::xxh3_64(&key.to_le_bytes()) {
            hash if key.is_multiple_of(100) => hash | 0xffff_0000,
            hash if key % 100 == 1 => hash & !0xffff_0000,
            hash => hash,
        };
        let mut numbers = Numbers::default();
        for key in 0..50_000 {
            assert_eq!([key, key / 2].map(|key| numbers.of(fingerprint(key))), [key, key / 2]);
        }
        assert!((0..50_000).all(|key| numbers.of(fingerprint(key)) == key));
        assert!(numbers.slots.len() <= 50_000 * 5 / 3);
    }
}
