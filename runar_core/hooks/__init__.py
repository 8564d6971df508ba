"""The commands that coding tools run at each prompt and tool call. They import neither click nor numpy."""
