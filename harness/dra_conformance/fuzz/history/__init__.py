"""`fuzz --mode history`: sequences of operations and outages on a real cluster, judged by what they leave."""
