dnl Nothing includes this file.
