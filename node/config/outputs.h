/* The list under `outputs:`, whose settings depend on each element's kind. */
#pragma once

#include "node/config/config.h"
#include "node/config/document.h"

/* Sets `used` for each entry of the document that it takes. With no such list, the default log stays. */
bool outputs_apply(Config *config, const Document *document, bool *used, GError **error);
