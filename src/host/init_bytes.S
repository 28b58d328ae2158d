/* Embeds vitro-init. The build names its file in INIT_FILE. */
	.section .rodata
	.balign 4096
	.globl vitro_init_start, vitro_init_end
	.hidden vitro_init_start, vitro_init_end
vitro_init_start:
	.incbin INIT_FILE
vitro_init_end:

	.section .note.GNU-stack, "", %progbits
