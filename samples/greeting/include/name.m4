define(`NAME', `world')dnl
