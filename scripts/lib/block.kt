# Block I/O

# What rw is for a read.
global BIO_READ = 0

# What rw is for a write.
global BIO_WRITE = 1

# BIO_READ or BIO_WRITE, from rw or opf.
function bio_rw_num:long(rw:long) { return rw & 1 }

# "R" or "W".
function bio_rw_str:string(rw:long) { return rw & 1 ? "W" : "R" }

function _bdev_name:string(disk:string, partition:long)
{
	if (!partition)
		return disk
	return sprintf("%s%s%d", disk, disk =~ "[0-9]$" ? "p" : "", partition)
}

@define _bio_variables %(
	bio = $bio
	bdev = $bio->bi_bdev
	bdev_contains = $bio->bi_bdev->bd_disk->part0
	dev = $bio->bi_bdev->bd_dev
	devname = _bdev_name(kernel_string($bio->bi_bdev->bd_disk->disk_name),
			     @choose_defined($bio->bi_bdev->bd_partno,
					     $bio->bi_bdev->__bd_flags->counter & 0xff))
	sector = $bio->bi_iter->bi_sector
	size = $bio->bi_iter->bi_size
	opf = $bio->bi_opf
	rw = $bio->bi_opf & 1
	flags = $bio->bi_flags
	vcnt = $bio->bi_vcnt
%)

# I/O is submitted: bio, devname, dev, sector, size, rw, opf, bdev, and bdev_contains for its disk.
probe ioblock.request = kernel.function("submit_bio_noacct") {
	name = "ioblock.request"
	@_bio_variables
}

# It completes, in any task, with the same variables and error. Its size has run down to 0.
probe ioblock.end = kernel.function("bio_endio") {
	ignore_target()
	name = "ioblock.end"
	@_bio_variables
	error = $bio->bi_status
}

# I/O is queued for a device, with the variables of ioblock.request.
probe ioblock_trace.request = kernel.trace("block:block_bio_queue") {
	name = "ioblock_trace.request"
	@_bio_variables
}
