/* Scope-bound clean-up for the objects of the public API. */
#pragma once

#include <vitro.h>

#include "base/cleanup.h"

#define DEFINE_HANDLE_CLEANUP(type)                                          \
	static inline void type##_free_pointer(struct vitro_##type **handle) \
	{                                                                    \
		vitro_##type##_free(*handle);                                \
	}

DEFINE_HANDLE_CLEANUP(audit)
DEFINE_HANDLE_CLEANUP(build)
DEFINE_HANDLE_CLEANUP(cancel)
DEFINE_HANDLE_CLEANUP(command)
DEFINE_HANDLE_CLEANUP(probe)
DEFINE_HANDLE_CLEANUP(result)
DEFINE_HANDLE_CLEANUP(sandbox)
DEFINE_HANDLE_CLEANUP(spec)

#define AUTO_AUDIT AUTO(audit_free_pointer)
#define AUTO_BUILD AUTO(build_free_pointer)
#define AUTO_CANCEL AUTO(cancel_free_pointer)
#define AUTO_COMMAND AUTO(command_free_pointer)
#define AUTO_PROBE AUTO(probe_free_pointer)
#define AUTO_RESULT AUTO(result_free_pointer)
#define AUTO_SANDBOX AUTO(sandbox_free_pointer)
#define AUTO_SPEC AUTO(spec_free_pointer)
