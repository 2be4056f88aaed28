//! A last-in, first-out list that takes no lock, so that a thread may fault anywhere in it.

use core::iter;
use core::marker::PhantomData;
use core::ptr;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

pub struct List<T: 'static> {
    newest: AtomicPtr<Node<T>>,
    values: PhantomData<&'static T>,
}

/// A value with its link. Each node is pushed once.
pub struct Node<T> {
    older: AtomicPtr<Node<T>>,
    pub value: T,
}

impl<T> Node<T> {
    pub const fn new(value: T) -> Self {
        Self { older: AtomicPtr::new(ptr::null_mut()), value }
    }
}

impl<T> List<T> {
    pub const fn new() -> Self {
        Self { newest: AtomicPtr::new(ptr::null_mut()), values: PhantomData }
    }

    pub fn push(&self, node: &'static Node<T>) {
        let _ = self.newest.fetch_update(AcqRel, Acquire, |older| {
            node.older.store(older, Relaxed);
            Some(ptr::from_ref(node).cast_mut())
        });
    }

    pub fn pop(&self) -> Option<&'static T> {
        let older = |newest| Some(Self::follow(newest)?.older.load(Relaxed));
        let popped = self.newest.fetch_update(AcqRel, Acquire, older).ok()?;
        Some(&Self::follow(popped)?.value)
    }

    pub fn is_empty(&self) -> bool {
        self.newest.load(Acquire).is_null()
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static T> + use<T> {
        let first = Self::follow(self.newest.load(Acquire));
        iter::successors(first, |node| Self::follow(node.older.load(Relaxed)))
            .map(|node| &node.value)
    }

    fn follow(link: *mut Node<T>) -> Option<&'static Node<T>> {
        // SAFETY: every link is null, or was a `&'static Node` when `push` stored it.
        unsafe { link.as_ref() }
    }
}
