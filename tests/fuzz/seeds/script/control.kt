# t: Why?
# param: --min TIME=1ms  least
@define twice(x) %( (@x) * 2 %)
function f:long(x:long) { if (x < 2) next; return f(x - 1) } function f(x):2 { return x }
probe a.b = begin!, end? { s = @1 . "a" }, { println(s) }
probe a.{b, *} { try { for (i = 0; i < 3; i++) x = f(i) / $1; print(x) } catch (e) { warn(e) }
	%( $# > 1 && arch != "x" %? while (s =~ "(a)+") s = matched(0) ? "" : "b" %: %) }
probe $2 { print(@twice(@min), tokenize("a b", " "), substr(argv[1], 0, 1)) }
