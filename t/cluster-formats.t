#!/bin/sh
# Hadoop's own client reads every format.
. "$(dirname "$0")/lib.sh"

need hdfsput-route zstd python3
need_hadoop

# Lengths on both sides of each change in Hadoop's variable-length integers, and of a block.
sample() {
	genlog 6000 &&
		python3 -c 'for n in 0, 1, 127, 128, 255, 256, 65535, 65536, 1200000: print("x" * n)' &&
		genlog --first 6000 10
}

stamped() {
	sed 's/^/@@timestamp=1700000000123\t/' "$1"
}

# unpack_blocks PROGRAM FILE: prints the count and the four buffers of each block of a SequenceFile.
unpack_blocks() {
	python3 - "$@" <<-\PYTHON
		import io, subprocess, sys
		data = open(sys.argv[2], "rb").read()
		start = data.index(b"Codec") + len("Codec") + 4
		def vint(f):
		    first = f.read(1)[0]
		    return first if first < 128 else int.from_bytes(f.read(0x90 - first), "big")
		for block in map(io.BytesIO, data.split(b"\xff" * 4 + data[start : start + 16])[1:]):
		    print(vint(block), flush=True)
		    for _ in range(4):
		        subprocess.run([sys.argv[1], "-dc"], input=block.read(vint(block)), check=True)
	PYTHON
}

check 'hadoop fs -text reads gzip, snappy and each SequenceFile of Text' '
	dir=/$(unique_name) && sample >input &&
	sed "s/^/1700000000123\t/" input >pairs &&
	cat input input pairs pairs pairs >expect &&
	for kind in 1:text:gzip 2:text:snappy 3:sequence-text:none 4:sequence-text:gzip \
		5:sequence-text:snappy; do
		stamped input | hdfsput-route --format "$(echo $kind | cut -d : -f 2)" \
			--compress "${kind##*:}" "$WEBHDFS_URL$dir/${kind%%:*}" || exit
	done &&
	hadoop fs -text "$dir/*/*" >actual &&
	cmp expect actual
'

check 'hadoop fs -text reads the SequenceFile that is Flume'\''s default, with any bytes' '
	dir=/$(unique_name) &&
	{ genlog 1000 && printf "\n\000\341\r\n"; } >input &&
	python3 -c "
for line in open(\"input\", \"rb\"):
    print(1700000000123, line[:-1].hex(\" \"), sep=\"\t\")" >pairs &&
	cat pairs pairs >expect &&
	for codec in none snappy; do
		stamped input |
			hdfsput-route --format sequence --compress $codec "$WEBHDFS_URL$dir/$codec" || exit
	done &&
	hadoop fs -text "$dir/*/*" >actual &&
	cmp expect actual
'

check 'a SequenceFile has a sync marker about every 100 KiB, so that it can be split' '
	genlog 10000 | hdfsput-route --format sequence out &&
	python3 - out/* <<-\PYTHON
		import sys
		data = open(sys.argv[1], "rb").read()
		start = data.index(b"BytesWritable") + len("BytesWritable") + 6
		parts = data.split(b"\xff" * 4 + data[start : start + 16])
		assert len(parts) > 25 and max(map(len, parts)) < 104000, list(map(len, parts))
	PYTHON
'

# Hadoop's jars come without the native library that reads zstd.
check 'a zstd SequenceFile has the same blocks as a gzip one' '
	sample >input &&
	for codec in zstd gzip; do
		stamped input | hdfsput-route --format sequence --compress $codec $codec &&
			unpack_blocks $codec $codec/* >$codec.blocks || exit
	done &&
	grep -qa org.apache.hadoop.io.compress.ZStandardCodec zstd/* &&
	[ "$(wc -c <zstd.blocks)" -gt "$(wc -c <input)" ] && cmp gzip.blocks zstd.blocks
'

check 'a zstd file is one frame, which old Hadoop needs' '
	sample >input &&
	hdfsput-route --compress zstd out <input &&
	zstd -dc out/*.zst | cmp input - &&
	zstd -lv out/*.zst | grep "Zstandard Frames: 1$"
'

finish
