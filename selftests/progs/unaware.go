// SPDX-License-Identifier: MIT

// Connects to each port on the loopback address, and closes it from another goroutine.
package main

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

//go:noinline
func dial(port int) int {
	fd, _ := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	address := syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}
	if err := syscall.Connect(fd, &address); err != nil {
		panic(err)
	}
	return fd
}

//go:noinline
func hangUp(fd int, done chan error) {
	done <- syscall.Close(fd)
}

func main() {
	done := make(chan error)
	for _, word := range os.Args[1:] {
		port, _ := strconv.Atoi(word)
		go hangUp(dial(port), done)
		<-done
	}
	fmt.Println("finished")
}
