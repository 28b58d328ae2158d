package sample

import (
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"os/user"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestLoopback(t *testing.T) {
	server, err := net.Listen("tcp", "localhost:0")
	must(t, err)
	_, err = net.Dial("tcp", server.Addr().String())
	must(t, err)
	_, err = server.Accept()
	must(t, err)
}

func TestUser(t *testing.T) {
	current, err := user.Current()
	must(t, err)
	_, err = user.LookupGroupId(current.Gid)
	must(t, err)
}

func TestChildInItsOwnSession(t *testing.T) {
	child := exec.Command("true")
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	must(t, child.Run())
}

func TestSignal(t *testing.T) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	must(t, syscall.Kill(os.Getpid(), syscall.SIGUSR1))
	<-signals
}

func TestCopyAndExchange(t *testing.T) {
	file, directory := t.TempDir()+"/copy", t.TempDir()
	source, err := os.Open("/bin/sh")
	must(t, err)
	target, err := os.Create(file)
	must(t, err)
	_, err = io.Copy(target, source)
	must(t, err)
	must(t, unix.Renameat2(unix.AT_FDCWD, file, unix.AT_FDCWD, directory, unix.RENAME_EXCHANGE))
}

func TestUnnamedFile(t *testing.T) {
	file, err := unix.Openat2(unix.AT_FDCWD, t.TempDir(),
		&unix.OpenHow{Flags: unix.O_TMPFILE | unix.O_RDWR, Mode: 0o600})
	must(t, err)
	must(t, unix.Fallocate(file, 0, 0, 1<<20))
}
