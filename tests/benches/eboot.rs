//! What arming costs on the PS4 backend, under the test loader, with 1 and with 1,000 threads armed.

use faultpad_tests::eboot::App;

fn main() {
    let run = App::probe().run("console", &["time-arming", "1000"]);
    let [alone, crowded] =
        ["alone-ps", "crowded-ps"].map(|name| run.value(name).parse::<f64>().unwrap() / 1000.0);
    println!("a clean catch, 1 thread armed:      {alone:.1} ns");
    println!("a clean catch, 1,000 threads armed: {crowded:.1} ns");
    println!("ratio: {:.2} (the goal is at most 2)", crowded / alone);
}
