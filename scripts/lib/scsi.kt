# SCSI

function _scsi_state:string(state:long)
{
	return str_replace(enum_name("scsi_device_state", state), "SDEV_", "")
}

function _direction:string(direction:long)
{
	return __name_of("BIDIRECTIONAL TO_DEVICE FROM_DEVICE NONE", direction, "UNKNOWN")
}

@define _scsi_variables(device) %(
	host_no = @device->host->host_no
	channel = @device->channel
	dev_id = @device->id
	lun = @device->lun
	device_state = @device->sdev_state
	device_state_str = _scsi_state(device_state)
%)

@define _command_variables %(
	@_scsi_variables($cmd->device)
	data_direction = $cmd->sc_data_direction
	data_direction_str = _direction(data_direction)
	req_addr = $cmd - @cast_sizeof("request")
%)

# The SCSI layer takes a request, in any task: req_addr, disk_major, disk_minor (-1 with no disk),
# and the device's host_no, channel, dev_id, lun, device_state and device_state_str.
probe scsi.ioentry = kernel.function("scsi_queue_rq") {
	ignore_target()
	@_scsi_variables(@cast($bd->rq->q->queuedata, "scsi_device"))
	req_addr = $bd->rq
	_disk = @choose_defined($bd->rq->q->disk, $bd->rq->rq_disk)
	disk_major = _disk ? @choose_defined($bd->rq->q->disk, $bd->rq->rq_disk)->major : -1
	disk_minor = _disk ? @choose_defined($bd->rq->q->disk, $bd->rq->rq_disk)->first_minor : -1
}

# A command goes to the driver, in any task: the device's variables, req_addr, data_direction,
# data_direction_str, request_buffer, request_bufflen.
probe scsi.iodispatching = kernel.trace("scsi:scsi_dispatch_cmd_start") {
	ignore_target()
	@_command_variables
	request_buffer = $cmd->sdb->table->sgl
	request_bufflen = $cmd->sdb->length
}

# The driver has finished it, in any task: the same but for the buffer, and scsi_timer_pending.
probe scsi.iodone = kernel.trace("scsi:scsi_dispatch_cmd_done") {
	ignore_target()
	@_command_variables
	scsi_timer_pending = $cmd->device->request_queue->timeout->entry->pprev != 0
}

# Its result goes to the block layer, in any task: the same, with goodbytes.
probe scsi.iocompleted = kernel.function("scsi_io_completion") {
	ignore_target()
	@_command_variables
	goodbytes = $good_bytes
}

# The kernel sends a command of its own and waits: the device's variables, data_direction,
# data_direction_str, request_buffer, request_bufflen, retries, and timeout in seconds.
probe scsi.ioexecute = kernel.function("scsi_execute_cmd")!, kernel.function("__scsi_execute") {
	@_scsi_variables($sdev)
	data_direction = @choose_defined($data_direction, !$bufflen ? 3 : $opf & 1 ? 1 : 2)
	data_direction_str = _direction(data_direction)
	request_buffer = $buffer
	request_bufflen = $bufflen
	retries = @choose_defined($retries, $ml_retries)
	timeout = $timeout / HZ()
}

# A device is told to change state: its variables, state, state_str, old_state, old_state_str.
probe scsi.set_state = kernel.function("scsi_device_set_state") {
	@_scsi_variables($sdev)
	state = $state
	state_str = _scsi_state(state)
	old_state = device_state
	old_state_str = device_state_str
}
