# Indenting, stopwatches and queues

private global _depth, _outermost

function _indent:string(thread:long, label:string, delta:long)
{
	if (!(thread in _outermost))
		_outermost[thread] = gettimeofday_us()
	elapsed = gettimeofday_us() - _outermost[thread]
	depth = _deepen(thread, delta)
	return sprintf("%6d %s:%*s", elapsed, label, depth > 0 ? depth - 1 : 0, "")
}

function _deepen:long(thread:long, delta:long)
{
	before = _depth[thread]
	if (before + delta > 0) {
		_depth[thread] = before + delta
	} else {
		delete _depth[thread]
		delete _outermost[thread]
	}
	return delta > 0 ? before + delta : before
}

# Every CPU's idle task has the id 0.

@define _thread %( (tid() ? tid() : -1 - cpu()) %)

# The thread's depth of calls. A positive delta is added before, and a negative one after.
function thread_indent_depth:long(delta:long) { return _deepen(@_thread, delta) }

# Microseconds since the thread's outermost call, its name and id, and a space for each level.
function thread_indent:string(delta:long)
{
	return _indent(@_thread, sprintf("%s(%d)", execname(), tid()), delta)
}

# The same with one depth for all threads, and no name; also indent_depth.
function indent:string(delta:long) { return _indent(0, "", delta) }

function indent_depth:long(delta:long) { return _deepen(0, delta) }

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

private global _queue_start, _queue_last, _waiting, _running, _busy, _blocked, _waited, _serving, _served

function _queue_advance(queue:string)
{
	now = local_clock_us()
	if (!(queue in _queue_start))
		_queue_start[queue] = _queue_last[queue] = now
	elapsed = now - _queue_last[queue]
	_queue_last[queue] = now
	_waited[queue] += elapsed * _waiting[queue]
	_serving[queue] += elapsed * _running[queue]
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
	delete _serving[queue]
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

function _per_request:long(queue:string, amount:long)
{
	return _served[queue] ? amount / _served[queue] : 0
}

# The mean microseconds for which a request was served, times scale.
function qsq_service_time:long(queue:string, scale:long)
{
	_queue_advance(queue)
	return _per_request(queue, scale * _serving[queue])
}

# The mean microseconds from qs_wait() to qs_done(), times scale.
function qsq_wait_time:long(queue:string, scale:long)
{
	_queue_advance(queue)
	return _per_request(queue, scale * (_waited[queue] + _serving[queue]))
}

# Prints a line with the queue's name, requests a second, mean length, qsq_wait_time(),
# qsq_service_time(), and the percentages for qsq_blocked() and qsq_utilization().
function qsq_print(queue:string)
{
	rate = qsq_throughput(queue, 1000000000)
	length = qsq_wait_queue_length(queue, 1000)
	printf("%s: %d.%03d ops/s, %d.%03d qlen, %d await, %d svctm, %d%% wait, %d%% util\n", queue,
	       rate / 1000, rate % 1000, length / 1000, length % 1000, qsq_wait_time(queue, 1),
	       qsq_service_time(queue, 1), qsq_blocked(queue, 100), qsq_utilization(queue, 100))
}
