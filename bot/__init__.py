"""The program: command line, settings, wiring, access, chat commands, notices and jobs."""
