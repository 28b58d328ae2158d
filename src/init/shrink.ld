/* The C library's tables for unwinding. vitro-init has no exceptions, and no threads to cancel. */
SECTIONS { /DISCARD/ : { *(.eh_frame) *(.gcc_except_table*) } } INSERT AFTER .text;
