/* Interceptors, which become filters. */
#include "agent.h"
#include "java.h"

static void start_sethdr(struct part *source, struct scope *s, bool keeps_by_default)
{
	pipe_filter(&source->pipeline, "sethdr");
	if (conf_flag(s, "preserveExisting", keeps_by_default))
		pipe_piece(&source->pipeline, "--keep-existing");
}

static void add_header(struct part *source, const char *option, const char *name)
{
	pipe_text(&source->pipeline, "--%s%s", option,
	          text_is(name, option) ? "" : text_of("=%s", shell_quote(name)));
	headers_add(&source->headers, name);
}

static void timestamp(struct part *source, struct scope *s)
{
	start_sethdr(source, s, false);
	add_header(source, "timestamp", conf_header(s, "headerName", "timestamp"));
}

static void host(struct part *source, struct scope *s)
{
	start_sethdr(source, s, false);
	add_header(source, conf_flag(s, "useIP", true) ? "ip" : "fqdn",
	           conf_header(s, "hostHeader", "host"));
}

static void fixed(struct part *source, struct scope *s)
{
	const char *name = conf_header(s, "key", "key");

	start_sethdr(source, s, true);
	pipe_operand(&source->pipeline, text_of("%s=%s", name, conf_text(s, "value", "value")));
	headers_add(&source->headers, name);
}

static void uuid(struct part *source, struct scope *s)
{
	start_sethdr(source, s, true);
	add_header(source, "uuid", conf_header(s, "headerName", "id"));
	pipe_option(&source->pipeline, "--uuid-prefix", conf_text(s, "prefix", NULL));
}

static void remove_header(struct part *source, struct scope *s)
{
	const char *name = conf_header(s, "withName", NULL);
	const char *matching = conf_text(s, "matching", NULL);
	const char *separator = conf_text(s, "fromListSeparator", NULL);
	struct list names = list_split(conf_text(s, "fromList", ""), ", \t;|");

	if (separator && !text_among(separator, "*[,\\;|]* \\\\s*"))
		conf_error(s, "fromListSeparator", "separate the names in fromList with commas");
	if (name)
		list_add(&names, name);
	if (!names.count && !matching)
		return;
	pipe_filter(&source->pipeline, "sethdr");
	LIST_EACH(const char, each, names)
		pipe_option(&source->pipeline, "--remove", each);
	if (matching)
		pipe_option(&source->pipeline, "--remove-matching",
		            java_regex(s, "matching", matching, NULL));
}

static void search_replace(struct part *source, struct scope *s)
{
	unsigned groups;
	const char *regex = java_regex(s, "searchPattern", conf_need(s, "searchPattern"), &groups);

	if (!text_among(conf_text(s, "charset", "UTF-8"), "UTF-8 utf-8 UTF8 utf8"))
		conf_error(s, "charset", "rxsub matches and writes UTF-8");
	pipe_filter(&source->pipeline, "rxsub");
	pipe_operand(&source->pipeline, regex);
	pipe_operand(&source->pipeline, java_replacement(s, "replaceString", groups));
}

static void regex_filter(struct part *source, struct scope *s)
{
	pipe_filter(&source->pipeline, "rxkeep");
	if (conf_flag(s, "excludeEvents", false))
		pipe_piece(&source->pipeline, "--invert");
	pipe_operand(&source->pipeline, java_regex(s, "regex", conf_text(s, "regex", ".*"), NULL));
}

static void add_serializer(struct part *source, struct scope *s, bool has_group)
{
	const char *name = conf_header(s, "name", NULL), *type = conf_text(s, "type", "DEFAULT");
	bool is_time = type_is(type, NULL, "RegexExtractorInterceptorMillisSerializer");
	const char *format = is_time ? java_time_format(s, "pattern") : NULL;

	if (!name)
		conf_need(s, "name");
	if (is_time && name && !text_is(name, "timestamp"))
		conf_error(s, "name", "rxhdr reads a time only into the header 'timestamp'");
	if (!is_time && !text_is(type, "DEFAULT") &&
	    !type_is(type, NULL, "RegexExtractorInterceptorPassThroughSerializer"))
		conf_error(s, "type", "Penstock has no counterpart of %s%s", type,
		           text_is(type, "default") ? "; even Flume takes only 'DEFAULT'" : "");
	if (!has_group) {
		conf_mistake(s, "name", "the regex has no group (...) for it, so it sets nothing");
		return;
	}
	pipe_option(&source->pipeline, "-n", name);
	pipe_option(&source->pipeline, "--time", format);
	headers_add(&source->headers, name);
}

static void regex_extractor(struct part *source, struct scope *s)
{
	unsigned groups, used = 0;
	const char *regex = java_regex(s, "regex", conf_need(s, "regex"), &groups);

	conf_need(s, "serializers");
	if (groups)
		pipe_filter(&source->pipeline, "rxhdr");
	LIST_EACH(struct scope, serializer, conf_children(s, "serializers", "serializer"))
		add_serializer(source, serializer, used++ < groups);
	if (groups)
		pipe_operand(&source->pipeline, regex);
}

static const struct type types[] = {
	{ "timestamp", "TimestampInterceptor$Builder", timestamp, "" },
	{ "host", "HostInterceptor$Builder", host, "" },
	{ "static", "StaticInterceptor$Builder", fixed, "" },
	{ NULL, "UUIDInterceptor$Builder", uuid, "" },
	{ "remove_header", "RemoveHeaderInterceptor$Builder", remove_header, "" },
	{ "search_replace", "SearchAndReplaceInterceptor$Builder", search_replace, "" },
	{ "regex_filter", "RegexFilteringInterceptor$Builder", regex_filter, "" },
	{ "regex_extractor", "RegexExtractorInterceptor$Builder", regex_extractor, "" },
	{ 0 },
};

void interceptors_convert(struct part *source)
{
	LIST_EACH(struct scope, s, conf_children(source->scope, "interceptors", "interceptor")) {
		const char *type = conf_need(s, "type");

		s->line = conf_line(s, "type");
		if (*type)
			type_convert(types, type, source, s);
		else
			conf_ignore(s, "*");
	}
}
