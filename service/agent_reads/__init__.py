"""What agents are given: each read gets a receipt, and a private one makes what the agent records private."""
