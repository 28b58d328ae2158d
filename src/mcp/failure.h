#pragma once

#include <vitro.h>

/* Each fills `err` and returns its code. `hint` may be NULL. */
__attribute__((format(printf, 4, 5))) int failure(struct vitro_error *err, enum vitro_code code,
						  const char *hint, const char *format, ...);
int failure_of_memory(struct vitro_error *err);
