/* Loads the workload's seccomp filter. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "proto/messages.h"

enum filter_change {
	/* Attempts to escape notify a later filter's listener. Without one they still fail. */
	FILTER_NOTIFY_ESCAPES = 1 << 0,
	FILTER_ALLOWS_NO_ASLR = 1 << 1,
};

/* Loads the filter that allowed_syscalls.c describes. `changes` is a set of enum filter_change. */
int filter_load(const struct settings *settings, unsigned changes, struct vitro_error *err);

/* BPF instructions that are built at run time. Both architectures are little-endian. */
#define STEP_LOAD_AT(offset) ((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset))
#define STEP_LOAD(field) STEP_LOAD_AT(offsetof(struct seccomp_data, field))
#define STEP_LOAD_ARGUMENT(index) \
	STEP_LOAD_AT(offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (index))
#define STEP_IF(test, operand, if_so, if_not) \
	((struct sock_filter)BPF_JUMP(BPF_JMP | (test) | BPF_K, operand, if_so, if_not))
#define STEP_RETURN(action) ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action))
