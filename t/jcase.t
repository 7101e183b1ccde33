#!/bin/sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=t/filters.sh
. "$ROOT/t/filters.sh"
need jcase

# Each row is a value, and then what camel, pascal, snake, kebab and constant make of it.
cat >"$SCRATCH/words" <<'END'
video_info|videoInfo|VideoInfo|video_info|video-info|VIDEO_INFO
videoInfo|videoInfo|VideoInfo|video_info|video-info|VIDEO_INFO
VIDEO_INFO|videoInfo|VideoInfo|video_info|video-info|VIDEO_INFO
HTTPServer|httpServer|HttpServer|http_server|http-server|HTTP_SERVER
userID|userId|UserId|user_id|user-id|USER_ID
 Gift--record  x_|giftRecordX|GiftRecordX|gift_record_x|gift-record-x|GIFT_RECORD_X
utf8String|utf8String|Utf8String|utf8_string|utf8-string|UTF8_STRING
B2B_sale|b2bSale|B2bSale|b2b_sale|b2b-sale|B2B_SALE
v1.2_beta|v1.2Beta|V1.2Beta|v1.2_beta|v1.2-beta|V1.2_BETA
zoë_élan|zoëÉlan|ZoëÉlan|zoë_élan|zoë-élan|ZOË_ÉLAN
视频_info|视频Info|视频Info|视频_info|视频-info|视频_INFO
a\n\"_\u00e9t\u005fb|a\n\"\u00c9tB|A\n\"\u00c9tB|a\n\"_\u00e9t_b|a\n\"-\u00e9t-b|A\n\"_\u00c9T_B
\ud801\udc28_x|\ud801\udc28X|\ud801\udc00X|\ud801\udc28_x|\ud801\udc28-x|\ud801\udc00_X
-|-|-|-|-|-
|||||
END

column() {
	cut -d '|' -f "$1" "$SCRATCH/words" "$SCRATCH/words" | sed 's/.*/{"t":"&"}/'
}

# spells COLUMN CASE...
spells() {
	column "$1" >expect
	shift
	for style; do
		column 1 | jcase -f t -o "$style" >actual && diff -u expect actual || return
	done
}

check 'words split at separators and at changes of case' '
	spells 2 camel toCamelCase && spells 3 pascal toPascalCase &&
	spells 4 snake toUnderlineCase && spells 5 kebab toKebabCase && spells 6 constant
'

# t VALUE: a record for turns.
t() {
	printf '{"t":"%s"}' "$1"
}

check 'lower and upper keep the separators' '
	turns "$(t Video_Info-É)" "$(t video_info-é)" jcase -f t -o lower &&
	turns "$(t "videoInfo é")" "$(t "VIDEOINFO É")" jcase -f t -o upper
'

# Each ~ is a string to rewrite, and each # one to leave.
# rewrites RECORD OPTION...
rewrites() {
	record=$(printf %s "$1" | sed 's/#/"a_b"/g')
	shift
	turns "$(printf %s "$record" | sed 's/~/"a_b"/g')" \
		"$(printf %s "$record" | sed 's/~/"aB"/g')" jcase -o camel "$@"
}

exact() {
	rewrites '{"id":14943445328940974601,"p":1.10,"s":"\\u00e9","x":{"type":#},"type":~}' "$@" &&
		rewrites '{"g":"\326\320\341","v":"type","type":~,"types":#}' "$@" &&
		rewrites '\357\273\277 { "n" : [ 1 ] ,\t"type" : ~ } \r' "$@" &&
		rewrites '{"type":#,"\\u0074ype":~}' "$@" &&
		rewrites '@@type=a_b k=v\t{"type":~}' "$@" &&
		test ! -s err
}
check 'only the string changes' 'exact -f type && exact -f .type'
check 'only the string changes when libjq finds it' 'exact -f ".type | strings"'

paths() {
	shape='{"u":{"k":%s},"u.k":%s,"tags":[%s,%s,%s],"items":[{"k":%s},{"k":1},{},{"k":%s}]}'
	while read -r marks fields; do
		# shellcheck disable=SC2046,SC2059,SC2086
		rewrites "$(printf "$shape" $(echo "$marks" | sed 's/./& /g'))" $fields || return
	done <<-'END'
		~###### -f .u.k
		#~##### -f u.k
		#~##### -f ."u.k"
		##~#### -f .tags[0]
		####~## -f .["tags"][-1]
		#####~~ -f .items[].k
		~#~~~## -f .tags[] -f .u.k -f .tags[1]
		~~~~~~~ -f ..
	END
}
check 'keys, paths and repeated fields' 'set -f && paths'

unchanged() {
	for record in '{"type":"a_b"' '{"type":"a_b"} x' '{"type":"a_b",}' 'plain\0text' '' ' \r' \
		'{"type":null}' '{"type":["a_b"]}' '{}' '[1]' '{"type":"\203_a"}'; do
		set -- "$1$record\n"
	done
	turns "$1$(t a_b)" "$1$(t a_b)" jcase -f type -o camel
}
check 'a record with nothing to rewrite passes, and is counted' '
	unchanged "" && said "12 in, 12 out, 4 not JSON, 4 with no such string, 1 not UTF-8, 1 failed"
'

check 'a path that fails half-way changes nothing' '
	rewrites "{\"i\":[{\"k\":#},5]}" -f ".i[].k" && said "Cannot index number" && said "1 failed"
'

check 'nesting 100,000 deep is scanned, and is too much for libjq' '
	nested 100000 >deep && sed s/a_b/aB/ deep >expect &&
	jcase -f type -o camel deep >actual && cmp expect actual &&
	jcase -f .. -o camel deep >actual 2>err && cmp deep actual &&
	said "nested more than 1000 deep"
'

check 'logs of every shape' '
	for shape in --size=100 --size=4096 --type=first --text=unicode --text=escaped; do
		genlog $shape 500 >log && genlog $shape --camel 500 >expect &&
		jcase -f type -o camel log >actual && cmp expect actual || exit
	done
'

check 'a file gets a long output in order, and a write that fails is reported' '
	genlog 20000 >log && genlog --camel 20000 >expect && echo first >actual &&
	jcase -f type -o camel log >>actual && { echo first && cat expect; } | cmp - actual &&
	trap "" XFSZ &&
	for limit in 300000 $(($(wc -c <expect) - 1)); do
		status_is 74 prlimit --fsize=$limit jcase -f type -o camel log >actual 2>err &&
		said "cannot write the output: File too large" &&
		head -c $limit expect | cmp - actual || exit
	done
'

check '--raw keeps a line from forging headers' '
	turns "@@a=b\t$(t a_b)" "@@\t@@a=b\t$(t a_b)" jcase --raw -f t -o camel
'

check 'mistakes on the command line' '
	refuses "-f FIELD is required" jcase -o camel &&
	refuses "-o CASE is required" jcase -f type &&
	refuses "pascal" jcase -f type -o title &&
	refuses "cannot compile" jcase -f ".a[" -o camel
'

finish
