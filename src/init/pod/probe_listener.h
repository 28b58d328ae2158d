/*
 * The probe listener, which pods try to reach. A failed connection proves isolation only while the
 * listener is known to be up.
 */
#pragma once

#include "base/strlist.h"
#include "init/tunnel.h"

/*
 * Accepts connections until the stream ends or nobody has asked for a while. It answers a request
 * of any kind once it has reached itself at each of its `addresses`. Returns an exit status.
 */
int probe_listener_serve(struct tunnel *tunnel, const struct strlist *addresses);
