/* Declares the hooks of hooks.def. All arguments are integers or pointers, so they share a type. */
#pragma once

typedef long hook_function(long a, long b, long c, long d, long e, long f, long g);

enum hook_trait {
	CANCELS = 1 << 0,
	INTERNAL = 1 << 1,
	NEW_STAT = 1 << 2,
	OLD_STAT = 1 << 3,
};

#define HOOK(name, ...) hook_function hook_##name;
#define CUSTOM HOOK
#include "shim/hooks.def"
#undef HOOK
#undef CUSTOM
