/* Loads a workload's seccomp filters. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "proto/messages.h"

struct filter_options {
	/*
	 * The kinds of watched calls that notify a listener. Unless this filter or a later one has
	 * one, they fail with ENOSYS.
	 */
	unsigned notifies;
	bool has_listener;
	bool allows_no_aslr;
};

/* Loads the filter that allowed_syscalls.c describes. Returns its listener if it has one. */
int filter_load(const struct settings *settings, const struct filter_options *options);
/*
 * Adds a filter that only notifies, and returns its listener. A sendmsg() that has the password as
 * its fourth and fifth arguments is not watched.
 */
int filter_load_observer(unsigned notifies, const uint32_t password[2]);

/* BPF instructions that are built at run time. Both architectures are little-endian. */
#define STEP_LOAD_AT(offset) ((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset))
#define STEP_LOAD(field) STEP_LOAD_AT(offsetof(struct seccomp_data, field))
#define STEP_LOAD_ARGUMENT(index) \
	STEP_LOAD_AT(offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (index))
#define STEP_LOAD_HIGH_HALF(index) \
	STEP_LOAD_AT(offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (index) + 4)
#define STEP_IF(test, operand, if_so, if_not) \
	((struct sock_filter)BPF_JUMP(BPF_JMP | (test) | BPF_K, operand, if_so, if_not))
#define STEP_RETURN(action) ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, action))
