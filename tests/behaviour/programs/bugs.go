// The input's first word names a bug, and the rest is a value for it.
package main

import (
	"os"
	"runtime/debug"
	"strings"
)

type node struct{ size int }

func (n *node) null() int { return n.size }

func index(value string) int { return []int{1}[len(value)] }

func library(value string) int { return len(strings.Repeat(value, -1)) }

func deep(value string) int {
	if value == "" {
		panic("too deep")
	}
	return deep(value[1:]) + 1
}

func endless(value string) int { return endless(value) + 1 }

func quote(value string) int { panic("cannot handle " + value) }

func wrapped(value string) int {
	defer func() { panic(recover()) }()
	return run(value)
}

func deadlock() int { return <-make(chan int) }

func run(text string) int {
	name, value, _ := strings.Cut(text, " ")
	switch name {
	case "null":
		return (*node)(nil).null()
	case "index":
		return index(value)
	case "library":
		return library(value)
	case "deep":
		return deep(value)
	case "endless":
		debug.SetMaxStack(1 << 16)
		return endless(value)
	case "quote":
		return quote(value)
	case "wrapped":
		return wrapped(value)
	case "thread":
		go run(value)
		return deadlock()
	case "deadlock":
		return deadlock()
	}
	println("not a valid input:", value)
	return 1
}

func main() {
	text, _ := os.ReadFile(os.Args[1])
	os.Exit(run(string(text)))
}
