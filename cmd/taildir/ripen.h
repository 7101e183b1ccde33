/* Deciding that nothing more is coming. When the answer is "not yet", the file is woken to ask
 * again.
 */
#pragma once

#include "files.h"

/* Whether the file has lost, or changed, the name under which its log began. */
bool ripen_is_rotated(const struct file *f);

/* Make the file IDLE, or FINISHED, if it is so, and return whether it is. */
bool ripen_to_idle(struct file *f);
bool ripen_fully(struct file *f);
