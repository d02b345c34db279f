include(`name.m4')dnl
static const char greeting[] = "Hello, NAME";
