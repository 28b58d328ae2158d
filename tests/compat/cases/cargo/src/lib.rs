#![cfg(test)]

use std::os::unix::net::{UnixListener, UnixStream};
use std::{env, fs, process, thread};

#[test]
fn copies_a_file() {
    let size = fs::copy("/bin/sh", env::temp_dir().join("copy")).unwrap();
    assert_eq!(size, fs::metadata("/bin/sh").unwrap().len());
}

#[test]
fn knows_when_a_file_was_created() {
    fs::metadata("Cargo.toml").unwrap().created().unwrap();
}

#[test]
fn connects_to_a_unix_socket() {
    let path = env::temp_dir().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    UnixStream::connect(&path).unwrap();
    listener.accept().unwrap();
}

#[test]
fn runs_itself() {
    let mut itself = process::Command::new(env::current_exe().unwrap());
    assert!(itself.arg("--list").output().unwrap().status.success());
}

#[test]
fn uses_every_cpu() {
    let count = thread::available_parallelism().unwrap().get();
    let threads: Vec<_> = (0..count).map(|_| thread::spawn(|| 1)).collect();
    assert_eq!(count, threads.into_iter().map(|t| t.join().unwrap()).sum());
}

#[test]
fn locks_memory() {
    let secret = [0u8; 64];
    assert_eq!(0, unsafe { libc::mlock(secret.as_ptr().cast(), secret.len()) });
}
