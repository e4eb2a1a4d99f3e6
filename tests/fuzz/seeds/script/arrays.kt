global a, s, w%[2], n = 3, t = "x"
probe begin { a["b", 1] = 2; a["a", 2] += 5; w[n++] .= t; s[1] <<< n
	foreach (v = [k, j] in a[*, 1]- limit 2) printf("%-5s %03d %#x\n", k, j, v)
	foreach (k in s @sum+) print(@hist_linear(s[k], 0, 9, 3), @avg(s[k]))
	if (["a", *] in a) delete a[*, 2] }
probe timer.ms(1) { hist(n) by t; sum(n); count by n }
