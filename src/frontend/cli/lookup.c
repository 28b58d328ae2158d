#include "frontend/cli/lookup.h"

#include <string.h>

#include "base/error.h"
#include "frontend/cli/args/configure.h"
#include "frontend/cli/output/report.h"

int lookup_sandbox(const struct invocation *call, const char *reference,
		   struct vitro_sandbox **sandbox, struct vitro_error *err)
{
	const char *engine;
	int code = configure_engine(call, &engine, err);

	*sandbox = NULL;
	if (code == 0)
		code = vitro_sandbox_open(reference, sandbox, err);
	if (code < 0 || !engine || strcmp(engine, vitro_sandbox_engine(*sandbox)) == 0)
		return code;

	code = with_hint(error_set(err, VITRO_E_NO_SUCH_SANDBOX,
				   "sandbox '%s' is on the %s engine, not on %s", reference,
				   vitro_sandbox_engine(*sandbox), engine),
			 err, "leave --engine out");
	vitro_sandbox_free(*sandbox);
	*sandbox = NULL;
	return code;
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

int lookup_each(const struct invocation *call, sandbox_action *act, struct vitro_error *err)
{
	int status = 0;

	for (int i = 0; i < call->operand_count; i++) {
		struct vitro_sandbox *sandbox;

		if (lookup_sandbox(call, call->operands[i], &sandbox, err) < 0 ||
		    act(call, sandbox, err) < 0)
			status = report_error(call, err);
		vitro_sandbox_free(sandbox);
	}
	return status;
}
