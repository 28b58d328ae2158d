/* Embeds vitro-init, vitro-secrets and vitro-unwind, whose files the build names. */
	.section .rodata
	.balign 4096
	.globl vitro_init_start, vitro_init_end
	.hidden vitro_init_start, vitro_init_end
vitro_init_start:
	.incbin INIT_FILE
vitro_init_end:

	.globl vitro_secrets_start, vitro_secrets_end
	.hidden vitro_secrets_start, vitro_secrets_end
vitro_secrets_start:
	.incbin SECRET_PROXY_FILE
vitro_secrets_end:

	.globl vitro_unwind_start, vitro_unwind_end
	.hidden vitro_unwind_start, vitro_unwind_end
vitro_unwind_start:
#ifdef UNWINDER_FILE
	.incbin UNWINDER_FILE
#endif
vitro_unwind_end:

	.section .note.GNU-stack, "", %progbits
