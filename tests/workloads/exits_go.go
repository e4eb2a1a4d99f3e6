// Twenty goroutines each go 50 calls deep, which moves their stacks, and change threads on the way.
package main

import (
	"runtime"
	"sync"
)

//go:noinline
func descend(depth int) int {
	var pad [1024]byte
	pad[depth] = 1
	runtime.Gosched()
	if depth > 1 {
		return descend(depth-1) + int(pad[depth])
	}
	return int(pad[depth])
}

func main() {
	var all sync.WaitGroup
	for i := 0; i < 20; i++ {
		all.Add(1)
		go func() { descend(50); all.Done() }()
	}
	all.Wait()
}
