# Network devices

function _mac:string(address:long)
{
	low = kernel_int(address)
	high = kernel_short(address + 4)
	return sprintf("%02x:%02x:%02x:%02x:%02x:%02x", low & 0xff, low >> 8 & 0xff,
		       low >> 16 & 0xff, low >> 24 & 0xff, high & 0xff, high >> 8 & 0xff)
}

@define _packet_variables %(
	dev_name = $name
	length = $len
	protocol = $skb->protocol
	truesize = $skb->truesize
%)

# A packet is queued for a device: dev_name, length, protocol, truesize.
probe netdev.transmit = kernel.trace("net:net_dev_queue") { @_packet_variables }

# The driver is given it, with the same variables.
probe netdev.hard_transmit = kernel.trace("net:net_dev_start_xmit") { @_packet_variables }

# A packet enters the stack, in any task, with the same variables.
probe netdev.receive = kernel.trace("net:netif_receive_skb") {
	ignore_target()
	@_packet_variables
}

# A driver that does not poll hands in a packet, in any task, with the same variables.
probe netdev.rx = kernel.trace("net:netif_rx") {
	ignore_target()
	@_packet_variables
}

# A device is added: dev_name.
probe netdev.register = kernel.function("register_netdevice") { dev_name = kernel_string($dev->name) }

# A device is removed: dev_name.
probe netdev.unregister = kernel.function("unregister_netdevice_queue") {
	dev_name = kernel_string($dev->name)
}

# Its counters are read: dev_name.
probe netdev.get_stats = kernel.function("dev_get_stats") { dev_name = kernel_string($dev->name) }

# An ioctl on a device: cmd, and arg, the name in the request.
probe netdev.ioctl = kernel.function("dev_ioctl") {
	cmd = $cmd
	arg = kernel_string($ifr->ifr_ifrn->ifrn_name)
}

# Promiscuous mode is asked for or given up: dev_name, inc, enable, disable.
probe netdev.set_promiscuity = kernel.function("__dev_set_promiscuity") {
	dev_name = kernel_string($dev->name)
	inc = $inc
	enable = $inc > 0
	disable = $inc < 0
}

# Its MTU is set: dev_name, old_mtu, new_mtu.
probe netdev.change_mtu = kernel.function("netif_set_mtu_ext")!, kernel.function("dev_set_mtu_ext") {
	dev_name = kernel_string($dev->name)
	old_mtu = $dev->mtu
	new_mtu = $new_mtu
}

# Its address is set: dev_name, old_mac, new_mac, mac_len.
probe netdev.change_mac = kernel.function("netif_set_mac_address")!, kernel.function("dev_set_mac_address") {
	dev_name = kernel_string($dev->name)
	mac_len = $dev->addr_len
	old_mac = _mac($dev->dev_addr)
	new_mac = _mac(pointer_arg(2) + 2)
}

# It is about to be brought up: dev_name.
probe netdev.open = kernel.function("__dev_open") { dev_name = kernel_string($dev->name) }

# It is about to be taken down: dev_name.
probe netdev.close = kernel.function("inetdev_event") {
	if ($event != @const("NETDEV_GOING_DOWN")) next
	dev_name = kernel_string(@cast($ptr, "netdev_notifier_info")->dev->name)
}

# It has begun or ceased to take all packets, or all multicast: dev_name, and flags, which has
# IFF_PROMISC or IFF_ALLMULTI for what changed.
probe netdev.change_rx_flag = kernel.function("__dev_notify_flags") {
	flags = ($old_flags ^ $dev->flags) & 0x300
	if (!flags) next
	dev_name = kernel_string($dev->name)
}
