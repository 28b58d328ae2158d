# shellcheck shell=bash
# The Go toolchain, with cgo and the race detector.

export PATH=$PATH:/usr/local/go/bin GOCACHE=$PWD/.go-cache

# Compiling the standard library once here saves a minute on each side.
fetch() {
	GOMODCACHE=$PWD/.modules GOFLAGS=-modcacherw sh -c 'go mod tidy && go mod vendor'
	rm -r .modules
	go test -race -vet=off -c -o /dev/null
}

check_go_test() {
	go test -race -vet=off -count=1 -v | tee /dev/stderr |
		sed -n 's/^--- PASS:/passed/p; s/^--- FAIL:/failed/p' |
		while read -r outcome name _; do record "$outcome" "$name"; done
}
