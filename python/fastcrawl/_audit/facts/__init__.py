"""What an audit knows of a job: the derived database `audit.sqlite`."""
