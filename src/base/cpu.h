/*
 * Moves processes between CPUs. The scheduler queues a process behind the one that woke or forked
 * it, and in a virtual machine often leaves it there while another CPU is idle. Work that is meant
 * to run in parallel has to be moved explicitly.
 */
#pragma once

#include <sys/types.h>

/* Moves `pid`, or the caller if it is 0, off the caller's CPU. Its affinity stays as it was. */
void move_to_another_cpu(pid_t pid);
