# shellcheck shell=bash
# Cargo and rustc, with a dependency that has a build script.

fetch() {
	mkdir .cargo
	cargo vendor >vendor.toml
	mv vendor.toml .cargo/config.toml
}

check_cargo_test() {
	cargo test --offline --lib | tee /dev/stderr |
		sed -n 's/^test \(.*\) \.\.\. ok$/passed \1/p; s/^test \(.*\) \.\.\. FAILED$/failed \1/p' |
		while read -r outcome name; do record "$outcome" "$name"; done
}

# Cargo decides by modification times.
check_second_build_does_nothing() {
	cargo test --offline --lib --no-run --verbose 2>&1 | grep -o 'Fresh \w*'
}
