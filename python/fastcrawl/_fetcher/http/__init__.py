"""HTTP: the two transports, and the headers, DNS cache and private-address guard that they share."""
