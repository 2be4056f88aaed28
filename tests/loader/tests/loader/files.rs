//! The mounts, and what lies outside them.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, Instant};

use crate::guest::sce;

#[test]
fn nothing_outside_the_mounts_can_be_read_or_changed() {
    let site = guest!(
        "mov rbx, [r14 + 16]"
        "try sceKernelOpen, rbx, 0; try sceKernelOpen, rbx, 0x601, 0x1A4; try sceKernelStat, rbx, r15"
        "try sceKernelTruncate, rbx, 0; try sceKernelMkdir, rbx, 0x1FF; try sceKernelUnlink, rbx"
        r#"text rdi, "/data/shown"; try sceKernelRename, rdi, rbx"#
    )
    .site();
    let root = site.0.path();
    let secret = root.join("secret");
    fs::write(&secret, "kept").unwrap();
    symlink(root, root.join("data/link")).unwrap();
    symlink("..", root.join("data/up")).unwrap();
    let paths = ["/data/../secret", "/data/link/secret", "/data/up/secret", "/data-x/secret"];
    for path in
        paths.into_iter().chain([secret.to_str().unwrap(), &format!("/data/{}", secret.display())])
    {
        site.run("console", &[path]).assert(&[sce(2); 7], 0);
    }
    for path in ["secret", ""] {
        site.run("console", &[path]).assert(&[sce(22); 7], 0);
    }
    for path in [
        "/dev/../secret",
        "/dev/shm/secret",
        "/data/..",
        "/data/../",
        "/app0/../secret",
        "/app0/..",
    ] {
        let shown = site.run("console", &[path]).shown;
        assert!(shown.len() == 7 && shown.iter().all(|&result| result < 0), "{path}: {shown:x?}");
    }
    symlink(&secret, root.join("data/file")).unwrap();
    let shown = guest!(r#"text rdi, "/data/file"; try sceKernelOpen, rdi, 0x601"#).link().wrap();
    fs::write(root.join("app/eboot.bin"), shown).unwrap();
    site.run("console", &[]).assert(&[sce(2)], 0);
    assert_eq!(fs::read_to_string(secret).unwrap(), "kept");
}

#[test]
fn app0_is_read_only_and_the_loaders_descriptors_are_out_of_reach() {
    guest!(
        r#"text rbx, "/app0/eboot.bin""#
        "try sceKernelOpen, rbx, 0; try sceKernelRead, 4, r15, 4; show [r15]"
        "try sceKernelOpen, rbx, 2; try sceKernelOpen, rbx, 0x400; try sceKernelUnlink, rbx"
        "try sceKernelClose, 768; try lseek, 769, 0, 0; errno"
    )
    .run("console")
    .assert(&[4, 4, 0x1D3D_154F, sce(30), sce(30), sce(30), sce(9), -1, 9], 0);
}

#[test]
fn files_and_folders_have_freebsds_layouts_and_errors() {
    guest!(
        r#"text rbx, "/data/d"; text rbp, "/data/d/name""#
        "try mkdir, rbx, 0x1FF; try open, rbp, 0xA02, 0x1A4; try open, rbp, 0xA02, 0x1A4; errno"
        "try pwrite, 4, rbp, 5, 10; try stat, rbp, r15; show [r15 + 72]"
        "try write, 4, 8, 1; errno; try rmdir, rbx; errno; try unlink, rbx; errno"
        "try open, rbx, 0x20000; try getdents, 5, r15, 512"
    )
    .run("console")
    .assert(&[0, 4, -1, 17, 5, 0, 15, -1, 14, -1, 66, -1, 1, 5, 512], 0);
}

#[test]
fn the_emulator_logs_whole_lines_with_a_prefix_and_colour() {
    let program = guest!(r#"text rsi, "on"; sys sceKernelWrite, 1, rsi, 2"# r#"text rsi, "e\nlost"; sys sceKernelDebugOutText, 0"#);
    assert_eq!(program.run("console").stdout, "one\nlost");
    let logged = program.run("shadps4-main").stdout;
    assert!(logged.starts_with("\x1b[") && logged.contains("[Tty] <Info> ("), "{logged:?}");
    assert!(logged.ends_with("[stdout] one\x1b[m\n"), "{logged:?}");
}

#[test]
fn the_temporary_data_folder_goes_even_after_a_death() {
    let site = guest!("sys sceKernelWrite, 3, r15, 1; cmp eax, 1; jne 2f; ud2; 2:").site();
    let temporary = site.0.path().join("data");
    site.command()
        .env("TMPDIR", &temporary)
        .args(["--profile", "console", "app/eboot.bin"])
        .assert()
        .interrupted();
    let started = Instant::now();
    while fs::read_dir(&temporary).unwrap().next().is_some() {
        assert!(started.elapsed() < Duration::from_secs(60), "the folder was left behind");
        std::thread::sleep(Duration::from_millis(10));
    }
}
