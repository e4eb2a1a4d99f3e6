# Macros

# A value that each thread has for itself, from one probe to the next. So are @this2 to @this8.
@define this1 %( __this1[tid()] %)
@define this2 %( __this2[tid()] %)
@define this3 %( __this3[tid()] %)
@define this4 %( __this4[tid()] %)
@define this5 %( __this5[tid()] %)
@define this6 %( __this6[tid()] %)
@define this7 %( __this7[tid()] %)
@define this8 %( __this8[tid()] %)

global __this1, __this2, __this3, __this4, __this5, __this6, __this7, __this8

function __label:string(name:string, value:string, quoted:long)
{
	if (!quoted)
		return name . "=" . value
	value = str_replace(str_replace(value, "\\", "\\\\"), "\"", "\\\"")
	return name . "=\"" . str_replace(value, "\n", "\\n") . "\""
}

@define _metric(metric, labels, value) %( printf("%s{%s} %s\n", @metric, @labels, sprint(@value)) %)

# For probe prometheus: prints an array with one key as a metric. There are forms for up to 9 keys,
# and for up to 3 a form ending in _map, which also takes a function for the value and each key.
@define prometheus_dump_array1(array, metric, key1)
%(
	foreach ([__key1] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1), @array[__key1])
%)

@define prometheus_dump_array2(array, metric, key1, key2)
%(
	foreach ([__key1, __key2] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1) . "," .
			__label(@key2, sprint(__key2), 1), @array[__key1, __key2])
%)

@define prometheus_dump_array3(array, metric, key1, key2, key3)
%(
	foreach ([__key1, __key2, __key3] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1) . "," .
			__label(@key2, sprint(__key2), 1) . "," .
			__label(@key3, sprint(__key3), 1), @array[__key1, __key2, __key3])
%)

@define prometheus_dump_array4(array, metric, key1, key2, key3, key4)
%(
	foreach ([__key1, __key2, __key3, __key4] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1) . "," .
			__label(@key2, sprint(__key2), 1) . "," .
			__label(@key3, sprint(__key3), 1) . "," .
			__label(@key4, sprint(__key4), 1), @array[__key1, __key2, __key3, __key4])
%)

@define prometheus_dump_array5(array, metric, key1, key2, key3, key4, key5)
%(
	foreach ([__key1, __key2, __key3, __key4, __key5] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1) . "," .
			__label(@key2, sprint(__key2), 1) . "," .
			__label(@key3, sprint(__key3), 1) . "," .
			__label(@key4, sprint(__key4), 1) . "," .
			__label(@key5, sprint(__key5), 1), @array[__key1, __key2, __key3, __key4, __key5])
%)

@define prometheus_dump_array6(array, metric, key1, key2, key3, key4, key5, key6)
%(
	foreach ([__key1, __key2, __key3, __key4, __key5, __key6] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1) . "," .
			__label(@key2, sprint(__key2), 1) . "," .
			__label(@key3, sprint(__key3), 1) . "," .
			__label(@key4, sprint(__key4), 1) . "," .
			__label(@key5, sprint(__key5), 1) . "," .
			__label(@key6, sprint(__key6), 1), @array[__key1, __key2, __key3, __key4, __key5, __key6])
%)

@define prometheus_dump_array7(array, metric, key1, key2, key3, key4, key5, key6, key7)
%(
	foreach ([__key1, __key2, __key3, __key4, __key5, __key6, __key7] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1) . "," .
			__label(@key2, sprint(__key2), 1) . "," .
			__label(@key3, sprint(__key3), 1) . "," .
			__label(@key4, sprint(__key4), 1) . "," .
			__label(@key5, sprint(__key5), 1) . "," .
			__label(@key6, sprint(__key6), 1) . "," .
			__label(@key7, sprint(__key7), 1), @array[__key1, __key2, __key3, __key4, __key5, __key6, __key7])
%)

@define prometheus_dump_array8(array, metric, key1, key2, key3, key4, key5, key6, key7, key8)
%(
	foreach ([__key1, __key2, __key3, __key4, __key5, __key6, __key7, __key8] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1) . "," .
			__label(@key2, sprint(__key2), 1) . "," .
			__label(@key3, sprint(__key3), 1) . "," .
			__label(@key4, sprint(__key4), 1) . "," .
			__label(@key5, sprint(__key5), 1) . "," .
			__label(@key6, sprint(__key6), 1) . "," .
			__label(@key7, sprint(__key7), 1) . "," .
			__label(@key8, sprint(__key8), 1), @array[__key1, __key2, __key3, __key4, __key5, __key6, __key7, __key8])
%)

@define prometheus_dump_array9(array, metric, key1, key2, key3, key4, key5, key6, key7, key8, key9)
%(
	foreach ([__key1, __key2, __key3, __key4, __key5, __key6, __key7, __key8, __key9] in @array)
		@_metric(@metric, __label(@key1, sprint(__key1), 1) . "," .
			__label(@key2, sprint(__key2), 1) . "," .
			__label(@key3, sprint(__key3), 1) . "," .
			__label(@key4, sprint(__key4), 1) . "," .
			__label(@key5, sprint(__key5), 1) . "," .
			__label(@key6, sprint(__key6), 1) . "," .
			__label(@key7, sprint(__key7), 1) . "," .
			__label(@key8, sprint(__key8), 1) . "," .
			__label(@key9, sprint(__key9), 1), @array[__key1, __key2, __key3, __key4, __key5, __key6, __key7, __key8, __key9])
%)

@define prometheus_dump_array1_map(array, metric, key1, show, show1)
%(
	foreach ([__key1] in @array)
		@_metric(@metric, __label(@key1, sprint(@show1(__key1)), 1), @show(@array[__key1]))
%)

@define prometheus_dump_array2_map(array, metric, key1, key2, show, show1, show2)
%(
	foreach ([__key1, __key2] in @array)
		@_metric(@metric, __label(@key1, sprint(@show1(__key1)), 1) . "," .
			__label(@key2, sprint(@show2(__key2)), 1), @show(@array[__key1, __key2]))
%)

@define prometheus_dump_array3_map(array, metric, key1, key2, key3, show, show1, show2, show3)
%(
	foreach ([__key1, __key2, __key3] in @array)
		@_metric(@metric, __label(@key1, sprint(@show1(__key1)), 1) . "," .
			__label(@key2, sprint(@show2(__key2)), 1) . "," .
			__label(@key3, sprint(@show3(__key3)), 1), @show(@array[__key1, __key2, __key3]))
%)

@define prometheus_dump_array1_map_unquoted(array, metric, key1, show, show1)
%(
	foreach ([__key1] in @array)
		@_metric(@metric, __label(@key1, sprint(@show1(__key1)), 0), @show(@array[__key1]))
%)

# The structure of that type whose member is at the address.
@define container_of(address, type, member) %( @cast(@address - @offsetof(@type, @member), @type) %)
