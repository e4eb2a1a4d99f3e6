# The sizes of bios

# By its end a bio has forgotten its size. These probes join only the scripts that read bytes_done.

global __bio_bytes_done

private global _bio_bytes%[262144]

# A bio that is split gets its last size when it joins a request.
probe kernel.trace("block:block_bio_queue"), kernel.trace("block:block_getrq"),
      kernel.trace("block:block_bio_backmerge"), kernel.trace("block:block_bio_frontmerge") {
	ignore_target()
	_bio_bytes[$bio] = $nr_sector * 512
}

probe kernel.function("bio_endio") {
	ignore_target()
	__bio_bytes_done = $bio->bi_status ? 0 : _bio_bytes[$bio]
	delete _bio_bytes[$bio]
}
