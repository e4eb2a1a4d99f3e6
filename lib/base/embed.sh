#!/bin/sh
# Prints the C source of the table in embedded.h, for the files named as arguments.
set -eu

echo '#include "base/embedded.h"'
echo 'const struct kt_embedded kt_embedded_files[] = {'
for file; do
	printf '{ "%s", ""\n' "$file"
	sed 's/[\\"?]/\\&/g; s/^/"/; s/$/\\n"/' "$file"
	echo '},'
done
echo '{ 0 } };'
