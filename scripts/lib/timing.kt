# Indenting, stopwatches and queues

private global _depth, _outermost

function _indent:string(label:string, delta:long)
{
	thread = tid() ? tid() : -1 - cpu()
	if (!_depth[thread])
		_outermost[thread] = gettimeofday_us()
	elapsed = gettimeofday_us() - _outermost[thread]
	depth = thread_indent_depth(delta)
	return sprintf("%6d %s:%*s", elapsed, label, depth > 0 ? depth - 1 : 0, "")
}

# The thread's depth of calls. A positive delta is added before, and a negative one after.
function thread_indent_depth:long(delta:long)
{
	thread = tid() ? tid() : -1 - cpu()
	before = _depth[thread]
	if (before + delta > 0) {
		_depth[thread] = before + delta
	} else {
		delete _depth[thread]
		delete _outermost[thread]
	}
	return delta > 0 ? before + delta : before
}

# Microseconds since the thread's outermost call, its name and id, and a space for each level.
function thread_indent:string(delta:long)
{
	return _indent(sprintf("%s(%d)", execname(), tid()), delta)
}

private global _watch_since, _watch_total

# Starts the stopwatch of that name, or lets it go on.
function start_stopwatch(name:string)
{
	if (!(name in _watch_since))
		_watch_since[name] = local_clock_ns()
}

# Stops it.
function stop_stopwatch(name:string)
{
	_watch_total[name] = read_stopwatch_ns(name)
	delete _watch_since[name]
}

# Forgets it.
function delete_stopwatch(name:string)
{
	delete _watch_since[name]
	delete _watch_total[name]
}

# How long it has run; also read_stopwatch_us, _ms and _s.
function read_stopwatch_ns:long(name:string)
{
	return _watch_total[name] + (name in _watch_since ? local_clock_ns() - _watch_since[name] : 0)
}

function read_stopwatch_us:long(name:string) { return read_stopwatch_ns(name) / 1000 }

function read_stopwatch_ms:long(name:string) { return read_stopwatch_ns(name) / 1000000 }

function read_stopwatch_s:long(name:string) { return read_stopwatch_ns(name) / 1000000000 }

private global _queue_start, _queue_last, _waiting, _running, _busy, _blocked, _waited, _served

function _queue_advance(queue:string)
{
	now = local_clock_us()
	if (!(queue in _queue_start))
		_queue_start[queue] = _queue_last[queue] = now
	elapsed = now - _queue_last[queue]
	_queue_last[queue] = now
	_waited[queue] += elapsed * _waiting[queue]
	if (_waiting[queue])
		_blocked[queue] += elapsed
	if (_running[queue])
		_busy[queue] += elapsed
}

function _queue_share:long(queue:string, amount:long)
{
	elapsed = _queue_last[queue] - _queue_start[queue]
	return elapsed ? amount / elapsed : 0
}

# Begins a new period of measurement for the queue of that name.
function qsq_start(queue:string)
{
	_queue_advance(queue)
	_queue_start[queue] = _queue_last[queue]
	delete _busy[queue]
	delete _blocked[queue]
	delete _waited[queue]
	delete _served[queue]
}

# A request joins the queue.
function qs_wait(queue:string)
{
	_queue_advance(queue)
	_waiting[queue]++
}

# One that waited begins to be served.
function qs_run(queue:string)
{
	_queue_advance(queue)
	if (_waiting[queue]) {
		_waiting[queue]--
		_running[queue]++
	}
}

# One is finished.
function qs_done(queue:string)
{
	_queue_advance(queue)
	if (_running[queue]) {
		_running[queue]--
		_served[queue]++
	}
}

# The share of the period in which some request was being served, times scale.
function qsq_utilization:long(queue:string, scale:long)
{
	_queue_advance(queue)
	return _queue_share(queue, scale * _busy[queue])
}

# The share in which some request was waiting, times scale.
function qsq_blocked:long(queue:string, scale:long)
{
	_queue_advance(queue)
	return _queue_share(queue, scale * _blocked[queue])
}

# The mean number of waiting requests, times scale.
function qsq_wait_queue_length:long(queue:string, scale:long)
{
	_queue_advance(queue)
	return _queue_share(queue, scale * _waited[queue])
}

# Requests finished in a microsecond, times scale.
function qsq_throughput:long(queue:string, scale:long)
{
	_queue_advance(queue)
	return _queue_share(queue, scale * _served[queue])
}
