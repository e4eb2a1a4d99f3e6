// Calls main.add(40, 2).
package main

//go:noinline
func add(a int, b int) int {
	return a + b
}

func main() {
	if add(40, 2) != 42 {
		panic("wrong sum")
	}
}
