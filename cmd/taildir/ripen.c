#include "ripen.h"

#include "names.h"
#include "settings.h"

bool ripen_is_rotated(const struct file *f)
{
	return !f->glob || (f->log && strcmp(f->path, f->log->origin) != 0);
}

/* No event tells of a write to a stray, so it is never left alone for long. */
static bool not_before(struct file *f, int64_t due)
{
	int64_t soon = clock_now() + QUIET;

	file_wake_at(f, !f->glob && soon < due ? soon : due);
	return false;
}

static bool has_been_idle(struct file *f, int64_t duration)
{
	if (clock_now() < f->written + duration)
		return not_before(f, f->written + duration);
	return !file_refresh(f);
}

bool ripen_to_idle(struct file *f)
{
	if (f->ripeness < IDLE && has_been_idle(f, settings.flush))
		f->ripeness = IDLE;
	return f->ripeness >= IDLE;
}

bool ripen_fully(struct file *f)
{
	bool retiring = disposing() || ripen_is_rotated(f);
	int64_t lull = retiring && QUIET < settings.idle ? QUIET : settings.idle;

	if (f->ripeness == FINISHED)
		return true;
	if ((!retiring && !name_looks_rotated(f->path) && !settings.once) ||
	    !has_been_idle(f, lull))
		return false;
	enum writers writers = file_writers(f);
	int64_t now = clock_now();

	if (writers == WRITERS_SOME) {
		int64_t pause = QUIET + (now - f->written) / 4;

		return !settings.once && not_before(f, now + (pause < MINUTE ? pause : MINUTE));
	}
	if (!has_been_idle(f, writers == WRITERS_NONE ? lull : settings.idle))
		return false;
	f->ripeness = FINISHED;
	return true;
}
