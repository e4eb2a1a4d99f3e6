#include "symbols/kcore.h"

#include <fcntl.h>
#include <unistd.h>

int kt_kcore_open(struct kt_kcore *core)
{
	*core = (struct kt_kcore){ open("/proc/kcore", O_RDONLY | O_CLOEXEC) };
	if (core->fd < 0)
		return -errno;
	elf_version(EV_CURRENT);
	core->elf = elf_begin(core->fd, ELF_C_READ, NULL);
	return core->elf ? 0 : -EIO;
}

size_t kt_kcore_read(const struct kt_kcore *core, u64 addr, void *to, size_t size)
{
	GElf_Phdr part;

	for (int i = 0; gelf_getphdr(core->elf, i, &part); i++) {
		u64 into = addr - part.p_vaddr;
		ssize_t len;

		if (part.p_type != PT_LOAD || into >= part.p_filesz)
			continue;
		len = pread(core->fd, to, size, (off_t)(part.p_offset + into));
		return (size_t)kt_max(len, 0);
	}
	return 0;
}

void kt_kcore_close(struct kt_kcore *core)
{
	elf_end(core->elf);
	kt_closep(&core->fd);
}
