/* Debugging data that is compressed in ways that libelf leaves to us. */
#include <lzma.h>
#include <zstd.h>

#include "symbols/elf_file.h"

#define COMPRESS_ZSTD 2 /* ELFCOMPRESS_ZSTD, from glibc 2.37 */
#define MAX_MINI_BYTES (256 << 20)
#define MAX_RATIO 1000 /* a section that claims more is damaged */

static bool unpack_xz(const Elf_Data *data, struct kt_buf *out)
{
	lzma_stream stream = { .next_in = data->d_buf, .avail_in = data->d_size };
	lzma_ret rc = lzma_stream_decoder(&stream, MAX_MINI_BYTES, 0);
	u8 block[16384];

	while (rc == LZMA_OK && out->len < MAX_MINI_BYTES) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		rc = lzma_code(&stream, LZMA_FINISH);
		kt_buf_add(out, block, sizeof(block) - stream.avail_out);
	}
	lzma_end(&stream);
	return rc == LZMA_STREAM_END && !out->failed;
}

Elf *kt_elf_mini_handle(struct kt_elf *elf)
{
	Elf_Data *data = elf_rawdata(kt_elf_section(elf, ".gnu_debugdata", NULL), NULL);

	if (!elf->mini_bytes.len && data && data->d_buf && unpack_xz(data, &elf->mini_bytes))
		elf->mini = elf_memory(elf->mini_bytes.data, elf->mini_bytes.len);
	return elf->mini;
}

/* libelf knows zstd from 0.189 on, and only if it was built so. */
void kt_elf_unpack_zstd(struct kt_elf *elf, Elf *handle)
{
	size_t skip = gelf_fsize(handle, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Shdr header;
	GElf_Chdr packing;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(handle, section));) {
		Elf_Data *data;
		void *plain;

		if (!gelf_getchdr(section, &packing) || packing.ch_type != COMPRESS_ZSTD ||
		    !gelf_getshdr(section, &header) || packing.ch_size / MAX_RATIO > header.sh_size)
			continue;
		data = elf_getdata(section, NULL);
		plain = data ? kt_arena_alloc(&elf->arena, packing.ch_size) : NULL;
		if (!plain || ZSTD_decompress(plain, packing.ch_size, (u8 *)data->d_buf + skip,
					      data->d_size - skip) != packing.ch_size)
			continue;
		data->d_buf = plain;
		data->d_size = packing.ch_size;
		data->d_type = ELF_T_BYTE;
		header.sh_flags &= ~(u64)SHF_COMPRESSED;
		gelf_update_shdr(section, &header);
	}
}
