/*
 * The scheduler queues a process behind the one that woke or forked it, and in a virtual machine
 * often leaves it there beside an idle CPU. Work that is meant to overlap has to be moved.
 */
#pragma once

#include <sys/types.h>

/* Moves `pid`, or the caller if it is 0, off the caller's CPU. Its affinity stays as it was. */
void move_to_another_cpu(pid_t pid);
