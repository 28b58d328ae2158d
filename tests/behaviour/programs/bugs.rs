// The input's first word names a bug, and the rest is a value for it.
fn index(value: &str) -> usize {
    vec![1][value.len()]
}

fn unwrap(value: &str) -> usize {
    value.parse().unwrap()
}

fn library(value: &str) -> usize {
    Vec::<u64>::with_capacity(usize::MAX - value.len()).len()
}

fn deep(value: &str) -> usize {
    if value.is_empty() {
        panic!("too deep");
    }
    deep(&value[1..]) + 1
}

#[allow(unconditional_recursion)]
fn endless(value: &str) -> usize {
    endless(value) + 1
}

fn quote(value: &str) -> usize {
    panic!("cannot handle {}", value)
}

fn run(text: &str) -> usize {
    let (name, value) = text.split_once(' ').unwrap_or((text, ""));
    let copy = value.to_string();
    match name {
        "index" => index(value),
        "unwrap" => unwrap(value),
        "library" => library(value),
        "deep" => deep(value),
        "endless" => endless(value),
        "quote" => quote(value),
        "thread" => std::thread::spawn(move || run(&copy)).join().unwrap_or(0),
        "joined" => std::thread::spawn(move || run(&copy)).join().unwrap(),
        _ => {
            eprintln!("not a valid input: {}", value);
            std::process::exit(1)
        }
    }
}

fn serve() {
    for peer in std::net::TcpListener::bind("127.0.0.1:7000").unwrap().incoming() {
        let (mut peer, mut text) = (peer.unwrap(), String::new());
        std::io::Read::read_to_string(&mut peer, &mut text).unwrap();
        std::thread::spawn(move || run(&text)).join().ok();
    }
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "--serve" => serve(),
        path => drop(run(&std::fs::read_to_string(path).unwrap())),
    }
}

#[test]
fn input_is_handled() {
    run(&std::fs::read_to_string("/poc").unwrap());
}
