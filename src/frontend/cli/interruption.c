#include "frontend/cli/interruption.h"

#include "base/error.h"
#include "base/handles.h"
#include "frontend/cli/signals.h"

int interruption_begin(struct interruption *interruption, struct vitro_spec *spec,
		       struct vitro_command *command, struct progress *bar, struct vitro_error *err)
{
	AUTO_CANCEL struct vitro_cancel *cancel = vitro_cancel_new();
	struct signals *signals;

	if (!cancel)
		return error_from_path(err, "cannot make a cancel token");
	TRY(signals_start(TERMINAL_NONE, cancel, &signals, err));
	bar->signals = signals;
	vitro_spec_set_progress(spec, progress_show, bar);
	vitro_command_set_cancel(command, cancel);
	*interruption = (struct interruption){ spec, command, take_pointer(&cancel), signals };
	return 0;
}

int interruption_end(struct interruption *interruption)
{
	if (!interruption->signals)
		return 0;

	const int number = signals_stop(interruption->signals);

	vitro_spec_set_progress(interruption->spec, NULL, NULL);
	vitro_command_set_cancel(interruption->command, NULL);
	vitro_cancel_free(interruption->cancel);
	*interruption = (struct interruption){ 0 };
	return number;
}
