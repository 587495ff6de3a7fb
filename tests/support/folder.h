/* Temporary folders. */
#pragma once

/* With all that is in it. Links are not followed. */
void folder_remove(const char *folder);
