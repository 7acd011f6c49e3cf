"""Puts the ring's components into Ray actors, and starts or joins Ray. No other code imports Ray."""
