# bitesize: How large is the disk I/O that each program asks for?
#
# At the end, prints a histogram for each program, in bytes. These are the sizes as submitted,
# before the block layer merges neighbours. I/O to a stacked device, such as a logical volume, is
# counted again for each device beneath it.
#
# area: disk
# needs: block events
# example: ktrace run bitesize -d 10

global bytes

probe kernel.trace("block:block_bio_queue") { if ($nr_sector > 0) bytes[execname()] <<< $nr_sector * 512 }

probe end {
	foreach (comm in bytes @sum-) {
		printf("%s: %d requests, %s\n", comm, @count(bytes[comm]), size_str(@sum(bytes[comm])))
		print(@hist_log(bytes[comm]))
	}
}
