//! Attribute objects, described by tables, and the checks that hold for all of them.

use faultpad_core::Function;

use super::*;

pub type Setter = Function<unsafe extern "C" fn(&Opaque, c_int) -> c_int>;
pub type Getter = Function<unsafe extern "C" fn(&Opaque, &mut c_int) -> c_int>;

/// What no getter gives.
const UNWRITTEN: c_int = -99;

/// One type of attribute object.
pub struct Attributes {
    pub init: &'static Method,
    pub destroy: &'static Method,
    pub properties: &'static [&'static Property],
}

/// One integer in an attribute object.
pub struct Property {
    pub of: &'static Attributes,
    pub set: &'static Setter,
    pub get: &'static Getter,
    /// Its value in a new object, where the standard gives one.
    pub default: fn() -> Option<c_int>,
    /// Its values. A platform may say that it does not support any but the first `required`.
    pub values: fn() -> [c_int; 3],
    pub required: usize,
    /// Numbers that are none of its values on any platform that is known.
    pub unknown: &'static [c_int],
}

impl Attributes {
    /// A new object, which is destroyed when the check ends.
    pub fn object(&self, probe: &Probe) -> Outcome<&'static Opaque> {
        initialised(probe, self.init, self.destroy)
    }

    /// A new object with these values. The check is skipped if the platform lacks one of them.
    pub fn with(&self, probe: &Probe, values: &[(&Setter, c_int)]) -> Outcome<&'static Opaque> {
        let object = self.object(probe)?;
        for &(set, value) in values {
            // SAFETY: the object is initialised.
            supported(probe, set.name(), unsafe { set(object, value) })?;
        }
        Ok(object)
    }

    /// The properties that this platform has both functions for.
    fn present(&self) -> impl Iterator<Item = &'static Property> + use<> {
        self.properties.iter().copied().filter(|it| it.set.is_callable() && it.get.is_callable())
    }
}

impl Property {
    fn read(&self, probe: &Probe, object: &Opaque) -> Outcome<c_int> {
        let (get, mut value) = (self.get, UNWRITTEN);
        // SAFETY: the object is initialised, and the call writes only `value`.
        unsafe { must!(probe, get(object, &mut value)) };
        Ok(value)
    }

    fn write(&self, object: &Opaque, value: c_int) -> c_int {
        // SAFETY: the object is initialised.
        unsafe { (self.set)(object, value) }
    }

    /// What the object's other properties read as. Their own checks judge whether that is right.
    fn others(&self, object: &Opaque) -> [c_int; 8] {
        let mut values = [UNWRITTEN; 8];
        let others = self.of.present().filter(|other| !core::ptr::eq(*other, self));
        for (other, value) in others.zip(&mut values) {
            // SAFETY: the object is initialised, and the call writes only `value`.
            unsafe { (other.get)(object, value) };
        }
        values
    }

    fn has_its_default(&self, probe: &Probe, object: &Opaque) -> Outcome {
        let Some(default) = (self.default)() else { return Ok(()) };
        probe.equal(
            format_args!("{} of a new object", self.get.name()),
            self.read(probe, object)?,
            default,
        )
    }

    /// Sets each value in turn, and goes back to the first.
    fn keeps_each_value(&self, probe: &Probe, object: &Opaque) -> Outcome {
        let (values, others) = ((self.values)(), self.others(object));
        for (index, value) in values.into_iter().enumerate().chain([(0, values[0])]) {
            let before = self.read(probe, object)?;
            let status = self.write(object, value);
            // FreeBSD 9 answers EINVAL where POSIX has ENOTSUP.
            let is_unsupported = status == ABI.ENOTSUP || (ABI.is_console && status == ABI.EINVAL);
            if index < self.required || !is_unsupported {
                probe.status(format_args!("setting {value}"), status, 0)?;
            }
            let wanted = if status == 0 { value } else { before };
            probe.equal(
                format_args!("the value after setting {value}"),
                self.read(probe, object)?,
                wanted,
            )?;
            probe.equal("the object's other values", self.others(object), others)?;
        }
        Ok(())
    }
}

/// Skips the check if a call says that the platform lacks an option, and else wants 0.
pub fn supported(probe: &Probe, what: &str, status: c_int) -> Outcome {
    if status == ABI.ENOTSUP || (status == ABI.ENOSYS && !ABI.is_console) {
        return probe.skip(format_args!("{what} says that the platform lacks this option"));
    }
    probe.status(what, status, 0)
}

/// The setter stores each value, whatever else the object holds, and refuses what is no value.
pub fn is_set(probe: &Probe, property: &Property) -> Outcome {
    let object = property.of.object(probe)?;
    for background in 0..3 {
        for other in property.of.present().filter(|other| !core::ptr::eq(*other, property)) {
            other.write(object, (other.values)()[background]);
        }
        property.keeps_each_value(probe, object)?;
    }
    let before = property.read(probe, object)?;
    for &unknown in property.unknown {
        // FreeBSD has ENOTSUP for some of these.
        let status = property.write(object, unknown);
        if status != ABI.ENOTSUP {
            probe.status(format_args!("setting {unknown}"), status, ABI.EINVAL)?;
        }
        probe.equal("the value after a refusal", property.read(probe, object)?, before)?;
    }
    Ok(())
}

/// The getter gives the default, and then what was set.
pub fn is_read(probe: &Probe, property: &Property) -> Outcome {
    let object = property.of.object(probe)?;
    property.has_its_default(probe, object)?;
    let value = (property.values)()[0];
    probe.status(property.set.name(), property.write(object, value), 0)?;
    probe.equal("the value read back", property.read(probe, object)?, value)
}

/// A new object has the defaults, though another has been changed.
pub fn starts_with_defaults(probe: &Probe, attributes: &Attributes) -> Outcome {
    let changed = attributes.object(probe)?;
    attributes.present().for_each(|property| _ = property.write(changed, (property.values)()[1]));
    let fresh = attributes.object(probe)?;
    attributes.present().try_for_each(|property| property.has_its_default(probe, fresh))
}

/// A destroyed object can be initialised again, and has then forgotten its values.
pub fn is_destroyed(probe: &Probe, attributes: &Attributes) -> Outcome {
    let (Attributes { init, destroy, .. }, object) = (attributes, attributes.object(probe)?);
    attributes.present().for_each(|property| _ = property.write(object, (property.values)()[1]));
    // SAFETY: the object is lasting. FreeBSD tests for the null pointer that zeros stand for.
    unsafe {
        must!(probe, destroy(object));
        must!(probe, init(object));
        if ABI.is_console {
            probe.status("destroying a null object", destroy(probe.opaque()), ABI.EINVAL)?;
        }
    }
    attributes.present().try_for_each(|property| property.has_its_default(probe, object))
}
