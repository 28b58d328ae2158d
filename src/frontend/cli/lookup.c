#include "frontend/cli/lookup.h"

#include <string.h>

#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/output/report.h"

int lookup_sandbox(const struct invocation *call, const char *reference,
		   struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	AUTO_SANDBOX struct vitro_sandbox *found = NULL;
	const char *engine;

	TRY(configure_engine(call, &engine, err));
	TRY(vitro_sandbox_open(reference, &found, err));
	if (engine && strcmp(engine, vitro_sandbox_engine(found)) != 0)
		return with_hint(error_set(err, VITRO_E_NO_SUCH_SANDBOX,
					   "sandbox '%s' is on the %s engine, not on %s", reference,
					   vitro_sandbox_engine(found), engine),
				 err, "leave --engine out");
	*sandbox = take_pointer(&found);
	return 0;
}

int lookup_or_attach(const struct invocation *call, const char *reference,
		     struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	const char *engine = invocation_value(call, FLAG_ENGINE);
	int code = lookup_sandbox(call, reference, sandbox, err);
	struct vitro_error why;

	if (code != VITRO_E_NO_SUCH_SANDBOX || !engine)
		return code;
	code = vitro_sandbox_attach(engine, reference, sandbox, &why);
	/* The engine has no containers to attach to, so the first error stands. */
	if (code == VITRO_E_USAGE)
		return VITRO_E_NO_SUCH_SANDBOX;
	if (code < 0)
		error_copy(err, &why);
	return code;
}

int lookup_current_run(const struct invocation *call, const struct vitro_sandbox *sandbox,
		       sandbox_action *act, struct vitro_error *err)
{
	int code = act(call, sandbox, err);

	while (code == VITRO_E_STALE_IDENTITY) {
		AUTO_SANDBOX struct vitro_sandbox *current = NULL;

		TRY(vitro_sandbox_open(vitro_sandbox_id(sandbox), &current, err));
		code = act(call, current, err);
	}
	return code;
}

int lookup_each(const struct invocation *call, sandbox_action *act, struct vitro_error *err)
{
	int status = 0;

	for (int i = 0; i < call->operand_count; i++) {
		AUTO_SANDBOX struct vitro_sandbox *sandbox = NULL;

		if (lookup_sandbox(call, call->operands[i], &sandbox, err) < 0 ||
		    act(call, sandbox, err) < 0)
			status = report_error(call, err);
	}
	return status;
}
