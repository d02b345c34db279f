defvar RegisterWidth = 32;
