"""Works out what a tool call would do, without running it: the files, programs and risks involved."""
