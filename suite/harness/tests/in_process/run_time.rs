//! A suite that is put together at run time.

use faultpad_harness::Provenance::Assumed;
use faultpad_harness::{Check, OWN_CODE, Probe, Section, Suite};

use crate::run;

#[test]
fn one_body_serves_checks_that_are_made_from_data() {
    let is_even = |probe: &Probe, number: &u32| probe.equal("the remainder", number % 2, 0);
    let checks = [2, 7, 10].map(|number| {
        let (slug, data) = (format!("{number}-is-even").leak(), Box::leak(Box::new(number)));
        // SAFETY: the body owns nothing.
        unsafe { Check::with_data(slug, &OWN_CODE, Assumed, data, is_even) }
    });
    let section = Box::leak(Box::new(Section::new("100-test", "", "", checks.to_vec().leak())));
    let suite = Box::leak(Box::new(Suite::new("test", vec![&*section].leak())));
    let report = run(suite, &[]);
    report.assert_ended_with("pass fail pass");
    assert_eq!(report.result("7-is-even").1, "the remainder: wanted 0, saw 1");
}
