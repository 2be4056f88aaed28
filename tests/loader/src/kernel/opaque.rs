//! Attribute objects, which the guest holds as 8-byte pointers.

use crate::boundary::Ptr;
use crate::errno::{EINVAL, ENOMEM, Result, require};

/// The guest's variable, which points to the object.
pub type Slot<T> = Ptr<Ptr<T>>;

fn object<T: Copy>(slot: Slot<T>) -> Result<Ptr<T>> {
    slot.non_null().and_then(|slot| slot.read().non_null()).ok_or(EINVAL)
}

/// Makes an object with the default values.
pub fn init<T: Copy + Default>(slot: Slot<T>) -> Result {
    let object = Ptr::at(host!(malloc(size_of::<T>())) as usize).non_null().ok_or(ENOMEM)?;
    object.write(T::default());
    slot.write(object);
    Ok(())
}

/// Frees an object, and clears the guest's variable.
pub fn destroy(slot: Slot<u8>) -> Result {
    let object = object(slot)?;
    slot.write(Ptr::at(0));
    host!(free(object.0 as _));
    Ok(())
}

/// An object's values.
pub fn get<T: Copy>(slot: Slot<T>) -> Result<T> {
    object(slot).map(Ptr::read)
}

/// Writes one of an object's values to the guest.
pub fn report<T: Copy, V: Copy>(slot: Slot<T>, out: Ptr<V>, field: fn(T) -> V) -> Result {
    out.non_null().ok_or(EINVAL)?.write(field(get(slot)?));
    Ok(())
}

/// Changes an object, if the new value is valid.
pub fn set<T: Copy>(slot: Slot<T>, valid: bool, change: impl FnOnce(&mut T)) -> Result {
    let object = object(slot)?;
    require(valid, EINVAL)?;
    let mut values = object.read();
    change(&mut values);
    object.write(values);
    Ok(())
}
