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

@define _name_of_bdev(bdev) %(
	_bdev_name(kernel_string(@bdev->bd_disk->disk_name),
		   @choose_defined(@bdev->bd_partno, @bdev->__bd_flags->counter & 0xff))
%)

# The name of a block_device, such as "sda1"; "N/A" for 0.
function bdevname:string(bdev:long) { return bdev ? @_name_of_bdev(@cast(bdev, "block_device")) : "N/A" }

function _bio_inode:long(bio:long)
{
	if (!@cast(bio, "bio")->bi_vcnt)
		return -1
	page = @cast(bio, "bio")->bi_io_vec->bv_page
	# A tail page has no mapping, and that of an anonymous page has low bits set.
	if (@choose_defined(@cast(page, "page")->compound_head, @cast(page, "page")->compound_info) & 1)
		return -1
	mapping = @cast(page, "page")->mapping
	return mapping && !(mapping & 3) ? @cast(mapping, "address_space")->host->i_ino : -1
}

@define _bio_variables %(
	bio = $bio
	bdev = $bio->bi_bdev
	bdev_contains = $bio->bi_bdev->bd_disk->part0
	p_start_sect = $bio->bi_bdev->bd_start_sect
	if (@defined($bio->bi_disk)) {
		q = $bio->bi_disk->queue
		dev = MKDEV($bio->bi_disk->major, $bio->bi_disk->first_minor + $bio->bi_partno)
		devname = _bdev_name(kernel_string($bio->bi_disk->disk_name), $bio->bi_partno)
	} else {
		q = $bio->bi_bdev->bd_disk->queue
		dev = $bio->bi_bdev->bd_dev
		devname = @_name_of_bdev($bio->bi_bdev)
	}
	sector = $bio->bi_iter->bi_sector
	size = $bio->bi_iter->bi_size
	idx = $bio->bi_iter->bi_idx
	opf = $bio->bi_opf
	rw = $bio->bi_opf & 1
	flags = $bio->bi_flags
	vcnt = $bio->bi_vcnt
	ino = _bio_inode($bio)
%)

# I/O is submitted: bio, devname, dev, sector, size, rw, opf, flags, vcnt, idx, q, bdev, bdev_contains
# for its disk, p_start_sect, and ino, which is -1 outside the page cache.
probe ioblock.request = kernel.function("submit_bio_noacct") {
	name = "ioblock.request"
	@_bio_variables
}

# It completes, in any task, with the same variables, error and bytes_done. Its size has run down
# to 0. One that was split ends in parts; bytes_done is 0 for one queued before the run.
probe ioblock.end = kernel.function("bio_endio") {
	ignore_target()
	name = "ioblock.end"
	@_bio_variables
	error = $bio->bi_status
	bytes_done = __bio_bytes_done
}

# I/O is queued for a device, with the variables of ioblock.request, and bytes_done, which is size.
probe ioblock_trace.request = kernel.trace("block:block_bio_queue") {
	name = "ioblock_trace.request"
	@_bio_variables
	bytes_done = size
}

# It is copied to memory that the device can reach, with the same variables. Recent kernels never do.
probe ioblock_trace.bounce = kernel.trace("block:block_bio_bounce") {
	name = "ioblock_trace.bounce"
	@_bio_variables
	bytes_done = size
}

# The same as ioblock.end.
probe ioblock_trace.end = ioblock.end { name = "ioblock_trace.end" }

function _elevator:string(q:long)
{
	if (!@cast(q, "request_queue")->elevator)
		return "none"
	return kernel_string(@cast(q, "request_queue")->elevator->type->elevator_name)
}

@define _request_variables %(
	rq = $rq
	q = $rq->q
	rq_flags = $rq->cmd_flags
	elevator_name = _elevator($rq->q)
	disk_major = $dev ? MAJOR($dev) : -1
	disk_minor = $dev ? MINOR($dev) : -1
%)

# A request joins a queue: rq, q, rq_flags, elevator_name, disk_major, disk_minor. Also with .tp or
# .kp. A request that goes straight to the driver joins none.
probe ioscheduler.elv_add_request = kernel.trace("block:block_rq_insert") {
	name = "elv_add_request"
	@_request_variables
}

probe ioscheduler.elv_add_request.tp, ioscheduler.elv_add_request.kp = ioscheduler.elv_add_request { }

# The driver takes one, in any task, with the same variables. So does its .return.
probe ioscheduler.elv_next_request = kernel.trace("block:block_rq_issue") {
	ignore_target()
	name = "elv_next_request"
	@_request_variables
}

probe ioscheduler.elv_next_request.return = ioscheduler.elv_next_request { }

# One completes, in any task, with the same variables.
probe ioscheduler.elv_completed_request = kernel.trace("block:block_rq_complete") {
	ignore_target()
	name = "elv_completed_request"
	@_request_variables
}

# The same as ioscheduler.elv_next_request.
probe ioscheduler_trace.elv_issue_request = ioscheduler.elv_next_request { name = "elv_issue_request" }

# The same as ioscheduler.elv_completed_request.
probe ioscheduler_trace.elv_completed_request = ioscheduler.elv_completed_request { }

# The driver hands one back, in any task, with the same variables.
probe ioscheduler_trace.elv_requeue_request = kernel.trace("block:block_rq_requeue") {
	ignore_target()
	name = "elv_requeue_request"
	@_request_variables
}

# A task begins to hold requests back, to send them together: rq_queue.
probe ioscheduler_trace.plug = kernel.trace("block:block_plug") {
	name = "plug"
	rq_queue = $q
}

# It sends them: rq_queue. 6.1 may not say so for requests that go straight to the driver.
probe ioscheduler_trace.unplug_io = kernel.trace("block:block_unplug") {
	if (!$explicit) next
	name = "unplug_io"
	rq_queue = $q
}

# They are sent because it goes to sleep: rq_queue.
probe ioscheduler_trace.unplug_timer = kernel.trace("block:block_unplug") {
	if ($explicit) next
	name = "unplug_timer"
	rq_queue = $q
}
