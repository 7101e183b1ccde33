/* The TAILDIR and spooldir sources, which both become taildir. */
#include <strings.h>

#include "agent.h"
#include "java.h"

/* A folder's name as a glob that matches it alone. */
static const char *literal(const char *folder)
{
	struct buf out = { 0 };

	for (; *folder; folder++)
		buf_printf(&out, strchr("*?[\\", *folder) ? "\\%c" : "%c", *folder);
	return text_take(&out);
}

static void header_option(struct part *source, const char *option, const char *key,
                          const char *usual)
{
	const char *name = conf_header(source->scope, text_of("%sKey", key), usual);

	if (!conf_flag(source->scope, key, false))
		return;
	pipe_text(&source->pipeline, "%s%s", option,
	          text_is(name, usual) ? "" : text_of("=%s", shell_quote(name)));
	headers_add(&source->headers, name);
}

/* Flume starts afresh where it has no such file. But a guessed path that is wrong must not. */
static void import_positions(struct pipeline *p, struct scope *s)
{
	const char *file = conf_text(s, "positionFile", NULL);

	if (file && *file == '/') {
		list_add(&p->before, text_of("local flume=%s", shell_quote(file)));
		list_add(&p->before, "[ -e \"$flume\" ] || flume=");
		pipe_piece(p, "${flume:+--import \"$flume\"}");
		return;
	}
	pipe_text(p, "--import %s", file ? shell_quote(file) : "~/.flume/taildir_position.json");
	conf_change(s, "positionFile",
	            "to find Flume's positions, start the script %s; where Flume never ran, remove "
	            "--import",
	            file ? "in Flume's working directory" : "as Flume's user");
}

static const char *group_glob(struct scope *s, const char *key)
{
	const char *path = conf_need(s, key), *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;

	if (*path && !*name)
		conf_error(s, key, "the path must end in a regex for the files' names, such as .*");
	if (text_among(name, "\\**") ||
	    (text_among(name, "*[A-Za-z0-9_-]\\**") && !strchr(name, '\\')))
		conf_mistake(s, key, "'%s' is read as a regex, not as a glob; write '.*' for '*'",
		             name);
	if (text_among(name, ".[*+]"))
		conf_report(LEVEL_NOTE, s, key,
		            "'%s' also matches hidden files and editors' swap files", name);
	if (text_among(name, "*.[*+]"))
		conf_report(LEVEL_NOTE, s, key,
		            "'%s' also matches rotated names, so Flume sends a renamed file again; "
		            "taildir does not",
		            name);
	return text_of("%s%s", literal(text_of_span(span_between(path, name))),
	               java_regex(s, key, name, NULL));
}

void taildir_source(struct part *source, struct scope *s)
{
	struct pipeline *p = &source->pipeline;
	struct list plain = { 0 };

	pipe_stage(p, text_of("taildir -p %s", shell_state(s->name, ".pos")));
	import_positions(p, s);
	if (conf_flag(s, "skipToEnd", false))
		pipe_piece(p, "--from-end");
	header_option(source, "--file-header", "fileHeader", "file");
	header_option(source, "--offset-header", "byteOffsetHeader", "byteoffset");
	pipe_piece(p, "--regex");
	conf_need(s, "filegroups");
	LIST_EACH(const char, group, conf_names(s, "filegroups")) {
		const char *glob = group_glob(s, text_of("filegroups.%s", group));
		struct list names = conf_under(s, text_of("headers.%s.", group));

		LIST_EACH(const char, name, names) {
			const char *key = text_of("headers.%s.%s", group, name);
			const char *header = text_of("%s=%s", name, conf_text(s, key, ""));

			pipe_text(p, "-H %s %s", shell_quote(header), shell_quote(glob));
			headers_add(&source->headers, name);
		}
		if (!names.count)
			list_add(&plain, glob);
	}
	LIST_EACH(const char, glob, plain)
		pipe_operand(p, glob);
}

/* NULL if the key is not set. */
static const char *name_pattern(struct scope *s, const char *key)
{
	const char *pattern = conf_text(s, key, NULL);
	struct buf out = { 0 };

	if (!pattern)
		return NULL;
	/* To taildir, a slash would end a folder's name. */
	for (const char *p = java_regex(s, key, pattern, NULL); *p; p++) {
		p += text_starts(p, "\\/");
		buf_printf(&out, *p == '/' ? "\\x%x" : "%c", *p);
	}
	return text_take(&out);
}

void spooldir_source(struct part *source, struct scope *s)
{
	struct pipeline *p = &source->pipeline;
	const char *folder = literal(conf_need(s, "spoolDir"));
	const char *suffix = conf_text(s, "fileSuffix", ".COMPLETED");
	const char *include = name_pattern(s, "includePattern");
	const char *ignore = name_pattern(s, "ignorePattern");
	const char *reader = conf_text(s, "deserializer", "LINE");
	bool tracks = !strcasecmp(conf_text(s, "trackingPolicy", ""), "tracker_dir");
	bool deletes = !strcasecmp(conf_text(s, "deletePolicy", ""), "immediate");

	pipe_stage(p, text_of("taildir -p %s", shell_state(s->name, ".pos")));
	if (deletes)
		pipe_piece(p, "--delete");
	else if (!tracks)
		pipe_option(p, "--rename", suffix);
	else
		conf_change(s, "trackingPolicy",
		            "move away the files that Flume has finished, or they are sent again");
	header_option(source, "--file-header", "fileHeader", "file");
	header_option(source, "--basename-header", "basenameHeader", "basename");
	if (include || ignore)
		pipe_piece(p, "--regex");
	if (deletes || tracks)
		pipe_option(p, "--exclude",
		            include || ignore ? text_of(".*\\Q%s\\E", suffix)
		                              : text_of("*%s", literal(suffix)));
	pipe_option(p, "--exclude", ignore);

	const char *names = include ? text_of("(?!\\.)(%s)", include) : ignore ? "[^.].*" : "*";

	pipe_operand(p,
	             text_of("%s%s%s%s", folder, text_ends(folder, "/") ? "" : "/",
	                     conf_flag(s, "recursiveDirectorySearch", false) ? "**/" : "", names));
	source_decode(source, "inputCharset");
	if (!text_among(conf_text(s, "deserializer.outputCharset", "UTF-8"), "UTF-8 utf-8"))
		conf_error(s, "deserializer.outputCharset", "records can only be written as UTF-8");
	if (!type_is(reader, "LINE", "LineDeserializer$Builder")) {
		conf_ignore(s, "deserializer.*");
		map_or_gap(source, s, "deserializer", reader,
		           text_of("taildir reads lines, unlike the deserializer %s", reader));
	}
}
