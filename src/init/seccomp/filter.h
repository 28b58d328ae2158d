#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "proto/messages.h"

enum filter_change {
	/* Attempts to escape notify a later filter's listener. Without one they still fail. */
	FILTER_TELLS_OF_ESCAPES = 1 << 0,
	FILTER_ALLOWS_NO_ASLR = 1 << 1,
};

/* Loads the seccomp filter that filter_rules.c describes, with a set of changes. */
int filter_load(const struct settings *settings, unsigned changes, struct vitro_error *err);

/* For steps that are made at run time. Both architectures keep the low half of a number first. */
#define STEP_LOAD_AT(offset) ((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset))
#define STEP_LOAD(field) STEP_LOAD_AT(offsetof(struct seccomp_data, field))
#define STEP_LOAD_ARGUMENT(index) \
	STEP_LOAD_AT(offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (index))
#define STEP_IF(test, operand, if_so, if_not) \
	((struct sock_filter)BPF_JUMP(BPF_JMP | (test) | BPF_K, operand, if_so, if_not))
#define STEP_RETURN(action) ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action))
