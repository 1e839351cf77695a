//! Which keys take room in a cache of limited size, in the order of their last use.

use crate::engine::Time;
use hashlink::LinkedHashMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

pub struct Room<K> {
    size: usize,
    /// Each with the time at which it is gone, the least recently used first.
    keys: LinkedHashMap<K, Time, FxBuildHasher>,
    /// An entry counts only while it matches `keys`.
    expiries: BinaryHeap<Reverse<(Time, K)>>,
    /// These count as in constant use until they are next set.
    pinned: FxHashSet<K>,
}

impl<K: Copy + Ord + Hash> Room<K> {
    pub fn new(size: u32) -> Self {
        Room {
            size: size as usize,
            keys: LinkedHashMap::default(),
            expiries: BinaryHeap::new(),
            pinned: FxHashSet::default(),
        }
    }

    pub fn touch(&mut self, key: K) {
        self.keys.to_back(&key);
    }

    pub fn pin(&mut self, key: K) {
        self.pinned.insert(key);
    }

    /// A new key counts as just used. `None` frees its room.
    pub fn set(&mut self, key: K, gone_at: Option<Time>) {
        if !self.pinned.is_empty() {
            self.pinned.remove(&key);
        }
        let Some(gone_at) = gone_at else {
            self.keys.remove(&key);
            return;
        };
        self.keys.replace(key, gone_at);
        self.expiries.push(Reverse((gone_at, key)));
        // Rebuild the heap once half of it is out of date, so that a write costs O(log n).
        if self.expiries.len() > 2 * self.keys.len() + 64 {
            self.expiries = self.keys.iter().map(|(key, gone_at)| Reverse((*gone_at, *key))).collect();
        }
    }

    /// How many more keys fit, which is negative while there are too many. Expired keys take no room.
    pub fn free(&mut self, now: Time) -> isize {
        while let Some(&Reverse((gone_at, key))) = self.expiries.peek().filter(|first| first.0.0 <= now) {
            self.expiries.pop();
            if self.keys.get(&key) == Some(&gone_at) {
                self.keys.remove(&key);
            }
        }
        self.size as isize - self.keys.len() as isize
    }

    /// If there are too many keys, drops the least recently used. Those `in_constant_use` count as just used.
    pub fn evict(&mut self, now: Time, in_constant_use: impl Fn(K) -> bool) -> Option<K> {
        if self.free(now) >= 0 {
            return None;
        }
        for _ in 0..self.size {
            let is_used = |key: &K| in_constant_use(*key) || self.pinned.contains(key);
            let Some((&oldest, _)) = self.keys.front().filter(|(key, _)| is_used(key)) else {
                break;
            };
            self.touch(oldest);
        }
        self.keys.pop_front().map(|(key, _)| key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::secs;

    #[test]
    fn drops_what_has_expired_before_what_was_used_longest_ago() {
        let mut room = Room::new(3);
        for (key, gone_at) in [('a', 9), ('b', 9), ('c', 2), ('d', 9)] {
            room.set(key, Some(secs(gone_at)));
        }
        assert_eq!(room.evict(secs(2), |_| false), None);
        room.touch('a');
        room.set('e', Some(secs(9)));
        assert_eq!(room.evict(secs(3), |key| key == 'b'), Some('d'));
        assert_eq!([room.free(secs(8)), room.free(secs(9))], [0, 3]);
    }
}
