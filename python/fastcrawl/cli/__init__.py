"""The `fastcrawl` command. Each subcommand is a module whose `main(arguments)` returns the exit status."""
