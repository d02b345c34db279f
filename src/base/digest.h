/* XXH3 is inlined so that neither the program nor the shim loads a library. */
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>
