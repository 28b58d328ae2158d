/* Replaces malloc() in the whole process, to fail one allocation and to count the rest. */
#ifndef ALLOCATOR_H
#define ALLOCATOR_H

/* Counts from now on. The first is number 1, and with 0 none fails. */
void allocator_fail(long number);
/* Returns how many were asked for. */
long allocator_stop_failing(void);
/* Grows with each block that is not freed. Always 0 under ASan, which finds leaks by itself. */
long allocator_balance(void);

#endif
