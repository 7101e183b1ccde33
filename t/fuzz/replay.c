/*
 * Runs a fuzz target on saved inputs, with any compiler, and prints the name of each first.
 *
 * usage: FUZZ_TARGET=NAME fuzz-replay FILE...
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/io.h"
#include "fuzz.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct buf file = { 0 };

		if (io_read_file(argv[i], &file, MIB))
			die(STATUS_NO_INPUT, "cannot read '%s': %m", argv[i]);
		puts(argv[i]);
		fflush(stdout);

		struct span input = fuzz_copy(buf_span(&file));

		LLVMFuzzerTestOneInput((const uint8_t *)input.data, input.len);
		free((void *)input.data);
		buf_free(&file);
	}
	return 0;
}
