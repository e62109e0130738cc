"""The loopback model server that records and replays any program."""
