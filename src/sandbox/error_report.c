/* The public functions of the error object. */
#include "sandbox/error_report.h"
#include "base/cleanup.h"

struct vitro_error *vitro_error_new(void)
{
	return calloc(1, sizeof(struct vitro_error));
}

void vitro_error_free(struct vitro_error *err)
{
	free(err);
}

int vitro_error_set(struct vitro_error *err, enum vitro_code code, const char *message,
		    const char *hint)
{
	struct vitro_error made;

	/* Build it in a temporary, since either string may point into `err`. */
	error_describe(&made, code, 0, "%s", message);
	error_hint(&made, "%s", hint ? hint : "");
	return error_copy(err, &made);
}

enum vitro_code vitro_error_code(const struct vitro_error *err)
{
	return err->code;
}

const char *vitro_error_message(const struct vitro_error *err)
{
	return err->message;
}

const char *vitro_error_hint(const struct vitro_error *err)
{
	return err->hint;
}

bool vitro_error_is_retryable(const struct vitro_error *err)
{
	return err->fault == FAULT_BUSY || err->fault == FAULT_LOST ||
	       err->client_error == CLIENT_ERROR_REGISTRY_FAULT;
}

json_t *error_to_json(const struct vitro_error *err)
{
	static const char *const kinds[] = {
		[-VITRO_E_USAGE] = "usage",
		[-VITRO_E_REFUSED] = "refused",
		[-VITRO_E_ENGINE_UNAVAILABLE] = "engine_unavailable",
		[-VITRO_E_NO_SUCH_IMAGE] = "no_such_image",
		[-VITRO_E_NO_SUCH_SANDBOX] = "no_such_sandbox",
		[-VITRO_E_NOT_RUNNING] = "not_running",
		[-VITRO_E_STALE_IDENTITY] = "stale_identity",
		[-VITRO_E_NAME_TAKEN] = "name_taken",
		[-VITRO_E_PORT_IN_USE] = "port_in_use",
		[-VITRO_E_NO_SUCH_PATH] = "no_such_path",
		[-VITRO_E_BAD_INPUT] = "bad_input",
		[-VITRO_E_TOO_LARGE] = "too_large",
		[-VITRO_E_TRANSPORT] = "transport",
		[-VITRO_E_IO] = "io",
		[-VITRO_E_CANCELLED] = "cancelled",
		[-VITRO_E_NO_SUCH_COMMAND] = "no_such_command",
	};
	int code = err->code < 0 && err->code > -(int)ARRAY_SIZE(kinds) ? err->code : VITRO_E_IO;

	return json_pack("{ss so so}", "kind", kinds[-code], "message", json_text(err->message),
			 "hint", json_text(err->hint));
}

char *vitro_error_to_json(const struct vitro_error *err)
{
	return json_line(
		json_pack("{ss so}", "schema", "vitro.error/1", "error", error_to_json(err)));
}
