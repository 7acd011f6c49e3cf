"""The `fastcrawl` command. Each subcommand is a module whose `main(arguments)` gives the exit status."""
