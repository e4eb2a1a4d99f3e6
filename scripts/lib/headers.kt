# The headers of a packet

# SystemTap's manual leaves these out, but its users call them. A header lies at a distance from the
# packet's data that only the event tells, so the usual distances are all read, and the right one is
# kept under the header's address. That address cannot be followed.

private global _words%[1024], _warned

function _unreachable:long()
{
	if (!_warned++)
		warn("a packet's header is where the probe did not read; its fields read as all ones")
	return -1
}

function _word:long(header:long, offset:long)
{
	if (!([header, offset] in _words))
		error("this header did not come from __get_skb_iphdr() or __get_skb_tcphdr()")
	return _words[header, offset]
}

@define _at(distance, offset) %( gap == @distance ? kernel_long(data + (@offset - @distance)) : %)

@define _ip_word(offset) %(
	_words[header, @offset] = @_at(0, @offset) @_at(-14, @offset) @_at(20, @offset) @_at(28, @offset)
				  @_at(40, @offset) @_at(52, @offset) _unreachable()
%)

@define _tcp_word(offset) %(
	_words[header, @offset] = @_at(0, @offset) @_at(-20, @offset) @_at(-34, @offset) @_at(20, @offset)
				  @_at(32, @offset) _unreachable()
%)

@define _find(member) %(
	data = @cast(skb, "sk_buff")->data
	header = @cast(skb, "sk_buff")->head + @cast(skb, "sk_buff")->@member
	gap = data - header
%)

function __get_skb_iphdr:long(skb:long)
{
	@_find(network_header)
	@_ip_word(4)
	@_ip_word(12)
	return header
}

function __ip_skb_proto:long(header:long) { return _word(header, 4) >> 40 & 0xff }

function __ip_skb_saddr:long(header:long) { return _word(header, 12) & 0xffffffff }

function __ip_skb_daddr:long(header:long) { return _word(header, 12) >> 32 & 0xffffffff }

function __get_skb_tcphdr:long(skb:long)
{
	@_find(transport_header)
	@_tcp_word(0)
	@_tcp_word(8)
	return header
}

function __tcp_skb_sport:long(header:long) { return ntohs(_word(header, 0)) }

function __tcp_skb_dport:long(header:long) { return ntohs(_word(header, 0) >> 16) }

function __tcp_skb_fin:long(header:long) { return _word(header, 8) >> 40 & 1 }

function __tcp_skb_syn:long(header:long) { return _word(header, 8) >> 41 & 1 }

function __tcp_skb_rst:long(header:long) { return _word(header, 8) >> 42 & 1 }

function __tcp_skb_psh:long(header:long) { return _word(header, 8) >> 43 & 1 }

function __tcp_skb_ack:long(header:long) { return _word(header, 8) >> 44 & 1 }

function __tcp_skb_urg:long(header:long) { return _word(header, 8) >> 45 & 1 }
