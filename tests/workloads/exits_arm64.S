// For tests/unit/exits.c, on any machine. Each label that starts with at_ marks an exit.
#define FUNCTION(name) .type name, %function; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

FUNCTION(leaf)
	cbz x0, 1f
at_leaf_1: ret
1:	mov x0, 1
at_leaf_2: ret
	.word 0xd65f03c0 // data that reads as a return
END(leaf)

FUNCTION(tail)
	add x0, x0, 1
at_tail: b leaf
END(tail)

FUNCTION(table)
	adr x1, 1f
	add x1, x1, x0, lsl 2
	br x1
1:	nop
at_table: ret
END(table)

FUNCTION(pointer)
	stp x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	bl leaf
	ldp x29, x30, [sp], 16
at_pointer: br x0
END(pointer)

FUNCTION(caller)
	stp x29, x30, [sp, -16]!
	bl pointer
at_resume: ldp x29, x30, [sp], 16
	.inst 0xd65f0bff // retaa
END(caller)

// A Go function starts like this.
FUNCTION(main.f)
	ldr x16, [x28, 16]
	cmp sp, x16
	b.ls 1f
at_checked: ret
1:	mov x3, x30
	bl runtime.morestack
	b main.f
END(main.f)

FUNCTION(runtime.morestack)
	brk 0
END(runtime.morestack)

// A linker works around errata of the Cortex-A53 by moving one instruction away.
FUNCTION(patched)
	b 1f
2:
at_patched: ret
END(patched)
1:	ldr x2, [x0]
	b 2b
