//! Typed positions in the cluster's tables.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub trait Position: Copy {
    fn at(index: usize) -> Self;
    fn index(self) -> usize;
}

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl Position for $name {
            fn at(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(NodeId, ClassId, PodId, WorkloadId, BudgetId, GroupId, CounterId, DomainsId);

/// A list that only its own kind of id can index.
#[derive(Clone, Debug)]
pub struct Table<I, T>(Vec<T>, PhantomData<I>);

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Position, T> Table<I, T> {
    pub fn next_id(&self) -> I {
        I::at(self.0.len())
    }

    pub fn push(&mut self, item: T) -> I {
        self.0.push(item);
        I::at(self.0.len() - 1)
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    pub(super) fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, T> {
        (0..self.0.len()).map(I::at)
    }

    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.ids().zip(&self.0)
    }

    pub fn values(&self) -> &[T] {
        &self.0
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    fn from_iter<A: IntoIterator<Item = T>>(items: A) -> Self {
        Self(items.into_iter().collect(), PhantomData)
    }
}

impl<I: Position, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Position, T> IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// A value for some ids. Where most ids come to have one, it is smaller and faster than a hash map.
#[derive(Clone, Debug, PartialEq)]
pub struct Slots<I, T>(Vec<Option<T>>, PhantomData<I>);

impl<I, T> Default for Slots<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I: Position, T> Slots<I, T> {
    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())?.as_ref()
    }

    #[inline]
    pub fn has(&self, id: I) -> bool {
        self.get(id).is_some()
    }

    pub fn set(&mut self, id: I, value: T) {
        if self.0.len() <= id.index() {
            self.0.resize_with(id.index() + 1, || None);
        }
        self.0[id.index()] = Some(value);
    }
}

impl<I: Position> FromIterator<I> for Slots<I, ()> {
    fn from_iter<A: IntoIterator<Item = I>>(ids: A) -> Self {
        let mut set = Self::default();
        ids.into_iter().for_each(|id| set.set(id, ()));
        set
    }
}
