# mkdir build && cd build && make -f ../Makefile

hello: ../main.c greeting.h
	$(CC) -I. -o $@ $<

# make has no restat, so the rule's target is a stamp file. An unchanged greeting.h keeps its mtime,
# so hello is not rebuilt. The stamp depends on its depfile, so deleting that reruns the step.
greeting.h: greeting.stamp ;
greeting.stamp: greeting.stamp.d $(if $(wildcard greeting.h),,FORCE)
	truedep run --format make --restat -o $@ --stdout greeting.h -- \
		sh -c 'm4 -I../include ../greeting.h.m4 && touch $@'
	@touch $@

greeting.stamp.d FORCE: ;
-include greeting.stamp.d
